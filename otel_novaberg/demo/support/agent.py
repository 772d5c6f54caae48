"""The support agent: a model, its tools, a person who must approve each refund, and the guard."""

import random
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolErrorMiddleware
from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.types import Command

from otel_novaberg.demo.support.model import ScriptedModel
from otel_novaberg.demo.support.shop import REFUND, Shop
from otel_novaberg.log import PipelineLog


class SupportAgent:
    def __init__(self, log: PipelineLog, dice: random.Random) -> None:
        self.shop, self.model = Shop(dice), ScriptedModel(dice=dice)
        middleware = [
            HumanInTheLoopMiddleware({REFUND: True}),
            ToolErrorMiddleware(lambda error, request: f"Error: {error}"),
            log.guard(),
        ]
        tools = [*self.shop.tools(), log.search_tool()]
        agent = create_agent(self.model, tools, middleware=middleware, checkpointer=MemorySaver(), name="support")
        self._agent: Any = log.instrument(agent)

    def answer(self, thread: str, text: str, *, approves: bool = False) -> list[BaseMessage]:
        """Answer one message, and return the thread's messages. *approves* is the person's word on a refund."""
        config = {"configurable": {"thread_id": thread}}
        state = self._agent.invoke({"messages": [HumanMessage(text)]}, config)
        if "__interrupt__" in state:
            decision = {"type": "approve" if approves else "reject"}
            state = self._agent.invoke(Command(resume={"decisions": [decision]}), config)
        return list(state["messages"])
