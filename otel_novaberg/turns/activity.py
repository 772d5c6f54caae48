"""What happened in a period, for one pair or for all users: turns, calls and scores."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial

from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.prices import cost_usd
from otel_novaberg.turns.reader import TurnReader

MAX_ROWS = 50
_FIGURES = ("turns", "failed_turns", "failed_calls", "turns_without_user")


@dataclass(frozen=True, kw_only=True)
class Activity:
    days: list[Row]
    totals: Counter[str]
    before: Counter[str] | None  # the totals of the earlier period
    calls: list[Row]
    scores: list[Row]


def activity(reader: TurnReader, before: tuple[datetime, datetime] | None = None) -> Activity:
    """Return the activity of the reader's turns, and the totals of those in an earlier period, *before*."""
    divided = {"divide": reader.since, "before_until": before[1]} if before else {}

    def read_days() -> list[Row]:
        both = replace(reader, since=before[0], filter=None).where(reader.conditions) if before else reader
        return both.query("activity/days", **divided)

    reads = [
        in_background(read_days),
        *(in_background(partial(reader.query, f"activity/{name}", limit=MAX_ROWS)) for name in ("calls", "scores")),
    ]
    all_days, calls, scores = (read.result() for read in reads)
    days = [row for row in all_days if not row.get("is_before")]
    for row in days:
        row["day"] = date.fromisoformat(row["day"])
    for row in calls:
        row.update(_cost(row))
    earlier = _totals([row for row in all_days if row["is_before"]]) if before else None
    return Activity(days=days, totals=_totals(days), before=earlier, calls=calls, scores=scores)


def _cost(row: Row) -> Row:
    """Return the `cost` of those of a model's calls that have a price, and how many are `priced`."""
    groups = zip(*row.pop("usage"), strict=True)
    costs = [(cost_usd(row["name"], provider, *counts), counts[-1]) for (provider, _), *counts in groups]
    known = [(cost, calls) for cost, calls in costs if cost is not None]
    return {"cost": sum(cost for cost, _ in known) if known else None, "priced": sum(calls for _, calls in known)}


def _totals(days: list[Row]) -> Counter[str]:
    return Counter({name: sum(day[name] for day in days) for name in _FIGURES})
