"""A plain function as a tool: in a loop of one's own, in an instrumented agent, and beneath another's span."""

import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import agents
import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from pydantic_ai import Tool
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings

from otel_novaberg import Action, UsageError
from otel_novaberg.testing import capture
from tests.frameworks.one_episode import NO_TRACING, charge, look_up, openai_agent, pydantic_agent
from tests.frameworks.scripted import HELLO, Scripted

PAIR = ("ada", "desk")
ROWS = "SELECT user_id, tool, status, evidence FROM tool_calls ORDER BY time"


@pytest.fixture
def rows(log, sql):
    return lambda: log.flush() and [tuple(row.values()) for row in sql(ROWS)]


def test_its_name_signature_and_docstring_stay(log):
    async def find(order: str, *, limit: int = 3) -> str:
        """Find an order."""

    for plain in (look_up, find):
        recording = log.instrument(plain)

        assert (recording.__name__, recording.__doc__) == (plain.__name__, plain.__doc__)
        assert inspect.signature(recording) == inspect.signature(plain)
        assert inspect.iscoroutinefunction(recording) == inspect.iscoroutinefunction(plain)


@pytest.mark.expects_fault("The function for pair=")
def test_outside_a_turn_it_runs_and_is_nobodys_unless_it_has_a_pair(log, rows):
    assert log.instrument(look_up)("A17") == "shipped"
    log.instrument(look_up, pair=lambda arguments: (arguments["order"], "desk"))("bob")
    with log.turn(pair=PAIR):
        log.instrument(look_up, pair=lambda arguments: 1 / 0)("A17")

    assert [user for user, *_ in rows()] == ["", "bob", ""]


def test_its_labels_mark_its_own_row_alone(log, sql):
    with log.turn(pair=PAIR, labels={"release": "a"}):
        log.instrument(look_up, labels={"version": 2})("A17")
        log.instrument(look_up)("A17")
    log.flush()

    labels = [row["labels"] for row in sql("SELECT labels FROM tool_calls ORDER BY time")]
    assert labels == [{"release": "a", "version": "2"}, {"release": "a"}]


def test_calls_in_parallel_have_a_row_each_and_a_doubly_instrumented_one_has_one(log, rows):
    both_run = threading.Barrier(2, timeout=5)

    @log.instrument
    @log.instrument
    def meet():
        both_run.wait()

    with log.turn(pair=PAIR), ThreadPoolExecutor() as pool:
        for call in [pool.submit(copy_context().run, meet) for _ in range(2)]:
            call.result()

    assert rows() == [("ada", "meet", "ok", "observed")] * 2


def test_a_call_that_is_cancelled_or_whose_work_is_still_to_come_is_unknown(log, rows):
    @log.instrument
    async def slow():
        await asyncio.sleep(5)

    @log.instrument
    def later():
        return asyncio.sleep(0)

    with log.turn(pair=PAIR):
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(slow(), 0.01))
        asyncio.run(later())

    assert [status for _, _, status, _ in rows()] == ["unknown", "unknown"]


def test_as_the_tool_of_an_instrumented_agent_it_has_one_row(log, rows):
    tools = [log.instrument(charge)]

    log.instrument(create_agent(Scripted(replies=["charge"]), tools), pair=PAIR).invoke(HELLO)
    log.instrument(pydantic_agent(["charge"], tools), pair=PAIR).run_sync("Hello")
    agents.Runner.run_sync(log.instrument(openai_agent(["charge"], tools), pair=PAIR), "Hello", run_config=NO_TRACING)

    assert rows() == [("ada", "charge", "failed", "observed")] * 3


def test_as_a_tool_of_another_name_it_is_refused_as_it_would_count_twice():
    def renamed(function):
        yield create_agent(Scripted(replies=[]), [StructuredTool.from_function(function, name="pay")])
        yield pydantic_agent([], [Tool(function, name="pay")])
        yield openai_agent([], [agents.function_tool(function, name_override="pay")])

    with capture() as captured:
        for doubled, plain in zip(renamed(captured.instrument(charge)), renamed(charge), strict=True):
            captured.instrument(plain)
            with pytest.raises(UsageError, match="'pay' is the instrumented function 'charge'"):
                captured.instrument(doubled)


def test_beneath_a_frameworks_span_it_has_one_row(log, rows, provider):
    """Outside a turn only the span knows the user, so its row stands."""
    spans = Instrumentation(InstrumentationSettings(tracer_provider=provider))
    agent = pydantic_agent(["look_up"], [log.instrument(look_up)], spans)

    with log.turn(pair=PAIR):
        agent.run_sync("Hello")
    with provider.get_tracer("shop").start_as_current_span("POST /chat", attributes={"user.id": "bob"}):
        agent.run_sync("Hello")

    assert rows() == [("ada", "look_up", "ok", "observed"), ("bob", "look_up", "ok", "reported")]


def test_wrong_use_is_refused_at_once(open_log):
    log = open_log("langgraph", actions={"charge": Action(about="ordre")})

    with pytest.raises(UsageError, match="Did you mean 'order'"):
        log.instrument(charge)
    with pytest.raises(UsageError, match="generator"):
        log.instrument(lambda: (yield))
    with pytest.raises(UsageError, match="or a function, not int"):
        log.instrument(1)
    with pytest.raises(UsageError, match="Did you mean 'rejected'"), log.turn(pair=PAIR):
        log.not_run("charge", cause="reject")


@pytest.mark.parametrize("result", [{"status": "failed"}, '{"status": "FAILURE"}'])
def test_the_status_failed_is_an_actions_failure_and_a_look_ups_data(result):
    def refund():
        return result

    def look_up():
        return result

    with capture(actions={"refund": Action()}) as log, log.turn(pair=("ada", "shop")):
        log.instrument(refund)(), log.instrument(look_up)()

    assert len(log.tool_calls("refund", status="failed")) == len(log.tool_calls("look_up", status="ok")) == 1
