"""Converts a row of Novaberg's `pipeline_log` to a record. Its ids derive from the row, never from the file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any

import msgspec

from otel_novaberg.files import entries
from otel_novaberg.files.csv_reader import NULLS
from otel_novaberg.files.entries import hashed_key, sorted_json
from otel_novaberg.files.loader import Incoming, incoming
from otel_novaberg.files.parsing import parsed_json, parsed_time_us
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Art, Kind, Origin, Pair, Stamp, member, source_to_store
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.recording.cleaning import SHORT_BYTES
from otel_novaberg.store.rows import to_line
from otel_novaberg.support.ids import checked_id
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

_CACHED = 4096
_MAX_CELL_CHARS = 4096
_MINUTE_US = 60_000_000
_UUID_DIGITS = re.compile(rb"[0-9a-f]{32}")
_MAX_REMEMBERED = 20_000
# The cleaner counts more for a value than its JSON has bytes: at most 9 for the 2 of `0,`.
_MAX_COST_PER_BYTE = 5
_BACKSLASH = ord("\\")
# Each digit becomes a 9, and each opening bracket a (.
_SHAPE = bytes.maketrans(b"012345678[{", b"999999999((")
_PAST_INT64 = b"9" * 19
_LONG_INTEGER = re.compile(rb"(?<![.9])9{19}")


@dataclass(slots=True)
class _Kind:
    """What all rows with the same art, node and quelle share."""

    art: Art
    node: str
    source: str
    canonical_node: str
    is_forensic: bool
    key_prefix: bytes
    fields: bytes  # as they stand in a line of JSON


@dataclass(slots=True)
class _Owner:
    """What all rows of a turn share."""

    turn_id: str
    pair: Pair | None
    trace_id: str
    key_prefix: bytes
    fields: bytes


class HostRows:
    """Converts rows. Most hold no choice and nothing to mask or cut; those take a fast path past the builder."""

    def __init__(self, builder: RecordBuilder, zone: tzinfo, service: str) -> None:
        self._builder = builder
        self._read_entry = builder.profile.read_entry
        self._zone = zone
        self._service = service
        self._plain = PlainJson(builder.limits)
        self._kind = lru_cache(_CACHED)(self._new_kind)
        self._owner = lru_cache(_CACHED)(self._new_owner)
        self._span = lru_cache(_CACHED)(_new_span)

    def from_cells(self, cells: Sequence[str]) -> Incoming:
        """Read a row of a table, whose cells are in the order of `entries.COLUMNS`."""
        row_id, time, turn_id, span_id, source, node, art, content, user_id, character_id = cells
        kind, owner = self._kind(art, node, source), self._owner(turn_id, user_id, character_id)
        return self._row(row_id, time, kind, owner, span_id, None if content in NULLS else _parsed_content(content))

    def from_object(self, row: Mapping[str, Any]) -> Incoming:
        if "erstellt_am" not in row:
            row = {name.strip().lower(): value for name, value in row.items()}
        row_id, time, turn_id, span_id, source, node, art, content, user_id, character_id = map(
            row.get, entries.COLUMNS
        )
        if None in (time, turn_id, node, art, content):
            for name in (name for name in entries.REQUIRED_COLUMNS if name not in row):
                raise UsageError(f"it has no field {name}")
        # Some tools write a jsonb column as text.
        if isinstance(content, str) and content.lstrip().startswith(("{", "[")):
            content = _parsed_content(content)
        try:
            kind, owner = self._kind(art, node, source), self._owner(turn_id, user_id, character_id)
            return self._row(row_id, time, kind, owner, span_id, content)
        except TypeError:
            raise UsageError("a field other than inhalt holds a list or an object") from None

    def _row(self, row_id: object, time: object, kind: _Kind, owner: _Owner, span: object, content: object) -> Incoming:
        try:
            time_us = parsed_time_us(time, self._zone)
            spelled = sorted_json(content)
        except UsageError as error:
            raise UsageError(f"erstellt_am {error}") from None
        except RecursionError:
            raise UsageError("inhalt is nested too deeply") from None
        span_digits, parent = self._span(span)
        key = hashed_key(kind.key_prefix, owner.key_prefix, span_digits, spelled)
        span_id = _span_id(key, row_id, time_us)
        if self._has_no_choice(kind, content) and (not content or self._plain.is_plain(spelled)):
            # ClickHouse reads an object into a column of text as it is spelled, which spares both sides the escaping.
            ids = f'{{"time_ns":{time_us}000,"span_id":"{span_id}","entry_key":"{key}",'.encode()
            line = b"".join((ids, parent, owner.fields, kind.fields, b'"content":', spelled, b"}\n"))
            return Incoming(span_id + owner.trace_id, time_us, line, owner.pair, True, key, owner.turn_id)
        found = self._builder.choices_in(kind.art, kind.node, content)
        stamp = Stamp(
            trace_id=int(owner.trace_id, 16),
            span_id=int(span_id, 16),
            parent_span_id=int(span_digits[16:], 16) if parent else 0,
            time_ns=time_us * 1000,
            service=self._service,
        )
        build = partial(self._builder.build, turn_id=owner.turn_id, pair=owner.pair, origin=Origin.IMPORT)
        record = build(Kind.LOG, kind.node, found, art=kind.art, content=content, source=kind.source, entry_key=key)
        return incoming(stamp, record)

    def _has_no_choice(self, kind: _Kind, content: object) -> bool:
        if not kind.is_forensic or type(content) is not dict:
            return False
        try:
            return not (self._read_entry and self._read_entry(kind.art, kind.canonical_node, content))
        except Exception:
            return False  # the builder reports it

    def _new_kind(self, *cells: object) -> _Kind:
        spelled, node, source = map(_text, ("art", "node", "quelle"), cells)
        art = member(Art, spelled.lower())
        if not node:
            raise UsageError("node is empty")
        checked_id(node, "node", self._builder.limits)
        is_forensic = art is not Art.TURN_ROH
        # Without a pair, the builder refuses a turn_roh. Those never take the fast path.
        shared = self._builder.build(Kind.LOG, node, art=art if is_forensic else None, source=source)
        stamp = Stamp(trace_id=0, span_id=0, time_ns=0, service=self._service)
        fields = msgspec.json.decode(to_line(stamp, replace(shared, origin=Origin.IMPORT)))
        for name in ("time_ns", "trace_id", "span_id"):
            del fields[name]
        key_prefix = entries.key_prefix((art, node, source))
        return _Kind(art, node, source, shared.node, is_forensic, key_prefix, _json_fields(fields))

    def _new_owner(self, *cells: object) -> _Owner:
        names = ("turn_id", "user_id", "character_id")
        texts = list(map(_text, names, cells))
        ids = {
            name: checked_id(text, name, self._builder.limits) for name, text in zip(names, texts, strict=True) if text
        }
        if ("user_id" in ids) != ("character_id" in ids):
            raise UsageError("half a pair: user_id and character_id are both set or both empty")
        pair = Pair(ids["user_id"], ids["character_id"]) if "user_id" in ids else None
        trace_id = digest(*texts, size=16)
        fields = _json_fields({"trace_id": trace_id, **ids} | ({"id_source": source_to_store(pair)} if pair else {}))
        return _Owner(ids.get("turn_id", ""), pair, trace_id, entries.key_prefix(texts), fields)


class PlainJson:
    """Recognises, in about a microsecond, JSON in which the cleaner would mask or cut nothing."""

    def __init__(self, limits: Limits) -> None:
        self._max_bytes = (limits.record_bytes - 2 * SHORT_BYTES) // _MAX_COST_PER_BYTE
        self._nesting = limits.nesting
        self._harmless: set[bytes] = set()  # texts recur, above all keys, so each is checked once

    def is_plain(self, data: bytes) -> bool:
        """Check *data*, which is JSON without spaces. False means that only the cleaner can tell."""
        if len(data) > self._max_bytes or _BACKSLASH in data:
            return False
        shape = data.translate(_SHAPE)
        if shape.count(b"(") > self._nesting or (shape.count(_PAST_INT64) and _LONG_INTEGER.search(shape)):
            return False
        texts = data.split(b'"')[1::2]
        return self._harmless.issuperset(texts) or self._are_harmless(set(texts) - self._harmless)

    def _are_harmless(self, texts: set[bytes]) -> bool:
        for data in texts:
            # As the name in an assignment, a text also shows whether it is a secret's key.
            probe = f"{data.decode()}=x"
            if len(data) > SHORT_BYTES or masked(probe) != probe:
                return False
        if len(self._harmless) >= _MAX_REMEMBERED:
            self._harmless.clear()
        self._harmless |= texts
        return True


def _json_fields(fields: Mapping[str, object]) -> bytes:
    return msgspec.json.encode(fields)[1:-1] + b","


def _new_span(cell: object) -> tuple[bytes, bytes]:
    """Return the digits of the host's span_id, which one run of a node shares, and the field for its rows' parent."""
    digits = entries.span_digits(_text("span_id", cell))
    is_uuid = _UUID_DIGITS.fullmatch(digits) and int(digits[16:], 16)
    return digits, b'"parent_span_id":"%b",' % digits[16:] if is_uuid else b""


def _span_id(key: str, row_id: object, time_us: int) -> str:
    """Derive a span id from a row's key, id and minute, as tools shorten times and an emptied log repeats its ids."""
    number = str(row_id)
    if not number.isdigit():
        # A spreadsheet may group the digits, or add decimals.
        number = re.sub(r"\D", "", re.sub(r"[.,]00?\s*$", "", number[:_MAX_CELL_CHARS]))
    place = f"{key} {number} {time_us // _MINUTE_US if number else time_us}"
    return blake2b(place.encode(), digest_size=8).hexdigest()


def _text(name: str, cell: object) -> str:
    if not isinstance(cell, str) and cell is not None and type(cell) is not int:
        raise UsageError(f"{name} is no text")
    text = "" if cell is None else str(cell)
    if len(text) > _MAX_CELL_CHARS:
        raise UsageError(f"{name} has {len(text):,} characters")
    text = encodable(text.strip())
    return "" if text in NULLS else text


def _parsed_content(text: str) -> object:
    try:
        return parsed_json(text)
    except UsageError as error:
        raise UsageError(f"inhalt is {error}") from None


def is_host_row(value: Mapping[str, object]) -> bool:
    return any(name.strip().lower() in ("erstellt_am", "inhalt", "quelle") for name in value)
