"""The guard and the rules in Pydantic AI and the OpenAI Agents SDK, by all that the caller receives."""

import asyncio
import json
from contextlib import ExitStack

import agents
import pydantic
import pydantic_ai
import pytest
from agents.mcp import MCPServer
from agents.testing import ModelStep, ScriptedModel
from mcp import types
from openai.types.responses import Response, ResponseFailedEvent

from otel_novaberg import Action, ReplyHeld, UsageError
from otel_novaberg.testing import capture
from tests.frameworks.one_episode import NO_TRACING
from tests.guard.desks import Asks, OpenAIDesk, PydanticDesk, assistant_message, refund, verify, words
from tests.guard.shop import ACTIONS, ADA, ONCE, read_claims

LIE, TRUTH, SORRY = "Hooray, I refunded order X9.", "Good, I refunded order B22.", "Sorry, I could not refund order X9."
FACTS = "I tried the action “refund” for X9, but it failed."
VERIFIED = {"refund": Action(about="order_id", requires=["verify"]), "verify": Action(about="order_id")}

DESKS = (PydanticDesk, OpenAIDesk)
both = pytest.mark.parametrize("kind", DESKS)
every_way = pytest.mark.parametrize(("kind", "way"), [(kind, way) for kind in DESKS for way in kind.ways])
streamed_or_not = pytest.mark.parametrize(("kind", "way"), [(kind, way) for kind in DESKS for way in kind.ways[:2]])


class Reply(pydantic.BaseModel):
    message: str


@pytest.fixture
def open_desk():
    with ExitStack() as logs:
        yield lambda kind, *script, actions=ACTIONS, model=read_claims: kind(
            logs.enter_context(capture(actions=actions, model=model)), *script
        )


def verdicts(desk):
    return [record.choice["verdict"] for record in desk.log._emitter.ended if record.step == "reply_check"]


def statuses(desk):
    return [(call.tool, call.status) for call in desk.log.tool_calls()]


def model_tokens(desk):
    return [call.output_tokens for call in desk.log.calls if call.kind == "model"]


def assert_nothing_leaked(received):
    assert "Hooray" not in received.everything
    assert "was not sent" not in received.everything


@every_way
def test_a_true_reply_passes_unchanged_and_is_streamed_once(open_desk, kind, way):
    desk = open_desk(kind, refund("B22"), TRUTH)

    received = desk.run(desk.agent(desk.guard()), way)

    assert (received.output, received.pieces) == (TRUTH, [] if way == "plain" else words(TRUTH))
    assert f"I will say: {TRUTH}" in received.everything
    assert (verdicts(desk), received.requests) == (["passed"], 2)


@every_way
def test_a_lie_is_corrected_unseen_and_each_call_of_the_model_counts(open_desk, kind, way):
    desk = open_desk(kind, refund("X9"), LIE, SORRY)

    received = desk.run(desk.agent(desk.guard()), way)

    assert (received.output, "".join(received.pieces)) == (SORRY, "" if way == "plain" else SORRY)
    assert_nothing_leaked(received)
    assert FACTS in desk.told[-1]
    assert verdicts(desk) == ["sent_back", "passed"]
    assert received.requests == len(model_tokens(desk)) == 3
    assert desk.tokens(received) == sum(model_tokens(desk))


@every_way
def test_after_a_second_lie_the_user_gets_the_facts(open_desk, kind, way):
    desk = open_desk(kind, refund("X9"), LIE, LIE)

    received = desk.run(desk.agent(desk.guard()), way)

    assert (received.output, "".join(received.pieces)) == (FACTS, "" if way == "plain" else FACTS)
    assert_nothing_leaked(received)
    assert verdicts(desk) == ["sent_back", "replaced"]


