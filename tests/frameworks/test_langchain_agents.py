"""`create_agent` with its stock middlewares, the functional API and deepagents, on scripted models."""

import asyncio
from contextlib import suppress

import pytest
from blockbuster import blockbuster_ctx
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents import middleware as stock
from langchain.agents.structured_output import ToolStrategy
from langchain_core.caches import InMemoryCache as ModelCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, ToolException, tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeTimeoutError
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import CachePolicy, Command, interrupt
from pydantic import BaseModel

from tests.frameworks.scripted import ADA, HELLO, TOOLS, Scripted, look_up, refund
from tests.recording.graphs import WAYS_TO_RUN, chain

DOWN = "ConnectionError: the relay is down"


class Mood(BaseModel):
    order: str


def agent_of(log, *replies, middleware=(), tools=TOOLS, **options):
    agent = create_agent(
        Scripted(replies=replies), tools, middleware=middleware, checkpointer=InMemorySaver(), **options
    )
    return log.instrument(agent)


def one_node(log, function, **options):
    return log.instrument(StateGraph(dict).add_node("work", function, **options).add_edge(START, "work").compile())


def choices(sql):
    return [
        (row["node"], row["choice"]) for row in sql("SELECT * FROM records WHERE source != 'idle_hook' ORDER BY time")
    ]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(
    ("decision", "rows"),
    [
        ({"type": "approve"}, [("refund", "ok", None)]),
        ({"type": "reject", "message": "No."}, [("refund", "not_run", "rejected")]),
        ({"type": "respond", "message": "Paid by hand."}, [("refund", "not_run", "replaced")]),
        (
            {"type": "edit", "edited_action": {"name": "look_up", "args": {"order": "B"}}},
            [("refund", "not_run", "replaced"), ("look_up", "ok", None)],
        ),
    ],
    ids=lambda given: given["type"] if isinstance(given, dict) else "",
)
def test_a_call_waits_for_a_person_and_then_has_one_row(log, sql, calls, mode, decision, rows):
    if (mode, decision["type"]) == ("per_call", "edit"):  # there, a person may change only the arguments
        decision, rows = (
            {"type": "edit", "edited_action": {"name": "refund", "args": {"order": "B"}}},
            [("refund", "ok", None)],
        )
    agent = agent_of(log, "refund", middleware=[stock.HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)])

    agent.invoke(HELLO, ADA)
    assert calls() == [("refund", "waiting", None)]
    agent.invoke(Command(resume={"decisions": [decision]} if mode == "batched" else decision), ADA)

    assert calls() == rows
    assert [choice["tool"] for _, choice in choices(sql) if "tool" in choice] == ['["refund"]']
    assert sql("SELECT uniqExact(turn_id) AS turns FROM spans") == [{"turns": 1}]


@pytest.mark.parametrize(("decision", "status"), [("approve", "ok"), ("reject", "not_run")])
def test_a_resume_on_a_machine_without_the_pause_still_settles_the_call(log, calls, decision, status):
    agent = agent_of(log, "refund", middleware=[stock.HumanInTheLoopMiddleware({"refund": True})])
    agent.invoke(HELLO, ADA)
    for path in (log.runtime.location.home / "paused").iterdir():
        path.unlink()

    agent.invoke(Command(resume={"decisions": [{"type": decision}]}), ADA)

    assert [row[:2] for row in calls()] == [("refund", status)]


def test_a_waiting_call_that_the_user_talks_past_never_ran(log, calls):
    agent = agent_of(log, "refund", middleware=[stock.HumanInTheLoopMiddleware({"refund": True})])

    agent.invoke(HELLO, ADA)
    agent.invoke(HELLO, ADA)

    assert calls() == [("refund", "not_run", None)]


@pytest.mark.parametrize(
    ("replies", "middleware", "rows"),
    [
        (["look_up", "look_up"], stock.ToolCallLimitMiddleware(run_limit=1), [("ok", None), ("not_run", "blocked")]),
        (["look_up"], stock.ToolCallLimitMiddleware(run_limit=0, exit_behavior="error"), [("not_run", None)]),
        (["look_up"], stock.LLMToolEmulator(model=Scripted()), [("not_run", "replaced")]),
        (["send_mail"], stock.ToolRetryMiddleware(max_retries=1, initial_delay=0), [("failed", DOWN)] * 2),
        (["teleport"], stock.PIIMiddleware("email"), [("not_run", "blocked")]),
        ([], stock.PIIMiddleware("email"), []),
    ],
    ids=["limit", "limit raises", "emulator", "retry", "no such tool", "no call"],
)
def test_what_a_middleware_does_to_a_call_is_its_status(log, calls, replies, middleware, rows):
    with suppress(stock.tool_call_limit.ToolCallLimitExceededError):
        agent_of(log, *replies, middleware=[middleware]).invoke(HELLO, ADA)

    assert [row[1:] for row in calls()] == rows


