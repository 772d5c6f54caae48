"""Simulates reviews of a threshold's results, looks at its status after each, and counts the verdicts.

The tests run a few of these runs.
"""

import random
import statistics
from functools import cache

from benchmarks.figures import print_table
from otel_novaberg.contracts.safety import Checks, Safety

TARGET = 0.05
SAMPLE_RATE = 0.1
_RUNS, _SAMPLE = 1000, 2000


@cache
def _status(right: int, wrong: int, skipped: int) -> Safety:
    automatic = round((right + wrong + skipped) / SAMPLE_RATE)
    sample = {"sample_right": right, "sample_wrong": wrong, "sample_skipped": skipped}
    return Checks(target_error=TARGET, automatic=automatic, automatic_wrong=wrong, **sample).status()


def first_verdict(seed: int, error_rate: float, sample: int, *, skips_wrong: float = 0) -> tuple[Safety, int]:
    """Return the first status that is a verdict, and the reviews that it took.

    The reviewer leaves the share *skips_wrong* of the wrong results without a review, as one who puts off hard cases.
    """
    rng = random.Random(seed)
    right = wrong = skipped = 0
    for _ in range(sample):
        if rng.random() >= error_rate:
            right += 1
        elif rng.random() < skips_wrong:
            skipped += 1
            continue
        else:
            wrong += 1
        if (status := _status(right, wrong, skipped)) is not Safety.TOO_FEW_CHECKS:
            return status, right + wrong
    return Safety.TOO_FEW_CHECKS, right + wrong


def main() -> None:
    rows = []
    for rate, skips_wrong in ((0, 0), (0.01, 0), (0.049, 0), (0.051, 0), (0.051, 0.8), (0.1, 0), (0.25, 0)):
        runs = [first_verdict(seed, rate, _SAMPLE, skips_wrong=skips_wrong) for seed in range(_RUNS)]
        shares = [sum(status is wanted for status, _ in runs) / _RUNS for wanted in (Safety.SAFE, Safety.NOT_SAFE)]
        cuts = statistics.quantiles((reviews for _, reviews in runs), n=20)
        took = f"{cuts[9]:.0f} / {cuts[18]:.0f}" if sum(shares) > 0.95 else ""
        rows.append((f"{rate:.1%}", f"{skips_wrong:.0%}", *(f"{share:.1%}" for share in shares), took))
    print(f"Simulated: {_RUNS:,} runs of up to {_SAMPLE:,} sampled results each, for a target of {TARGET:.0%}.\n")
    print_table(("True error rate", "Wrong ones skipped", "Safe", "Not safe", "Reviews, median / 95% of runs"), rows)


if __name__ == "__main__":
    main()
