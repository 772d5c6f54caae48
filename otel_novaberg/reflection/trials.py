"""Tests an intention in live use, by comparing the turns in which chance applied it with those in which it did not.

This is an anytime-valid test by betting. If a rule does nothing, a turn's outcome says nothing about its draw, so the
stake grows fortyfold in at most 2.5% of trials. That holds however often one looks, and for any mood or trend.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from otel_novaberg.model.experiment_arms import Arm, arm_labels
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile_tables import ReflectionSettings
from otel_novaberg.model.record import Pair

DRAW = "draw"  # the choice key under which steering records a turn's draws
MAX_TURNS = 2000
MARGIN = 0.1  # an effect within this much of 0 is none
HOLDOUT_ONCE_CONFIRMED = 0.05

_SEASON_HOLDOUT = 0.5
_STAKE_FOR_A_VERDICT = 40  # in each direction, so that both together err in at most 5% of trials
_BETS = (0.3, 0.55, 0.75, 0.95)  # the stake is spread over these, as the size of the effect is not known
_LOPSIDED_GAPS_AT = 3
_MEMORY = (0.02, 0.5)  # how fast the two forecasts follow the outcomes: the long-run share, and a mood
_POINT_EVERY_TURNS = 25
_MAX_POINTS = 40
_RANDOM_BYTES = 6  # a float holds them exactly


class TrialVerdict(StrEnum):
    OPEN = "open"
    WORKS = "works"
    BACKFIRES = "backfires"
    NO_EFFECT = "no effect"


def seeded_random(*seed: str) -> float:
    """Return a number above 0 and below 1 that depends on *seed* alone, so that it is the same in each process."""
    return (int(digest(*seed, size=_RANDOM_BYTES), 16) + 0.5) / (1 << 8 * _RANDOM_BYTES)


class Draw(NamedTuple):
    """Whether a rule applied in one turn, and the *chance* that it had."""

    rule_id: str
    applied: bool
    chance: float

    @classmethod
    def of(cls, rule_id: str, turn_id: str, holdout: float, seed: str = "") -> "Draw":
        """Draw by the turn's id and *seed*, or else the rule's id, so that a resumed turn draws the same."""
        return cls(rule_id, seeded_random("draw", seed or rule_id, turn_id) >= holdout, round(1 - holdout, 6))

    @classmethod
    def recorded(cls, spelled: Sequence[str], rule_id: str) -> "Draw | None":
        for own, applied, chance in (parts for draw in spelled if len(parts := draw.split(":")) == 3):
            if own == rule_id and chance.replace(".", "", 1).isdecimal() and 0 < float(chance) < 1:
                return cls(own, applied == "applied", float(chance))
        return None

    def __str__(self) -> str:
        return f"{self.rule_id}:{'applied' if self.applied else 'withheld'}:{self.chance}"


@dataclass(frozen=True, kw_only=True)
class Point:
    """The estimate after some turns."""

    time: datetime
    turns: int
    effect: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class ScoreEffect:
    """The mean of a score where the rule applied, less that where it was withheld, with a 95% interval."""

    name: str
    effect: float
    low: float
    high: float

    @property
    def fell(self) -> bool:
        return self.high < 0


@dataclass(frozen=True, kw_only=True)
class Trial:
    """*effect* is how much the rule raises the share of turns that go as it wants.

    The two bounds are an always-valid 95% interval.
    """

    verdict: TrialVerdict = TrialVerdict.OPEN
    effect: float = 0
    low: float = -1
    high: float = 1
    turns: int = 0  # with a draw and an outcome
    gaps: int = 0  # turns with a draw, but without the rule's quantity
    # The rule changes how often its quantity is recorded, so what is recorded proves nothing.
    lopsided_gaps: bool = False
    scores: tuple[ScoreEffect, ...] = ()
    course: tuple[Point, ...] = ()

    @property
    def has_run_out(self) -> bool:
        return self.verdict is TrialVerdict.OPEN and self.turns + self.gaps >= MAX_TURNS


@dataclass(frozen=True, kw_only=True)
class Stakes:
    """The running state of the bets on one outcome. Each list has the logarithm of a stake for each bet."""

    for_it: tuple[float, ...] = (0,) * len(_BETS)
    against: tuple[float, ...] = (0,) * len(_BETS)
    gain: float = 0
    weight: float = 0
    seen: int = 0
    forecasts: tuple[float, ...] = (0.5,) * len(_MEMORY)
    errors: tuple[float, ...] = (0,) * len(_MEMORY)

    def after(self, draw: Draw, outcome: float) -> "Stakes":
        """Bet on one turn.

        Only what a forecast from earlier turns does not explain is counted, which lowers the noise.
        """
        gain = (draw.applied - draw.chance) * (outcome - min(zip(self.errors, self.forecasts, strict=True))[1])
        return Stakes(
            for_it=tuple(stake + math.log1p(bet * gain) for stake, bet in zip(self.for_it, _BETS, strict=True)),
            against=tuple(stake + math.log1p(-bet * gain) for stake, bet in zip(self.against, _BETS, strict=True)),
            gain=self.gain + gain,
            weight=self.weight + draw.chance * (1 - draw.chance),
            seen=self.seen + 1,
            forecasts=tuple(
                forecast + max(rate, 1 / (self.seen + 2)) * (outcome - forecast)
                for forecast, rate in zip(self.forecasts, _MEMORY, strict=True)
            ),
            errors=tuple(
                error + (outcome - forecast) ** 2 for error, forecast in zip(self.errors, self.forecasts, strict=True)
            ),
        )

    def has_reached(self, level: float = _STAKE_FOR_A_VERDICT) -> tuple[bool, bool]:
        """Return whether the stake for an effect, and that for a reverse one, has reached *level*."""
        return self._stake(self.for_it, 0) >= level, self._stake(self.against, 0) >= level

    def interval(self) -> tuple[float, float]:
        return self._bound(self.for_it), -self._bound(self.against)

    def _stake(self, stakes: Sequence[float], effect: float) -> float:
        """Return the stake after subtracting *effect*. If that is the true effect, this rarely reaches a verdict."""
        return fmean(
            math.exp(min(stake - bet * self.weight * effect, 50)) for stake, bet in zip(stakes, _BETS, strict=True)
        )

    def _bound(self, stakes: Sequence[float]) -> float:
        """Return the largest effect that the bets have shown to be too small."""
        refuted, possible = -1.0, 1.0
        for _ in range(20):
            middle = (refuted + possible) / 2
            refuted, possible = (
                (middle, possible) if self._stake(stakes, middle) >= _STAKE_FOR_A_VERDICT else (refuted, middle)
            )
        return round(refuted, 4)


@dataclass(frozen=True, kw_only=True)
class TrialState:
    """What a trial needs to go on. Later turns than *until* have not been counted."""

    outcomes: Stakes = Stakes()
    gaps: Stakes = Stakes()  # the same bets, on whether there is an outcome at all
    since: datetime | None = None  # the time of its first turn
    until: datetime | None = None


Observation = tuple[datetime, Draw, bool | None]  # a turn's time, its draw, and whether it went as the rule wants


def holdout_for(pair: Pair, settings: ReflectionSettings) -> float:
    """Return how often chance withholds the pair's rules. A season has its own share, and other arms have none."""
    arm = arm_labels(pair).get("arm")
    return _SEASON_HOLDOUT if arm == Arm.SEASON else 0 if arm else settings.holdout


