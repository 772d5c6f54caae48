"""Makes up windows in which moods last as long as in recorded turns, while the habits are ours to set.

Blocks of turns are resampled for their rhythm alone: where a value was missing, and where a mood went on. Each mood
then gets a value from the given shares. Resampling the values too would only repeat the habits that are in question.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from otel_novaberg.model.errors import needs_extra

with needs_extra("experiments"):
    import numpy as np
    from numpy.typing import NDArray

Conversation = Sequence[str | None]  # one side's value in each turn


@dataclass(frozen=True, kw_only=True)
class Rhythm:
    """The recorded turns, end to end."""

    present: NDArray[np.bool_]
    goes_on: NDArray[np.float64]  # the chance that a turn only continues the mood before it
    persistence: float | None  # how much more often than by chance a value repeats, 0 to 1; None if none ever changes


def rhythm_of(conversations: Sequence[Conversation]) -> Rhythm:
    persistence = _persistence(conversations)
    lasting = persistence or 0.0
    goes_on = []
    for conversation in conversations:
        counts = Counter(value for value in conversation if value is not None)
        last = None
        for value in conversation:
            if value is None:
                goes_on.append(1.0)
                continue
            anew = (1 - lasting) * counts[value] / counts.total()
            goes_on.append(lasting / (lasting + anew) if value == last else 0.0)
            last = value
    present = [value is not None for conversation in conversations for value in conversation]
    return Rhythm(present=np.array(present), goes_on=np.array(goes_on), persistence=persistence)


def resampled_turns(
    recorded: int, *, windows: int, turns: int, block_turns: int, dice: np.random.Generator
) -> NDArray[np.int64]:
    """Return a row of positions for each window: blocks of consecutive turns, from anywhere in a circle."""
    starts = dice.integers(recorded, size=(windows, -(-turns // block_turns), 1))
    return (starts + np.arange(block_turns)).reshape(windows, -1)[:, :turns] % recorded


def counts_in(
    rhythm: Rhythm,
    positions: NDArray[np.int64],
    shares: NDArray[np.float64],
    lengths: Sequence[int],
    dice: np.random.Generator,
) -> NDArray[np.int64]:
    """Return how often each value shows, by [length, window, value], in the first *lengths* turns of each window."""
    begins = dice.random(positions.shape) >= rhythm.goes_on[positions]
    mood = np.cumsum(begins, axis=1, dtype=np.int64)
    of_moods = dice.choice(len(shares), size=(len(positions), positions.shape[1] + 1), p=shares / shares.sum())
    values = np.where(rhythm.present[positions], np.take_along_axis(of_moods, mood, axis=1), -1)
    return np.stack([running_counts(values == value, lengths) for value in range(len(shares))], axis=-1)


def running_counts(shown: NDArray[np.bool_], lengths: Sequence[int]) -> NDArray[np.int64]:
    return np.cumsum(shown, axis=1, dtype=np.int64)[:, np.array(lengths) - 1].T


def _persistence(conversations: Sequence[Conversation]) -> float | None:
    """Cohen's kappa between each turn and the next, against each conversation's own habits."""
    repeats = by_chance = steps = 0.0
    for conversation in conversations:
        values = [value for value in conversation if value is not None]
        if len(set(values)) > 1:
            steps += len(values) - 1
            repeats += sum(first == second for first, second in pairwise(values))
            by_chance += sum(count * (count - 1) for count in Counter(values).values()) / len(values)
    return max((repeats - by_chance) / (steps - by_chance), 0.0) if steps else None
