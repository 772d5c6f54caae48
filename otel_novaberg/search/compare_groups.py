"""Reads the two sides of a comparison. A side may name a period, in the words that the search understands."""

from collections.abc import Collection
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.language.parser import parse_period
from otel_novaberg.search.query import NotUnderstood, Period
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.compare import Group, compare
from otel_novaberg.turns.comparison import Comparison
from otel_novaberg.turns.condition_text import Given, read_conditions
from otel_novaberg.turns.reader import TurnReader

_SECONDS = 60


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
    try:
        period = parse_period(said, datetime.now(UTC).astimezone(zone)) or Period()
    except NotUnderstood:
        period = None
    if period is None or period.last_turns:
        raise UsageError(
            f"{said[:60]!r} is no period of time. Try 'last 7 days', 'yesterday' or '2026-03-01 to 2026-03-07'."
        )
    return Group(conditions, period.since or EPOCH, period.until or END_OF_TIME)
