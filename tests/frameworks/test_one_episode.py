"""The same episode gives the same rows in each framework, however it is run."""

import agents
import pytest
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings

from tests.frameworks.one_episode import ACTIONS, by_hand, in_langgraph, in_openai_agents, in_pydantic_ai

ROWS = [
    ("look_up", "ok", "", [], "observed"),
    ("send_mail", "failed", "ConnectionError", ["A17"], "declared"),
    ("charge", "failed", "tool_error", ["A17"], "declared"),
    ("ship", "failed", "TimeoutError", ["A17"], "declared"),
    ("delete", "not_run", "blocked", ["A17"], "declared"),
    ("refund", "not_run", "rejected", ["A17"], "declared"),
]
CALLS = """
    SELECT tool, status, ifNull(if(status = 'failed', error_type, error), '') AS cause, about, evidence, turn_id
    FROM tool_calls WHERE user_id = '{}' ORDER BY time
"""


@pytest.fixture
def log(open_log):
    return open_log("langgraph", actions=ACTIONS)


@pytest.fixture
def rows_of(sql):
    def rows(user):
        found = sql(CALLS.format(user))
        assert len({row.pop("turn_id") for row in found}) == 1
        return [tuple(row.values()) for row in found]

    return rows


@pytest.mark.parametrize("play", [in_langgraph, in_pydantic_ai, in_openai_agents, by_hand])
def test_each_framework_gives_the_same_rows_sync_async_and_streamed(log, rows_of, play):
    ways = ("sync", "async", "streamed")
    for way in ways:
        play(log, way, (way, "desk"))
    log.flush()

    assert {way: rows_of(way) for way in ways} == dict.fromkeys(ways, ROWS)


@pytest.mark.parametrize("play", [in_pydantic_ai, in_openai_agents])
def test_a_call_that_waited_and_was_approved_has_one_row(log, rows_of, play):
    play(log, "sync", ("ada", "desk"), approved=True)
    log.flush()

    assert rows_of("ada") == [*ROWS[:-1], ("refund", "ok", "", ["A17"], "declared")]


def test_the_frameworks_own_spans_add_no_call(log, rows_of, provider, sql):
    in_pydantic_ai(log, "sync", ("ada", "desk"), Instrumentation(InstrumentationSettings(tracer_provider=provider)))
    agents.set_trace_processors([])  # its own exporter would send the traces to OpenAI
    instrumentor = OpenAIAgentsInstrumentor()
    instrumentor.instrument(tracer_provider=provider)
    try:
        in_openai_agents(log, "sync", ("bob", "desk"), config=None)
    finally:
        instrumentor.uninstrument()
    log.flush()

    assert rows_of("ada") == rows_of("bob") == ROWS
    assert sql("SELECT count() AS n FROM tool_calls") == [{"n": 12}]
    assert sql("SELECT count() AS n FROM model_calls") == [{"n": 14}]
