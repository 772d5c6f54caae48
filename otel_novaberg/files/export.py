"""Our own export, in JSON Lines: a header, events, rows as `store.rows` has them, and a last line that counts."""

import gzip
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from pydantic import TypeAdapter, ValidationError

from otel_novaberg.files.lines import UnreadableFile
from otel_novaberg.files.loader import Incoming, incoming
from otel_novaberg.files.parsing import parsed_json
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import NO_PAIR, TOKEN_COUNTS, Pair, compact_json
from otel_novaberg.recording.cleaning import Cleaner
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.events import Event
from otel_novaberg.store.rows import FORMAT_VERSION, READABLE_VERSIONS, from_row, pair_in
from otel_novaberg.store.store import Store
from otel_novaberg.support.masking import masked
from otel_novaberg.support.times import unix_ns

FORMAT = "otel-novaberg"
PAGE_ROWS = 10_000

_ROW_KEY = {"user_id": "", "character_id": "", "time_ns": 0, "span_id": "", "trace_id": ""}
_EVENT_KEY = {"entity_type": "", "entity_id": "", "revision": 0, "event_id": ""}
_EVENT = TypeAdapter(Event)
_ZERO_IS_A_VALUE = frozenset({"time_ns", "duration_ns", "confidence", *TOKEN_COUNTS})


def write_export(store: Store, pair: Pair | None, path: Path | None) -> dict[str, int]:
    """Write the store, or one *pair*, to *path* or standard output. Return the counts of rows and events."""
    counts = {"rows": 0, "events": 0}
    with _writer(path) as write:
        write(_line({"format": FORMAT, "version": FORMAT_VERSION}))
        # Events come first, as an import needs the profiles before the rows.
        for row in _paged(store, "export/events", _EVENT_KEY, pair):
            write(_event_line(events.from_row(row)))
            counts["events"] += 1
        for row in _paged(store, "export/spans", _ROW_KEY, pair):
            write(_row_line(row))
            counts["rows"] += 1
        write(_line({"format": FORMAT, "end": counts}))
    return counts


def check_version(header: Mapping[str, Any]) -> None:
    if (version := header.get("version")) not in READABLE_VERSIONS:
        raise UnreadableFile(
            f"is an export in format version {repr(version)[:20]}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade otel-novaberg."
        )


def lines_written(last_line: Mapping[str, Any]) -> int:
    """Return how many rows and events an export's last line counts."""
    match last_line["end"]:
        case {"rows": int(rows), "events": int(events)}:
            return rows + events
    raise UsageError("the export's last line does not count its rows and events")


def read_event(line: Mapping[str, Any]) -> Event:
    pair = pair_in(line)
    try:
        event = _EVENT.validate_python({**line, "pair": pair})
        unix_ns(event.time)
        _event_line(event)
    except ValidationError as error:
        mistake = error.errors()[0]
        raise UsageError(f"{''.join(map(str, mistake['loc'][:1]))}: {mistake['msg']}") from None
    except (UnicodeError, RecursionError):
        raise UsageError("the event holds broken text, or is nested too deeply") from None
    if not 0 <= event.revision < 2**32:
        raise UsageError("revision is out of range")
    return event


def read_row(line: Mapping[str, Any], limits: Limits) -> Incoming:
    """Read an exported row. It is masked again, in case it was edited, but was already cut when it was recorded."""
    stamp, record = from_row(line)
    if stamp.time_ns < 1000:  # the store keeps microseconds
        raise UsageError("time_ns is out of range")
    cleaner = Cleaner(budget_bytes=8 * limits.import_line_bytes, nesting=limits.nesting)
    try:
        content = record.content and cleaner.content(parsed_json(record.content))
    except UsageError as error:
        raise UsageError(f"content is {error}") from None
    choice = {key: masked(value) if isinstance(value, str) else value for key, value in record.choice.items()}
    cut = record.cut or cleaner.cuts
    reason, about = masked(record.reason), list(map(masked, record.about))
    return incoming(stamp, replace(record, content=content, reason=reason, about=about, choice=choice, cut=cut))


def _paged(store: Store, query: str, key: Row, pair: Pair | None) -> Iterator[Row]:
    """Yield the rows of *query* that follow *key*. They are read a page at a time, so memory stays flat."""
    user, character = pair or NO_PAIR
    while True:
        after = {f"after_{name}": value for name, value in key.items()}
        page = store.query(query, user=user, character=character, limit=PAGE_ROWS, **after)
        yield from page
        if len(page) < PAGE_ROWS:
            return
        key = {name: page[-1][name] for name in key}


@contextmanager
def _writer(path: Path | None) -> Iterator[Callable[[bytes], object]]:
    """Give the function that writes. A file is for its owner alone, and replaces an earlier one only once whole."""
    if path is None:
        yield sys.stdout.buffer.write
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            yield stream.write
    else:
        path = path.resolve()
        with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            with NamedTemporaryFile(dir=folder, delete=False) as draft:
                with gzip.GzipFile("", "wb", 6, draft) if path.suffix == ".gz" else nullcontext(draft) as packed:
                    yield packed.write
                draft.flush()
                os.fsync(draft.fileno())
            Path(draft.name).replace(path)


def _event_line(event: Event) -> bytes:
    pair = event.pair._asdict() if event.pair else {}
    entity = {"entity_type": event.entity_type, "entity_id": event.entity_id, "revision": event.revision}
    return _line({**entity, "time": event.time.astimezone(UTC).isoformat(), **pair, "payload": event.payload})


def _row_line(row: Mapping[str, Any]) -> bytes:
    """Return a stored row unchecked. One that a Collector wrote was never checked, and must not end the export."""
    return _line({name: value for name, value in row.items() if value or (value == 0 and name in _ZERO_IS_A_VALUE)})


def _line(value: object) -> bytes:
    return compact_json(value).encode() + b"\n"