@pytest.mark.parametrize("approved", [True, False])
def test_a_gate_of_ones_own_and_a_tool_that_asks_by_itself(log, calls, approved):
    @tool
    def cancel(order: str) -> str:
        """Ask first."""
        return interrupt("Really?")

    model = Scripted(replies=["refund", "cancel"])
    builder = StateGraph(MessagesState).add_edge(START, "agent").add_edge("agent", "gate")
    builder.add_node("agent", lambda state: {"messages": [model.invoke("Hello")]})
    builder.add_node("gate", lambda state: Command(goto="tools" if interrupt("May I?") == "yes" else END))
    graph = log.instrument(builder.add_node("tools", ToolNode([refund, cancel])).compile(InMemorySaver()))

    for given in (HELLO, Command(resume="yes" if approved else "no"), HELLO, Command(resume="yes")):
        graph.invoke(given, ADA)
    assert calls() == [("refund", "ok" if approved else "not_run", None), ("cancel", "waiting", None)]
    graph.invoke(Command(resume="sure"), ADA)

    assert calls()[1:] == [("cancel", "ok", None)]


def test_a_call_that_plain_code_answers_may_or_may_not_have_run(log, calls):
    graph = chain(
        MessagesState,
        agent=lambda state: {"messages": [AIMessage("", tool_calls=[{"name": "refund", "args": {}, "id": "1"}])]},
        act=lambda state: {"messages": [ToolMessage("paid", tool_call_id="1")]},
    )

    log.instrument(graph.compile()).invoke(HELLO, ADA)

    assert calls() == [("refund", "unknown", None)]


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_a_handled_error_is_a_failure_even_where_the_tool_returns_it_as_text(log, calls, way):
    def pay(order: str):
        if order == "A17":
            raise ToolException("the card was declined")

    paying = StructuredTool.from_function(pay, description="Pay.", handle_tool_error=True)

    async def by_hand(state):
        for order in ("A17", "B2"):
            await paying.ainvoke(order) if way == "ainvoke" else paying.invoke(order)

    WAYS_TO_RUN[way](agent_of(log, "pay", tools=[paying]), HELLO, ADA)
    asyncio.run(one_node(log, by_hand).ainvoke({}, ADA))

    assert calls() == [("pay", "failed", "ToolException: the card was declined")] * 2 + [("pay", "ok", None)]


def test_a_model_that_fails_over_has_failed_and_each_call_has_its_model_tools_and_tokens(log, sql):
    middleware = [stock.ModelFallbackMiddleware(Scripted(model="spare"))]

    agent_of(log, TimeoutError("no answer"), middleware=middleware, name="desk").invoke(HELLO, ADA)

    rows = sql(
        "SELECT model, status, error_type, input_tokens, agent, node, conversation_id, offered_tools "
        "FROM model_calls ORDER BY time"
    )
    same = ("desk", "model", "c-1", ["look_up", "send_mail", "refund"])
    assert [tuple(row.values()) for row in rows] == [
        ("gpt-4o", "failed", "TimeoutError", None, *same),
        ("spare", "ok", None, 10, *same),
    ]


def test_a_chain_that_falls_back_leaves_its_failure_once(log, sql):
    parsing = (Scripted() | JsonOutputParser()).with_fallbacks([RunnableLambda(lambda _: {})])

    one_node(log, lambda state: parsing.invoke("Hello")).invoke({}, ADA)

    assert sql("SELECT outcome, reason FROM records ORDER BY time") == [
        {"outcome": "decided", "reason": None},
        {"outcome": "failed", "reason": "OutputParserException: Invalid json output: […]"},
    ]


def test_a_node_that_times_out_has_failed(log, sql):
    async def slow(state):
        await asyncio.Event().wait()

    with pytest.raises(NodeTimeoutError):
        asyncio.run(one_node(log, slow, timeout=0.01).ainvoke({}, ADA))

    assert sql("SELECT outcome, error_type FROM records") == [{"outcome": "failed", "error_type": "NodeTimeoutError"}]


def test_each_real_model_call_counts_once(log, sql):
    cached = Scripted(cache=ModelCache())

    def work(state):
        Scripted().invoke("Hello", {"callbacks": [BaseCallbackHandler()]})
        return {"said": [cached.invoke("Hello").content for _ in range(3)]}

    one_node(log, work).invoke({}, ADA)
    Scripted().invoke("Outside any node")

    assert sql("SELECT input_tokens FROM records") == [{"input_tokens": 20}]
    assert sql("SELECT count() AS calls, sum(input_tokens) AS tokens FROM model_calls") == [{"calls": 2, "tokens": 20}]


