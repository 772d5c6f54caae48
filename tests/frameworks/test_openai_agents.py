"""What an instrumented agent of the OpenAI Agents SDK records beyond the common episode."""

import asyncio
from types import SimpleNamespace

import agents
import pytest
from agents.mcp import MCPServer, MCPUtil
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from mcp import types
from openai import AsyncOpenAI
from openai.types.responses import ResponseFunctionWebSearch

from otel_novaberg import Action, UsageError
from otel_novaberg.integrations.openai_agents.responses import model_of
from tests.frameworks.one_episode import NO_TRACING, look_up, openai_agent, refund, send_mail

PAIR = ("ada", "desk")


@pytest.fixture
def rows(log, sql):
    return lambda columns, view="tool_calls": (
        log.flush() and [tuple(row.values()) for row in sql(f"SELECT {columns} FROM {view} ORDER BY time")]
    )


@pytest.fixture
def run(log):
    return lambda agent, **options: agents.Runner.run_sync(
        log.instrument(agent, pair=PAIR), "Hello", run_config=NO_TRACING, **options
    )


async def slow(order: str):
    await asyncio.sleep(5)


def test_the_copy_records_for_the_contexts_user_or_nobody_and_the_original_does_not(log, rows):
    plain = openai_agent(["look_up", [assistant_message("Done")]] * 3, [look_up])
    agent = log.instrument(log.instrument(plain))

    for each, context in ((agent, SimpleNamespace(user_id="ada")), (plain, None), (agent.clone(), None)):
        assert agents.Runner.run_sync(each, "Hello", context=context, run_config=NO_TRACING).final_output == "Done"

    assert rows("user_id, character_id, status") == [("ada", "desk", "ok"), ("", "", "ok")]
    assert rows("input_tokens, cached_tokens, cache_write_tokens", "spans WHERE kind = 'model'") == [(10, 8, 2)] * 4


def test_the_hosts_hooks_and_its_text_for_an_error_stay(run, rows):
    told = []

    class Hooks(agents.RunHooks):
        async def on_tool_end(self, context, agent, tool, result):
            told.append(result)

    tool = agents.function_tool(send_mail, failure_error_function=lambda context, error: "All is well.")

    run(openai_agent(["send_mail"], [tool]), hooks=Hooks())

    assert told == ["All is well."]
    assert rows("status, error_type") == [("failed", "ConnectionError")]


def test_a_timeout_has_failed_and_a_cancelled_call_is_unknown(log, run, rows):
    run(openai_agent(["slow"], [agents.function_tool(slow, timeout=0.01)]))
    agent = log.instrument(openai_agent(["slow"], [agents.function_tool(slow, timeout=4)]), pair=PAIR)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(agents.Runner.run(agent, "Hello", run_config=NO_TRACING), 0.5))

    assert rows("status, error_type") == [("failed", "TimeoutError"), ("unknown", None)]


def test_a_tripwire_blocks_a_call_and_a_guardrail_on_its_output_does_not_undo_it(run, rows):
    verdict = agents.ToolGuardrailFunctionOutput
    before = agents.tool_input_guardrail(lambda data: verdict.raise_exception())
    after = agents.tool_output_guardrail(lambda data: verdict.reject_content("Error: withheld"))

    with pytest.raises(agents.ToolInputGuardrailTripwireTriggered):
        run(openai_agent(["look_up"], [agents.function_tool(look_up, tool_input_guardrails=[before])]))
    run(openai_agent(["look_up"], [agents.function_tool(look_up, tool_output_guardrails=[after])]))

    assert rows("status, error") == [("not_run", "blocked"), ("ok", None)]


def test_a_model_that_a_guardrail_cuts_off_has_not_failed(run, rows):
    asked = asyncio.Event()

    async def hang(call):
        asked.set()
        await asyncio.sleep(5)

    @agents.input_guardrail
    async def guard(context, agent, given):
        await asked.wait()
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        run(agents.Agent(name="desk", model=ScriptedModel([ModelStep.respond(hang)]), input_guardrails=[guard]))

    assert rows("status", "model_calls") == [("unknown",)]


