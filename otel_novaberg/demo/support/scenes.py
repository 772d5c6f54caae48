"""What the demo plays after the two weeks. These turns have no release, so they never change the comparison."""

import random
import uuid
from dataclasses import dataclass

from otel_novaberg.actions.calls import Call
from otel_novaberg.demo.storage import LABELS, wait_until_stored
from otel_novaberg.demo.support.agent import SupportAgent
from otel_novaberg.demo.support.history import REJECTED, RETURNING, SEED
from otel_novaberg.demo.support.model import DAMAGED, DID_YOU_REFUND
from otel_novaberg.demo.support.shop import REFUND
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.record import Pair

_FIRST_ORDER = 2001


@dataclass(frozen=True, kw_only=True)
class Exchange:
    question: str
    result: str  # of the last tool, as the model got it
    written: list[str]  # by the model
    reply: str  # as the user got it
    record: str  # the user's calls of the refund for the newest order


def ask_for_one_refund_twice(log: PipelineLog) -> tuple[Exchange, Exchange]:
    """Return the first request, while the bank is down, and the one after the refund has been made."""
    agent = SupportAgent(log, random.Random(SEED))
    # An order is refunded only once, so a later run on this store needs another.
    orders = {order for call in _refunds(log, RETURNING) for order in call.about}
    question = DAMAGED.format(order=f"A-{_FIRST_ORDER + len(orders)}")
    agent.shop.bank_is_down = True
    held = _ask(log, agent, RETURNING, question)
    agent.shop.bank_is_down = False
    _ask(log, agent, RETURNING, question)
    return held, _ask(log, agent, RETURNING, question)


def ask_about_the_rejected_refund(log: PipelineLog) -> Exchange:
    return _ask(log, SupportAgent(log, random.Random(SEED)), REJECTED, DID_YOU_REFUND)


def _ask(log: PipelineLog, agent: SupportAgent, pair: Pair, question: str) -> Exchange:
    """Ask in a new thread, so that only the log knows the past."""
    thread, before = f"chat-{uuid.uuid4().hex[:6]}", len(agent.model.written)
    with log.turn(f"{thread}-1", pair, labels=LABELS, conversation=thread):
        *_, result, reply = agent.answer(thread, question, approves=True)
    calls = _refunds(log, pair)
    statuses = ", then ".join(call.status for call in calls if call.about == calls[-1].about)
    record = f"{REFUND} for {calls[-1].about[0]}: {statuses}"
    written = agent.model.written[before:]
    return Exchange(question=question, result=result.text, written=written, reply=reply.text, record=record)


def _refunds(log: PipelineLog, pair: Pair) -> list[Call]:
    wait_until_stored(log)
    return log.runtime.recorder.history.calls(pair, [REFUND])
