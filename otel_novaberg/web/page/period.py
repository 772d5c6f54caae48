"""The stretch of time that a page shows, as its address spells it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.support.times import END_OF_TIME, EPOCH

ALL = "all"
PRESETS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", ALL: "All"}
_LENGTHS = {"24h": timedelta(days=1), "7d": timedelta(days=7), "30d": timedelta(days=30)}


@dataclass(frozen=True, kw_only=True)
class PagePeriod:
    since: datetime
    until: datetime
    preset: str | None = None
    first_day: date | None = None
    last_day: date | None = None
    before: tuple[datetime, datetime] | None = None  # the like stretch before it, if it has a beginning

    @property
    def address(self) -> dict[str, object]:
        """The part of a query string that gives this period again."""
        return {"period": None if self.preset == ALL else self.preset, "from": self.first_day, "to": self.last_day}

    @property
    def words(self) -> str:
        """The period as the search reads it. All time has none."""
        if self.preset:
            return "" if self.preset == ALL else f"last {PRESETS[self.preset]}"
        if self.first_day and self.last_day:
            return f"{self.first_day} to {self.last_day}"
        return f"since {self.first_day}" if self.first_day else f"until {self.last_day}"


def period_of(query: Mapping[str, str], now: datetime, zone: tzinfo) -> PagePeriod:
    """Read `period`, or the user's days `from` and `to`, both inclusive."""
    first, last = _day(query, "from"), _day(query, "to")
    if first and last and first > last:
        raise UsageError(f"The period begins on {first}, after its end on {last}.")
    if first or last:
        since = datetime.combine(first, time(), zone) if first else EPOCH
        until = datetime.combine(last + timedelta(days=1), time(), zone) if last else END_OF_TIME
        before, now = None, now.astimezone(zone)
        if first and since < now:
            # Whole days back on the user's clock, so that today until noon stands beside yesterday until noon.
            back = min((last or now.date()) - first + timedelta(days=1), since - EPOCH)
            before = since - back, min(until, now) - back
        return PagePeriod(since=since, until=until, first_day=first, last_day=last, before=before)
    preset = query.get("period") or ALL
    if preset not in PRESETS:
        raise UsageError(f"There is no period {preset[:40]!r}. {suggestion(preset[:40], PRESETS)}")
    if preset == ALL:
        return PagePeriod(since=EPOCH, until=END_OF_TIME, preset=preset)
    since = now - _LENGTHS[preset]
    return PagePeriod(since=since, until=END_OF_TIME, preset=preset, before=(since - _LENGTHS[preset], since))


def _day(query: Mapping[str, str], name: str) -> date | None:
    if not (spelled := query.get(name)):
        return None
    try:
        day = date.fromisoformat(spelled)
    except ValueError:
        raise UsageError(f"{spelled[:40]!r} is no date. Write `{name}` as 2026-03-31.") from None
    if not EPOCH.date() < day < END_OF_TIME.date():
        raise UsageError(f"The date {day} is not between {EPOCH.year} and {END_OF_TIME.year}.")
    return day
