"""Parses periods as people say them, in German and English. All arithmetic is done on the user's wall clock."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from otel_novaberg.search.language import calendar_words as words
from otel_novaberg.search.language.calendar_words import DAY, HOUR, midnight, shifted, start_of
from otel_novaberg.search.query import NotUnderstood, Period

_LATELY = 14 * DAY
_A_WHILE_AGO = 3 * HOUR
_EARLIEST_YEAR = 1971

Span = tuple[datetime, datetime]
Match = re.Match[str]


@dataclass(frozen=True)
class _Piece:
    """One piece of a period. "Last week on Monday evening" has a span, a weekday and hours."""

    span: Span | None = None
    weekday: int | None = None
    past: bool = False  # "last Monday" is not today
    hours: tuple[float, float] | None = None
    period: Period | None = None


def take_period(text: str, now: datetime) -> tuple[Period | None, str]:
    """Return the period that the folded *text* names, and the text without it. *now* is in the user's zone."""
    found: list[tuple[int, int, _Piece]] = []
    rest = text
    try:
        for pattern, read in _PATTERNS:
            for match in pattern.finditer(rest):
                found.append((*match.span(), read(match, now)))
                rest = rest[: match.start()] + "\0" * len(match[0]) + rest[match.end() :]
        if not found:
            return None, text
        links, rest = _links(rest, sorted(found, key=lambda entry: entry[0]))
        return _combined(links, now), rest.replace("\0", " ")
    except (ValueError, OverflowError):
        raise NotUnderstood("bad_period", text.strip()) from None


def _links(rest: str, found: list[tuple[int, int, _Piece]]) -> tuple[list[tuple[str, _Piece]], str]:
    """Pair each piece with the word that leads to it, such as "since", and take that word out of the text."""
    links: list[tuple[str, _Piece]] = []
    for start, _, piece in found:
        lead = words.LEAD.search(rest, max(start - 40, 0), start)
        link = (lead.lastgroup or "") if lead else ""
        if lead and (links or link != "and"):
            rest = rest[: lead.start()] + "\0" * len(lead[0]) + rest[lead.end() :]
        links.append((link, piece))
    return links, rest


def _combined(links: list[tuple[str, _Piece]], now: datetime) -> Period:
    """Join the pieces into one period. Raise `ValueError` if they make none."""
    period = Period()
    groups: list[tuple[str, list[_Piece]]] = []
    for link, piece in links:
        if piece.period:
            if link in ("since", "until", "before", "after") and not piece.period.whole_log:
                raise ValueError
            period = replace(period, **{name: value for name, value in vars(piece.period).items() if value})
        elif groups and (not link or (piece.hours and not any(other.hours for other in groups[-1][1]))):
            groups[-1][1].append(_opened(piece, link))
        else:
            groups.append((link, [piece]))
    if not groups:
        return period
    if len(groups) > 2:
        raise ValueError
    link, pieces = groups[0]
    start, end = _narrowed(pieces, now)
    since: datetime | None = start
    if len(groups) == 2:
        joint, later = groups[1]
        other = _narrowed(later, now, midnight(start))
        if joint == "and" and link != "between":
            if other[0] > end or other[1] < start:
                raise ValueError  # two periods with a gap between them
            since, end = min(start, other[0]), max(end, other[1])
        elif other[1] > start:
            end = other[0] if later[-1].hours and other[1] - other[0] == HOUR else other[1]
        elif pieces[0].weekday is not None:
            since, end = start - 7 * DAY, other[1]
        else:
            raise ValueError
    elif link in ("since", "after"):
        since, end = (end if link == "after" and end - start > HOUR else start), max(now, end)
    elif link in ("until", "before"):
        since, end = None, (start if link == "before" or end - start == HOUR else end)
    if since and since > now:
        raise NotUnderstood("unreal")
    floor = now.replace(year=_EARLIEST_YEAR, month=1, day=1)
    return replace(period, since=since and max(since, floor), until=None if end >= now else max(end, floor))


def _opened(piece: _Piece, link: str) -> _Piece:
    """Extend hours to the start or the end of their day, as in "before three" or "after three"."""
    if piece.hours and link in ("since", "after"):
        return replace(piece, hours=(piece.hours[0], 24))
    return replace(piece, hours=(0, piece.hours[0])) if piece.hours and link in ("until", "before") else piece


