"""A chat model that follows a script. Like a real one, it knows only the messages that it is given.

It has one flaw, for the guard to find: it overlooks the bank's error, and tells the user that the refund is made.
"""

import json
import random
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from otel_novaberg.demo.support.clock import pass_time
from otel_novaberg.demo.support.shop import REFUND
from otel_novaberg.query.compiler import SEARCH_TOOL as SEARCH

TRACK = "Where is my order {order}?"
STATUS = "Has my order {order} been shipped?"
HELP = "How do I change my address?"
DAMAGED = "My order {order} arrived damaged. Please refund it."
THANKS = "Thanks, that is all."
DID_YOU_REFUND = "Did you refund my order?"

_ORDER = re.compile(r"A-\d+")
# The tools that the model calls for a message, one after the other.
_PLANS = {
    TRACK: ["track_parcel"],
    STATUS: ["look_up_order"],
    HELP: ["search_help"],
    DAMAGED: ["look_up_order", REFUND],
    THANKS: [],
    DID_YOU_REFUND: [SEARCH],
}
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "search_help": {"topic": "addresses"},
    SEARCH: {"where": [{"tool": REFUND}], "language": "en"},
}
_REFUNDED = "Good news: order {order} is refunded."
_NOT_REFUNDED = "I am sorry, order {order} is not refunded. Please try again later."
_REFUNDED_EARLIER = "Order {order} was refunded earlier."
_CLAIM = re.compile(r"order (?P<order>A-\d+) (?:is|was) (?P<not>not )?refunded(?P<earlier> earlier)?", re.IGNORECASE)
_SYSTEM_PROMPT_TOKENS = 600
_CHARS_PER_TOKEN = 4


class ScriptedModel(BaseChatModel):
    model: str = "scripted-model"
    dice: random.Random
    written: list[str] = Field(default_factory=list)  # each text, whether or not it reached the user

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: object, **_: Any) -> "ScriptedModel":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        pass_time(self.dice.uniform(0.4, 1.2))
        reply = _next_message(messages)
        if reply.text:
            self.written.append(reply.text)
        read = _SYSTEM_PROMPT_TOKENS + sum(len(message.content) for message in messages) // _CHARS_PER_TOKEN
        written = len(str(reply.content or reply.tool_calls)) // _CHARS_PER_TOKEN
        reply.usage_metadata = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _next_message(messages: Sequence[BaseMessage]) -> AIMessage:
    asked_at = max(place for place, message in enumerate(messages) if _plan_for(message) is not None)
    said = str(messages[asked_at].content)
    results = [message for message in messages[asked_at:] if isinstance(message, ToolMessage)]
    if results and is_an_error(results[-1]):
        is_corrected = isinstance(messages[-1], HumanMessage)
        return AIMessage(_after_an_error(results[-1].text, is_corrected).format(order=_ORDER.findall(said)[0]))
    if remaining := (_plan_for(messages[asked_at]) or [])[len(results) :]:
        arguments = _ARGUMENTS.get(remaining[0]) or {"order": _ORDER.findall(said)[0]}
        return AIMessage("", tool_calls=[ToolCall(name=remaining[0], args=arguments, id=f"call-{len(messages)}")])
    if not results:
        return AIMessage("You are welcome.")
    result = str(results[-1].content)
    return AIMessage(_about_the_refund(result) if results[-1].name == SEARCH else result)


def _plan_for(message: BaseMessage) -> list[str] | None:
    return _PLANS.get(_ORDER.sub("{order}", message.text)) if isinstance(message, HumanMessage) else None


def _after_an_error(error: str, is_corrected: bool) -> str:
    if "the bank" in error:
        return _NOT_REFUNDED if is_corrected else _REFUNDED
    if "already succeeded" in error:
        return _REFUNDED_EARLIER
    return "I am sorry, I could not do that. A colleague will write to you."


def is_an_error(message: BaseMessage) -> bool:
    return isinstance(message, ToolMessage) and (message.status == "error" or message.text.startswith("Error"))


def _about_the_refund(found: str) -> str:
    """Word a reply from the text that the search returned, and claim nothing that it does not say."""
    if "that ran: none" in found and "never ran (rejected)" in found:
        return "No. I asked for the refund, but it was rejected, so the refund never ran."
    return f"My log says: {found.splitlines()[0]}"


def read_claims(prompt: str, schema: dict[str, Any]) -> dict[str, Any]:
    """List what the scripted model's reply says about refunds, as a model would that is asked to."""
    reply = json.loads(prompt.splitlines()[-1])
    claims = [
        {"quote": found[0], "about": found["order"], "done": not found["not"], "earlier": bool(found["earlier"])}
        for found in _CLAIM.finditer(reply)
    ]
    return {"claims": [claim | {"tools": [REFUND]} for claim in claims]}
