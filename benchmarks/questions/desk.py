"""Ten simulated days of one customer at a help desk with three agents, as plain values and as records."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

from benchmarks.questions.companion import NOW
from otel_novaberg import Dimension, Pair, PipelineLog, Profile
from tests.support.calls import call

PAIR = Pair("ada", "desk")
_TOOLS = {
    "billing": ("get_invoice", "issue_refund", "update_card"),
    "shipping": ("track_parcel", "change_address", "cancel_order"),
    "frontdesk": ("search_articles", "send_email"),
}
_ERRORS = ("timeout after 30 s", "the carrier is unreachable", "permission denied")
PROFILE = Profile(
    name="desk",
    nodes={"triage": {}, "policy_check": {}, "compose": {}, "escalate": {}},
    paths={"default": ["triage", "policy_check", "compose"]},
    dimensions={
        "topic": Dimension(values=("invoice", "delivery", "account", "complaint", "warranty"), variety=False),
        "priority": Dimension(values=("low", "normal", "urgent"), variety=False),
        "result": Dimension(values=("passed", "failed"), variety=False),
        "tool": Dimension(
            values=(*(tool for tools in _TOOLS.values() for tool in tools), "close_account"), per_turn="all"
        ),
    },
)


@dataclass
class Turn:
    id: str
    conversation: str
    time: datetime
    topic: str
    priority: str
    result: str
    escalated: bool
    model: str
    tokens: int
    calls: list[dict[str, str | None]]


def simulate() -> list[Turn]:
    dice, turns = random.Random(7), []
    for conversation in range(14):
        began = NOW - timedelta(hours=17 * (13 - conversation) + 2)
        for number in range(dice.randint(2, 6)):
            agent = dice.choice(list(_TOOLS))
            turns.append(
                Turn(
                    id=f"d-{len(turns) + 1:03}",
                    conversation=f"chat-{conversation + 1}",
                    time=began + timedelta(minutes=3 * number),
                    topic=dice.choice(("invoice", "delivery", "delivery", "account", "complaint")),
                    priority=dice.choices(("low", "normal", "urgent"), (2, 6, 2))[0],
                    result="failed" if dice.random() < 0.1 else "passed",
                    escalated=dice.random() < 0.12,
                    model=dice.choice(("gpt-4o", "gpt-4o-mini", "gpt-4o-mini")),
                    tokens=dice.randrange(300, 1500),
                    calls=[_call(dice, agent) for _ in range(dice.choice((0, 1, 1, 2, 3)))],
                )
            )
    return turns


def _call(dice: random.Random, agent: str) -> dict[str, str | None]:
    tool, status, error = dice.choice(_TOOLS[agent]), "ok", None
    if tool == "cancel_order" or (tool == "issue_refund" and dice.random() < 0.6):
        status, error = "not_run", "rejected"
    elif dice.random() < 0.15:
        status, error = "failed", dice.choice(_ERRORS)
    return {"tool": tool, "status": status, "error": error, "agent": agent}


def record(log: PipelineLog, turns: list[Turn]) -> None:
    for turn in turns:
        with log.turn(turn.id, PAIR, at=turn.time, conversation=turn.conversation, labels={"data": "simulated"}):
            log.decision("triage", {"topic": turn.topic, "priority": turn.priority})
            call(log, turn.model, kind="model", tokens=turn.tokens - 1)
            for each in turn.calls:
                call(log, each["tool"], each["status"], each["error"], agent=each["agent"])
            log.decision("policy_check", {"result": turn.result})
            if turn.escalated:
                log.decision("escalate")
            log.decision("compose")
