"""A scripted LangChain model that can stream, for the tests of the guard and the rules."""

import json
import re
import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from tests.guard.shop import read_claims

CONFIG = {"configurable": {"user_id": "ada", "thread_id": "c-1"}}
ASK = {"messages": [{"role": "user", "content": "My money back, please."}]}
USAGE = {"input_tokens": 10, "output_tokens": 4, "total_tokens": 14}


def calls(*orders, tool="refund", text="", **arguments):
    """Return a reply that asks for *tool* once for each order."""
    asked = [{"name": tool, "args": {"order_id": each, **arguments}, "id": uuid.uuid4().hex} for each in orders]
    return AIMessage(text, tool_calls=asked)


class Chat(BaseChatModel):
    """Each call takes the next of *replies*: a text, a message, an error, or a function of the messages."""

    replies: Any
    prompts: list = []  # noqa: RUF012 (pydantic copies it)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(reads="ls_structured_output_format" in options)

    def _next(self, messages, reads):
        if reads:
            claims = read_claims(messages[-1].text, {})
            return AIMessage("", tool_calls=[{"name": "claims", "args": claims, "id": "reading"}])
        self.prompts.append(messages)
        reply = self.replies[len(self.prompts) - 1]
        if isinstance(reply, Exception):
            raise reply
        reply = reply(messages) if callable(reply) else reply
        return (AIMessage(reply) if isinstance(reply, str) else reply).model_copy(update={"usage_metadata": USAGE})

    def _generate(self, messages, stop=None, run_manager=None, reads=False):
        return ChatResult(generations=[ChatGeneration(message=self._next(messages, reads))])

    def _stream(self, messages, stop=None, run_manager=None, reads=False):
        reply = self._next(messages, reads)
        is_text = isinstance(reply.content, str)
        for token in re.findall(r"\S+\s*", reply.content) if is_text else [reply.content]:
            yield ChatGenerationChunk(message=AIMessageChunk(token))
        asked = [
            {"name": call["name"], "args": json.dumps(call["args"]), "id": call["id"], "index": index}
            for index, call in enumerate(reply.tool_calls)
        ]
        rest = reply.model_dump(include={"additional_kwargs", "response_metadata", "usage_metadata"})
        yield ChatGenerationChunk(message=AIMessageChunk("" if is_text else [], tool_call_chunks=asked, **rest))
