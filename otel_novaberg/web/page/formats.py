"""How the page spells numbers, times and stored text."""

import json
import re
from datetime import date, datetime, tzinfo

from markupsafe import Markup

GAP = "–"

# These would reorder or hide the text around them.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def shown(value: object) -> object:
    """Every value passes through here on its way into a template: a gap stays a gap, and text stays text."""
    if value is None:
        return GAP
    if isinstance(value, str) and not isinstance(value, Markup):
        return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], value)
    return value


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return GAP
    return f"{share:.0%}" if share in (0, 1) or 0.005 < share < 0.995 else "<1%" if share < 0.5 else ">99%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number(value: float | None) -> str:
    return GAP if value is None else f"{value:,.0f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return GAP
    for unit, length in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= length:
            return f"{milliseconds / length:,.1f}\xa0{unit}"
    return f"{milliseconds:.{0 if milliseconds >= 10 or milliseconds == 0 else 1 if milliseconds >= 0.1 else 2}f}\xa0ms"


def spelled(value: object) -> str:
    """A value of a choice."""
    if isinstance(value, list):
        return ", ".join(map(spelled, value)) or "[]"
    if isinstance(value, float) and abs(value) < 100:
        return f"{value:.3g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def day(value: date | None) -> str:
    return f"{value.day} {value:%b %Y}" if value else GAP


def moment(value: datetime | None, zone: tzinfo) -> str:
    return f"{value.astimezone(zone):%Y-%m-%d %H:%M}" if value else GAP
