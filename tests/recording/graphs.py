"""Small real graphs. They build on LangGraph 0.2.28 and on the newest release."""

import asyncio
import operator
from itertools import pairwise
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph import types
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

ADA = {"configurable": {"user_id": "ada"}}

needs_commands = pytest.mark.skipif(not hasattr(types, "Command"), reason="this LangGraph has no Command or interrupt")


class State(TypedDict, total=False):
    n: int
    seen: Annotated[list, operator.add]
    ticket: str
    customer: str
    bot: str
    heard: Any
    reply: Any


def chain(state=State, **nodes):
    graph = StateGraph(state)
    for name, node in nodes.items():
        graph.add_node(name, node)
    for start, end in pairwise([START, *nodes, END]):
        graph.add_edge(start, end)
    return graph


def count(state):
    return {"n": state["n"] + 1}


def looping():
    graph = StateGraph(State)
    graph.add_node("work", count)
    graph.add_node("done", lambda state: {"seen": ["done"]})
    graph.add_node("never", count)
    graph.add_edge(START, "work")
    ends = {"again": "work", "enough": "done", "lost": "never"}
    graph.add_conditional_edges("work", lambda state: "again" if state["n"] < 2 else "enough", ends)
    graph.add_edge("done", END)
    graph.add_edge("never", END)
    return graph


def forking(left, right):
    graph = StateGraph(State)
    for name, node in {"left": left, "right": right, "join": count}.items():
        graph.add_node(name, node)
    graph.add_edge(START, "left")
    graph.add_edge(START, "right")
    graph.add_edge(["left", "right"], "join")
    graph.add_edge("join", END)
    return graph


async def _collected(stream):
    return [chunk async for chunk in stream]


WAYS_TO_RUN = {
    "invoke": lambda graph, *arguments: graph.invoke(*arguments),
    "stream": lambda graph, *arguments: list(graph.stream(*arguments)),
    "ainvoke": lambda graph, *arguments: asyncio.run(graph.ainvoke(*arguments)),
    "astream": lambda graph, *arguments: asyncio.run(_collected(graph.astream(*arguments))),
}


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Rain in {city}"


@tool
def calculator(city: str) -> str:
    """A sum."""
    return "4"


@tool
def calendar(city: str) -> str:
    """What is planned."""
    raise RuntimeError("the calendar is locked")


class ToolCaller(BaseChatModel):
    """Calls the tools that the user's message names, and then answers."""

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        asked = messages[-1].content if isinstance(messages[-1], HumanMessage) else ""
        names = [name for name in ("weather", "calculator", "calendar") if name in asked]
        calls = [{"name": name, "args": {"city": "Tromsø"}, "id": f"{name}-{len(messages)}"} for name in names]
        usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
        message = AIMessage("" if calls else "Pack a coat.", tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def tool_agent():
    graph = StateGraph(MessagesState)
    graph.add_node("agent", lambda state: {"messages": [ToolCaller().invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([weather, calculator, calendar], handle_tool_errors=True))
    graph.add_edge(START, "agent")
    graph.add_conditional_edges("agent", tools_condition)
    graph.add_edge("tools", "agent")
    return graph


def says(text):
    return {"messages": [HumanMessage(text)]}


def choices(log):
    return [(record.node, record.choice) for record in log.decisions()]
