"""Turns a row of Novaberg's `pipeline_log` into one of ours. Its ids derive from the row, never from the file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec

from otel_novaberg.ingest import entries
from otel_novaberg.ingest.incoming import Incoming, incoming
from otel_novaberg.ingest.parsing import parsed_json, parsed_time_us
from otel_novaberg.ingest.plain_json import PlainJson
from otel_novaberg.ingest.tables import NULLS
from otel_novaberg.model.building import RecordBuilder
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.ids import checked_id, digest
from otel_novaberg.model.record import Art, Decision, Kind, Origin, Pair, Stamp, member
from otel_novaberg.model.rows import to_line

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_CACHED = 4096
_MAX_CELL_CHARS = 4096
_MINUTE_US = 60_000_000
_NO_DECISION = Decision()
_UUID_DIGITS = re.compile(rb"[0-9a-f]{32}")
_LINE = b'{"time_ns":%d000,"span_id":"%b","entry_key":"%b",%b%b,%b,"content":%b}\n'


class _Kind(NamedTuple):
    """What all rows with the same art, node and quelle share."""

    art: Art
    node: str
    source: str
    key_prefix: bytes
    fields: bytes


class _Owner(NamedTuple):
    """What all rows of a turn share."""

    turn_id: str
    pair: Pair | None
    trace_id: str
    key_prefix: bytes
    fields: bytes


class HostRows:
    """Most rows hold nothing to mask, cut or choose. Those are put together from parts that the builder made once."""

    def __init__(self, builder: RecordBuilder, zone: tzinfo, service: str) -> None:
        self._builder = builder
        self._zone = zone
        self._service = service
        self._plain = PlainJson(builder.limits)
        self._kind = lru_cache(_CACHED)(self._new_kind)
        self._owner = lru_cache(_CACHED)(self._new_owner)
        self._span = lru_cache(_CACHED)(_new_span)

    def from_cells(self, cells: Sequence[str]) -> Incoming:
        """Read a row of a table, whose cells are in the order of `entries.COLUMNS`."""
        row_id, time, turn_id, span_id, source, node, art, content, user_id, character_id = cells
        return self._row(
            row_id,
            time,
            self._kind(art, node, source),
            self._owner(turn_id, user_id, character_id),
            span_id,
            None if content in NULLS else _parsed_content(content),
        )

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
        except UsageError as error:
            raise UsageError(f"erstellt_am {error}") from None
        span_digits, parent = self._span(span)
        found = self._builder.choices_in(kind.art, kind.node, content)
        has_choices = found.choice or found.unchosen or found != _NO_DECISION
        plain = None if content is None or has_choices or kind.art is Art.TURN_ROH else self._plain.spelled(content)
        try:
            in_order = _encode_sorted(content) if plain else entries.sorted_json(content)
        except RecursionError:
            raise UsageError("inhalt is nested too deeply") from None
        key = entries.hashed_key(kind.key_prefix, owner.key_prefix, span_digits, in_order)
        span_id = _span_id(key, row_id, time_us)
        if plain:
            parts = (span_id.encode(), key.encode(), parent, owner.fields, kind.fields, _encode(plain.decode()))
            line = _LINE % (time_us, *parts)
            return Incoming(span_id + owner.trace_id, time_us, line, owner.pair, True, key, owner.turn_id)
        stamp = Stamp(
            trace_id=int(owner.trace_id, 16),
            span_id=int(span_id, 16),
            parent_span_id=int(span_digits[16:], 16) if parent else 0,
            time_ns=time_us * 1000,
            service=self._service,
        )
        fields = {"turn_id": owner.turn_id, "pair": owner.pair, "origin": Origin.IMPORT, "entry_key": key}
        return incoming(
            stamp,
            self._builder.build(
                Kind.LOG, kind.node, found, art=kind.art, content=content, source=kind.source, **fields
            ),
        )

    def _new_kind(self, *cells: object) -> _Kind:
        spelled, node, source = map(_text, ("art", "node", "quelle"), cells)
        art = member(Art, spelled.lower())
        if not node:
            raise UsageError("node is empty")
        checked_id(node, "node", self._builder.limits)
        # Without a pair, the builder refuses a turn_roh. Those never take the short way.
        shared = self._builder.build(Kind.LOG, node, art=None if art is Art.TURN_ROH else art, source=source)
        line = to_line(
            Stamp(trace_id=0, span_id=0, time_ns=0, service=self._service), replace(shared, origin=Origin.IMPORT)
        )
        fields = msgspec.json.decode(line)
        for name in ("time_ns", "trace_id", "span_id"):
            del fields[name]
        return _Kind(art, node, source, entries.key_prefix((art, node, source)), _encode(fields)[1:-1])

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
        fields = _encode({"trace_id": trace_id, **ids})[1:-1]
        return _Owner(ids.get("turn_id", ""), pair, trace_id, entries.key_prefix(texts), fields)


def _new_span(cell: object) -> tuple[bytes, bytes]:
    """The host's span_id is shared by the rows of one run of a node, so its end becomes their parent's id."""
    digits = entries.span_digits(_text("span_id", cell))
    is_uuid = _UUID_DIGITS.fullmatch(digits) and int(digits[16:], 16)
    return digits, b'"parent_span_id":"%b",' % digits[16:] if is_uuid else b""


def _span_id(key: str, row_id: object, time_us: int) -> str:
    """Tools shorten times, so the minute counts where there is an id. Ids alone repeat once a log is emptied."""
    number = str(row_id)
    if not number.isdigit():
        # A spreadsheet may group the digits, or add decimals.
        number = re.sub(r"\D", "", re.sub(r"[.,]00?\s*$", "", number[:_MAX_CELL_CHARS]))
    place = f"{key} {number} {time_us // _MINUTE_US if number else time_us}"
    return blake2b(place.encode(), digest_size=8).hexdigest()


def _text(name: str, cell: object) -> str:
    if not isinstance(cell, str | int | None) or isinstance(cell, bool):
        raise UsageError(f"{name} is no text")
    text = "" if cell is None else str(cell)
    if len(text) > _MAX_CELL_CHARS:
        raise UsageError(f"{name} has {len(text):,} characters")
    text = text.strip()
    return "" if text in NULLS else text


def _parsed_content(text: str) -> object:
    try:
        return parsed_json(text)
    except UsageError as error:
        raise UsageError(f"inhalt is {error}") from None