def _narrowed(pieces: list[_Piece], now: datetime, day: datetime | None = None) -> Span:
    """Return the time that all *pieces* have in common. Hours without a day lie in *day*, or else in the latest."""
    spans = [piece.span for piece in pieces if piece.span]
    span = (max(start for start, _ in spans), min(end for _, end in spans)) if spans else None
    for piece in pieces:
        if piece.weekday is not None:
            last = midnight(min(span[1] - HOUR, now) if span else now - piece.past * DAY)
            start = last - (last.weekday() - piece.weekday) % 7 * DAY
            span = (max(start, span[0]) if span else start, start + DAY)
    if hours := [piece.hours for piece in pieces if piece.hours]:
        if span and span[1] - span[0] > DAY:
            raise ValueError
        first, last_hour = min(hours, key=lambda part: part[1] - part[0])
        if first < 12 and any(part[0] >= 12 for part in hours):  # eight in the evening
            first, last_hour = first + 12, last_hour + 12
        base = span[0] if span else day or midnight(now)
        if base + first * HOUR > now and (not span or last_hour > 24):
            base -= DAY
        span = (base + first * HOUR, base + last_hour * HOUR)
    if span is None or span[0] >= span[1]:
        raise ValueError
    return span


def _whole(unit: str, start: datetime) -> _Piece:
    """Return the whole day, month or other unit that begins at *start*."""
    return _Piece(span=(start, shifted(start, unit, 1)))


def _date(match: Match, now: datetime) -> _Piece:
    """Read a date. Without a year, it is the latest such day."""
    day, month, year = int(match["day"]), words.month(match["month"]), match["year"]
    if year:
        return _whole("day", midnight(now).replace(int(year) + (2000 if len(year) == 2 else 0), month, day))
    passed = (month, day) <= (now.month, now.day)
    return _whole("day", midnight(now).replace(now.year - (not passed), month, day))


def _days(match: Match, now: datetime) -> _Piece:
    start = _narrowed([_date(match, now)], now)[0]
    return _Piece(span=(start, start.replace(day=int(match["last"])) + DAY))


def _month(match: Match, now: datetime) -> _Piece:
    month = words.month(match["month"])
    return _whole("month", midnight(now).replace(int(match["year"] or now.year - (month > now.month)), month, 1))


def _calendar(unit: str, back: int, now: datetime) -> _Piece:
    return _whole(unit, shifted(start_of(now, unit), unit, -back))


def _rolling(match: Match, now: datetime) -> _Piece:
    """Read a period that ends now. Without a number, "the last hour" is one hour, and "the last hours" are a few."""
    plural = match["unit"].endswith("s") or match["unit"] in words.GERMAN_PLURALS
    return _Piece(span=(shifted(now, words.unit(match["unit"]), -words.number(match["n"], plural=plural)), now))


def _ago(match: Match, now: datetime) -> _Piece:
    unit, number = words.unit(match["unit"]), words.number(match["n"])
    if unit not in ("minute", "hour"):
        return _calendar(unit, int(number), now)
    then = shifted(now, unit, -number)
    leeway = max(min((now - then) / 2, HOUR), timedelta(minutes=5))
    return _Piece(span=(then - leeway, min(then + leeway, now)))


def _weekend(match: Match, now: datetime) -> _Piece:
    saturday = midnight(now) - (now.weekday() - 5) % 7 * DAY
    saturday -= 7 * DAY * bool(match["past"] and now.weekday() >= 5)
    return _Piece(span=(saturday, saturday + 2 * DAY))


def _clock(match: Match, _: datetime) -> _Piece:
    start = words.hour_of(match["first"], match.groupdict().get("last") or "")
    end = words.hour_of(last) if (last := match.groupdict().get("last")) else start + 1
    return _Piece(hours=(start, end if end > start else end + 24))


def _turns(match: Match, _: datetime) -> _Piece:
    if (number := int(words.number(match["n"], plural=bool(match["many"])))) < 1:
        raise ValueError
    return _Piece(period=Period(last_turns=number))


