"""Sets two groups of conversations side by side. ClickHouse counts, so that Python holds one row for each feature."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import Outcome
from otel_novaberg.store.connection import Row
from otel_novaberg.support.significance import Sample
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.comparison import Comparison, Counted, Example, Feature, comparison
from otel_novaberg.turns.conditions import Condition
from otel_novaberg.turns.marks import Marks
from otel_novaberg.turns.reader import TurnReader

MAX_FEATURES = 2000  # the commonest are compared
_HASHES_IN_A_QUERY = 5000  # a server takes 128 KiB in one parameter
# Where a side has no such feature, it has not recorded it. One without failures has had none.
_MAY_BE_A_GAP = ("call", "choice", "score")


class Group(NamedTuple):
    """One side: the units that meet all *conditions*, and have a turn in the period."""

    conditions: Sequence[Condition]
    since: datetime = EPOCH
    until: datetime = END_OF_TIME


def compare(reader: TurnReader, a: Group, b: Group, keys: Collection[str] = ()) -> Comparison:
    """Compare two groups within the reader's pair and period. No *keys* stands for all."""
    periods = [(max(group.since, reader.since), min(group.until, reader.until)) for group in (a, b)]
    reader = replace(reader, since=min(since for since, _ in periods), until=max(until for _, until in periods))
    marks = Marks(reader.scope)
    for group, period in zip((a, b), periods, strict=True):
        marks.add(group.conditions, period)
    parameters = reader.scope | marks.parameters() | {"with_scores": True, "with_features": True}
    rows = reader.query(
        "compare/counts", **parameters, side_a=marks.holds(0), side_b=marks.holds(1), limit=MAX_FEATURES
    )
    turns = _example_turns(reader, rows)
    units = [Sample()] * 3
    counts: dict[Feature, tuple[Counted, Counted]] = {}
    measures: dict[Feature, tuple[Counted, Counted]] = {}
    for row in rows:
        sides = {
            side: Counted(Sample(*sums), sorted(turns[turn] for turn in hashes if turn in turns))
            for side, *sums, hashes in row["sides"]
        }
        kind, _, rest = row["feature"].partition("\t")
        key, has_value, value = rest.partition("\t")
        feature, counted = (kind, key, value if has_value else None), (sides.get(1, Counted()), sides.get(2, Counted()))
        if row["is_measure"] and kind == "unit":
            units = [sides.get(side, Counted()).sample for side in (1, 2, 3)]
        elif row["is_measure"]:
            measures[feature] = counted
        elif has_value or kind in _MAY_BE_A_GAP or key == Outcome.FALLBACK:
            counts[feature] = counted
    known = {
        "failure",
        "fallback",
        "not_run",
        *(f"score.{key}" if kind == "score" else key for kind, key, _ in (*counts, *measures)),
    }
    if rows and (unknown := sorted(set(keys) - known)):
        raise UsageError(f"Neither side has a key {unknown[0]!r}. {suggestion(unknown[0], sorted(known))}")
    return comparison(units, counts, measures, [*a.conditions, *b.conditions], keys)


def _example_turns(reader: TurnReader, rows: Sequence[Row]) -> dict[int, Example]:
    """Return the turns that *rows* name by their hashes. Carrying ids through the counting would slow it."""
    hashes = list({turn for row in rows for *_, turns in row["sides"] for turn in turns})
    return {
        row.pop("turn"): Example(**row)
        for start in range(0, len(hashes), _HASHES_IN_A_QUERY)
        for row in reader.query("compare/examples", **reader.scope, turns=hashes[start : start + _HASHES_IN_A_QUERY])
    }