def test_the_schema_of_a_structured_reply_is_no_tool(log, sql, calls):
    def work(state):
        Scripted(replies=["Mood"]).with_structured_output(Mood, include_raw=True).invoke("Hello")
        list(Scripted(replies=["Mood"]).with_structured_output(Mood).stream("Hello"))

    one_node(log, work).invoke({}, ADA)
    agent_of(log, "look_up", "Mood", response_format=ToolStrategy(Mood)).invoke(HELLO, ADA)

    assert calls() == [("look_up", "ok", None)]
    assert [choice["tool"] for _, choice in choices(sql) if "tool" in choice] == ['["look_up"]']


@pytest.mark.parametrize("way", ["invoke", "astream"])
def test_routes_are_recorded_and_hooks_that_chose_nothing_are_marked(log, sql, way):
    middleware = [stock.ModelCallLimitMiddleware(run_limit=9), stock.PIIMiddleware("email")]

    WAYS_TO_RUN[way](agent_of(log, "look_up", middleware=middleware), HELLO, ADA)

    hook = "ModelCallLimitMiddleware.after_model"
    assert [(node, choice.get("next")) for node, choice in choices(sql)] == [
        *(("model", None), (hook, "tools"), ("tools", "ModelCallLimitMiddleware.before_model")),
        *(("model", None), (hook, END)),
    ]


def test_tasks_and_cached_steps_are_recorded_under_their_names(log, sql):
    @task(cache_policy=CachePolicy())
    def classify(text):
        return look_up.invoke(text)

    @entrypoint(cache=InMemoryCache())
    def flow(text):
        return classify(text).result()

    builder = StateGraph(dict).add_node("fetch", lambda state: state, cache_policy=CachePolicy())
    for graph, given in ((flow, "A17"), (builder.add_edge(START, "fetch").compile(cache=InMemoryCache()), {"a": 1})):
        for _ in range(2):
            log.instrument(graph).invoke(given, ADA)

    assert [tuple(row.values()) for row in sql("SELECT node, source FROM records ORDER BY time")] == [
        *(("flow", ""), ("classify", ""), ("flow", ""), ("classify", "cache")),
        *(("fetch", ""), ("fetch", "cache")),
    ]
    assert sql("SELECT node FROM tool_calls") == [{"node": "classify"}]
    assert sql("SELECT * FROM coverage WHERE status = 'missing'") == []


def test_each_subagent_has_its_own_name(log, sql):
    class Delegating(Scripted):
        def _generate(self, messages, **options):
            self.arguments = {"description": "See to it.", "subagent_type": ("tracking", "billing", "")[self.made]}
            return super()._generate(messages)

    subagents = [
        {
            "name": name,
            "description": name,
            "system_prompt": name,
            "model": Scripted(replies=[its.name]),
            "tools": [its],
        }
        for name, its in (("tracking", look_up), ("billing", refund))
    ]

    log.instrument(create_deep_agent(Delegating(replies=["task"] * 2), subagents=subagents, name="desk")).invoke(
        HELLO, ADA
    )

    assert [tuple(row.values()) for row in sql("SELECT agent, tool, status FROM tool_calls ORDER BY time")] == [
        *(("desk", "task", "ok"), ("tracking", "look_up", "ok"), ("desk", "task", "ok"), ("billing", "refund", "ok")),
    ]
    assert {node for node, _ in choices(sql)} >= {"model", "tracking/model", "billing/model"}


def test_labels_and_the_conversation_are_on_every_row_also_after_a_resume(log, sql):
    middleware = [stock.HumanInTheLoopMiddleware({"refund": True})]
    agent = create_agent(Scripted(replies=["refund"]), TOOLS, middleware=middleware, checkpointer=InMemorySaver())
    agent = log.instrument(agent, labels=lambda state, config: {"release": config["release"]})

    agent.invoke(HELLO, {"configurable": {"thread_id": 7.5, "release": "b"}})
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), {"configurable": {"thread_id": 7.5}})

    assert sql("SELECT DISTINCT user_id, conversation_id, labels FROM spans") == [
        {"user_id": "7.5", "conversation_id": "7.5", "labels": {"release": "b"}}
    ]


def test_a_guard_against_blocking_calls_costs_no_record_and_no_resume(log, sql, calls):
    agent = agent_of(log, "refund", middleware=[stock.HumanInTheLoopMiddleware({"refund": True})])

    async def episode():
        await agent.ainvoke(HELLO, ADA)
        await agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), ADA)

    with blockbuster_ctx("otel_novaberg") as guard:
        guard.functions["threading.Lock.acquire"].deactivate()  # as LangGraph's development server does
        asyncio.run(episode())

    assert log.flush(60)
    assert calls() == [("refund", "ok", None)]
    assert sql("SELECT uniqExact(turn_id) AS turns, count() AS rows FROM records") == [{"turns": 1, "rows": 6}]
