"""Two exact one-sided tests, written out so that the agent need not load SciPy."""

from dataclasses import dataclass
from math import exp, fsum, lgamma, log

_NEGLIGIBLE = 1e-17  # as a share of a float, this no longer changes it


@dataclass(frozen=True, kw_only=True)
class Count:
    hits: int = 0
    turns: int = 0


def binomial_tail(hits: int, trials: int, chance: float) -> float:
    """Return the probability of at least *hits* in *trials*."""
    if hits <= 0 or chance >= 1:
        return 1.0
    if chance <= 0:
        return 0.0
    terms = []
    for k in range(hits, trials + 1):
        terms.append(exp(_log_ways(trials, k) + k * log(chance) + (trials - k) * log(1 - chance)))
        if k > trials * chance and terms[-1] <= _NEGLIGIBLE * terms[0]:  # above the mean, the terms only shrink
            break
    return min(fsum(terms), 1.0)


def fisher_greater(first: Count, second: Count) -> float:
    """Return the probability that *first* is at least this far ahead of *second*, if both have the same rate."""
    hits = first.hits + second.hits
    all_ways = _log_ways(first.turns + second.turns, hits)
    terms = (
        _log_ways(first.turns, k) + _log_ways(second.turns, hits - k) - all_ways
        for k in range(first.hits, min(hits, first.turns) + 1)
    )
    return min(fsum(map(exp, terms)), 1.0)


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