def continued(trial: Trial, state: TrialState, observed: Sequence[Observation]) -> tuple[Trial, TrialState]:
    """Return the trial after some more turns. A verdict stays, unless a rule that worked comes to backfire."""
    for number, (time, draw, outcome) in enumerate(observed, 1):
        outcomes = state.outcomes if outcome is None else state.outcomes.after(draw, outcome)
        state = TrialState(
            outcomes=outcomes, gaps=state.gaps.after(draw, outcome is None), since=state.since or time, until=time
        )
        gaps = state.gaps.seen - outcomes.seen
        lopsided = bool(gaps) and any(state.gaps.has_reached(_LOPSIDED_GAPS_AT))
        (works, backfires), verdict = outcomes.has_reached(), trial.verdict
        if not lopsided and (backfires or (works and verdict is TrialVerdict.OPEN)):
            verdict = TrialVerdict.BACKFIRES if backfires else TrialVerdict.WORKS
        is_a_point = verdict != trial.verdict or state.gaps.seen % _POINT_EVERY_TURNS == 0
        if is_a_point or number == len(observed):
            trial = _estimated(replace(trial, verdict=verdict, gaps=gaps, lopsided_gaps=lopsided), outcomes)
        if is_a_point and trial.turns:
            point = Point(time=time, turns=trial.turns, effect=trial.effect, low=trial.low, high=trial.high)
            trial = replace(trial, course=(*trial.course[:: 2 if len(trial.course) >= _MAX_POINTS else 1], point))
        if trial.verdict in (TrialVerdict.BACKFIRES, TrialVerdict.NO_EFFECT):
            break
    return trial, state


def verdict_in_words(trial: Trial | None) -> str:
    if trial is None:
        return "It is untested: no current trial has counted a turn for it."
    sizes = (round(100 * size) for size in (trial.effect, trial.low, trial.high))
    estimate = "{:+d} points, 95% interval {:+d} to {:+d}".format(*sizes) + f", in {trial.turns:,} turns"
    if trial.verdict is TrialVerdict.OPEN and trial.lopsided_gaps:
        return "It changes how often its quantity is recorded at all, so its trial can tell nothing."
    if trial.has_run_out:
        return f"Its trial ran out without a verdict ({estimate})."
    return {
        TrialVerdict.OPEN: f"It is too early to tell ({estimate}).",
        TrialVerdict.WORKS: f"It works: turns go as it wants more often when it applies ({estimate}).",
        TrialVerdict.BACKFIRES: f"It backfires: turns go as it wants less often when it applies ({estimate}).",
        TrialVerdict.NO_EFFECT: f"It has no effect worth the name ({estimate}).",
    }[trial.verdict]


def score_in_words(score: ScoreEffect) -> str:
    change = "fell" if score.fell else "rose" if score.low > 0 else "did not clearly change"
    return (
        f"Where it applied, the score {score.name} {change} ({score.effect:+.2f}, 95% interval {score.low:+.2f} to "
        f"{score.high:+.2f})."
    )


def _estimated(trial: Trial, outcomes: Stakes) -> Trial:
    if not outcomes.seen:
        return trial
    low, high = outcomes.interval()
    is_small = trial.verdict is TrialVerdict.OPEN and not trial.lopsided_gaps and low > -MARGIN and high < MARGIN
    return replace(
        trial,
        verdict=TrialVerdict.NO_EFFECT if is_small else trial.verdict,
        effect=round(min(max(outcomes.gain / outcomes.weight, low), high), 4),
        low=low,
        high=high,
        turns=outcomes.seen,
    )