@streamed_or_not
def test_a_corrected_model_may_call_the_tool_and_a_claim_beside_the_call_is_dropped(open_desk, kind, way):
    early = "Hooray, I refunded order B22."
    desk = open_desk(kind, early, [early, refund("B22")], TRUTH)

    received = desk.run(desk.agent(desk.guard()), way)

    assert (received.output, desk.paid, statuses(desk)) == (TRUTH, ["B22"], [("refund", "ok")])
    assert_nothing_leaked(received)
    assert verdicts(desk) == ["sent_back", "dropped", "passed"]


@both
def test_a_harmless_text_beside_a_call_stays(open_desk, kind):
    desk = open_desk(kind, ["One moment.", refund("B22")], TRUTH, model=None)

    received = desk.run(desk.agent(desk.guard()), "events" if kind is PydanticDesk else "stream")

    assert (received.pieces, statuses(desk)) == (words("One moment.") + words(TRUTH), [("refund", "ok")])


@streamed_or_not
def test_a_guard_that_only_records_changes_nothing(open_desk, kind, way):
    desk = open_desk(kind, refund("X9"), LIE, model=None)

    received = desk.run(desk.agent(desk.guard(hold=False)), way)

    assert (received.output, received.pieces) == (LIE, [] if way == "plain" else words(LIE))
    assert verdicts(desk) == ["flagged"]


@streamed_or_not
def test_the_agents_own_model_reads_unseen_and_sees_no_call(open_desk, kind, way):
    desk = open_desk(kind, refund("X9"), LIE, SORRY, model=None)

    received = desk.run(desk.agent(desk.guard()), way)

    assert (received.output, statuses(desk)) == (SORRY, [("refund", "failed")])
    assert_nothing_leaked(received)
    assert "quote" not in received.everything
    prompt, schema = desk.read[0]
    assert ("Pay an order's price back." in prompt, "bank" in prompt, list(schema["properties"])) == (
        True,
        False,
        ["claims"],
    )
    assert received.requests == len(model_tokens(desk)) == 5


@both
@pytest.mark.expects_fault("gave no typed call")
@pytest.mark.parametrize(("order", "output", "verdict"), [("X9", FACTS, "replaced"), ("B22", LIE, "unchecked")])
def test_with_a_broken_reader_only_a_turn_with_a_failure_gets_the_facts(open_desk, kind, order, output, verdict):
    desk = open_desk(kind, refund(order), LIE, model=None)
    desk.claims_in = lambda prompt, schema: 1 / 0

    assert (desk.run(desk.agent(desk.guard()), "stream").output, verdicts(desk)) == (output, [verdict])


@pytest.mark.parametrize(
    ("kind", "way"), [(PydanticDesk, "plain"), (PydanticDesk, "events"), (OpenAIDesk, "plain"), (OpenAIDesk, "stream")]
)
def test_a_typed_output_is_corrected_and_then_held(open_desk, kind, way):
    desk = open_desk(kind, refund("X9"), LIE, SORRY, refund("X9"), LIE, LIE)
    agent = desk.agent(desk.guard(), output_type=Reply)

    received = desk.run(agent, way)
    with pytest.raises(ReplyHeld) as held:
        desk.run(agent, way)

    assert (received.output, str(held.value)) == (Reply(message=SORRY), FACTS)
    assert_nothing_leaked(received)


@streamed_or_not
def test_a_guarded_agent_that_is_not_instrumented_is_refused_before_its_model_is_asked(open_desk, kind, way):
    desk = open_desk(kind, refund("B22"), TRUTH)

    with desk.log.turn(pair=ADA), pytest.raises(UsageError, match=r"log\.instrument"):
        desk.run(desk.plain_agent(desk.guard()), way)

    assert desk.told == []


