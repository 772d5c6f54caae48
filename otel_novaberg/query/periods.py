"""Reads a period by a closed grammar, in English or German. All of the text must fit, and nothing is guessed.

Days and longer units are counted on the user's wall clock. Hours and minutes are elapsed time.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from otel_novaberg.model.errors import UsageError
from otel_novaberg.support.times import END_OF_TIME, EPOCH

DAY = timedelta(days=1)
MAX_TURNS = 500

_Stretch = tuple[datetime, datetime]


class UnknownPeriod(UsageError):
    def __init__(self, text: str) -> None:
        super().__init__(f"{text[:60]!r} is no period. Try 'last 7 days', 'yesterday' or '2026-03-01 to 2026-03-07'.")
        self.text = text


@dataclass(frozen=True, kw_only=True)
class Period:
    """A stretch of time, or a number of turns or conversations. With nothing set, it is the whole log."""

    since: datetime | None = None
    until: datetime | None = None
    last_turns: int = 0
    skipped_turns: int = 0  # "the turn before last" skips one
    is_this_turn: bool = False
    last_conversations: int = 0
    is_vague: bool = False  # the asker named no beginning, so a log that begins later lacks nothing


def _numbered(*names: str, start: int = 0) -> dict[str, int]:
    return {name: number for number, same in enumerate(names, start) for name in same.split()}


_NUMBERS = _numbered(
    *("two zwei", "three drei", "four vier", "five fünf", "six sechs", "seven sieben", "eight acht", "nine neun"),
    "ten zehn",
    start=2,
)
_WEEKDAYS = _numbered(
    *("monday montag", "tuesday dienstag", "wednesday mittwoch", "thursday donnerstag", "friday freitag"),
    *("saturday samstag", "sunday sonntag"),
)
_MONTHS = _numbered(
    *("january januar", "february februar", "march märz", "april", "may mai", "june juni", "july juli", "august"),
    *("september", "october oktober", "november", "december dezember"),
    start=1,
)
_DAYS_AGO = _numbered("today heute", "yesterday gestern", "vorgestern") | {"the day before yesterday": 2}
_LENGTHS = {
    "minutes?|minuten?": timedelta(minutes=1),
    "hours?|stunden?": timedelta(hours=1),
    "days?|tagen?": DAY,
    "weeks|wochen": 7 * DAY,
}
_VAGUE = {"lately|recently|in letzter zeit": 14 * DAY, "vorhin": timedelta(hours=3)}
_FIXED = {
    "ever|so far|all time|jemals|je|bisher|insgesamt": Period(),
    "(?:in )?(?:this turn|dieser turn|diesem turn)": Period(is_this_turn=True),
    "(?:in )?(?:the )?last turn|(?:im )?letzte[nr] turn": Period(last_turns=1),
    "(?:in )?(?:the )?turn before last|(?:im )?vorletzte[nr] turn": Period(last_turns=1, skipped_turns=1),
}

_COUNT = rf"(?P<count>[1-9][0-9]{{0,4}}|{'|'.join(_NUMBERS)})"
_RECENT = "(?:in |over )?(?:the |den |der |die )?(?:last|past|letzten?)"
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_YEAR = "(?P<year>(?:19|20|21)[0-9]{2})"
_DATES = (
    rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)(?:[ t](?P<hour>\d\d):(?P<minute>\d\d)(?::00)?)?",
    rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}?",
    rf"(?P<day>\d\d?)(?:\.|st|nd|rd|th)? {_MONTH}(?: {_YEAR})?",
    rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?(?:,? {_YEAR})?",
    rf"{_MONTH}(?: {_YEAR})?",
)


def read_period(text: str, now: datetime) -> Period:
    """Return the period that all of *text* names. *now* is in the user's zone."""
    try:
        period = _read(" ".join(text.casefold().split()), now)
    except (ValueError, OverflowError):
        period = None
    if period is None or (period.since and not now.replace(year=1972) < period.since <= now):
        raise UnknownPeriod(text)
    # Another machine's clock may be ahead, so a period that lasts until now has no end.
    return Period(since=period.since) if period.until and period.until > now else period


def read_stretch(text: str, now: datetime) -> _Stretch:
    """Return the beginning and the end of a period that is the same for all users, as "the last 5 turns" is not."""
    period = read_period(text, now)
    if period.last_turns or period.is_this_turn or period.last_conversations:
        raise UnknownPeriod(text)
    return period.since or EPOCH, period.until or END_OF_TIME


