"""What happened in a period, for one pair or for all users: turns, calls, failures and scores."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

from otel_novaberg.query.conditions import Condition
from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.prices import cost_usd
from otel_novaberg.support.times import EPOCH
from otel_novaberg.turns.reader import TurnReader

MAX_ROWS = 50
_FIGURES = ("turns", "failed_turns", "failed_calls", "turns_without_user")


@dataclass(frozen=True, kw_only=True)
class Activity:
    days: list[Row]
    totals: Counter[str]
    before: Counter[str] | None  # the totals of as long a period before this one; all time has none
    calls: list[Row]
    failures: list[Row]
    scores: list[Row]


def activity(reader: TurnReader, conditions: list[Condition]) -> Activity:
    """Return the activity of the turns that meet *conditions*."""
    has_before = reader.since > EPOCH
    length = abs(min(reader.until, datetime.now(UTC)) - reader.since) if has_before else timedelta()
    both_periods = replace(reader, since=max(reader.since - length, EPOCH)).where(conditions)
    reader = reader.where(conditions)
    reads = [
        in_background(partial(both_periods.query, "activity/days", divide=reader.since)),
        *(
            in_background(partial(reader.query, f"activity/{name}", limit=MAX_ROWS, failed_only=True))
            for name in ("calls", "failures", "scores")
        ),
    ]
    all_days, calls, failures, scores = (read.result() for read in reads)
    days = [row for row in all_days if not row["is_before"]]
    for row in days:
        row["day"] = date.fromisoformat(row["day"])
    for row in calls:
        row.update(_cost(row))
    before = _totals([row for row in all_days if row["is_before"]]) if has_before else None
    return Activity(days=days, totals=_totals(days), before=before, calls=calls, failures=failures, scores=scores)


def _cost(row: Row) -> Row:
    """Return the `cost` of those of a model's calls that have a price, and how many are `priced`."""
    groups = zip(*row.pop("usage"), strict=True)
    costs = [(cost_usd(row["name"], provider, *counts), counts[-1]) for (provider, _), *counts in groups]
    known = [(cost, calls) for cost, calls in costs if cost is not None]
    return {"cost": sum(cost for cost, _ in known) if known else None, "priced": sum(calls for _, calls in known)}


def _totals(days: list[Row]) -> Counter[str]:
    return Counter({name: sum(day[name] for day in days) for name in _FIGURES})