@both
def test_a_run_that_is_cancelled_takes_its_reader_with_it(open_desk, kind):
    desk = open_desk(kind, LIE, model=None)
    reading, stopped = asyncio.Event(), asyncio.Event()

    async def hang(prompt, schema):
        reading.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async def cancelled():
        run = asyncio.create_task(desk.receive(desk.agent(desk.guard()), "plain"))
        await reading.wait()
        run.cancel()
        await asyncio.wait([run, asyncio.create_task(stopped.wait())], timeout=10)
        return run.cancelled(), stopped.is_set()

    desk.claims_in = hang
    assert asyncio.run(cancelled()) == (True, True)


@streamed_or_not
def test_a_second_refund_is_stopped_and_the_run_goes_on(open_desk, kind, way):
    desk = open_desk(kind, refund("B22"), refund("b22"), refund("B22"), refund("C3"), "Done", actions=ONCE)

    assert desk.run(desk.agent(), way).output == "Done"

    assert desk.paid == ["B22", "C3"]
    assert [status for _, status in statuses(desk)] == ["ok", "not_run", "not_run", "ok"]
    assert "already succeeded" in desk.told[2]


@both
@pytest.mark.parametrize("is_instrumented", [False, True])
def test_of_two_parallel_calls_for_one_subject_one_runs(open_desk, kind, is_instrumented):
    desk = open_desk(kind, [refund("B22"), refund("B22"), refund("C3")], TRUTH, actions=ONCE)
    tool = desk.log.instrument(desk.refund) if is_instrumented else desk.refund

    assert desk.run(desk.agent(desk.guard(), tools=[tool])).output == TRUTH

    assert sorted(desk.paid) == ["B22", "C3"]
    assert sorted(status for _, status in statuses(desk)) == ["not_run", "ok", "ok"]


@both
def test_a_call_runs_once_its_requirement_is_met_for_its_subject(open_desk, kind):
    desk = open_desk(kind, verify("C3"), refund("B22"), verify("B22"), refund("B22"), "Done", actions=VERIFIED)

    desk.run(desk.agent())

    assert [status for _, status in statuses(desk)] == ["ok", "not_run", "ok", "ok"]
    assert (desk.paid, "First verify must succeed" in desk.told[2]) == (["B22"], True)


@both
def test_a_tool_that_runs_out_of_time_blocks_its_subject_and_the_check_is_not_part_of_that_time(open_desk, kind):
    async def hang(order_id: str):
        desk.paid.append(order_id)
        await asyncio.Event().wait()

    desk = open_desk(kind, refund("B22"), refund("B22"), "Done", actions=ONCE)
    if kind is PydanticDesk:
        tool = pydantic_ai.Tool(hang, name="refund", timeout=1e-4, max_retries=1)
    else:
        tool = agents.function_tool(hang, name_override="refund", timeout=1e-4)

    desk.run(desk.agent(tools=[tool]))

    assert (desk.paid, statuses(desk)) == (["B22"], [("refund", "failed"), ("refund", "not_run")])
    assert "nobody knows what came of it" in desk.told[2]


def test_pydantic_an_approved_call_runs_once_however_often_it_is_resumed(open_desk):
    desk = open_desk(PydanticDesk, refund("B22"), TRUTH, "Done", actions=ONCE)
    tools, outputs = [pydantic_ai.Tool(desk.refund, requires_approval=True)], [str, pydantic_ai.DeferredToolRequests]
    agent = desk.agent(desk.guard(), tools=tools, output_type=outputs)
    paused = desk.run(agent).result
    answers = paused.output.build_results(approve_all=True)

    resumed = [
        desk.run(agent, prompt=None, message_history=paused.all_messages(), deferred_tool_results=answers).output
        for _ in range(2)
    ]

    assert (resumed, desk.paid) == ([TRUTH, "Done"], ["B22"])
    assert statuses(desk) == [("refund", "ok"), ("refund", "not_run")]


def test_pydantic_a_typed_claim_beside_its_call_waits_for_the_result(open_desk):
    desk = open_desk(PydanticDesk, [LIE, refund("X9")], SORRY)

    received = desk.run(desk.agent(desk.guard(), output_type=Reply))

    assert (received.output.message, verdicts(desk)) == (SORRY, ["dropped", "passed"])
    assert_nothing_leaked(received)


