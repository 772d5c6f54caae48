"""`erase` reaches the spans that wait for their owner, and takes only the pair's."""

import pytest
from opentelemetry import trace

from otel_novaberg import connect
from tests.maintenance.disk import files_with
from tests.traces.support import AGENT, TOOL, nest, sender, span, spans_of

ERASED = "erased-user-4711"
USER, BILLING = {"user.id": ERASED}, AGENT | {"gen_ai.agent.name": "billing"}
OWNERS = "SELECT DISTINCT user_id, character_id FROM spans ORDER BY ALL"


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(request, monkeypatch):
    """The engine takes seconds to remove deleted rows' files. Only the test that reads those files waits for it."""
    if "folder_store" not in request.fixturenames:
        monkeypatch.setattr("otel_novaberg.erase._await_cleanup", lambda *_: None)


def erase(cli, *options):
    return cli("erase", "--user", ERASED, "--character", "desk", "--yes", *options)


def batch(provider):
    with span(provider):
        nest(provider, USER | {"session.id": f"chat-of-{ERASED}"}, AGENT, TOOL | {"input.value": f"order of {ERASED}"})
        nest(provider, {"user.id": "bob"}, AGENT, TOOL)
        nest(provider, AGENT, TOOL)


@pytest.mark.parametrize(
    "befores", [(1, 2), (3, 9)], ids=["the call, or also its agent", "also its user, or all but the root"]
)
def test_only_the_pair_goes_and_does_not_come_back_with_the_rest_of_its_trace(open_log, cli, sql, befores):
    log = open_log("langgraph", capture_content=True)
    send, traces = sender(log), {before: spans_of(batch) for before in befores}
    early = [each for before, spans in traces.items() for each in spans[:before]]
    late = [each for before, spans in traces.items() for each in spans[before:]]
    send(*early)

    told = erase(cli).out
    for again in (late, [spans[0] for spans in traces.values()], early + late):
        send(*again)

        assert [tuple(row.values()) for row in sql(OWNERS)] == [("", ""), ("bob", "desk")]
        assert len(sql("SELECT 1 FROM tool_calls")) == 2 * len(traces)
        assert not files_with(ERASED, log.runtime.location.home)
    assert ("held nothing" in told) == (max(befores) < 3)


def test_the_users_other_character_and_a_guest_of_the_same_turn_stay(log, provider, cli, sql):
    with span(provider, USER):
        nest(provider, AGENT, TOOL)
        nest(provider, BILLING, TOOL)
    with span(provider, AGENT):
        nest(provider, USER, TOOL)
        nest(provider, TOOL)

    assert erase(cli).code == 0

    calls = sql("SELECT user_id, character_id FROM tool_calls ORDER BY time")
    assert [tuple(row.values()) for row in calls] == [(ERASED, "billing"), ("", "")]


def test_a_run_that_goes_on_has_its_new_calls_stored_and_not_its_old_ones(log, provider, cli, sql):
    with span(provider, USER), span(provider, AGENT):
        nest(provider, TOOL)
        assert erase(cli).code == 0
        nest(provider, TOOL | {"gen_ai.tool.name": "later"})

    assert sql("SELECT user_id, tool FROM tool_calls") == [{"user_id": ERASED, "tool": "later"}]


def test_no_byte_stays_in_store_tree_or_a_running_writers_segment(folder_store, cli):
    with connect(folder_store, "langgraph", capture_content=True) as log:
        spans_of(batch, processor := log.span_processor())
        assert log.flush(60)
        spans_of(batch, processor)
        spans_of(lambda provider: nest(provider, USER, {"session.id": f"chat-of-{ERASED}"}), processor)
        assert files_with(ERASED, folder_store)

        assert erase(cli, "--store", folder_store).code == 0

        assert not files_with(ERASED, folder_store)
        assert log.search({"where": [{"tool": "refund"}]}, ("bob", "desk")).matches == 2


def test_a_user_who_is_named_further_up_keeps_their_later_calls(log, provider, cli, sql):
    with span(provider, {"user.id": "admin"}):
        nest(provider, AGENT, TOOL)
        with span(provider, {"user.id": "bob"}) as of_bob:
            nest(provider, USER, AGENT, TOOL)
    erase(cli)

    with trace.use_span(of_bob):
        nest(provider, AGENT, TOOL)

    assert sql("SELECT user_id FROM tool_calls ORDER BY time") == [{"user_id": "admin"}, {"user_id": "bob"}]
