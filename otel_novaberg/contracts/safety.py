"""Tells from people's reviews whether a threshold keeps its automatic results under the target error rate.

Reviewers choose what they look at and when. So a result without a review counts as wrong for the upper bound and as
right for the lower one, and the bounds are confidence sequences, which hold however often one looks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Self

from otel_novaberg.support.formatting import counted
from otel_novaberg.support.significance import anytime_interval

_RISK_PER_SEQUENCE = 0.025  # there are two: the sample, and all automatic results


class Safety(StrEnum):
    SAFE = "safe"
    NOT_SAFE = "not safe"
    TOO_FEW_CHECKS = "too few checks"


@dataclass(frozen=True, kw_only=True)
class Checks:
    """What reviews have shown of one threshold's results. The sample is counted up to the latest that was reviewed."""

    target_error: float
    automatic: int
    automatic_wrong: int  # whether sampled or picked by hand
    sample_right: int
    sample_wrong: int
    sample_skipped: int
    sample_stale: int = 0  # replaced, and not known to be wrong; nobody can review these

    @classmethod
    def of(cls, version: Mapping[str, Any]) -> Self:
        """Read a row of the query `contracts/versions`."""
        return cls(**{field.name: version[field.name] for field in fields(cls)})

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval of the error rate."""
        sample = self.sample_right + self.sample_wrong + self.sample_skipped
        low = max(
            self._bounds(self.sample_wrong, sample + self.sample_stale)[0],
            self._bounds(self.automatic_wrong, self.automatic)[0],
        )
        high = self._bounds(self.sample_wrong + self.sample_skipped, sample)[1]
        # A lucky sample does not outweigh errors that are known.
        return low, max(high, self.automatic_wrong / max(self.automatic, 1))

    def status(self) -> Safety:
        low, high = self.interval()
        if low > self.target_error:
            return Safety.NOT_SAFE
        return Safety.SAFE if high <= self.target_error else Safety.TOO_FEW_CHECKS

    def __str__(self) -> str:
        low, high = self.interval()
        skipped = f" Of the sample, {self.sample_skipped:,} left without a review may be wrong too."
        advice = " Review the spot checks in the queue, oldest first, to narrow the interval."
        return (
            f"The error rate is between {low:.1%} and {high:.1%} (95% interval), and the target is "
            f"{100 * self.target_error:g}%. Known to be wrong: {self.automatic_wrong:,} of "
            f"{counted(self.automatic, 'automatic result')}.{skipped if self.sample_skipped else ''}"
            f"{advice if self.status() is Safety.TOO_FEW_CHECKS else ''}"
        )

    def _bounds(self, wrong: int, results: int) -> tuple[float, float]:
        return anytime_interval(wrong, results, near=self.target_error, risk=_RISK_PER_SEQUENCE)
