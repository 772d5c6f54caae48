"""A simulated history in March 2025, across the change to summer time. It uses the public API alone."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from otel_novaberg.contracts import Contract, Example, Held, Result, checked, review

PROFILE = Path(__file__).with_name("support.toml")
ADA, BOB, SPOOLED, DESK = ("ada", "bot"), ("bob", "bot"), ("cy", "bot"), ("town", "desk")
TURNS = 85
# The longest period there is, so that the history never expires.
RETENTION_DAYS = 36_500

_HEARD = ("plain", "playful", "direct", "plain", "warm", "playful", "rude")
_OBJECTIONS = {4: "The refund amount is wrong.", 21: "Refund without a receipt.", 38: "No refund is due. Grüße!"}


def time_of(number):
    return datetime(2025, 3, 20, 7, 30, tzinfo=UTC) + number * timedelta(hours=4)


def record_turn(log, pair, number):
    """Record one turn. Its number decides on its choices, gaps, fallbacks and rounds."""
    heard = _HEARD[number % len(_HEARD)]
    tone = ("warm", "warm", "direct", "warm", "plain")[number % 5] if number > 50 or number % 5 == 4 else "warm"
    with log.turn(f"{pair[0]}-{number}", pair, at=time_of(number), labels={"data": "simulated"}):
        log.decision("listen", {"tone": heard}, confidence=0.75)
        if number % 16 == 9:
            log.decision("reply", unchosen={"tone": "fallback"}, reason="The model timed out.")
        elif number == 30:
            log.decision("reply", outcome="failed", reason="The model is down.")
        else:
            tools = [["calendar"], ["calendar", "invoice"], []][number % 3]
            log.decision("answer", {"tone": tone, "tool": tools, "words": 10 + number}, reason=f"They sound {heard}.")
        if number in _OBJECTIONS:
            log.decision("review", {"verdict": "reject" if number == 21 else "warn"}, reason=_OBJECTIONS[number])
        if number % 12 != 11 and number not in (21, 38):
            log.decision("review", {"verdict": "ok"})
        if heard == "rude" and number != 13:
            log.decision("escalate", {"queue": "billing", "urgent": number > 40}, offered={"queue": ["billing", "law"]})
        if number == 4:
            log.record("turn_roh", "reply", {"user_prompt": "Where is my refund?"})
            log.record("bemerkung", "reply", _nested(40), source="too deep, so it is cut")


def record_history(log):
    """Record two pairs' turns, with intentions, habits and topics, and two cases under a contract."""
    for number in range(TURNS):
        record_turn(log, ADA, number)
        if number == 49:
            log.set_core({"tone": {"warm": 0.4, "direct": 0.2}}, ADA)
            log.reflect(ADA, now=time_of(50))
    for number in range(3, 8):
        record_turn(log, BOB, number)
    habit = log.remember("I ask for code", "leave out the preamble", ADA, now=time_of(60))
    log.feedback(ADA, "Keep it up", habit, now=time_of(61))
    stopped = log.remember("es spät ist", "fass dich kurz", ADA, now=time_of(62))
    log.feedback(ADA, "Mach das nicht mehr", stopped, now=time_of(63))
    log.remember("a date is named", "add its weekday", scope="global", now=time_of(64))
    _record_cases(log)


class Routing(Result):
    office: Literal["roads", "parks"]


def routing_step(log, judge):
    contract = Contract(
        name="routing",
        version=1,
        output=Routing,
        prompt="Which office looks after this place?",
        model="scripted",
        examples=[
            Example(input={"mail": f"{number} Mill Street"}, expected={"office": "roads"}) for number in range(30)
        ],
        target_error=0.2,
    )
    return checked(log, contract, judge, reads=["mail"], act=lambda action: None, undo="Withdraw the letter.")


def _record_cases(log):
    route = routing_step(
        log, lambda task: {"office": "roads", "confidence": 0.97 if "Street" in task.input["mail"] else 0.6}
    )
    route.calibrate()
    with log.turn("moved", DESK, at=time_of(70)):
        route({"case_id": "moved", "mail": "A fair in Ferry Street"})
        route({"case_id": "moved", "mail": "The fair moves to Mill Street"})
    with log.turn("corrected", DESK, at=time_of(71)):
        try:
            route({"case_id": "corrected", "mail": "A picnic by the pond"})
        except Held as held:
            review(log, held.judgement, "correct", reviewer="clerk", changes={"office": "parks"})
    with log.turn("waiting", DESK, at=time_of(72)), suppress(Held):
        route({"case_id": "waiting", "mail": "A run along the river"})


def _nested(depth):
    return {"inner": _nested(depth - 1)} if depth else "bottom"
