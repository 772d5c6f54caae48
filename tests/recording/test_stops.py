"""A pause, a hand-off and an abandoned stream are no errors."""

import asyncio
import gc

import pytest
from langchain_core.tools import tool
from langgraph import types
from langgraph.checkpoint.memory import MemorySaver
from langgraph.constants import START
from langgraph.graph import StateGraph

from tests.recording.graphs import ADA, WAYS_TO_RUN, State, chain, choices, count, forking, needs_commands

THREAD = {"configurable": {"thread_id": "1", "user_id": "ada"}}


def outcomes(sql):
    return [(row["step"], row["outcome"]) for row in sql("SELECT step, outcome FROM spans ORDER BY time")]


@needs_commands
def test_a_resume_continues_the_turn_and_the_rerun_counts_once(open_log, sql):
    saver, ways = MemorySaver(), ("invoke", "astream")

    def start_agent():
        log = open_log()

        def ask(state):
            log.decision("ask", {"risk": "high"})
            log.decision("ask", {"approved": types.interrupt("May I?")})
            return {"n": 5}

        return log.instrument(chain(first=count, ask=ask).compile(checkpointer=saver))

    agent = start_agent()
    for way in ways:
        WAYS_TO_RUN[way](agent, {"n": 0}, {"configurable": {"thread_id": way, "user_id": "ada"}})
    assert sql("SELECT open, missing FROM turns") == [{"open": True, "missing": []}] * 2
    agent = start_agent()
    for way in ways:
        WAYS_TO_RUN[way](agent, types.Command(resume=True), {"configurable": {"thread_id": way}})

    assert sql("SELECT user_id, open, missing FROM turns") == [{"user_id": "ada", "open": False, "missing": []}] * 2
    rows = sql("SELECT step, outcome, choice FROM spans ORDER BY conversation_id, time")
    assert [(row["outcome"], row["choice"]) for row in rows if row["step"] == "ask"] == [
        ("interrupted", {}),
        ("decided", {"risk": "high"}),
        ("decided", {}),
        ("decided", {"approved": "true"}),
    ] * 2
    assert [row["outcome"] for row in rows if row["step"] == "LangGraph"] == ["interrupted", None] * 2


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_a_breakpoint_is_a_pause_and_new_input_is_a_new_turn(captured, way):
    graph = chain(first=count, second=count).compile(checkpointer=MemorySaver(), interrupt_before=["second"])
    graph = captured.instrument(graph)

    for given in ({"n": 0}, None, {"n": 0}):
        WAYS_TO_RUN[way](graph, given, THREAD)

    paused, resumed, fresh = captured.records
    assert (paused.node, resumed.node, fresh.node) == ("first", "second", "first")
    assert paused.turn_id == resumed.turn_id != fresh.turn_id


def test_a_resume_never_takes_another_users_turn(captured):
    graph = chain(first=count, second=count)
    ada, bob = (captured.instrument(graph.compile(MemorySaver(), interrupt_before=["second"])) for _ in "ab")
    bobs_thread = {"configurable": {"thread_id": "1", "user_id": "bob"}}

    bob.invoke({"n": 0}, bobs_thread)
    ada.invoke({"n": 0}, THREAD)
    bob.invoke(None, bobs_thread)

    assert [record.pair.user_id for record in captured.records] == ["bob", "ada", "bob"]
    assert captured.records[2].turn_id != captured.records[1].turn_id


@needs_commands
def test_a_hand_off_to_the_parent_is_a_decision(captured):
    inner = chain(leave=lambda state: types.Command(graph=types.Command.PARENT, goto="other", update={"n": 9}))
    outer = StateGraph(State)
    outer.add_node("team", inner.compile(), destinations=("other",))
    outer.add_node("other", count)
    outer.add_edge(START, "team")

    assert captured.instrument(outer.compile()).invoke({"n": 0}, ADA)["n"] == 10
    assert choices(captured) == [("leave", {"next": "other"}), ("team", {"next": "other"}), ("other", {})]
    assert {record.outcome for record in captured.records} == {"decided"}


def test_a_stream_that_is_left_ends_as_stopped_and_the_next_run_is_clean(open_log, sql):
    graph = open_log().instrument(chain(first=count, second=count).compile())

    for _ in graph.stream({"n": 0}, ADA):
        break
    gc.collect()
    graph.invoke({"n": 0}, ADA)

    assert outcomes(sql) == [
        *(("LangGraph", "interrupted"), ("first", "decided")),
        *(("LangGraph", None), ("first", "decided"), ("second", "decided")),
    ]
    assert sql("SELECT uniqExact(trace_id) AS traces, uniqExact(turn_id) AS turns FROM spans") == [
        {"traces": 2, "turns": 2}
    ]


def test_an_abandoned_async_run_ends_every_open_span(open_log, sql):
    async def main(log, how):
        started = asyncio.Event()

        async def slow(state):
            started.set()
            await asyncio.sleep(600)

        async def quick(state):
            await started.wait()
            return {"seen": ["quick"]}

        graph = log.instrument(forking(quick, slow).compile())
        if how == "break":
            async for _ in graph.astream({"n": 0}, ADA):
                break
        else:
            task = asyncio.create_task(graph.ainvoke({"n": 0}, ADA))
            await started.wait()
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    log = open_log()
    for how in ("break", "cancel"):
        asyncio.run(main(log, how))

    ended = outcomes(sql)
    for spans, outcome in ((dict(ended[:3]), "interrupted"), (dict(ended[3:]), "failed")):
        assert sorted(spans) == ["LangGraph", "left", "right"]
        assert (spans["right"], spans["LangGraph"]) == ("interrupted", outcome)
    assert len(ended) == 6


def test_a_cancelled_tool_call_ends_though_no_callback_says_so(open_log, sql):
    async def main(log):
        started = asyncio.Event()

        @tool
        async def wait() -> None:
            """Never returns."""
            started.set()
            await asyncio.sleep(600)

        async def call(state):
            await wait.ainvoke({})

        task = asyncio.create_task(log.instrument(chain(call=call).compile()).ainvoke({"n": 0}, ADA))
        await started.wait()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    asyncio.run(main(log := open_log()))

    assert log.flush(60)
    assert sql("SELECT step, outcome FROM spans WHERE kind = 'tool'") == [{"step": "wait", "outcome": "interrupted"}]
