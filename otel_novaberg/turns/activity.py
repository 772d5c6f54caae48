"""What happened in a period, for one pair or for all users: turns, calls, failures and scores."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial

from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.prices import cost_usd
from otel_novaberg.support.times import EPOCH
from otel_novaberg.turns.conditions import Condition
from otel_novaberg.turns.reader import TurnReader

MAX_ROWS = 50
_FIGURES = ("turns", "failed_turns", "failed_calls")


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
    earlier = None
    if reader.since > EPOCH:
        length = min(reader.until, datetime.now(UTC)) - reader.since
        period_before = replace(reader, since=max(reader.since - abs(length), EPOCH), until=reader.since).where(
            conditions
        )
        earlier = in_background(lambda: period_before.query("activity/days"))
    reader = reader.where(conditions)
    days, calls, failures, scores = (
        read.result()
        for read in [
            in_background(partial(reader.query, f"activity/{name}", limit=MAX_ROWS))
            for name in ("days", "calls", "failures", "scores")
        ]
    )
    for row in days:
        row["day"] = date.fromisoformat(row["day"])
    for row in calls:
        row["cost"] = cost_usd(row["name"], row["tokens_in"], row["tokens_out"], row["with_tokens"])
    before = _totals(earlier.result()) if earlier else None
    return Activity(days=days, totals=_totals(days), before=before, calls=calls, failures=failures, scores=scores)


def _totals(days: list[Row]) -> Counter[str]:
    return Counter({name: sum(day[name] for day in days) for name in _FIGURES})
