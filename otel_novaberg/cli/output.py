"""Prints to a terminal. Stored text stays text: it is neither markup nor a control sequence."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from otel_novaberg.support.formatting import CONTROL, GAP, counted, percent, visible

__all__ = ["bar", "counted", "id_table", "local", "pair_of", "percent", "show", "show_json", "table", "tell", "text"]

_EIGHTHS = " ▏▎▍▌▋▊▉"
_PIPE_COLUMNS = 120


def show(*things: RenderableType) -> None:
    """Print data, on stdout."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPE_COLUMNS)
    for thing in things:
        console.print(text(thing) if isinstance(thing, str) else thing, soft_wrap=isinstance(thing, str))


def tell(message: str) -> None:
    """Print progress, a hint or an error, on stderr."""
    print(visible(message), file=sys.stderr, flush=True)


def show_json(data: object) -> None:
    spelled = json.dumps(data, indent=2, ensure_ascii=False, default=_as_json)
    try:
        print(CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", spelled))
    except UnicodeEncodeError:
        print(json.dumps(data, indent=2, default=_as_json))


def text(value: object, style: str = "") -> Text:
    if value is None:
        return Text(GAP, "dim")
    return Text(visible(str(value)), style)


def table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """Return a table of plain text. A header that starts with `>` aligns its column to the right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        result.add_column(text(header.lstrip(">")), justify="right" if header[:1] == ">" else "left", overflow="fold")
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    return result


def id_table(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """Return a table whose first column is never folded, as it holds ids that people copy."""
    result = table(headers, rows)
    result.columns[0].no_wrap = True
    return result


def bar(share: float | None, width: int = 20, style: str = "cyan") -> Text:
    full, rest = divmod(round((share or 0) * width * 8), 8)
    return Text("█" * full + _EIGHTHS[rest].strip(), style)


def local(moment: datetime | None, zone: tzinfo) -> str | None:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}" if moment else None


def pair_of(row: Mapping[str, object]) -> str | None:
    return f"{row['user_id']}/{row['character_id']}" if row["user_id"] else None


def _as_json(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
