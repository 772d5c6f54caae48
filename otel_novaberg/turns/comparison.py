"""What `compare` returns, and how it finds the differences in the counts of two sides."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import exp, isclose, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, CallStatus, Outcome, Side
from otel_novaberg.query.conditions import ANY, Condition
from otel_novaberg.support.significance import Count, Sample, compare_means, compare_shares, holm

LEVEL = 0.05
MIN_UNITS = 20  # on each side; below it, a mean is not tested and the whole comparison has too little data
MISHAPS = ("failure", "fallback", "not_run")  # the keys for which no row means that nothing of the kind happened

_POWER = 0.8
_RAREST = 5  # units on both sides together; no test can tell anything about a value that fewer have


class ExampleTurn(NamedTuple):
    user_id: str
    character_id: str
    turn_id: str


class Counted(NamedTuple):
    """One side's units that have a feature."""

    sample: Sample = Sample()
    examples: Sequence[ExampleTurn] = ()


Feature = tuple[str, str, str | None]  # a kind, a key, and a value or None
Counts = Mapping[Feature, tuple[Counted, Counted]]


@dataclass(frozen=True)
class Difference:
    """One thing that was compared. *low* and *high* are the 95% interval of B's mean less A's."""

    key: str
    value: str | None  # None for a measure, such as a duration
    a: int  # the units that have this value, or this measure
    b: int
    of_a: int  # the units that could have had it
    of_b: int
    mean_a: float  # a share; for duration (ms) and tokens, a turn's geometric mean
    mean_b: float
    low: float
    high: float
    p: float  # corrected for all that was compared
    significant: bool = False
    examples: Sequence[ExampleTurn] = ()  # from the side that has more of it; no single turn shows a mean

    @property
    def size(self) -> float:
        """How far the sides are apart: two shares by their difference, and two measures as a share of the larger."""
        scale = 1 if self.value is not None else max(abs(self.mean_a), abs(self.mean_b)) or 1
        return abs(self.mean_b - self.mean_a) / scale


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How two groups differ. That is an association, and says nothing about its cause."""

    unit: str  # conversation, day, or "conversation or day"
    a: int  # the units on each side
    b: int
    both: int  # those that lie on both sides, and are left out
    differences: Sequence[Difference]  # the clearest first
    gaps: Mapping[str, str]  # the keys that only one side recorded, each with the side that lacks it
    too_little_data: bool
    could_be_missed: float | None  # a difference in shares below this would often go unnoticed

    @property
    def significant(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.significant]

    def clearest(self, others: int) -> Sequence[Difference]:
        """Return the significant differences, and the clearest few *others*."""
        return self.differences[: len(self.significant) + others]

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        for difference in fields["differences"]:
            difference["examples"] = [example._asdict() for example in difference["examples"]]
        return fields


def comparison(
    units: Sequence[Sample], counts: Counts, measures: Counts, defining: Sequence[Condition], keys: Collection[str]
) -> Comparison:
    """*units* has those of A, of B and of both, with the days among them as their total. No *keys* stands for all."""
    a, b, both = (side.size for side in units)
    found, gaps = [], {}
    for key, item in _compared(counts, measures, (a, b)) if a and b else ():
        if keys and key not in keys:
            continue
        if isinstance(item, str):
            gaps[key] = item
        elif not any(_defines(condition, item) for condition in defining):
            found.append(item)
    found = [difference for difference in found if not _repeats_a_failure(difference, found)]
    tests = _tests(found)
    adjusted = [(each, p) for test, p in zip(tests, holm([test[0].p for test in tests]), strict=True) for each in test]
    ranked = sorted(adjusted, key=lambda pair: (pair[0].p, -pair[0].size, pair[0].key))
    days, normal = units[0].total + units[1].total, NormalDist()
    reach = normal.inv_cdf(1 - LEVEL / 2 / max(len(tests), 1)) + normal.inv_cdf(_POWER)
    return Comparison(
        unit="conversation" if not days else "day" if days == a + b else "conversation or day",
        a=a,
        b=b,
        both=both,
        differences=[replace(difference, p=p, significant=p < LEVEL) for difference, p in ranked],
        gaps=gaps,
        too_little_data=min(a, b) < MIN_UNITS,
        could_be_missed=min(reach * sqrt((1 / a + 1 / b) / 4), 1) if a and b else None,
    )


def key_of(feature: Feature) -> str:
    kind, name, _ = feature
    return f"score.{name}" if kind == "score" else name


def _compared(counts: Counts, measures: Counts, units: tuple[int, int]) -> Iterator[tuple[str, Difference | str]]:
    """Yield each key with a difference, or with the side that never recorded it."""
    has_calls = ("call", TOOL, None) in counts
    for (kind, name, value), sides in (*counts.items(), *measures.items()):
        key = key_of((kind, name, value))
        if (kind, name) == ("choice", TOOL) and has_calls:
            continue  # what was asked for would repeat what ran
        known = [side.sample.size for side in counts.get((kind, name, None), sides)]
        if not all(known) and (kind != "event" or (kind, name, None) in counts):
            yield key, "b" if known[0] else "a"
        elif value is not None and sum(side.sample.size for side in sides) >= _RAREST:
            # A unit without a call or a failure had none. One without a choice or a score is a gap.
            yield key, _of_shares(key, value, sides, known if kind in ("choice", "score") else units)
        elif sides is measures.get((kind, name, value)):
            if kind != "measure" and all(_is_zeros_and_ones(side.sample) for side in sides):
                ones = [Counted(Sample(int(side.sample.total))) for side in sides]
                yield key, _of_shares(key, "1", ones, [side.sample.size for side in sides])
            elif min(side.sample.size for side in sides) >= MIN_UNITS:
                yield key, _of_means(key, sides[0].sample, sides[1].sample, as_logarithms=kind == "measure")


def _is_zeros_and_ones(sample: Sample) -> bool:
    return isclose(sample.total, sample.squares) and sample.total % 1 == 0


def _of_shares(key: str, value: str, sides: Sequence[Counted], of: Sequence[int]) -> Difference:
    a, b = (Count(hits=side.sample.size, turns=units) for side, units in zip(sides, of, strict=True))
    mean_a, mean_b = a.hits / a.turns, b.hits / b.turns
    counts, examples = (a.hits, b.hits, a.turns, b.turns), sides[mean_b > mean_a].examples
    return Difference(key, value, *counts, mean_a, mean_b, **compare_shares(a, b)._asdict(), examples=examples)


def _of_means(key: str, a: Sample, b: Sample, *, as_logarithms: bool) -> Difference:
    (low, high, p), mean_a, mean_b = compare_means(a, b), a.mean, b.mean
    if as_logarithms:
        mean_a, mean_b = exp(mean_a), exp(mean_b)
        low, high = (mean_a * (exp(end) - 1) for end in (low, high))
    return Difference(key, None, a.size, b.size, a.size, b.size, mean_a, mean_b, low=low, high=high, p=p)


def _tests(found: Sequence[Difference]) -> list[list[Difference]]:
    """Group *found* by test. Where a key is either one value or another, the two shares are one and the same test."""
    by_key: defaultdict[str, list[Difference]] = defaultdict(list)
    for difference in found:
        by_key[difference.key].append(difference)
    tests = []
    for same_key in by_key.values():
        first, last = same_key[0], same_key[-1]
        is_either_or = len(same_key) == 2 and (first.a + last.a, first.b + last.b) == (first.of_a, first.of_b)
        tests += [same_key] if is_either_or else [[difference] for difference in same_key]
    return tests


def _repeats_a_failure(difference: Difference, found: Sequence[Difference]) -> bool:
    """Whether *difference* is "anything failed", and one named failure makes up all of it."""
    return (difference.key, difference.value) == ("failure", ANY) and any(
        other.key == "failure" and other.value != ANY and (other.a, other.b) == (difference.a, difference.b)
        for other in found
    )


def _defines(condition: Condition, difference: Difference) -> bool:
    """Whether a side's condition makes this difference by itself, so that it is no finding."""
    key, value = difference.key, difference.value
    if condition.score:
        return key == f"score.{condition.score}"
    if condition.key:
        return key in [(USER_KEY_PREFIX if condition.side is Side.USER else "") + own for own in condition.key]
    named = (*condition.tool, *condition.model, *condition.node)
    if key == "failure" and Outcome.FAILED in condition.status:
        return not named or ANY in named or value in (ANY, *named)
    if key in (Outcome.FALLBACK, CallStatus.NOT_RUN) and key in condition.status:
        return True
    if key == "model":
        return bool(condition.model)
    named = {TOOL: condition.tool, "next": condition.node}.get(key, named)
    return key in (TOOL, "failure", "next") and (value in named or (key == TOOL and ANY in condition.tool))
