"""Whose a span is, case by case: its turn, its agent, and what happens while the spans above it are missing."""

import enum
import json
import time

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from openinference.instrumentation import using_attributes
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from otel_novaberg import Profile
from otel_novaberg.spool.delivery import ship_spool
from otel_novaberg.testing import capture
from otel_novaberg.traces import publisher, walk
from tests.page.conftest import visitor_of
from tests.traces.support import AGENT, CHAT, TOOL, nest, sender, span, spans_of

ADA, BOB = {"user.id": "ada"}, {"user.id": "bob"}
REFUNDED = {"where": [{"tool": "refund", "status": ["ok"]}]}
OWNERS = "SELECT user_id, character_id FROM tool_calls ORDER BY time"


def owners(rows):
    return [tuple(row.values()) for row in rows(OWNERS)]


def in_the_background(log):
    """Return a reader that ships as the background thread does, and waits for nothing."""

    def rows(query):
        log.runtime.shipper.spool.seal()
        ship_spool(log.runtime.store, for_a_reader=False)
        return log.runtime.store.connection.rows(query)

    return rows


@pytest.fixture
def let_pass(monkeypatch):
    """Puts the clock ahead by which waiting spans become due."""
    return lambda seconds: monkeypatch.setattr(publisher, "now_seconds", lambda: int(time.time()) + seconds)


def mutations(sql):
    return sql("SELECT mutation_id, table FROM system.mutations WHERE database = currentDatabase() ORDER BY ALL")


def test_a_spans_own_name_is_never_the_character(provider, sql):
    with span(provider, ADA), provider.get_tracer("shop").start_as_current_span("desk.run") as run:
        run.set_attribute("openinference.span.kind", "AGENT")
        nest(provider, TOOL)

    assert sql("SELECT DISTINCT character_id FROM spans") == [{"character_id": "langgraph"}]


def test_each_message_under_a_long_span_is_a_turn_and_one_message_with_two_agents_is_one(log, provider, sql):
    with span(provider):
        for _ in range(3):
            nest(provider, ADA, AGENT, TOOL)
        with span(provider, BOB):
            nest(provider, AGENT, TOOL)
            nest(provider, AGENT, TOOL)

    turns = sql("SELECT user_id, count() AS turns, max(open) AS open FROM turns GROUP BY user_id ORDER BY user_id")
    assert [tuple(row.values()) for row in turns] == [("ada", 3, False), ("bob", 1, False)]


@pytest.mark.parametrize(("messages", "reached"), [(1, 1), (2, 0)])
def test_a_score_under_the_traces_id_reaches_its_turn_if_it_has_only_one(log, provider, sql, messages, reached):
    with span(provider) as request:
        for _ in range(messages):
            nest(provider, ADA, AGENT, TOOL)

    log.score("solved", True, turn_id=f"{request.get_span_context().trace_id:032x}", pair=("ada", "desk"))

    assert len(sql("SELECT name FROM scores WHERE turn_id IN (SELECT turn_id FROM turns)")) == reached
    assert len(log.runtime.store.query("turns/own_scores", **scores_of(sql))) == reached


def scores_of(sql):
    turn = sql("SELECT user_id, character_id, turn_id, conversation_id AS conversation FROM turns")[0]
    return turn | {"since": "2020-01-01 00:00:00"}


def test_an_agent_that_serves_two_users_keeps_their_choices_and_conversations_apart(provider, sql):
    asks = {"gen_ai.output.messages": json.dumps([{"parts": [{"type": "tool_call", "name": "cancel_prescription"}]}])}
    with span(provider, AGENT | ADA | {"session.id": "of-ada"}):
        nest(provider, BOB, CHAT | asks)

    assert "cancel_prescription" not in str(sql("SELECT * FROM spans WHERE user_id = 'ada'"))
    assert "of-ada" not in str(sql("SELECT * FROM spans WHERE user_id = 'bob'"))
    assert sql("SELECT tool, user_id FROM tool_calls") == [{"tool": "cancel_prescription", "user_id": "bob"}]


def test_a_user_who_is_named_by_another_service_counts(log, open_log, provider, sql):
    downstream = TracerProvider(shutdown_on_exit=False)
    downstream.add_span_processor(open_log("langgraph").span_processor())

    with span(provider, ADA) as gateway:
        ids = gateway.get_span_context()
        with trace.use_span(
            trace.NonRecordingSpan(trace.SpanContext(ids.trace_id, ids.span_id, True, ids.trace_flags))
        ):
            nest(downstream, AGENT, TOOL)

    assert owners(sql) == [("ada", "desk")]


def test_a_user_who_is_named_late_finds_the_call_at_once(log, provider):
    with span(provider) as chat, span(provider, AGENT):
        nest(provider, TOOL)
        before = log.search(REFUNDED, ("ada", "desk")).status
        chat.set_attributes(ADA)

        assert (before != "found", log.search(REFUNDED, ("ada", "desk")).status) == (True, "found")


