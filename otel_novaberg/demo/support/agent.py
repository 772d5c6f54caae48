"""The support agent's graph: a model, its tools, and a person who must approve each refund."""

import random
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from otel_novaberg.demo.support.model import ScriptedModel
from otel_novaberg.demo.support.shop import REFUND, Shop
from otel_novaberg.log import PipelineLog


class SupportAgent:
    def __init__(self, log: PipelineLog, dice: random.Random) -> None:
        self.shop = Shop(dice)
        model = ScriptedModel(dice=dice)
        graph = StateGraph(MessagesState)
        graph.add_node("assistant", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("approval", _approval)
        graph.add_node("tools", ToolNode([*self.shop.tools(), log.search_tool()], handle_tool_errors=True))
        graph.add_edge(START, "assistant")
        graph.add_conditional_edges("assistant", _after_the_model, ["approval", "tools", END])
        graph.add_edge("tools", "assistant")
        self._graph: Any = log.instrument(graph.compile(checkpointer=MemorySaver(), name="support"))

    def answer(self, thread: str, text: str, *, approves: bool = False) -> list[BaseMessage]:
        """Answer one message, and return the thread's messages. *approves* is the person's word on a refund."""
        config = {"configurable": {"thread_id": thread}}
        state = self._graph.invoke({"messages": [HumanMessage(text)]}, config)
        if _tools_asked_for(state):
            state = self._graph.invoke(Command(resume="approve" if approves else "reject"), config)
        return list(state["messages"])


def _tools_asked_for(state: MessagesState) -> dict[str, str | None]:
    """Return the id of each call that the last message asks for, by tool."""
    last = state["messages"][-1]
    return {call["name"]: call["id"] for call in last.tool_calls} if isinstance(last, AIMessage) else {}


def _after_the_model(state: MessagesState) -> str:
    asked = _tools_asked_for(state)
    return "approval" if REFUND in asked else "tools" if asked else END


def _approval(state: MessagesState) -> Command[Literal["tools", "assistant"]]:
    if interrupt("Approve this refund?") == "approve":
        return Command(goto="tools")
    call_id = _tools_asked_for(state)[REFUND]
    refusal = ToolMessage("A person rejected the refund.", tool_call_id=call_id, name=REFUND, status="error")
    return Command(goto="assistant", update={"messages": [refusal]})
