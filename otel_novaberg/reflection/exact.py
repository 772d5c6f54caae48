"""Two exact one-sided tests, so that the agent need not load SciPy."""

from math import exp, fsum, lgamma, log

from otel_novaberg.reflection.rules.intention import Count


def binomial_tail(hits: int, turns: int, chance: float) -> float:
    """Return the probability of at least *hits* in *turns*."""
    if hits <= 0 or chance >= 1:
        return 1.0
    if chance <= 0:
        return 0.0
    terms = (_log_ways(turns, k) + k * log(chance) + (turns - k) * log(1 - chance) for k in range(hits, turns + 1))
    return min(fsum(map(exp, terms)), 1.0)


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