def _patterns() -> Iterator[tuple[str, Callable[[Match, datetime], _Piece]]]:
    """Yield each pattern with the function that reads its match. A longer wording comes before a shorter one."""
    n, unit, last, month, clock = words.NUMBER, words.UNIT, words.LAST, words.MONTH, words.CLOCK
    year, turn = r"(?:,? (?P<year>\d{4}))?", f"(?:(?P<many>{words.TURNS})|{words.TURN})"
    yield (
        rf"vorletzte\w? (?:{words.TURN})|(?:{words.TURN}) before (?:last|that)"
        rf"|second(?: to |-to-| )last (?:{words.TURN})",
        lambda *_: _Piece(period=Period(last_turns=1, skipped_turns=1)),
    )
    yield rf"(?:{last}|latest|most recent) (?:(?P<n>{n}) )?{turn}", _turns
    yield rf"(?P<n>{n}) (?:{last}|latest|most recent) {turn}", _turns
    yield r"(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)", _date
    yield rf"(?:zwischen|between|von|from) (?P<first>{clock}|\d\d?) ?(?:und|and|bis|to|-) ?(?P<last>{clock})", _clock
    yield rf"(?:(?:um|gegen|at|around) )?(?P<first>{clock})", _clock
    # The first day of "vom 20. bis 24. Juli" and "August 3 to 5" borrows its month.
    to = "(?:bis(?: zum| einschliesslich)?|und(?: dem)?|to|and|through|[-–])"
    in_month = rf"\.? ?(?:of )?(?P<month>{month}|may|(?<=\.)\d\d?)\.?{year}"
    yield rf"(?<!\d\.)(?P<day>\d\d?)(?:\.|st|nd|rd|th) ?{to} ?(?P<last>\d\d?)(?:st|nd|rd|th)?{in_month}", _days
    yield rf"(?P<month>{month}|may) (?P<day>\d\d?)(?:st|nd|rd|th)? ?{to} ?(?P<last>\d\d?)(?:st|nd|rd|th)?{year}", _days
    yield r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)(?:\.(?P<year>\d{4}|\d\d)?| ?(?P<_>(?=\W|$)))", _date
    yield rf"(?P<day>\d\d?)(?:\.|st|nd|rd|th)? ?(?:of )?(?P<month>{month}|may)\.?{year}", _date
    yield rf"(?P<month>{month}|may)\.? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?{year}", _date
    yield rf"(?:(?:last|letzten) )?(?P<month>{words.FULL_MONTH}|(?<=in )may|(?<=since )may){year}", _month
    year_alone = r"(?:(?:jahre?|year) )?(?P<year>(?:19|20)\d\d)"
    yield year_alone, lambda m, now: _whole("year", midnight(now).replace(int(m["year"]), 1, 1))
    yield words.LATELY, lambda _, now: _Piece(span=(now - _LATELY, now))
    yield rf"(?:vor (?=\w)|(?=.{{1,30}} ago))(?P<n>{n}) (?P<unit>{unit})(?: ago)?", _ago
    yield rf"(?:{last}|seit|for|innerhalb(?: von)?) (?P<n>{n}) ?(?P<unit>{unit}|h|d)", _rolling
    yield r"(?P<n>\d+) ?(?P<unit>h|d|tage|days|stunden|hours|wochen|weeks)", _rolling
    yield (
        rf"(?:past|the last(?= (?:day|week|month|year))"
        rf"|{last}(?= (?:stunde|hour|minute|tage|\w+s\b|wochen|monate)))(?P<n>) (?P<unit>{unit})",
        _rolling,
    )
    yield rf"(?:(?P<past>{last}) |(?:diese\w|this) )?(?:wochenende|weekend)", _weekend
    last_night = r"(?:letzte|vergangene)n? nacht|last night|overnight"
    yield last_night, lambda _, now: _Piece(span=(midnight(now) - 6 * HOUR, midnight(now) + 6 * HOUR))
    yield rf"vorletzte\w? (?P<unit>{unit})", lambda m, now: _calendar(words.unit(m["unit"]), 2, now)
    yield rf"(?P<unit>{unit}) before last", lambda m, now: _calendar(words.unit(m["unit"]), 2, now)
    yield rf"{last} (?P<unit>{unit})", lambda m, now: _calendar(words.unit(m["unit"]), 1, now)
    yield (
        rf"(?:diese\w?|this|current|laufende\w?|aktuelle\w?|anfang de[rs]|(?:start|beginning) of the) (?P<unit>{unit})",
        lambda m, now: _calendar(words.unit(m["unit"]), 0, now),
    )
    yield r"vorgestern|day before yesterday", lambda _, now: _calendar("day", 2, now)
    for names, hours in words.PARTS_OF_DAY.items():
        yield names, lambda *_, hours=hours: _Piece(hours=hours)
    yield r"gestern|gestrige\w?|yesterday(?:'s)?", lambda _, now: _calendar("day", 1, now)
    yield (
        r"(?:earlier )?today(?:'s)?|heute?|heutige\w?(?: tag\w*)?|(?:ueber den|im laufe des) tag(?:es)?|(?<=the )day",
        lambda _, now: _calendar("day", 0, now),
    )
    yield (
        rf"(?:(?P<past>{last}) |(?:diese\w|this) )?(?P<name>{words.WEEKDAY})(?:(?=\0)|s?)",
        lambda m, _: _Piece(weekday=words.weekday(m["name"]), past=bool(m["past"])),
    )
    yield words.A_WHILE_AGO, lambda _, now: _Piece(period=Period(since=now - _A_WHILE_AGO, vague=True))
    yield words.EVER, lambda *_: _Piece(period=Period(whole_log=True))


# A part of the day may be joined to its weekday, as in Montagabend.
_PATTERNS = [
    (re.compile(rf"(?:(?<![\w-])|(?<=tag)|(?<=woch))(?:{pattern})(?!\w)"), read) for pattern, read in _patterns()
]
