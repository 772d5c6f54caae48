"""Parses JSON text and times, in the forms that tools write to files."""

import json
import math
import re
from datetime import datetime, tzinfo

import msgspec

from otel_novaberg.model.errors import UsageError
from otel_novaberg.support.times import END_OF_TIME, EPOCH, MICROSECOND

_decode = msgspec.json.Decoder().decode
_END_US = (END_OF_TIME - EPOCH) // MICROSECOND
_SPELLED_TIME = re.compile(
    r"""(?P<first>\d{1,4}) (?P<mark>[./-]) [ ]? (?P<second>\d\d?) [./-] [ ]? (?P<third>\d{1,4}) ,? [\sT_]+
    (?P<hour>\d\d?) : (?P<rest>\d\d (?: :\d\d (?: [.,]\d+ )? )? ) \s* (?P<half>[AP]M)? (?:Uhr)? \s*
    (?P<zone>Z|UTC|GMT|CES?T|MES?Z)? \s* (?P<offset>[+-]\d\d (?: :?\d\d )? )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_OFFSETS = {"Z": "Z", "UTC": "Z", "GMT": "Z", "CET": "+01", "MEZ": "+01", "CEST": "+02", "MESZ": "+02"}
_USE_ISO = "Write it as 2026-09-04 14:30:00+02"
_DATE_CHARS = 10


def parsed_json(text: str) -> object:
    """Return the value of *text*. NaN and infinity become text, as they do in any record."""
    try:
        try:
            return _decode(text)
        except ValueError:
            # Slower, but it also takes lone surrogates and NaN, and says better what is wrong.
            return json.loads(text, parse_constant=_finite, parse_float=_finite, strict=False)
    except RecursionError:
        raise UsageError("JSON that is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})") from None
    except ValueError:
        raise UsageError("JSON with a number that has too many digits") from None


def parsed_time_us(value: object, zone: tzinfo) -> int:
    """Return a time as Unix microseconds. One without an offset is read in *zone*."""
    if not isinstance(value, str) or not value:
        raise UsageError("is empty" if value in (None, "") else f"is no text. {_USE_ISO}")
    try:
        moment = datetime.fromisoformat(value) if len(value) > _DATE_CHARS else _spelled_time(value)
    except ValueError:
        moment = _spelled_time(value)
    time_us = ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - EPOCH) // MICROSECOND
    if not 0 < time_us < _END_US:
        raise UsageError(f"{value[:40]!r} is not between {EPOCH.year} and {END_OF_TIME.year}")
    return time_us


def _spelled_time(value: str) -> datetime:
    shown = repr(value[:40])
    found = _SPELLED_TIME.fullmatch(" ".join(value[:100].split()))
    if not found:
        raise UsageError(f"{shown} is not a date with a time of day. {_USE_ISO}")
    year, month, day = found.group("first", "second", "third")
    if len(year) < 4:
        # Even where one row is clear, its neighbours may not be, and half an import would mislead.
        if found["mark"] != ".":
            raise UsageError(f"{shown} may have the day or the month first. {_USE_ISO}")
        year, day = ("20" + day if len(day) == 2 else day), year
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    offset = found["offset"] or _OFFSETS.get((found["zone"] or "").upper(), "")
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:02}:{found['rest']}{offset}")
    except ValueError:
        raise UsageError(f"{shown} is not in the calendar") from None


def _finite(spelled: str) -> float | str:
    number = float(spelled)
    return number if math.isfinite(number) else str(number)
