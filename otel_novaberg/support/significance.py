"""The statistical tests and intervals that we use, written out so that the agent need not load SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, fsum, hypot, lgamma, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

_NEGLIGIBLE = 1e-17  # as a share of a float, this no longer changes it
_Z_95 = NormalDist().inv_cdf(0.975)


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


def anytime_interval(hits: int, trials: int, *, near: float, risk: float) -> tuple[float, float]:
    """Return bounds on a rate that, but for the chance *risk*, hold after every trial at once.

    This is Robbins' beta-binomial confidence sequence: a rate is ruled out once a mixture of all rates explains the
    trials 1 / *risk* times better. It is narrowest for rates around *near*, which must be fixed beforehand.
    """
    if not trials:
        return 0.0, 1.0
    a, b, misses = 0.5, 0.5 * (1 - near) / near, trials - hits
    least_likelihood = _log_beta(a + hits, b + misses) - _log_beta(a, b) + log(risk)

    def bound(outside: float) -> float:
        inside = hits / trials
        while abs(outside - inside) > 1e-7:
            rate = (inside + outside) / 2
            fits = hits * log(rate) + misses * log(1 - rate) > least_likelihood
            inside, outside = (rate, outside) if fits else (inside, rate)
        return outside

    return bound(0.0), bound(1.0)


def fisher_greater(first: Count, second: Count) -> float:
    """Return the probability that *first* is at least this far ahead of *second*, if both have the same rate."""
    hits = first.hits + second.hits
    all_ways = _log_ways(first.turns + second.turns, hits)
    terms = (
        _log_ways(first.turns, k) + _log_ways(second.turns, hits - k) - all_ways
        for k in range(first.hits, min(hits, first.turns) + 1)
    )
    return min(fsum(map(exp, terms)), 1.0)


class Estimate(NamedTuple):
    """A difference with its 95% interval, and the two-sided probability of one so large if there is none."""

    low: float
    high: float
    p: float


class Sample(NamedTuple):
    size: int = 0
    total: float = 0
    squares: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def variance_of_mean(self) -> float:
        spread = self.squares - self.total * self.mean
        return (spread if spread > 1e-12 * self.squares else 0) / (self.size - 1) / self.size


def compare_shares(first: Count, second: Count) -> Estimate:
    """Return the share of *second* less that of *first*, with Newcombe's interval and Fisher's exact test."""
    (share_1, low_1, high_1), (share_2, low_2, high_2) = _wilson(first), _wilson(second)
    difference = share_2 - share_1
    return Estimate(
        difference - hypot(share_2 - low_2, high_1 - share_1),
        difference + hypot(high_2 - share_2, share_1 - low_1),
        _fisher_two_sided(first, second),
    )


def compare_means(first: Sample, second: Sample) -> Estimate:
    """Return the mean of *second* less that of *first*, by Welch's t-test. Each needs two values or more."""
    difference, variances = second.mean - first.mean, (first.variance_of_mean, second.variance_of_mean)
    if not (error := sqrt(sum(variances))):
        return Estimate(difference, difference, float(abs(difference) <= 1e-9 * abs(first.mean)))
    freedom = error**4 / (variances[0] ** 2 / (first.size - 1) + variances[1] ** 2 / (second.size - 1))
    half_width = t_quantile(freedom) * error
    return Estimate(difference - half_width, difference + half_width, _t_tails(difference / error, freedom))


def t_quantile(freedom: float) -> float:
    """Return the number of standard errors to either side of a mean that make its 95% interval."""
    low, high = 0.0, 16.0  # it is 12.7 at one degree of freedom
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if _t_tails(middle, freedom) > 0.05 else (low, middle)
    return low


def holm(ps: Sequence[float]) -> list[float]:
    """Return *ps* raised so that, of all that are then below a level, any is false with at most that chance."""
    adjusted, highest = [1.0] * len(ps), 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[place] = highest = max(highest, min(ps[place] * (len(ps) - rank), 1.0))
    return adjusted


def _wilson(count: Count) -> tuple[float, float, float]:
    share, weight = count.hits / count.turns, _Z_95**2 / count.turns
    middle, reach = share + weight / 2, sqrt(weight * share * (1 - share) + weight**2 / 4)
    return share, (middle - reach) / (1 + weight), (middle + reach) / (1 + weight)


def _fisher_two_sided(first: Count, second: Count) -> float:
    """Add up the tables that are no likelier than this one, outwards from the likeliest until they no longer count."""
    hits, turns = first.hits + second.hits, first.turns + second.turns
    all_ways = _log_ways(turns, hits)

    def chance(k: int) -> float:
        return exp(_log_ways(first.turns, k) + _log_ways(second.turns, hits - k) - all_ways)

    def growth(k: int) -> float:
        """Return chance(k + 1) / chance(k), which takes a tenth of the time."""
        return (first.turns - k) * (hits - k) / ((k + 1) * (second.turns - hits + k + 1))

    seen, likeliest = chance(first.hits), (hits + 1) * (first.turns + 1) // (turns + 2)
    upwards = map(growth, range(likeliest, min(hits, first.turns)))
    downwards = (1 / growth(k) for k in reversed(range(max(hits - second.turns, 0), likeliest)))
    terms = [chance(likeliest)]
    for factors in (upwards, downwards):
        term = terms[0]
        for factor in factors:
            terms.append(term := term * factor)
            if term <= _NEGLIGIBLE * seen:
                break
    return min(fsum(term for term in terms if term <= seen * (1 + 1e-7)), 1.0)


def _t_tails(t: float, freedom: float) -> float:
    """Return the probability that Student's t is at least this far from 0."""
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised function, by its continued fraction (DLMF 8.17.22), evaluated from the inside out."""
    if x in (0, 1):
        return x
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    fraction = 1.0
    for m in range(100, -1, -1):
        fraction = 1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / fraction
        fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / fraction
    return exp(a * log(x) + b * log(1 - x) - _log_beta(a, b)) / a / fraction


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
