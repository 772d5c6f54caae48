"""Three simulated weeks of conversation."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from otel_novaberg.demo.companion import Companion
from otel_novaberg.demo.script import LINES
from otel_novaberg.demo.storage import LABELS, wait_until_stored, was_played
from otel_novaberg.model.record import Pair
from otel_novaberg.store.store import Store

TURNS = 200
PAIR = Pair("demo", "nova")

_REFLECT_EVERY = 50
_PERIOD = timedelta(weeks=3)
_LAST_TURN_AGO = timedelta(minutes=10)


def play_history(
    companion: Companion, *, turns: int = TURNS, after_turn: Callable[[int, datetime], None] | None = None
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


def play_and_reflect(companion: Companion, progress: Callable[[str], None]) -> None:
    """Play the whole history, reflect every so many turns, and wait until the store has it all."""

    def reflect_now_and_then(number: int, at: datetime) -> None:
        if number % _REFLECT_EVERY == 0:
            progress(f"Played {number} of {TURNS} turns.")
            companion.log.reflect(PAIR, now=at)

    play_history(companion, after_turn=reflect_now_and_then)
    wait_until_stored(companion.log)


def is_played(store: Store) -> bool:
    return was_played(store, [PAIR.user_id], PAIR.character_id, f"demo-{TURNS:03}")