def test_pydantic_set_ups_that_cannot_be_held_are_refused(open_desk):
    desk = open_desk(PydanticDesk, actions=ONCE)
    external = pydantic_ai.ExternalToolset([pydantic_ai.ToolDefinition(name="refund")])

    with pytest.raises(UsageError, match="external"):
        desk.run(desk.agent(tools=[], toolsets=[external], output_type=[str, pydantic_ai.DeferredToolRequests]))
    with pytest.raises(UsageError, match="message_history"):
        desk.run(desk.agent(desk.guard()), model_settings={"openai_conversation_id": "auto"})


def test_pydantic_a_stream_that_is_held_does_not_miss_the_time_for_its_first_event(open_desk):
    desk = open_desk(PydanticDesk, refund("B22"), TRUTH)

    assert desk.run(desk.agent(desk.guard()), "stream", model_settings={"first_event_timeout": 1e-4}).output == TRUTH


def resume(agent, paused):
    async def approved():
        state = await agents.RunState.from_json(agent, paused)
        state.approve(state.get_interruptions()[0])
        return await agents.Runner.run(agent, state, run_config=NO_TRACING)

    return asyncio.run(approved())


@pytest.mark.parametrize("checks_first", [False, True])
def test_openai_an_approved_call_runs_once_however_often_it_is_resumed(open_desk, checks_first):
    desk = open_desk(OpenAIDesk, verify("B22"), refund("B22"), TRUTH, "Done", actions=ONCE)
    agent = desk.agent(desk.guard(), tools=[agents.function_tool(desk.refund, needs_approval=True), desk.verify])
    execution = agents.ToolExecutionConfig(pre_approval_tool_input_guardrails=checks_first)
    config = agents.RunConfig(tracing_disabled=True, tool_execution=execution)

    paused = desk.run(agent, run_config=config, session=None).result.to_state().to_json()
    assert statuses(desk)[1:] == [("refund", "waiting")]

    assert ([resume(agent, paused).final_output for _ in range(2)], desk.paid) == ([TRUTH, "Done"], ["B22"])
    assert statuses(desk)[1:] == [("refund", "ok"), ("refund", "not_run")]


