"""Format 1 of a row: one line of JSON, the same in the spool, in an export and on the way into ClickHouse."""

import json
from typing import Any

from otel_novaberg.model.record import Record, Stamp

FORMAT_VERSION = 1

# Left out of a row where they are empty.
_PLAIN_FIELDS = (
    *("turn_id", "kind", "art", "node", "step", "side", "outcome", "choice", "unchosen", "offered", "reason"),
    *("labels", "profile", "round", "source", "content", "closes_turn", "cut", "lost", "origin", "entry_key"),
)
# Zero is a value here.
_OPTIONAL_NUMBERS = ("confidence", "input_tokens", "output_tokens")

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def to_line(stamp: Stamp, record: Record) -> bytes:
    row: dict[str, Any] = {
        "time_ns": stamp.time_ns,
        "trace_id": f"{stamp.trace_id:032x}",
        "span_id": f"{stamp.span_id:016x}",
    }
    if stamp.parent_span_id:
        row["parent_span_id"] = f"{stamp.parent_span_id:016x}"
    if stamp.duration_ns is not None:
        row["duration_ns"] = stamp.duration_ns
    if stamp.service:
        row["service"] = stamp.service
    if record.pair:
        row["user_id"], row["character_id"] = record.pair
    row |= {name: value for name in _PLAIN_FIELDS if (value := getattr(record, name))}
    row |= {name: value for name in _OPTIONAL_NUMBERS if (value := getattr(record, name)) is not None}
    return _encode(row).encode(errors="replace") + b"\n"
