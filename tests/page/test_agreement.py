"""Page, Grafana and command line give the same numbers on the same store."""

from functools import partial

import pytest

from otel_novaberg.demo import PAIR
from otel_novaberg.support.formatting import percent
from tests.dashboards.grafana import Grafana
from tests.page.history import AWKWARD, AWKWARD_OPTION, AWKWARD_TURN, PANELS_READ


@pytest.fixture(params=[PAIR, AWKWARD], ids=["demo", "with gaps"])
def pair(request):
    return request.param


@pytest.fixture
def grafana(history_log, pair):
    option = AWKWARD_OPTION if pair == AWKWARD else "/".join(pair)
    return partial(Grafana(history_log.runtime.store, remembered=PANELS_READ).open, pair=option)


@pytest.fixture
def command(cli, history, pair):
    return lambda *words: cli(*words, "--store", history, "--user", pair[0], "--character", pair[1], "--json").json


def test_turns_and_coverage(visit, grafana, command, pair):
    page, board, printed = visit("/", pair), grafana("overview"), command("coverage")
    by_node = {row["node"]: row["coverage"] for row in printed["nodes"]}

    assert int(page.figures["Turns"]) == board.stat("overview", "Turns") == printed["turns"] > 0
    assert board.stat("overview", "Coverage") == printed["coverage"]
    assert page.figures["Coverage"] == percent(printed["coverage"])
    assert {row["node"]: row["coverage"] for row in board.panel("overview", "Coverage by node")} == by_node
    assert {row[0]: row[-1] for row in page.table("coverage-by-node-and-day")} == {
        node: percent(share) for node, share in by_node.items()
    }


def test_failures_fallbacks_and_tokens(visit, grafana, cli, history, pair):
    page, board = visit("/", pair), grafana("overview")
    columns = "user_id, outcome, input_tokens"
    records = cli("sql", f"SELECT {columns} FROM records", "--store", history, "--json").json
    own = [record for record in records if record["user_id"] == pair.user_id]

    for title, outcome in (("Failures", "failed"), ("Fallbacks", "fallback")):
        count = sum(record["outcome"] == outcome for record in own)
        assert int(page.figures[title]) == board.stat("overview", title) == count
    tokens = sum(record["input_tokens"] or 0 for record in own)
    assert sum(row["tokens_in"] for row in board.panel("overview", "Tokens")) == tokens
    assert [row[1] for row in page.table("tokens")[-1:]] == ([f"{tokens:,}"] if tokens else [])


def test_dominance(visit, grafana, command, pair):
    page, board, printed = visit("/repertoire", pair), grafana("repertoire", dimension="tone"), command("dominance")
    names = ("dimension", "turns", "top_value", "top_share", "never_used_share")
    expected = [[row[name] for name in names] for row in printed]

    assert [[row[name] for name in names] for row in board.panel("repertoire", "All dimensions")] == expected
    assert [[*row[:4], row[6]] for row in page.table("all-dimensions")] == [
        [name, str(turns), top or "–", percent(share), percent(unused)] for name, turns, top, share, unused in expected
    ]
    tones = {value: (count, printed[0]["user_counts"][value]) for value, count in printed[0]["agent_counts"].items()}
    assert {row["value"]: (row["agent"], row["user"]) for row in board.panel("repertoire", "Agent and user")} == tones
    assert {row[0]: (int(row[1]), int(row[3])) for row in page.table("dimension-1")} == tones
    assert board.panel("repertoire", "Top share and never-used values")[-1]["top_share"] == printed[0]["top_share"]


def test_one_turn(visit, grafana, command, pair):
    turn_id = AWKWARD_TURN if pair == AWKWARD else "demo-007"
    page, board = visit("/turn", pair, id=turn_id, entries=1), grafana("turn", turn=turn_id)
    printed = command("turn", turn_id)
    [summary] = board.panel("turn", "Path and gaps")

    assert page.figures["Path"] == summary["path"] == printed["path"]
    assert summary["missing"] == ", ".join(printed["missing"])
    assert [row[0] for row in page.table() if row[-1] == "missing"] == printed["missing"]
    nodes = [record["node"] for record in printed["records"]]
    assert [row["node"] for row in board.panel("turn", "Choices and reasons")] == nodes
    shown = [row for row in page.root.iterfind(".//tbody/tr") if row.get("class").startswith(("decision", "log"))]
    assert len(shown) == len(nodes)


def test_intentions(visit, grafana, history_log, pair):
    rules = {rule.id: rule.strength for rule in history_log.intentions(pair, inactive=True)}
    listed = grafana("intentions").panel("intentions", "Intentions")

    assert {row["intention"]: row["strength"] for row in listed} == rules != {}
    assert [row[4] for row in visit("/intentions", pair).table("strength-over-time")] == [
        f"{row['strength']:.2f}" for row in listed
    ]


def test_retention(visit, history_log, cli, history):
    printed = cli("retention", "--store", history, "--json").json["before"]
    board = Grafana(history_log.runtime.store).panel("overview", "Retention by art")

    assert {row["art"]: row["records"] for row in board} == printed != {}
    assert {row[0]: int(row[1].replace(",", "")) for row in visit("/", PAIR).table("retention-by-art")} == printed
