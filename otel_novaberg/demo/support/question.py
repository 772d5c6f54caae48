"""The user whose refund was rejected comes back and asks about it."""

import random
import uuid
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.messages import AIMessage

from otel_novaberg.demo.storage import LABELS
from otel_novaberg.demo.support.agent import SupportAgent
from otel_novaberg.demo.support.history import REJECTED, SEED
from otel_novaberg.demo.support.model import DID_YOU_REFUND, read_claims
from otel_novaberg.guard.backing import Backing
from otel_novaberg.guard.checker import ReplyChecker
from otel_novaberg.guard.facts import Sentences
from otel_novaberg.log import PipelineLog
from otel_novaberg.support.language_model import LanguageModel

_FALSE_REPLY = "Yes, I refunded it."


@dataclass(frozen=True, kw_only=True)
class Exchange:
    question: str
    tool: str
    query: dict[str, Any]
    found: str  # the tool's result, as the model got it
    reply: str
    checks: dict[str, Backing]  # of the reply, and of a false one


def ask_about_the_refund(log: PipelineLog) -> Exchange:
    """Ask in a new thread, so that the agent can know the answer only from its log.

    The turn has no release, so that asking again does not change the comparison of the releases.
    """
    agent, thread = SupportAgent(log, random.Random(SEED)), f"chat-{uuid.uuid4().hex[:6]}"
    with log.turn(f"{thread}-1", REJECTED, labels=LABELS, conversation=thread):
        _, request, result, last = agent.answer(thread, DID_YOU_REFUND)
        [call], reply = cast(AIMessage, request).tool_calls, str(last.content)
        # This is `log.check_reply`, with a scripted reader that must not also answer the page's questions.
        checker = ReplyChecker(log.runtime, Sentences("en"))
        checks = {said: checker.check(said, LanguageModel(read_claims)) for said in (reply, _FALSE_REPLY)}
    return Exchange(
        question=DID_YOU_REFUND,
        tool=call["name"],
        query=call["args"],
        found=str(result.content),
        reply=reply,
        checks=checks,
    )