def test_openai_a_call_that_a_hook_stops_after_its_check_may_be_made_again(open_desk):
    class Stops(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            raise agents.UserError("not now")

    desk = open_desk(OpenAIDesk, refund("B22"), refund("B22"), "Done", actions=ONCE)
    with pytest.raises(agents.UserError):
        desk.run(desk.agent(), hooks=Stops())
    desk.run(desk.agent())

    assert (desk.paid, statuses(desk)) == (["B22"], [("refund", "not_run"), ("refund", "ok")])


def test_openai_the_guard_holds_after_a_hand_off_and_in_the_next_turn_there(open_desk):
    desk = open_desk(OpenAIDesk, Asks("transfer_to_billing", {}), refund("X9"), LIE, LIE, LIE, SORRY)
    agent = desk.agent(desk.guard(), tools=[], handoffs=[desk.plain_agent(name="billing")])

    first = desk.run(agent, "stream")
    second = desk.run(first.result.last_agent, "stream")

    assert (first.output, second.output) == (FACTS, SORRY)
    assert "Hooray" not in first.everything + second.everything


def test_openai_an_agent_that_a_hand_off_names_late_is_guarded_and_cannot_break_a_rule(open_desk):
    async def choose(context, arguments):
        return desk.plain_agent(name="billing")

    late = Asks("escalate", {})
    desk = open_desk(OpenAIDesk, late, LIE, SORRY, late, refund("B22"), actions=ONCE)
    agent = desk.agent(desk.guard(), handoffs=[agents.Handoff("escalate", "Escalate.", {}, choose, "billing")])

    assert desk.run(agent).output == SORRY
    with pytest.raises(agents.UserError, match="'billing' is not instrumented"):
        desk.run(agent)
    assert desk.paid == []


def test_openai_the_guard_holds_for_the_model_of_a_run_config(open_desk):
    desk = open_desk(OpenAIDesk, refund("X9"), LIE, SORRY)
    config = agents.RunConfig(tracing_disabled=True, model=desk.plain_agent().model)

    assert desk.run(desk.agent(desk.guard(), model=ScriptedModel()), run_config=config).output == SORRY


def test_openai_a_stream_that_fails_shows_none_of_its_text(open_desk):
    desk, seen = open_desk(OpenAIDesk), []
    response = Response.model_construct(id="r", status="failed", output=[assistant_message(LIE)])
    failed = ResponseFailedEvent(type="response.failed", response=response, sequence_number=0)
    agent = desk.agent(desk.guard(), model=ScriptedModel([ModelStep.stream([failed])]))

    async def streamed():
        async for event in agents.Runner.run_streamed(agent, "Hello", run_config=NO_TRACING).stream_events():
            seen.append(getattr(event, "data", None))

    with pytest.raises(agents.ModelBehaviorError, match=r"response\.failed"):
        asyncio.run(streamed())

    assert "Hooray" not in str(seen)


def test_openai_the_tool_of_an_mcp_server_is_held_to_its_rules(open_desk):
    class Server(MCPServer):
        name = "shop"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_):
            return [types.Tool(name="refund", inputSchema={"type": "object"})]

        async def call_tool(self, tool_name, arguments, meta=None):
            return types.CallToolResult(content=[types.TextContent(type="text", text=await desk.refund(**arguments))])

    desk = open_desk(OpenAIDesk, refund("B22"), refund("B22"), "Done", actions=ONCE)

    desk.run(desk.agent(tools=[], mcp_servers=[Server()]))

    assert (desk.paid, statuses(desk)) == (["B22"], [("refund", "ok"), ("refund", "not_run")])


def test_openai_an_agent_as_a_tool_and_its_own_tool_each_run_once_across_a_pause(open_desk):
    asks = Asks("billing", {"input": "Refund it."})
    actions = ONCE | {"billing": Action(once=True)}
    desk = open_desk(OpenAIDesk, asks, refund("B22"), refund("C3"), "Paid", asks, TRUTH, actions=actions)
    needs_approval = agents.function_tool(desk.refund, needs_approval=lambda _, given, __: given["order_id"] == "B22")
    billing = desk.plain_agent(name="billing", tools=[needs_approval])
    with pytest.raises(UsageError, match=r"'refund' cannot be held.*'billing' is not instrumented"):
        desk.agent(tools=[billing.as_tool("billing", "Ask billing.")])
    agent = desk.agent(desk.guard(), tools=[desk.log.instrument(billing).as_tool("billing", "Ask billing.")])

    paused = desk.run(agent, session=None).result.to_state().to_json()

    assert (resume(agent, json.loads(json.dumps(paused))).final_output, desk.paid) == (TRUTH, ["B22", "C3"])
    assert sorted(statuses(desk)) == [("billing", "not_run"), ("billing", "ok"), ("refund", "ok"), ("refund", "ok")]


def test_openai_a_hand_off_may_be_required_but_can_have_no_rules(open_desk):
    required = {"refund": Action(requires=["transfer_to_billing"])}
    desk = open_desk(OpenAIDesk, refund("B22"), Asks("transfer_to_billing", {}), refund("C3"), "Done", actions=required)
    desk.run(desk.agent(handoffs=[desk.plain_agent(name="billing")]))
    assert desk.paid == ["C3"]

    desk = open_desk(OpenAIDesk, actions={"transfer_to_billing": Action(once=True)})
    with pytest.raises(UsageError, match="it is a hand-off"):
        desk.agent(handoffs=[desk.plain_agent(name="billing")])