def _read(text: str, now: datetime) -> Period | None:
    for pattern, period in _FIXED.items():
        if re.fullmatch(pattern, text):
            return period
    for pattern, length in _VAGUE.items():
        if re.fullmatch(pattern, text):
            return Period(since=_ago(now, length), is_vague=True)
    if found := re.fullmatch(f"{_RECENT} {_COUNT} turns", text):
        return Period(last_turns=_count(found)) if _count(found) <= MAX_TURNS else None
    if found := re.fullmatch(f"{_RECENT} {_COUNT} (?:conversations|gesprächen?)", text):
        return Period(last_conversations=_count(found))
    for pattern, length in _LENGTHS.items():
        if found := re.fullmatch(f"{_RECENT} (?:{_COUNT} )?(?:{pattern})", text):
            return Period(since=_ago(now, length, _count(found))) if found["count"] or length < DAY else None
    if stretch := _stretch(text, now):
        return Period(since=stretch[0], until=stretch[1]) if stretch[0] < stretch[1] else None
    return _bounded(text, now)


def _ago(now: datetime, unit: timedelta, count: int = 1) -> datetime:
    """Return the time *count* units before *now*. An hour is 60 minutes even on the night when the clocks change."""
    return (now.astimezone(UTC) if unit < DAY else now) - count * unit


def _bounded(text: str, now: datetime) -> Period | None:
    """Read a period that is given by one of its ends, or by both."""
    word, _, rest = text.partition(" ")
    if word in ("since", "seit", "after", "nach", "before", "vor", "until", "bis") and (one := _stretch(rest, now)):
        since = {"since": one[0], "seit": one[0], "after": one[1], "nach": one[1]}.get(word)
        return Period(since=since) if since else Period(until=one[word in ("until", "bis")])
    found = re.fullmatch(
        "(?:from |vom |von )?(.+?) (?:to|until|bis) (.+)|(?:between|zwischen) (.+?) (?:and|und) (.+)", text
    )
    if found and (first := _stretch(found[1] or found[3], now)) and (last := _stretch(found[2] or found[4], now)):
        return Period(since=first[0], until=last[1]) if first[0] < last[1] else None
    return None


def _stretch(text: str, now: datetime) -> _Stretch | None:
    """Return the beginning and the end of a day, a week, a month or a year. A time of day has no length."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if (days := _DAYS_AGO.get(text)) is not None:
        return today - days * DAY, today - (days - 1) * DAY
    if found := re.fullmatch(f"{_COUNT} days ago", text) or re.fullmatch(f"vor {_COUNT} tagen", text):
        return today - _count(found) * DAY, today - (_count(found) - 1) * DAY
    text = re.sub("^(?:on|in|am|im|dem|zum) ", "", text)
    if found := re.fullmatch(f"(last |letzten )?({'|'.join(_WEEKDAYS)})", text):
        latest = today - DAY * bool(found[1])
        day = latest - (latest.weekday() - _WEEKDAYS[found[2]]) % 7 * DAY
        return day, day + DAY
    if found := re.fullmatch(
        "(?:(this|diese[mnrs]?)|last|(?:der )?letzte[mnrs]?) (week|woche|month|monat|year|jahr)", text
    ):
        this = _around(today, found[2])
        return this if found[1] else _around(this[0] - DAY, found[2])
    return next((_date(found, today) for pattern in _DATES if (found := re.fullmatch(pattern, text))), None)


def _around(day: datetime, unit: str) -> _Stretch:
    if unit in ("week", "woche"):
        return day - day.weekday() * DAY, day + (7 - day.weekday()) * DAY
    if unit in ("month", "monat"):
        return day.replace(day=1), (day.replace(day=1) + 32 * DAY).replace(day=1)
    return day.replace(month=1, day=1), day.replace(year=day.year + 1, month=1, day=1)


def _date(found: re.Match[str], today: datetime) -> _Stretch:
    """Return the day, month or moment that was matched. Without a year, it is the latest that has begun."""
    parts = found.groupdict()
    month, day = _MONTHS.get(parts["month"]) or int(parts["month"]), int(parts.get("day") or 1)
    year = int(parts["year"] or today.year - ((month, day) > (today.month, today.day)))
    start = today.replace(year=year, month=month, day=day)
    if parts.get("hour"):
        moment = start.replace(hour=int(parts["hour"]), minute=int(parts["minute"]))
        return moment, moment
    return (start, start + DAY) if parts.get("day") else _around(start, "month")


def _count(found: re.Match[str]) -> int:
    return _NUMBERS.get(found["count"]) or int(found["count"] or 1)
