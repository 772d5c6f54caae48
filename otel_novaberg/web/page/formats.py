"""How the page spells numbers, times and stored text."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta, tzinfo
from operator import itemgetter

from markupsafe import Markup

from otel_novaberg.support.formatting import GAP, exactly, visible


def shown(value: object) -> object:
    """Every value passes through here on its way into a template: a gap stays a gap, and text stays text."""
    if value is None:
        return GAP
    if isinstance(value, str) and not isinstance(value, Markup):
        return visible(value)
    return value


def breakable(name: str) -> Markup:
    """A name that wraps between its words, as those of `look_up` or `LookUp.run`, rather than inside one."""
    return Markup("<wbr>").join(re.split(r"(?<=[^_][_.])(?=[^\W_])|(?<=[a-z])(?=[A-Z])", visible(name)))


def number(value: float | None) -> str:
    return GAP if value is None else f"{value:,.0f}"


def compact(count: int) -> str:
    """Format a count in at most four characters, such as 1.2k."""
    if 1000 <= count < 9950:
        return f"{count / 1e3:.1f}k"
    return str(count) if count < 1000 else f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.0f}M"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return GAP
    for unit, length in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= length:
            return f"{milliseconds / length:,.1f}\xa0{unit}"
    return f"{milliseconds:.{0 if milliseconds >= 10 or milliseconds == 0 else 1 if milliseconds >= 0.1 else 2}f}\xa0ms"


def elapsed(length: timedelta) -> str:
    return duration(length / timedelta(milliseconds=1))


def signed(value: float | None, is_share: bool) -> str:
    """Format an effect with its sign, in percentage points if it is on a share."""
    if value is None:
        return GAP
    digits = f"{100 * abs(value):.1f}" if is_share else f"{abs(value):.3g}"
    return "0" if float(digits) == 0 else ("+" if value > 0 else "−") + digits


def indented(content: str) -> str:
    """Indent a record's JSON content. Content that was cut is no JSON, and stays as it is."""
    try:
        return json.dumps(json.loads(content), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return content


def in_a_line(content: str) -> str:
    """A JSON object as `key: value`, without its punctuation. Other text stays as it is."""
    try:
        fields = json.loads(content)
        return " · ".join(f"{key}: {exactly(value)}" for key, value in fields.items())
    except (ValueError, RecursionError, AttributeError):
        return content


def columns(rows: Iterable[Mapping[str, object]], *names: str) -> list[object]:
    """Return a tuple for each row, or with one name its value alone."""
    return list(map(itemgetter(*names), rows))


def day(value: date | None) -> str:
    return f"{value.day} {value:%b %Y}" if value else GAP


def moment(value: datetime | None, zone: tzinfo) -> str:
    return f"{value.astimezone(zone):%Y-%m-%d %H:%M}" if value else GAP