def test_a_search_in_mid_run_finds_the_call_before_it_in_the_openai_agents_sdk(log, provider, sql):
    seen = []

    @agents.function_tool
    def refund():
        return "paid"

    @agents.function_tool
    def look_back():
        seen.append(log.search(REFUNDED, ("ada", "desk")))
        return "done"

    steps = [[function_call(name, {}, call_id=name)] for name in ("refund", "look_back")]
    model = ScriptedModel([*steps, [assistant_message("Done.")]], emit_traces=True)
    agents.set_trace_processors([])  # its own exporter would send the traces to OpenAI
    OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)
    earlier = mutations(sql)
    try:
        with using_attributes(user_id="ada"):
            agents.Runner.run_sync(agents.Agent(name="desk", model=model, tools=[refund, look_back]), "Go on.")
    finally:
        OpenAIAgentsInstrumentor().uninstrument()

    assert [(answer.status, answer.matches, answer.turns) for answer in seen] == [("found", 1, 1)]
    assert (owners(sql), mutations(sql)) == ([("ada", "desk")] * 2, earlier)


def test_spans_that_come_before_their_parents_cost_the_store_no_deletion(log, sql):
    rows, earlier = in_the_background(log), mutations(sql)
    *below, root = spans_of(lambda provider: nest(provider, ADA, AGENT, TOOL | {"gen_ai.tool.call.id": "c-1"}))

    for each in below:
        sender(log)(each)
        assert owners(rows) == []
    sender(log)(root)

    assert (owners(rows), mutations(sql)) == ([("ada", "desk")], earlier)


def test_a_span_whose_parents_never_come_is_nobodys_after_the_turns_timeout(open_log, let_pass):
    log = open_log(Profile(name="quick", turn_timeout_seconds=100))
    tool, _, _ = spans_of(lambda provider: nest(provider, ADA, AGENT, TOOL))

    sender(log)(tool)

    assert owners(in_the_background(log)) == []
    let_pass(100)
    assert owners(in_the_background(log)) == [("", "")]


def test_what_a_model_asked_for_in_a_run_that_never_ends_is_unknown(open_log, calls, let_pass):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(open_log(Profile(name="quick", turn_timeout_seconds=100)).span_processor())
    asks = {"gen_ai.output.messages": json.dumps([{"parts": [{"type": "tool_call", "name": "refund"}]}])}

    with span(provider, AGENT | ADA):
        nest(provider, CHAT | asks)
        assert calls() == []
        let_pass(100)
        assert calls() == [("refund", "unknown", None)]
        nest(provider, TOOL)

    assert calls() == [("refund", "ok", None)]


def test_a_large_turn_takes_a_late_span_at_once_and_is_summed_up_when_it_is_quiet(log, sql, monkeypatch, let_pass):
    monkeypatch.setattr(walk, "SMALL_TURN_SPANS", 2)

    def turn(provider):
        with span(provider, AGENT | ADA):
            for _ in range(4):
                nest(provider, CHAT | {"gen_ai.usage.input_tokens": 5})

    late, *others = spans_of(turn)
    sender(log)(*others)
    sender(log)(late)

    assert len(sql("SELECT 1 FROM model_calls WHERE user_id = 'ada'")) == 4
    let_pass(walk.QUIET_SECONDS)
    assert sql("SELECT input_tokens FROM records") == [{"input_tokens": 20}]


def test_parents_that_form_a_circle_hold_nothing_up(log, sql):
    tool, agent = spans_of(lambda provider: nest(provider, AGENT | ADA, TOOL))
    agent._parent = tool.context

    sender(log)(tool, agent)

    assert len(owners(sql)) == 1


def test_a_damaged_tree_is_counted_as_a_loss_and_recording_goes_on(log, provider, sql):
    assert log.flush(60)
    log.runtime.location.span_tree.write_bytes(b"no database" * 100)

    nest(provider, ADA, AGENT, TOOL)

    assert log.flush(60)
    assert (owners(sql), sql("SELECT cause FROM losses")) == ([("ada", "desk")], [{"cause": "torn"}])


def test_all_users_include_nobody_and_an_id_that_only_looks_like_an_arms(log, provider):
    for user in ({"user.id": "exp.anna"}, BOB, {}):
        nest(provider, user, AGENT, TOOL)
    with log.turn(pair=("exp.0123abcd.c1.control.ada", "desk")):
        log.decision("reply")
    for pair in (None, ("bob", "desk")):  # a row from before the user was known is no turn of its own
        log.decision("reply", turn_id="t-1", pair=pair)
    assert log.flush(60)

    page = visitor_of(log)

    assert page("/").figures["Turns"] == "4"
    assert "1 turn without a user" in page("/").text
    assert sorted(row[1] for row in page("/turns").table()) == ["bob", "bob", "exp.anna", "no user"]


def test_capture_has_the_decisions_of_spans():
    with capture() as log:
        spans_of(lambda provider: nest(provider, ADA, AGENT, TOOL), log.span_processor())

        assert [(record.node, record.pair) for record in log.decisions()] == [("desk", ("ada", "desk"))]


def test_a_user_id_of_any_type_shields_its_calls_from_a_user_further_up(provider, sql):
    for given in (enum.StrEnum("User", ["bob"]).bob, 42, 4.5):
        nest(provider, ADA, {"user.id": given}, AGENT, TOOL)

    assert owners(sql) == [("bob", "desk"), ("42", "desk"), ("4.5", "desk")]


@pytest.mark.expects_fault("makes no record")
def test_a_call_with_an_impossible_time_is_counted_as_lost_and_one_with_a_float_is_stored(log, provider, sql, calls):
    for start in (0, time.time() * 1e9):
        provider.get_tracer("shop").start_span("call", attributes=TOOL | ADA, start_time=start).end()

    assert (len(calls()), sql("SELECT records FROM losses")) == (1, [{"records": 1}])
