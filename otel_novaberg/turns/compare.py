"""Sets two groups of conversations side by side. ClickHouse counts, so that Python holds one row for each feature."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from otel_novaberg.model.errors import StoreUnavailable, UsageError, suggestion
from otel_novaberg.model.record import Outcome
from otel_novaberg.query.condition_text import Given, read_conditions
from otel_novaberg.query.conditions import Condition
from otel_novaberg.query.periods import read_stretch
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import Row
from otel_novaberg.support.significance import Sample
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.comparison import MISHAPS, Comparison, Counted, ExampleTurn, Feature, comparison, key_of
from otel_novaberg.turns.reader import TurnReader

_SECONDS = 60
MAX_FEATURES = 2000  # the commonest are compared
_HASHES_IN_A_QUERY = 5000  # a server takes 128 KiB in one parameter
# Where a side has no such feature, it has not recorded it. One without failures has had none.
_MAY_BE_A_GAP = ("call", "choice", "score")


class Group(NamedTuple):
    """One side: the units that meet all *conditions*, and have a turn in the period."""

    conditions: Sequence[Condition]
    since: datetime = EPOCH
    until: datetime = END_OF_TIME


def compare_all_users(runtime: Runtime, a: Given, b: Given, keys: Collection[str] = ()) -> Comparison:
    zone = runtime.settings.zone
    groups = group_of(a, zone), group_of(b, zone)
    if not runtime.catch_up(_SECONDS):
        raise StoreUnavailable("Some records could not be shipped to the store, so a comparison would miss them.")
    reader = TurnReader.open(runtime.store, None, zone=zone.key, settings={"max_execution_time": _SECONDS})
    return compare(reader, *groups, [keys] if isinstance(keys, str) else keys)


def group_of(given: Given, zone: ZoneInfo) -> Group:
    conditions, said = read_conditions(given)
    if not (conditions or said):
        raise UsageError("A side needs a condition, such as label.release=a, score.reward=0 or 'period=last 7 days'.")
    return Group(conditions, *read_stretch(said or "ever", datetime.now(zone)))


def compare(reader: TurnReader, a: Group, b: Group, keys: Collection[str] = ()) -> Comparison:
    """Compare two groups within the reader's pair and period. No *keys* stands for all."""
    periods = [(max(group.since, reader.since), min(group.until, reader.until)) for group in (a, b)]
    reader = replace(reader, since=min(since for since, _ in periods), until=max(until for _, until in periods))
    compiler, names = reader.compiler([*a.conditions, *b.conditions])
    defining = [list(map(names.resolved, group.conditions)) for group in (a, b)]
    verdicts = {"verdict_a": compiler.verdict(defining[0]), "verdict_b": compiler.verdict(defining[1])}
    bounds = {"since_a": periods[0][0], "until_a": periods[0][1], "since_b": periods[1][0], "until_b": periods[1][1]}
    rows = reader.query(
        "compare/counts",
        **compiler.parameters(),
        **verdicts,
        **bounds,
        with_features=True,
        has_scores=bool(reader.query("compare/any_score")),
        limit=MAX_FEATURES,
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
    known = {*MISHAPS, *map(key_of, (*counts, *measures))}
    if rows and (unknown := sorted(set(keys) - known)):
        raise UsageError(f"Neither side has a key {unknown[0]!r}. {suggestion(unknown[0], sorted(known))}")
    # A condition that both sides have makes no difference between them.
    return comparison(units, counts, measures, list(set(defining[0]) ^ set(defining[1])), keys)


def _example_turns(reader: TurnReader, rows: Sequence[Row]) -> dict[int, ExampleTurn]:
    """Return the turns that *rows* name by their hashes. Carrying ids through the counting would slow it."""
    hashes = list({turn for row in rows for *_, turns in row["sides"] for turn in turns})
    return {
        row.pop("turn"): ExampleTurn(**row)
        for start in range(0, len(hashes), _HASHES_IN_A_QUERY)
        for row in reader.query("compare/examples", **reader.scope, turns=hashes[start : start + _HASHES_IN_A_QUERY])
    }
