"""Finds the lowest confidence at which an eval set shows the error rate to be under a target.

Each threshold of a fixed grid gets an exact binomial test, and the tests share the risk evenly (Bonferroni). So
whichever of them is picked, the chance that its true error rate is over the target stays within `RISK`.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from otel_novaberg.support.significance import binomial_tail

GRID = (0.0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
RISK = 0.05

_RISK_PER_TEST = RISK / len(GRID)
_MOST_EXAMPLES = 1_000_000
_BOUND_STEPS = 2**40


class Score(NamedTuple):
    """How a judge did on one example. The confidence is None if the result was refused."""

    confidence: float | None
    correct: bool


@dataclass(frozen=True, kw_only=True)
class GridPoint:
    threshold: float
    examples: int  # those at or above the threshold
    errors: int
    error_bound: float


@dataclass(frozen=True, kw_only=True)
class ThresholdCalibration:
    target_error: float
    examples: int
    threshold: float | None  # None: a person sees every result
    examples_needed: int | None  # in all; None where there is a threshold, or where more of the same will not help
    levels: tuple[GridPoint, ...]

    def __str__(self) -> str:
        target = f"{100 * self.target_error:g}%"
        if level := next((level for level in self.levels if level.threshold == self.threshold), None):
            return (
                f"Results pass from confidence {level.threshold:g}: {level.errors} of {level.examples:,} such "
                f"examples were wrong, which bounds the error rate at {level.error_bound:.1%} "
                f"for inputs like them (target {target})."
            )
        if self.examples_needed:
            return (
                f"A person sees every result: an error rate under {target} takes at least "
                f"{self.examples_needed:,} randomly sampled examples to show, and there are {self.examples:,}."
            )
        return (
            f"A person sees every result: at no confidence is the error rate of the {self.examples:,} examples "
            f"clearly under {target}, so more of them will not help."
        )


def calibrated(scores: Sequence[Score], target_error: float) -> ThresholdCalibration:
    levels = tuple(_level(scores, threshold) for threshold in GRID)
    sound = [level for level in levels if _is_shown_under(level.errors, level.examples, target_error)]
    # Of the thresholds that admit the same examples take the highest, as lower confidences were never tested.
    threshold = max((level.threshold for level in sound if level.examples == sound[0].examples), default=None)
    return ThresholdCalibration(
        target_error=target_error,
        examples=len(scores),
        threshold=threshold,
        examples_needed=_examples_needed(levels, len(scores), target_error) if threshold is None else None,
        levels=levels,
    )


def error_bound(errors: int, examples: int) -> float:
    """Return the Clopper-Pearson upper bound of an error rate, at the risk of one test."""
    steps = range(_BOUND_STEPS)
    return bisect_left(steps, True, key=lambda at: _is_shown_under(errors, examples, at / _BOUND_STEPS)) / _BOUND_STEPS


def _level(scores: Sequence[Score], threshold: float) -> GridPoint:
    passed = [score.correct for score in scores if score.confidence is not None and score.confidence >= threshold]
    errors = passed.count(False)
    return GridPoint(
        threshold=threshold, examples=len(passed), errors=errors, error_bound=error_bound(errors, len(passed))
    )


def _is_shown_under(errors: int, examples: int, rate: float) -> bool:
    """Whether so few errors would be too unlikely if the true rate were *rate*."""
    return errors < examples * rate and binomial_tail(examples - errors, examples, 1 - rate) <= _RISK_PER_TEST


def _examples_needed(levels: Sequence[GridPoint], total: int, target_error: float) -> int | None:
    """Return the size at which a set with the same shares of confidences and errors would give a threshold."""
    fewest = math.ceil(math.log(_RISK_PER_TEST) / math.log1p(-target_error))

    def enough(size: int) -> bool:
        return any(
            _is_shown_under(math.ceil(level.errors * size / total), level.examples * size // total, target_error)
            for level in levels
        )

    if total and enough(_MOST_EXAMPLES):
        return bisect_left(range(_MOST_EXAMPLES), True, lo=total + 1, key=enough)
    # A handful of examples says nothing about the shares.
    return fewest if total < fewest else None
