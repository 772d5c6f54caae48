"""The format of a row: one line of JSON, the same in the spool, in an export and on the way into ClickHouse."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import compress
from operator import attrgetter
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import TOKEN_COUNTS, Record, Stamp
from otel_novaberg.support.times import END_OF_TIME_NS

FORMAT_VERSION = 3
# Each later format only adds fields, so one reader takes them all.
READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)

# Left out of a row where they are empty.
_PLAIN_FIELDS = (
    *("turn_id", "kind", "art", "node", "step", "side", "outcome", "choice", "unchosen", "offered", "reason"),
    *("labels", "profile", "round", "source", "content", "closes_turn", "cut", "lost", "origin", "entry_key"),
    *("conversation_id", "agent", "error_type", "status", "call_id", "id_source"),
    *("evidence", "about", "provider"),
)
# Left out only where they are None, since zero is a value.
_OPTIONAL_NUMBERS = ("confidence", *TOKEN_COUNTS)
_COUNTS = ("round", "cut", "lost", *TOKEN_COUNTS)
_ID_DIGITS = {"trace_id": 32, "span_id": 16, "parent_span_id": 16}
_OTHER_FIELDS = ("time_ns", "duration_ns", "service", "user_id", "character_id")
_FIELDS = {*_PLAIN_FIELDS, *_OPTIONAL_NUMBERS, *_ID_DIGITS, *_OTHER_FIELDS}

_plain_values = attrgetter(*_PLAIN_FIELDS)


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
    return msgspec.json.encode(with_fields(row, record)) + b"\n"


def with_fields(row: dict[str, Any], record: Record) -> dict[str, Any]:
    """Add the fields of *record* to *row*, and return it."""
    if record.pair:
        row["user_id"], row["character_id"] = record.pair
    values = _plain_values(record)
    row.update(compress(zip(_PLAIN_FIELDS, values, strict=True), values))
    for name in _OPTIONAL_NUMBERS:
        if (number := getattr(record, name)) is not None:
            row[name] = number
    return row


def from_row(row: Mapping[str, Any]) -> tuple[Stamp, Record]:
    """Return what a parsed line holds, or raise `UsageError` to say why the store would refuse it."""
    if unknown := sorted(row.keys() - _FIELDS):
        raise UsageError(f"the field {unknown[0][:80]!r} is not in format {FORMAT_VERSION}")
    pair = pair_in(row)
    ids = {name: _id(row, name) for name in _ID_DIGITS if name != "parent_span_id" or row.get(name)}
    try:
        stamp, record = _adapter().validate_python(({**row, **ids}, {**row, "pair": pair}))
    except ValidationError as error:
        mistake = error.errors()[0]
        raise UsageError(f"{mistake['loc'][1]}: {mistake['msg']}") from None
    if not 0 < stamp.time_ns <= stamp.time_ns + (stamp.duration_ns or 0) < END_OF_TIME_NS:
        raise UsageError("time_ns or duration_ns is out of range")
    for name in _COUNTS:
        if not 0 <= (getattr(record, name) or 0) < 2**32:
            raise UsageError(f"{name} is out of range")
    return stamp, record


def pair_in(row: Mapping[str, Any]) -> tuple[Any, Any] | None:
    """Return a parsed row's two ids, not yet validated, or None. Raise `UsageError` if it has only one of them."""
    ids = (row.get("user_id"), row.get("character_id"))
    if any(ids) and not all(ids):
        raise UsageError("half a pair: user_id and character_id are both set or both empty")
    return ids if all(ids) else None


def _id(row: Mapping[str, Any], name: str) -> int:
    digits = row.get(name)
    if not isinstance(digits, str) or len(digits) != _ID_DIGITS[name] or not re.fullmatch("[0-9a-fA-F]+", digits):
        raise UsageError(f"{name} must be {_ID_DIGITS[name]} hex digits")
    return int(digits, 16)


@cache
def _adapter() -> TypeAdapter[tuple[Stamp, Record]]:
    """Return the validator for rows. It is built at first use, as an agent only writes rows."""
    return TypeAdapter(tuple[Stamp, Record])
