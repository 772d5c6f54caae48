"""Simulates windows of turns, to measure how often chance gives a finding and how often a real one is found.

A run is a stretch of turns with the same value. Blocks of recorded turns are resampled only for where values are
missing and where runs continue. Each run then gets a value from the shares that are being tested. Resampling the values
too would only repeat the habits that are in question.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from otel_novaberg.model.errors import needs_extra
from otel_novaberg.model.profile import Dimension
from otel_novaberg.model.profile_tables import ReflectionSettings
from otel_novaberg.reflection.detectors import variety
from otel_novaberg.reflection.detectors.variety import Tally
from otel_novaberg.reflection.window import TurnFacts

with needs_extra("experiments"):
    import numpy as np
    from numpy.typing import NDArray

REAL_TOP_SHARE = 0.6
REAL_USER_SHARE = 0.15  # of a value that the agent never shows

Shares = Mapping[str, float]
Conversation = Sequence[str | None]  # one side's value in each turn


@dataclass(frozen=True)
class Rates:
    """How often the tests fire in the simulated windows of one length. None where "never used" cannot be tested."""

    window: int
    dominance_by_chance: float
    dominance_power: float
    never_used_by_chance: float | None
    never_used_power: float | None


@dataclass(frozen=True, kw_only=True)
class Runs:
    """Where values are present and where runs continue, in the recorded turns of all conversations."""

    present: NDArray[np.bool_]
    continues: NDArray[np.float64]  # the chance that a turn continues the run before it
    persistence: float | None  # how much more often than by chance a value repeats, 0 to 1; None if none ever changes


class SimulatedWindows:
    """Simulated windows of one dimension, judged by the same tests that reflection uses."""

    def __init__(
        self,
        conversations: Sequence[Sequence[TurnFacts]],
        name: str,
        dimension: Dimension,
        *,
        lengths: Sequence[int],
        block_turns: int,
        resamples: int,
        seed: int,
    ) -> None:
        self._dimension = dimension
        self._lengths = lengths
        self._random = np.random.default_rng(seed)
        turns = [turn for conversation in conversations for turn in conversation]
        # Each window is made of random blocks of consecutive turns, which wrap at the end.
        starts = self._random.integers(len(turns), size=(resamples, math.ceil(lengths[-1] / block_turns), 1))
        positions = (starts + np.arange(block_turns)).reshape(resamples, -1)[:, : lengths[-1]] % len(turns)
        self._positions = positions
        self.seen = variety.tally(turns, name, dimension)
        self._values = sorted({*dimension.values, *self.seen.agent, *self.seen.user})
        agent = [[variety.first_value(turn.agent, name) for turn in each] for each in conversations]
        user = [[variety.first_value(turn.user, name) for turn in each] for each in conversations]
        self.agent, self._user = _runs_in(agent), _runs_in(user)
        self._persistence = variety.persistence(agent + user) or 0
        self._even = _normalised(self.seen.even_shares)
        fitted = [set(variety.fitting_in(turn, name) if turn.agent.get(name) else ()) for turn in turns]
        self._fitting = self._counts(np.array([value in fit for fit in fitted])[positions] for value in self._values)

    def rates(self, settings: ReflectionSettings) -> list[Rates]:
        dimension = self._dimension
        top = max(self._even, key=self._even.__getitem__)

        def dominance(agent: Shares, wanted: Sequence[str]) -> list[float]:
            return self._detection_rates(agent, None, settings, lambda *given: variety.dominant_value(*given) in wanted)

        def never_used(agent: Shares, user: Shares | None, wanted: Sequence[str]) -> Sequence[float | None]:
            return self._detection_rates(
                agent, user, settings, lambda *given: bool({*variety.never_used(*given)} & {*wanted})
            )

        by_chance: Sequence[float | None] = [None] * len(self._lengths)
        power = by_chance
        allowed = [value for value in dimension.values if value not in dimension.never_promote]
        shown = Counter(self.seen.user if self.seen.user_turns else self.seen.fitting)
        if any(shown[value] for value in allowed):
            # By chance, both sides have the same habits. With no user half, the agent takes evenly what is on offer.
            habits = _normalised(shown + Counter(self.seen.agent)) if self.seen.user_turns else self._even
            lacking = max(allowed, key=shown.__getitem__)
            by_chance = never_used(habits, habits, allowed)
            power = never_used(
                _with_share(habits, lacking, 0), _with_share(habits, lacking, REAL_USER_SHARE), [lacking]
            )
        dominance_by_chance = dominance(self._even, self._values)
        dominance_power = dominance(_with_share(self._even, top, REAL_TOP_SHARE), [top])
        return list(map(Rates, self._lengths, dominance_by_chance, dominance_power, by_chance, power))

    def _detection_rates(
        self,
        agent: Shares,
        user: Shares | None,
        settings: ReflectionSettings,
        test: Callable[[Tally, Dimension, ReflectionSettings], bool],
    ) -> list[float]:
        agent_counts = self._simulated_counts(self.agent, agent)
        user_counts = self._simulated_counts(self._user, user) if user else np.zeros_like(agent_counts)
        found = []
        for length, *counts in zip(self._lengths, agent_counts, user_counts, self._fitting, strict=True):
            at_length = settings.model_copy(update={"window": length})
            hits = sum(test(tally, self._dimension, at_length) for tally in self._tallies(length, counts))
            found.append(hits / len(self._positions))
        return found

    def _simulated_counts(self, runs: Runs, shares: Shares) -> NDArray[np.int64]:
        """Give each run a value by *shares*, and count the values."""
        windows, turns = self._positions.shape
        chances = np.array([shares.get(value, 0.0) for value in self._values])
        begins = self._random.random((windows, turns)) >= runs.continues[self._positions]
        run = np.cumsum(begins, axis=1, dtype=np.int64)
        run_values = self._random.choice(len(chances), size=(windows, turns + 1), p=chances / chances.sum())
        values = np.where(runs.present[self._positions], np.take_along_axis(run_values, run, axis=1), -1)
        return self._counts(values == value for value in range(len(chances)))

    def _counts(self, shown: Iterable[NDArray[np.bool_]]) -> NDArray[np.int64]:
        """Given where each value shows, return how often it does up to each length, by [length, window, value]."""
        ends = np.array(self._lengths) - 1
        return np.stack([np.cumsum(each, axis=1, dtype=np.int64)[:, ends].T for each in shown], axis=-1)

    def _tallies(self, length: int, counts: Sequence[NDArray[np.int64]]) -> Iterator[Tally]:
        for agent, user, fitting in zip(*(each.tolist() for each in counts), strict=True):
            yield Tally(
                window_turns=length,
                turns=sum(agent),
                agent=dict(zip(self._values, agent, strict=True)),
                user_turns=sum(user),
                user=dict(zip(self._values, user, strict=True)),
                fitting=dict(zip(self._values, fitting, strict=True)),
                even_shares=self._even,
                persistence=self._persistence,
            )


def _normalised(counts: Shares) -> dict[str, float]:
    total = sum(counts.values())
    return {value: count / total for value, count in counts.items() if count}


def _with_share(shares: Shares, value: str, share: float) -> dict[str, float]:
    """Return *shares* with one of them set, and the others in their old proportions."""
    others = _normalised({other: each for other, each in shares.items() if other != value})
    return {other: each * (1 - share) for other, each in others.items()} | {value: share}


def _runs_in(conversations: Sequence[Conversation]) -> Runs:
    persistence = variety.persistence(conversations)
    lasting = persistence or 0.0
    continues = []
    for conversation in conversations:
        counts = Counter(value for value in conversation if value is not None)
        last = None
        for value in conversation:
            if value is None:
                continues.append(1.0)
                continue
            anew = (1 - lasting) * counts[value] / counts.total()
            continues.append(lasting / (lasting + anew) if value == last else 0.0)
            last = value
    present = [value is not None for conversation in conversations for value in conversation]
    return Runs(present=np.array(present), continues=np.array(continues), persistence=persistence)
