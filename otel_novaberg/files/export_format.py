"""The lines of our own export: a header, events, rows in the format of `model.rows`, and a last line that counts."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC
from typing import Any

from pydantic import TypeAdapter, ValidationError

from otel_novaberg.files.incoming import Incoming, incoming
from otel_novaberg.files.lines import UnreadableFile
from otel_novaberg.files.parsing import parsed_json
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.recording.cleaning import Cleaner
from otel_novaberg.store.events import Event
from otel_novaberg.store.rows import FORMAT_VERSION, from_row
from otel_novaberg.support.masking import masked
from otel_novaberg.support.times import unix_ns

FORMAT = "otel-novaberg"

_EVENT = TypeAdapter(Event)
_ZERO_IS_A_VALUE = frozenset({"time_ns", "duration_ns", "confidence", "input_tokens", "output_tokens"})


def first_line() -> bytes:
    return _line({"format": FORMAT, "version": FORMAT_VERSION})


def last_line(*, rows: int, events: int) -> bytes:
    return _line({"format": FORMAT, "end": {"rows": rows, "events": events}})


def event_line(event: Event) -> bytes:
    pair = event.pair._asdict() if event.pair else {}
    entity = {"entity_type": event.entity_type, "entity_id": event.entity_id, "revision": event.revision}
    return _line({**entity, "time": event.time.astimezone(UTC).isoformat(), **pair, "payload": event.payload})


def row_line(row: Mapping[str, Any]) -> bytes:
    """Write a stored row as it is. One that a Collector wrote was never checked, and must not end the export."""
    return _line({name: value for name, value in row.items() if value or (value == 0 and name in _ZERO_IS_A_VALUE)})


def check_version(header: Mapping[str, Any]) -> None:
    if (version := header.get("version")) != FORMAT_VERSION:
        raise UnreadableFile(
            f"is an export in format version {repr(version)[:20]}, and this release reads version {FORMAT_VERSION}. "
            "Upgrade otel-novaberg."
        )


def lines_written(last_line: Mapping[str, Any]) -> int:
    """Return how many rows and events an export's last line counts."""
    match last_line["end"]:
        case {"rows": int(rows), "events": int(events)}:
            return rows + events
    raise UsageError("the export's last line does not count its rows and events")


def read_event(line: Mapping[str, Any]) -> Event:
    halves = (line.get("user_id"), line.get("character_id"))
    if any(halves) and not all(halves):
        raise UsageError("half a pair: user_id and character_id are both set or both empty")
    try:
        event = _EVENT.validate_python({**line, "pair": halves if all(halves) else None})
        unix_ns(event.time)
        event_line(event)
    except ValidationError as error:
        mistake = error.errors()[0]
        raise UsageError(f"{''.join(map(str, mistake['loc'][:1]))}: {mistake['msg']}") from None
    except (UnicodeError, RecursionError):
        raise UsageError("the event holds broken text, or is nested too deeply") from None
    if not 0 <= event.revision < 2**32:
        raise UsageError("revision is out of range")
    return event


def read_row(line: Mapping[str, Any], limits: Limits) -> Incoming:
    """A row was cut when it was recorded, under the limits of its time. It is only masked, in case it was edited."""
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
    return incoming(stamp, replace(record, content=content, reason=masked(record.reason), choice=choice, cut=cut))


def _line(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
