"""A replay of tau-bench's 200 airline conversations, against the counts in their file."""

import json
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from otel_novaberg import connect
from tests.dashboards.grafana import Grafana
from tests.page.conftest import visitor_of
from tests.support import tau


@pytest.fixture(scope="module")
def recorded(host_files):
    if not (path := host_files.parent / "tau" / "gpt-4o-airline.json").is_file():
        pytest.skip("tau-bench's conversations are not here")
    found = list(tau.conversations(path).items())
    random.Random(1).shuffle(found)
    return dict(found)


@pytest.fixture(scope="module")
def replayed(engine, recorded):
    with engine.empty_store() as address, connect(address, "langgraph", actions=tau.ACTIONS) as log:
        tau.replay(log, recorded)
        assert log.flush(120)
        yield log


def test_each_call_is_there_once_with_its_status(replayed, recorded):
    expected = Counter(
        (thread, message["name"], "failed" if message["content"].startswith("Error") else "ok")
        for thread, entry in recorded.items()
        for message in entry["traj"]
        if message["role"] == "tool"
    )

    rows = replayed.runtime.store.connection.rows

    assert (
        Counter(tuple(row.values()) for row in rows("SELECT conversation_id, tool, status FROM tool_calls")) == expected
    )
    assert rows("SELECT count() AS turns, uniqExact(user_id) AS users FROM turns") == [{"turns": 1341, "users": 34}]


def test_the_search_by_tool_and_reservation_gives_each_writes_outcome(replayed, recorded):
    outcomes = defaultdict(Counter)
    for _, user, tool, reservation, status in tau.writes(recorded):
        outcomes[user, tool, reservation][status] += 1

    def asked(user, tool, reservation):
        return replayed.search({"where": [{"tool": tool, "about": reservation, "status": "ok"}]}, (user, "langgraph"))

    for (user, tool, reservation), statuses in outcomes.items():
        answer = asked(user, tool, reservation)
        assert (answer.status, answer.calls) == ("found" if statuses["ok"] else "none", {tool: statuses}), answer.text
    for user, tool in sorted({(user, tool) for user, tool, _ in outcomes})[::3]:
        untouched = asked(user, tool, "ZZ00ZZ")
        assert (untouched.status, untouched.complete, untouched.calls) == ("none", True, {})


def test_the_operators_search_counts_the_failures_that_the_tools_returned(replayed, cli):
    asked = ("search", "Which tools failed?", "--all-users", "--store", replayed.runtime.location, "--json")

    failed = {"update_reservation_flights": 42, "book_reservation": 30, "update_reservation_baggages": 1}
    assert cli(*asked).json["groups"] == failed


def test_the_page_shows_the_failed_calls_by_tool(replayed):
    page = visitor_of(replayed)("/")

    assert (page.figures["Turns"], page.figures["Failed calls"]) == ("1,341", "73")
    failed = {row[0]: row[2] for row in page.table("tools") if row[2] != "0"}
    assert failed == {"update_reservation_flights": "42", "book_reservation": "30", "update_reservation_baggages": "1"}


def test_grafana_shows_the_same(replayed):
    tools = Grafana(replayed.runtime.store).open("users").panel("users", "Tools")

    assert [len(tools), *(sum(row[column] for row in tools) for column in ("calls", "failed"))] == [14, 1164, 73]


def test_failed_and_solved_conversations_differ_in_their_tools_and_each_failure_counts(replayed, recorded):
    found = replayed.compare("score.reward=0", "score.reward=1")

    tools = {each.value: (each.a, each.b) for each in found.significant if each.key == "tool"}
    assert (found.unit, found.a, found.b) == ("conversation", 116, 84)
    assert (
        tools.items()
        >= {"transfer_to_human_agents": (13, 35), "book_reservation": (23, 1), "search_direct_flight": (48, 13)}.items()
    )
    failed_in = defaultdict(lambda: [0, 0])  # by tool, the conversations of each side in which it failed
    for entry in recorded.values():
        errors = {
            each["name"] for each in entry["traj"] if each["role"] == "tool" and each["content"].startswith("Error")
        }
        for tool in (*errors, "*") if errors else ():
            failed_in[tool][int(entry["reward"])] += 1
    assert failed_in.pop("update_reservation_baggages") == [1, 0]  # too rare to be compared
    assert {each.value: [each.a, each.b] for each in found.differences if each.key == "failure"} == failed_in


def test_two_halves_of_the_trials_do_not_differ(replayed):
    found = replayed.compare("label.trial=0|1", "label.trial=2|3")

    assert (found.a, found.b, found.significant) == (100, 100, [])


def test_the_audit_by_rules_that_are_declared_afterwards_equals_a_count_from_the_file(
    replayed, recorded, cli, tmp_path
):
    writes = [name for name, action in tau.ACTIONS.items() if "reservation_id" in action.about]
    rules = "about = 'reservation_id'\nonce = true\nrequires = 'get_reservation_details'\n"
    (profile := tmp_path / "rules.toml").write_text(
        "name = 'airline'\n" + "".join(f"[actions.{name}]\n{rules}" for name in writes)
    )
    expected, done = Counter(), set()
    for entry in recorded.values():
        user, looked_up = entry["info"]["task"]["user_id"], False
        for asked, result in pairwise(entry["traj"]):
            tool, succeeded = result.get("name"), not (result["content"] or "").startswith("Error")
            looked_up |= tool == "get_reservation_details" and succeeded
            if tool in writes:
                write = user, tool, json.loads(asked["tool_calls"][0]["function"]["arguments"])["reservation_id"]
                expected += Counter({("skipped_requirement", *write): not looked_up})
                expected += Counter({("repeated", *write): succeeded and write in done})
                done |= {write} if succeeded else set()

    audit = ("audit", "--store", replayed.runtime.location, "--json")
    found = cli(*audit, "--profile", profile).json

    assert Counter((f["kind"], f["user_id"], f["tool"], *f["about"]) for f in found["findings"]) == expected
    assert (found["counts"]["repeated"], found["counts"]["skipped_requirement"], found["not_judged"]) == (93, 2, 0)
    assert cli(*audit, "--check").json["findings"] == []


def test_each_user_finds_their_own_calls_and_no_others(replayed, recorded):
    assert calls_by_user(replayed, recorded, "langgraph") == tau.calls_by_user(recorded)


def test_so_they_do_where_one_trace_serves_all_users_and_names_each_late(log, provider, recorded):
    tau.replay_as_spans(provider.get_tracer("airline"), recorded)

    assert log.flush(120)
    assert calls_by_user(log, recorded, "airline") == tau.calls_by_user(recorded)
    assert log.runtime.store.connection.rows("SELECT count() AS turns FROM turns") == [{"turns": 1341}]


def calls_by_user(log, recorded, character):
    users = {entry["info"]["task"]["user_id"] for entry in recorded.values()}
    assert len(users) == 34
    query = {"measure": "calls", "group_by": "tool", "period": "ever"}
    return {user: log.search(query, (user, character)).groups for user in users}
