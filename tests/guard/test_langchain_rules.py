"""The rules `once` and `requires` for LangChain's tools, in `create_agent` and in graphs of the host's own."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from otel_novaberg import Action
from otel_novaberg.testing import capture
from tests.guard.chat import ASK, CONFIG, Chat, calls
from tests.guard.shop import ONCE

DONE = 'Error: refund was not run. It has already succeeded for "B22"'
IN_DOUBT = 'Error: refund was not run. An earlier call for "B22" is still running, or nobody knows'
UNCHECKED = "Error: refund was not run. Its rules cannot be checked"
APPROVE = {"decisions": [{"type": "approve"}]}


class Bank:
    """`paid` lists each refund that really ran. *before* is called in each, and may raise."""

    def __init__(self, before=lambda: None, *, is_async=False, wrap=lambda function: function):
        self.paid = []

        def refund(order_id: str) -> str:
            before()
            self.paid.append(order_id)
            return "paid"

        async def refund_async(order_id: str) -> str:
            return refund(order_id)

        refund_async.__name__ = "refund"
        self.refund = tool(wrap(refund_async if is_async else refund), description="Pay an order's price back.")


@pytest.fixture
def log():
    with capture(actions=ONCE) as captured:
        yield captured


def agent_of(log, replies, tools, *middleware):
    model = Chat(replies=[*replies, "Goodbye."])
    return log.instrument(create_agent(model, tools, middleware=middleware, checkpointer=MemorySaver()))


def graph_of(log, replies, tools_node):
    model = Chat(replies=[*replies, "Goodbye."])
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", tools_node).add_edge(START, "model").add_edge("tools", "model")
    return log.instrument(graph.add_conditional_edges("model", tools_condition).compile(MemorySaver()))


def by_hand(run):
    """Return a node that answers each call with what *run* returns for it and the node's config."""

    def node(state, config: RunnableConfig):
        results = ((call, run(call, config)) for call in state["messages"][-1].tool_calls)
        return {
            "messages": [
                result if isinstance(result, ToolMessage) else ToolMessage(result, tool_call_id=call["id"])
                for call, result in results
            ]
        }

    return node


def one_node(log, node):
    return log.instrument(StateGraph(dict).add_node("pay", node).add_edge(START, "pay").compile(MemorySaver()))


