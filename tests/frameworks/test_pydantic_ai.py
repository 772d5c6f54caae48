"""What an instrumented agent of Pydantic AI records beyond the common episode."""

import asyncio

import pydantic_ai
import pytest
from pydantic_ai.capabilities import AbstractCapability, Instrumentation, ModelFallback
from pydantic_ai.messages import NativeToolCallPart, NativeToolReturnPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.test import TestModel as AsksForEachTool

from otel_novaberg import Action, UsageError
from tests.frameworks.one_episode import look_up, pydantic_agent, pydantic_model, refund

PAIR = ("ada", "desk")


@pytest.fixture
def rows(log, sql):
    return lambda columns, view="tool_calls": (
        log.flush() and [tuple(row.values()) for row in sql(f"SELECT {columns} FROM {view} ORDER BY time")]
    )


async def slow(order: str):
    await asyncio.sleep(5)


def test_the_copy_records_for_the_runs_user_or_nobody_and_the_original_does_not(log, rows):
    plain = pydantic_agent(["look_up"], [look_up])
    agent = log.instrument(log.instrument(plain), labels={"release": "a"})

    assert agent.run_sync("Hello", user_id="ada", conversation_id="c-1").output == plain.run_sync("Hello").output
    agent.run_sync("Hello", conversation_id="c-2")

    assert rows("user_id, character_id, conversation_id, labels") == [
        ("ada", "desk", "c-1", {"release": "a"}),
        ("", "", "c-2", {"release": "a"}),
    ]


def test_a_timeout_has_failed_and_a_cancelled_call_is_unknown(log, rows):
    log.instrument(pydantic_agent(["slow"], [pydantic_ai.Tool(slow, timeout=0.01)]), pair=PAIR).run_sync("Hello")
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(log.instrument(pydantic_agent(["slow"], [slow]), pair=PAIR).run("Hello"), 0.5))

    assert rows("status, error_type") == [("failed", "TimeoutError"), ("unknown", None)]


def test_a_call_waits_for_a_person_and_one_that_is_deferred_is_unknown(log, rows):
    def ask(order: str):
        raise pydantic_ai.ApprovalRequired

    def defer(order: str):
        raise pydantic_ai.CallDeferred

    for tool in (refund, ask, defer):
        log.instrument(pydantic_agent([tool.__name__], [tool]), pair=PAIR).run_sync("Hello")

    assert rows("tool, status") == [("refund", "waiting"), ("ask", "waiting"), ("defer", "unknown")]


def test_a_call_that_a_wrapping_toolset_answers_is_not_said_to_be_blocked(log, rows):
    class Elsewhere(pydantic_ai.WrapperToolset):
        async def call_tool(self, name, tool_args, ctx, tool):
            return "shipped"

    class Wraps(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return Elsewhere(toolset)

    log.instrument(pydantic_agent(["look_up"], [look_up], Wraps()), pair=PAIR).run_sync("Hello")

    assert rows("status") == [("unknown",)]


def test_an_agent_within_a_tool_keeps_the_rows_of_its_own_spans(log, rows, provider):
    spans = Instrumentation(InstrumentationSettings(tracer_provider=provider))

    async def delegate(order: str):
        return (await pydantic_agent(["look_up"], [look_up], spans).run("Hello")).output

    log.instrument(pydantic_agent(["delegate"], [delegate], spans), pair=PAIR).run_sync("Hello")

    assert rows("user_id, tool, status") == [("ada", "delegate", "ok"), ("ada", "look_up", "ok")]


def test_a_malformed_call_never_ran_and_structured_output_is_no_call(log, rows):
    def count(number: int):
        return number

    log.instrument(pydantic_agent(["count"], [count]), pair=PAIR).run_sync("Hello")
    log.instrument(pydantic_ai.Agent(AsksForEachTool(), output_type=int), pair=PAIR).run_sync("Hello")

    assert rows("tool, status, error") == [("count", "not_run", None)]


@pytest.mark.parametrize("as_a_capability", [False, True])
def test_each_attempt_of_a_fallback_is_a_call(log, rows, as_a_capability):
    def down(messages, info):
        raise pydantic_ai.ModelHTTPError(503, "first")

    first, second = FunctionModel(down, model_name="first"), pydantic_model([], "second")
    agent = (
        pydantic_ai.Agent(first, capabilities=[ModelFallback(second)])
        if as_a_capability
        else pydantic_ai.Agent(FallbackModel(first, second))
    )

    log.instrument(agent, pair=PAIR).run_sync("Hello")

    assert rows(
        "step, status, provider, input_tokens, cached_tokens, cache_write_tokens", "spans WHERE kind = 'model'"
    ) == [
        ("first", "failed", "function", None, None, None),
        ("second", "ok", "function", 10, 8, 2),
    ]


def test_a_tool_that_the_provider_ran_has_the_outcome_that_it_told(log, rows):
    def reply(messages, info):
        told = {"1": {"status": "completed"}, "2": {"status": "failed"}}
        calls = [NativeToolCallPart("web_search", {}, call_id) for call_id in "123"]
        results = [NativeToolReturnPart("web_search", content, call_id) for call_id, content in told.items()]
        return pydantic_ai.ModelResponse(parts=[*calls, *results, pydantic_ai.TextPart("Done")])

    log.instrument(pydantic_ai.Agent(FunctionModel(reply)), pair=PAIR).run_sync("Hello")

    assert rows("status") == [("ok",), ("failed",), ("unknown",)]
    assert rows("evidence")[0] == ("reported",)


def test_a_misspelled_action_is_refused_at_set_up(open_log):
    with pytest.raises(UsageError, match="Did you mean 'refund'"):
        open_log("langgraph", actions={"refnud": Action()}).instrument(pydantic_agent([], [refund]))
