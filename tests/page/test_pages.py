"""What each page shows, and how its address chooses that."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from starlette.testclient import TestClient

from otel_novaberg.cli.options import StoreOptions
from otel_novaberg.demo import PAIR
from otel_novaberg.web.server import create_app
from tests.page.conftest import visitor_of
from tests.page.history import AWKWARD, AWKWARD_TURN, LOST_RECORDS, MARKUP

SECTIONS = ("/", "/repertoire", "/turns", "/audit", "/intentions", "/search")
ADA = ("ada", "nova")


def record(log, turn_id, at=None, pair=ADA, **choice):
    with log.turn(turn_id, pair, at=at):
        log.decision("perzeption", choice, side="agent")


def test_a_key_may_have_the_name_of_a_dicts_method(log):
    record(log, "t-1", items=3, values="a", get="b")

    page = visitor_of(log)("/turn", ADA, id="t-1")

    assert page.status == 200
    assert "items 3" in page.text


@pytest.mark.parametrize("path", SECTIONS)
def test_a_pair_sees_nothing_of_another_and_no_gap_is_spelled_none(visit, path):
    page = visit(path, AWKWARD)

    assert page.status == 200
    assert not re.search(r"demo-\d|Wenn es passt|\bNone\b|\bnan\b", page.text)


def test_the_heat_map_tells_missing_from_not_on_the_path_in_words(visit):
    page = visit("/", AWKWARD)

    cells = page.root.iterfind(".//table[@class]/tbody//*[@aria-label]")
    says = dict(re.fullmatch(r"(\w+), .*: (.*)", cell.get("aria-label")).groups() for cell in cells)

    assert says["perzeption"] == "recorded in all 6 turns"
    assert says["tribunal"] == "missing in 5 of 6 turns"
    assert says["planner"] == "unknown, as the node that tells the path is silent"
    assert "not on the path" in [
        cell.get("aria-label").rpartition(": ")[2]
        for cell in visit("/", PAIR).root.iterfind(".//table[@class]/tbody//*[@aria-label]")
    ]


def test_losses_show_for_their_pair_alone(visit):
    assert visit("/", AWKWARD).figures["Lost records"] == str(LOST_RECORDS)
    assert visit("/", PAIR).figures["Lost records"] == "0"


def test_the_repertoire_shows_zeros_and_both_sides(visit):
    tones = {value: counts for value, *counts in visit("/repertoire", AWKWARD).table("dimension-1")}

    assert tones["sachlich"] == ["6", "", "0", ""]
    assert tones["direkt"] == ["0", "unused", "6", ""]


def test_a_turn_shows_its_runs_and_correction_rounds(visit):
    turn_id = visit("/turns", PAIR, path="correction").table()[0][0]

    steps = [row[0] for row in visit("/turn", PAIR, id=turn_id).table()]

    assert [step[:5] for step in steps if step.startswith("Run")] == ["Run 1", "Run 2"]
    assert "tribunal round 2" in steps


def test_a_turn_shows_its_gaps_and_its_text_as_text(visit):
    page = visit(visit("/turns", AWKWARD).links[AWKWARD_TURN])

    assert ["responder", "", "–", "missing"] in page.table()
    assert MARKUP in page.text
    assert page.root.find(".//script") is None


def test_an_address_without_a_pair_leads_to_the_turns_own(visit):
    assert visit("/turn?id=2").address.params["user"] == AWKWARD.user_id


def test_an_intention_is_its_pairs_alone(visit, history_log):
    [habit] = history_log.intentions(AWKWARD)

    assert MARKUP in visit("/intention", AWKWARD, id=habit.id).text
    assert visit("/intention", PAIR, id=habit.id).status == 404


@pytest.mark.parametrize(
    ("address", "status", "says"),
    [
        ("/nowhere", 404, "no page"),
        ("/?user=nobody", 404, "nothing of this pair"),
        ("/?user=nobody&character=nova", 404, "nothing of this pair"),
        ("/turns?user=demo&character=nobody", 404, "nothing of this pair"),
        ("/turn?user=demo&id=2", 404, "no turn '2'"),
        ("/turn?id=never", 404, "no turn 'never'"),
        ("/?period=7", 400, "7d"),
        ("/?from=yesterday", 400, "no date"),
        ("/?to=9999-12-31", 400, "not between"),
        ("/?from=2026-03-02&to=2026-03-01", 400, "after its end"),
        ("/turns?page=0", 400, "from 1"),
        ("/turns?page=²", 400, "from 1"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(visit, address, status, says):
    page = visit(address)

    assert (page.status, says in page.text) == (status, True)


def test_links_keep_the_pair_and_the_period(visit):
    turns = visit(visit("/intentions", AWKWARD, period="24h").links["Turns"])

    assert turns.table() == []
    assert len(visit(turns.links["7 days"]).table()) == 6


def test_days_are_the_users(log):
    record(log, "late", datetime(2026, 3, 1, 22, 30, tzinfo=UTC))
    record(log, "past midnight", datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
    assert log.flush(60)

    page = visitor_of(log)("/turns", **{"from": "2026-03-02", "to": "2026-03-02"})

    assert [row[:2] for row in page.table()] == [["past midnight", "2026-03-02 00:30"]]


def test_paging_reaches_each_turn_once(log):
    began = datetime.now(UTC) - timedelta(hours=1)
    for number in range(53):
        record(log, f"t{number:02}", began + timedelta(seconds=number))
    assert log.flush(60)
    visit = visitor_of(log)

    first = visit("/turns")
    second = visit(first.links["Older →"])

    assert [row[0] for row in first.table() + second.table()] == [f"t{number:02}" for number in reversed(range(53))]
    assert "Older →" not in second.links


def test_turns_without_a_pair_or_a_profile_can_be_read(open_log):
    log = open_log()
    with log.turn("alone"):
        log.decision("answer", {"tool": "calendar"}, reason="It asked for a date.")
    assert log.flush(60)
    visit = visitor_of(log)

    assert [visit(path).status for path in SECTIONS] == [200] * len(SECTIONS)
    assert "It asked for a date." in visit(visit("/").links["alone"]).text


def test_what_no_record_can_tell_is_shown_as_unknown(log):
    with log.turn("t-1", ("ada", "nova")):
        log.record("eingang", "perzeption", {})

    page = visitor_of(log)("/")

    says = {
        cell.get("aria-label") for cell in page.root.iter("span") if cell.get("aria-label", "").startswith("corrector")
    }
    assert page.figures["Fallbacks"] == "–"
    assert ["unknown" in label for label in says] == [True]


def test_a_path_filter_has_the_turns_that_took_other_paths_too(log):
    for action in ("none", "agent"):
        with log.turn(action, ("ada", "nova")):
            log.decision("tribunal", {"verdict": "warnung"})
            log.decision("planner" if action == "agent" else "router", {"action": action})

    visit = visitor_of(log)

    assert [len(visit("/turns", path="correction", **only).table()) for only in ({}, {"only": 1})] == [2, 1]


def test_a_running_server_follows_the_profile_that_an_import_brings(store, open_log):
    runtime = StoreOptions(store).runtime()
    client = TestClient(create_app(runtime), base_url="http://localhost")
    log = open_log("novaberg")
    log.decision("tribunal", {"verdict": "warnung"}, turn_id="t-1", pair=("ada", "nova"))

    assert "Objection: in 1 of 1" in client.get("/search", params={"q": "Did the tribunal object?"}).text
    runtime.close()
