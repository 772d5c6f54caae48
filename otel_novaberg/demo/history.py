"""Three simulated weeks of conversation."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from otel_novaberg.demo.companion import Companion
from otel_novaberg.demo.script import LINES
from otel_novaberg.model.record import Pair

PAIR = Pair("demo", "nova")
LABELS = {"data": "simulated"}

_PERIOD = timedelta(weeks=3)
_LAST_TURN_AGO = timedelta(minutes=10)


def play_history(
    companion: Companion, *, turns: int = 200, after_turn: Callable[[int, datetime], None] | None = None
) -> None:
    """Play the turns `demo-001` and on. *after_turn* gets each one's number and time."""
    dice = random.Random(companion.seed)
    # Each line once, so that a short history has every path too.
    lines = [*LINES, *dice.choices(list(LINES), list(LINES.values()), k=max(turns - len(LINES), 0))][:turns]
    dice.shuffle(lines)
    end = datetime.now(UTC) - _LAST_TURN_AGO
    ages = sorted((_PERIOD * dice.random() for _ in lines[1:]), reverse=True)
    for number, (line, age) in enumerate(zip(lines, [*ages, timedelta()], strict=False), 1):
        with companion.log.turn(f"demo-{number:03}", PAIR, at=end - age, labels=LABELS):
            companion.run_turn(PAIR, line.text)
        if after_turn:
            after_turn(number, end - age)
