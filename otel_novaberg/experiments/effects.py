"""The effect in a paired run. The persona is the unit, as the turns of one conversation are not independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, stdev

from otel_novaberg.model.errors import needs_extra

with needs_extra("experiments"):
    from scipy.special import stdtrit

CONFIDENCE = 0.95
MIN_PERSONAS = 3

_ROUNDING = 1e-12


class Verdict(StrEnum):
    MOVED = "moved"
    DID_NOT_MOVE = "did not move"
    TOO_LITTLE_DATA = "too little data"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The quantity in one arm of one persona: its mean over the *turns* that had a value."""

    value: float | None
    turns: int
    steered_turns: int = 0


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One arm minus another, with a 95% interval. *baseline* is the other arm's mean."""

    arm: str
    against: str
    personas: int
    baseline: float | None
    effect: float | None
    low: float | None
    high: float | None
    verdict: Verdict


def paired_effect(
    arm: str, against: str, readings: Sequence[tuple[Reading, Reading]], *, margin: float, is_share: bool
) -> Effect:
    """Return Student's interval over the personas' differences. A persona that lacks either value is left out."""
    whole = [
        (ours.value, theirs.value, min(ours.turns, theirs.turns))
        for ours, theirs in readings
        if ours.value is not None and theirs.value is not None
    ]
    differences = [ours - theirs for ours, theirs, _ in whole]
    low = high = None
    if len(whole) >= MIN_PERSONAS:
        reach = float(stdtrit(len(whole) - 1, (1 + CONFIDENCE) / 2)) * stdev(differences) / math.sqrt(len(whole))
        if is_share and reach < _ROUNDING:
            # Personas that agree exactly would prove any margin. A change this rare could still have gone unseen.
            reach = 1 - (1 - CONFIDENCE) ** (1 / sum(turns for *_, turns in whole))
        low, high = fmean(differences) - reach, fmean(differences) + reach
    return Effect(
        arm=arm,
        against=against,
        personas=len(whole),
        baseline=fmean(theirs for _, theirs, _ in whole) if whole else None,
        effect=fmean(differences) if whole else None,
        low=low,
        high=high,
        verdict=_verdict(low, high, margin),
    )


def _verdict(low: float | None, high: float | None, margin: float) -> Verdict:
    if low is None or high is None:
        return Verdict.TOO_LITTLE_DATA
    if -margin <= low and high <= margin:
        return Verdict.DID_NOT_MOVE
    return Verdict.MOVED if low > 0 or high < 0 else Verdict.TOO_LITTLE_DATA