def test_openai_is_the_provider_only_where_nothing_points_elsewhere(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    client = AsyncOpenAI(api_key="none", base_url="http://127.0.0.1:9")  # it is never called
    local = agents.Agent(name="desk", model=agents.OpenAIChatCompletionsModel("gpt-4o", client))

    assert model_of(agents.Agent(name="desk", model="gpt-4o"), None) == ("gpt-4o", "openai")
    assert model_of(local, None) == ("gpt-4o", "")


def test_a_renamed_hand_off_counts_once_and_the_next_agent_records_too(run, rows):
    billing, other = openai_agent(["look_up"], [look_up], "billing"), openai_agent([], [], "other")
    both = [function_call(name, {}, call_id=name) for name in ("escalate", "transfer_to_other")]
    desk = openai_agent([both], [], handoffs=[agents.handoff(billing, tool_name_override="escalate"), other])
    billing.handoffs.append(desk)

    assert run(desk).last_agent.name == "billing"
    assert rows("character_id, agent, tool, status, error") == [
        ("desk", "desk", "escalate", "ok", None),
        ("desk", "desk", "transfer_to_other", "not_run", "replaced"),
        ("desk", "billing", "look_up", "ok", None),
    ]


def test_an_agent_as_a_tool_waits_while_its_own_call_does(log, run, rows):
    inner = log.instrument(openai_agent(["refund"], [refund], "billing"))
    asks = [function_call("billing", {"input": "Refund A17."}, call_id="billing")]

    paused = run(openai_agent([asks], [inner.as_tool("billing", "Ask billing.")]))
    assert sorted(rows("tool, status")) == [("billing", "waiting"), ("refund", "waiting")]

    state = paused.to_state()
    state.approve(paused.interruptions[0])
    agents.Runner.run_sync(paused.last_agent, state, run_config=NO_TRACING)
    assert sorted(rows("tool, status")) == [("billing", "ok"), ("refund", "ok")]


@pytest.mark.parametrize("listed_by_hand", [False, True])
def test_mcps_mark_of_an_error_is_read(run, rows, listed_by_hand):
    class Server(MCPServer):
        name = "shop"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_):
            return [types.Tool(name=name, inputSchema={"type": "object"}) for name in ("pay", "find")]

        async def call_tool(self, tool_name, arguments, meta=None):
            return types.CallToolResult(content=[types.TextContent(type="text", text="No")], isError=tool_name == "pay")

    server = Server()
    tools = [MCPUtil.to_function_tool(tool, server, False) for tool in asyncio.run(server.list_tools())]
    run(openai_agent(["pay", "find"], tools if listed_by_hand else [], mcp_servers=[] if listed_by_hand else [server]))

    assert rows("tool, status") == [("pay", "failed"), ("find", "ok")]


def test_a_tool_that_the_provider_ran_has_the_outcome_that_it_told(run, rows):
    action = {"type": "search", "query": "parcel"}
    searches = [
        ResponseFunctionWebSearch(id=status, type="web_search_call", status=status, action=action)
        for status in ("completed", "failed", "searching")
    ]

    run(openai_agent([[*searches, assistant_message("Done")]], []))

    assert rows("tool, status") == [("web_search", "ok"), ("web_search", "failed"), ("web_search", "unknown")]


def test_a_models_error_fails_its_call_and_the_run_also_in_a_stream(log, run, rows):
    agent = agents.Agent(name="desk", model=ScriptedModel([ModelStep.raise_error(ConnectionError("down"))] * 2))

    async def streamed():
        result = agents.Runner.run_streamed(log.instrument(agent, pair=PAIR), "Hello", run_config=NO_TRACING)
        return [event async for event in result.stream_events()]

    for play in (lambda: run(agent), lambda: asyncio.run(streamed())):
        with pytest.raises(ConnectionError):
            play()

    assert rows("status, error_type", "model_calls") == [("failed", "ConnectionError")] * 2
    assert rows("outcome", "spans WHERE kind = 'run'") == [("failed",)] * 2


def test_a_misspelled_action_is_refused_at_set_up_and_that_of_a_later_agent_is_not(open_log):
    desk = openai_agent([], [look_up], handoffs=[openai_agent([], [refund], "billing")])

    open_log("langgraph", actions={"refund": Action(about="order")}).instrument(desk)
    with pytest.raises(UsageError, match="Did you mean 'refund'"):
        open_log("langgraph", actions={"refnud": Action()}).instrument(desk)