def in_a_pool(work, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


def told(state):
    return [message.text for message in state["messages"] if isinstance(message, ToolMessage)]


def statuses(log):
    return [call.status for call in log.tool_calls("refund")]


@pytest.mark.parametrize("is_instrumented", [False, True])
@pytest.mark.parametrize("way", ["sync", "awaited", "async tool"])
def test_an_agents_second_call_is_stopped_and_another_subject_is_not(log, way, is_instrumented):
    bank = Bank(is_async=way == "async tool", **({"wrap": log.instrument} if is_instrumented else {}))
    agent = agent_of(log, [calls("B22"), calls("B22"), calls("B23")], [bank.refund])

    state = agent.invoke(ASK, CONFIG) if way == "sync" else asyncio.run(agent.ainvoke(ASK, CONFIG))

    assert (bank.paid, statuses(log)) == (["B22", "B23"], ["ok", "not_run", "ok"])
    assert told(state)[1].startswith(DONE)


@pytest.mark.parametrize("way", ["sync", "async", "ToolNode"])
def test_of_two_calls_in_one_message_one_runs(open_log, sql, way):
    bank, log, both = Bank(is_async=way == "async"), open_log(actions=ONCE), [calls("B22", "B22")]
    agent = graph_of(log, both, ToolNode([bank.refund])) if way == "ToolNode" else agent_of(log, both, [bank.refund])

    state = asyncio.run(agent.ainvoke(ASK, CONFIG)) if way == "async" else agent.invoke(ASK, CONFIG)

    assert bank.paid == ["B22"]
    assert sorted(text[:26] for text in told(state)) == ["Error: refund was not run.", "paid"]
    assert sql("SELECT status, about FROM tool_calls ORDER BY status") == [
        {"status": "not_run", "about": ["B22"]},
        {"status": "ok", "about": ["B22"]},
    ]


@pytest.mark.parametrize(
    "run",
    [
        lambda refund, call, config: refund.invoke(call),
        lambda refund, call, config: refund.invoke(call["args"]),
        lambda refund, call, config: refund.run(call["args"]["order_id"]),
        lambda refund, call, config: in_a_pool(refund.invoke, call, config),
    ],
    ids=["the call", "its arguments", "a text", "a pool that gets the config"],
)
def test_a_hand_written_node_is_held_to_the_rules(log, run):
    bank = Bank()
    graph = graph_of(log, [calls("B22"), calls("B22")], by_hand(lambda call, config: run(bank.refund, call, config)))

    state = graph.invoke(ASK, CONFIG)

    assert (bank.paid, statuses(log)) == (["B22"], ["ok", "not_run"])
    assert told(state)[1].startswith(DONE)


def test_a_call_waits_for_the_tool_that_it_requires():
    @tool
    def verify(order_id: str) -> str:
        """Check who is asking."""
        return "verified"

    with capture(actions={"refund": Action(about="order_id", requires="verify")}) as log:
        replies, bank = [calls("B22"), calls("B22", tool="verify"), calls("B22")], Bank()
        state = agent_of(log, replies, [bank.refund, verify]).invoke(ASK, CONFIG)

    assert (bank.paid, statuses(log)) == (["B22"], ["not_run", "ok"])
    assert "First verify must succeed" in told(state)[0]


@pytest.mark.parametrize("given", [lambda call: call, lambda call: call["args"]], ids=["the call", "its arguments"])
def test_a_call_in_a_thread_without_context_does_not_run_and_blocks_no_later_one(log, given):
    bank = Bank()
    node = by_hand(lambda call, config: in_a_pool(bank.refund.invoke, given(call)))

    state = graph_of(log, [calls("B22")], node).invoke(ASK, CONFIG)

    assert (bank.paid, told(state)[0].startswith(UNCHECKED)) == ([], True)
    assert [(call.status, call.about) for call in log.tool_calls()] == [("not_run", ["B22"])]
    agent_of(log, [calls("B22")], [bank.refund]).invoke(ASK, CONFIG)
    assert bank.paid == ["B22"]


def test_nor_does_one_that_another_tool_hands_to_such_a_thread(log):
    @tool
    def close_account(order_id: str) -> str:
        """Refund the last order, and close the account."""
        return in_a_pool(bank.refund.invoke, {"order_id": order_id})

    bank = Bank()
    state = agent_of(log, [calls("B22", tool="close_account")], [bank.refund, close_account]).invoke(ASK, CONFIG)

    assert (bank.paid, statuses(log), told(state)[0].startswith(UNCHECKED)) == ([], ["not_run"], True)
    assert [record.pair for record in log.calls if record.step == "refund"] == [None]


def test_nor_does_one_that_outlives_its_node(log):
    bank, configs = Bank(), []
    one_node(log, lambda state, config: configs.append(config)).invoke({}, CONFIG)

    late = bank.refund.invoke({"order_id": "B22"}, configs[0])

    assert (bank.paid, statuses(log), late.startswith(UNCHECKED)) == ([], ["not_run"], True)


def test_a_tool_without_rules_runs_in_any_thread_and_any_tool_outside_a_graph(log):
    bank, other = Bank(), Bank()
    other.refund.name = "pay_out"

    one_node(log, lambda state: {"paid": in_a_pool(other.refund.invoke, "B22")}).invoke({}, CONFIG)
    in_a_pool(bank.refund.invoke, "B22")

    assert (other.paid, bank.paid) == (["B22"], ["B22"])


@pytest.mark.parametrize("asks", ["before the tool", "in the tool", "in a tool that no model asked for"])
def test_a_call_that_waits_for_a_person_runs_once_and_has_one_row(open_log, sql, asks):
    log, bank = open_log(actions=ONCE), Bank() if asks == "before the tool" else Bank(lambda: interrupt("Pay?"))
    approval = [HumanInTheLoopMiddleware({"refund": True})] if asks == "before the tool" else []
    agent = agent_of(log, [calls("B22")], [bank.refund], *approval)
    if "no model" in asks:
        agent = one_node(log, lambda state: {"paid": bank.refund.invoke("B22")})
    rows = "SELECT status, about FROM tool_calls"

    agent.invoke(ASK, CONFIG)
    assert (bank.paid, sql(rows)) == ([], [{"status": "waiting", "about": ["B22"]}])
    for _ in range(2):
        agent.invoke(Command(resume=APPROVE), CONFIG)

    assert (bank.paid, sql(rows)) == (["B22"], [{"status": "ok", "about": ["B22"]}])


def test_the_same_resume_is_stopped_while_the_first_runs_and_after_it(open_log, sql):
    log, is_paying, may_end = open_log(actions=ONCE), threading.Event(), threading.Event()
    bank = Bank(lambda: is_paying.set() or may_end.wait())
    agent = agent_of(log, [calls("B22"), "Bye.", "Bye."], [bank.refund])
    agent.invoke(ASK, CONFIG, interrupt_before=["tools"])
    paused = {"configurable": CONFIG["configurable"] | agent.get_state(CONFIG).config["configurable"]}

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(agent.invoke, None, paused)
        try:
            assert is_paying.wait(60)
            meanwhile = agent.invoke(None, paused)
        finally:
            may_end.set()
    afterwards = agent.invoke(None, paused)

    assert (bank.paid, told(first.result())) == (["B22"], ["paid"])
    assert (told(meanwhile)[0].startswith(IN_DOUBT), told(afterwards)[0].startswith(DONE)) == (True, True)
    assert [row["status"] for row in sql("SELECT status FROM tool_calls ORDER BY time")] == ["ok", "not_run", "not_run"]


@pytest.mark.parametrize(
    ("error", "second", "says"), [(ConnectionRefusedError(), "ok", "paid"), (TimeoutError(), "not_run", IN_DOUBT)]
)
def test_a_retry_runs_after_a_failure_and_not_after_a_timeout(log, error, second, says):
    errors = [error]

    def fail_at_first():
        if errors:
            raise errors.pop()

    bank = Bank(fail_at_first)
    state = agent_of(log, [calls("B22")], [bank.refund], ToolRetryMiddleware(initial_delay=0)).invoke(ASK, CONFIG)

    assert (statuses(log), len(bank.paid)) == (["failed", second], second == "ok")
    assert told(state)[0].startswith(says)
