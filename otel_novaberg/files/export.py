"""Writes a store, or one pair of it, as JSON Lines. It reads a page at a time, so memory stays flat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from otel_novaberg.files import export_format
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store

PAGE_ROWS = 10_000

_ROW_KEY = {"user_id": "", "character_id": "", "time_ns": 0, "span_id": "", "trace_id": ""}
_EVENT_KEY = {"entity_type": "", "entity_id": "", "revision": 0, "event_id": ""}


@dataclass(frozen=True, kw_only=True)
class Exported:
    rows: int
    events: int


def export(store: Store, pair: Pair | None, write: Callable[[bytes], object]) -> Exported:
    """Events come first, as an import needs the profiles before the rows."""
    user, character = pair or NO_PAIR
    write(export_format.first_line())
    event_count = row_count = 0
    for row in _paged(store, "export_events", _EVENT_KEY, user=user, character=character):
        write(export_format.event_line(events.from_row(row)))
        event_count += 1
    for row in _paged(store, "export_spans", _ROW_KEY, user=user, character=character):
        write(export_format.row_line(row))
        row_count += 1
    write(export_format.last_line(rows=row_count, events=event_count))
    return Exported(rows=row_count, events=event_count)


def _paged(store: Store, query: str, first_key: Row, *, user: str, character: str) -> Iterator[Row]:
    key = first_key
    while True:
        after = {f"after_{name}": value for name, value in key.items()}
        page = store.query(query, user=user, character=character, limit=PAGE_ROWS, **after)
        yield from page
        if len(page) < PAGE_ROWS:
            return
        key = {name: page[-1][name] for name in key}
