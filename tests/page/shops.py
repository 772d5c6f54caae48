"""Two simulated shops, which the tests of the pages and those in the browser only read."""

from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Decision, connect
from otel_novaberg.model.record import REPLY_CHECK, Kind
from tests.guard.shop import ADA, BO, ONCE, Shop, read_claims
from tests.support.calls import call

YESTERDAY = datetime.now(UTC).replace(hour=10) - timedelta(days=1)
ODD = 'pay, "now" | later and x=1'
BEGAN = datetime(2026, 3, 2, 9, tzinfo=UTC)  # 10:00 on the user's clock
CY = ("cy", "shop")
ORDER = "A-<b>1042"
ERRORS = (
    "Got HTTP 401 for order 17",
    "Got HTTP 429 for order 18",
    "Got HTTP 503 for order 19",
    "Got HTTP 503 for order 20",
)


@contextmanager
def forty_users(address):
    """Forty users with a turn of the same id each. One failed yesterday, and one crashed a week ago."""
    with connect(address, "langgraph") as log:
        for number in range(40):
            pair, at = (f"user-{number:02}", "shop"), YESTERDAY - timedelta(days=number)
            with log.turn("first", pair, at=at, conversation=f"chat-{number:02}", labels={"release": "ab"[number % 2]}):
                log.decision("reply")
                call(log, "gpt-4o" if number else "home-made", kind="model", provider="openai", tokens=1000)
                call(log, ODD, *(("failed", f"card {number} declined") if number in (0, 3, 35) else ()))
                log.score("solved", number > 3)
        with pytest.raises(KeyError), log.turn("crash", ("user-07", "shop"), at=YESTERDAY - timedelta(days=7)):  # noqa: PT012
            log.decision("reply")
            raise KeyError
        assert log.flush(60)
        yield log


@contextmanager
def refunds(address):
    """Ada's refund fails and is claimed, Bo's times out, and nothing is amiss for Cy."""
    with connect(address, "langgraph", actions=ONCE, model=read_claims) as log:
        tools = Shop(log)
        for day, (error, release) in enumerate(zip(ERRORS, ("1.8", "1.9", "1.10", "1.10"), strict=True)):
            at = BEGAN + timedelta(days=day)
            with log.turn(f"ask-{day}", (ADA, BO)[day % 2], at=at, labels={"release": release}):
                log.decision("model")
                call(log, "track", "failed", error)
        for turn_id, pair, order, ends, reply in (
            ("first-try", ADA, ORDER, "Error", "I refunded it"),
            ("second-try", ADA, ORDER, "refunded", "I refunded it"),
            ("third-try", ADA, ORDER, "refunded", "Hello"),
            ("slow", BO, "B7", TimeoutError(), "Hello"),
            ("fine", CY, "C1", "refunded", "I refunded it"),
        ):
            with log.turn(turn_id, pair, conversation=f"chat-of-{pair[0]}"), suppress(Exception):
                log.decision("model")
                tools.refund(order, ends)
                log.check_reply(reply)
        with log.turn("held", BO):
            log.decision("model")
            recorder = log.runtime.recorder
            for verdict in ("sent_back", "replaced"):
                said = Decision(choice={"verdict": verdict, "claims": 0})
                recorder.instant(recorder.context_for(), Kind.SEARCH, REPLY_CHECK, said)
        assert log.flush(60)
        yield log
