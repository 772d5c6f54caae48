"""A simulated agent that forms two intentions, follows one and ignores the other. Live trials tell them apart."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from otel_novaberg.demo.storage import LABELS, wait_until_stored, was_played
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.profile import Dimension, Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.store.store import Store

PAIR = Pair("user-001", "tutor")
REFLECTION = {"holdout": 0.5}
FOLLOWED, IGNORED = "tone", "format"

# The first value of each dimension is the agent's habit.
_VALUES = {FOLLOWED: ("formal", "warm", "playful", "direct"), IGNORED: ("list", "prose", "table", "diagram")}
PROFILE = Profile(name="tutor", dimensions={name: Dimension(values=values) for name, values in _VALUES.items()})

_TURNS = 1200
_REFLECT_EVERY = 200
_HABIT_SHARE = 0.85
_HABIT_SHARE_WHEN_FOLLOWING = 0.5
_BETWEEN_TURNS = timedelta(minutes=15)
_SEED = 1


def is_played(store: Store) -> bool:
    return was_played(store, [PAIR.user_id], PAIR.character_id, _turn_id(_TURNS))


def play(log: PipelineLog, progress: Callable[[str], None]) -> None:
    """Steer and record each turn, and reflect every so many turns."""
    dice, began = random.Random(_SEED), datetime.now(UTC) - (_TURNS + 1) * _BETWEEN_TURNS
    for number in range(1, _TURNS + 1):
        at = began + number * _BETWEEN_TURNS
        with log.turn(_turn_id(number), PAIR, at=at, labels=LABELS):
            log.decision("reply", _reply(log.steering().prompt_block(), dice))
        if number % _REFLECT_EVERY == 0:
            log.reflect(PAIR, now=at + _BETWEEN_TURNS / 2)
            progress(f"Played {number:,} of {_TURNS:,} turns, and reflected.")
    wait_until_stored(log)


def _reply(prompt: str, dice: random.Random) -> dict[str, str]:
    """Stand in for a model that heeds what its prompt says about one dimension, and overlooks the other."""
    choice = {}
    for name, (habit, *others) in _VALUES.items():
        follows = name == FOLLOWED and name in prompt
        share = _HABIT_SHARE_WHEN_FOLLOWING if follows else _HABIT_SHARE
        choice[name] = habit if dice.random() < share else dice.choice(others)
    return choice


def _turn_id(number: int) -> str:
    return f"lesson-{number:04}"
