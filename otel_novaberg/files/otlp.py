"""Turns spans in OTLP's JSON form into rows. It needs no protobuf."""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from otel_novaberg.integrations.genai.mapping import is_wanted, read_step
from otel_novaberg.integrations.genai.spans import ended_span
from otel_novaberg.model.attributes import CHARACTER_ID, OWN_SCOPE, USER_ID, is_record
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair, Record, Stamp
from otel_novaberg.recording import FinishedSpan, RecordBuilder, Recorder, record_of
from otel_novaberg.support.ids import found_id, found_pair
from otel_novaberg.support.times import END_OF_TIME, END_OF_TIME_NS, duration_ns
from otel_novaberg.traces.span import Role, Span

_STATUS_ERROR = (2, "2", "STATUS_CODE_ERROR")
_VALUE_FIELDS = {f"{name}Value" for name in ("string", "bytes", "bool", "int", "double", "array", "kvlist")}
_HEX = re.compile(r"[0-9a-fA-F]+")
_NO_PARENT = (None, "", "0" * 16, "AAAAAAAAAAA=")
_INTEGER = re.compile(r"-?[0-9]{1,20}")
_MAX_QUOTED_CHARS = 60

_Gap = tuple[Pair | None, int | None]  # the pair and the time of a rejected span, as far as they could be read


@dataclass(kw_only=True, slots=True)
class ParsedSpans:
    rows: list[tuple[Stamp, Record]] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)  # for each span, why
    gaps: list[_Gap] = field(default_factory=list)  # in step with `rejected`
    # For the span tree. Those with `novaberg.*` attributes are among the rows too.
    spans: list[Span] = field(default_factory=list)
    ignored: int = 0  # how many spans tell of no record, agent or call

    @property
    def has_nothing_for_us(self) -> bool:
        return bool(self.ignored) and not self.rows and all(span.role is Role.OTHER for span in self.spans)


def rows_of_json(document: Mapping[str, Any], recorder: Recorder) -> ParsedSpans:
    """Read an `ExportTraceServiceRequest`. A bad span is rejected; a document of another shape raises `UsageError`."""
    if not isinstance(document, Mapping):
        raise UsageError("An OTLP request is a JSON object with the key resourceSpans.")
    if "resource_spans" in document:
        raise UsageError("OTLP/JSON spells its keys in lowerCamelCase: resourceSpans, not resource_spans.")
    return rows_of_spans(_spans_in(document, recorder.builder), recorder)


def rows_of_spans(spans: Iterable[tuple[object, object, Mapping[str, Any]]], recorder: Recorder) -> ParsedSpans:
    """Read spans in their JSON form, each with the names of its service and its instrumentation."""
    parsed, builder = ParsedSpans(), recorder.builder
    for number, (service, scope, span) in enumerate(spans, 1):
        attributes: dict[str, Any] = {}
        wanted = True
        try:
            entries = _entries(span, "attributes")
            wanted = any(map(is_wanted, entries))
            for key, value in entries.items() if wanted else ():
                attributes[key] = _value(value, key, builder.limits.nesting)
            finished = _finished(
                span, found_id(service, builder.limits), str(scope), attributes, builder.limits.nesting
            )
            if is_record(attributes):
                record = record_of(finished, builder, capture_content=recorder.settings.capture_content)
                parsed.rows.append((finished.stamp, record))
            if scope != OWN_SCOPE:  # our own spans have their owner, and are never the parent of another's
                parsed.spans.append(ended_span(read_step(finished), recorder))
                parsed.ignored += parsed.spans[-1].role is Role.OTHER
        except UsageError as error:
            if wanted:
                parsed.rejected.append(f"Span {number} ({_quoted(span.get('name', ''))}): {error}")
                parsed.gaps.append(_gap(span, attributes, builder))
            else:
                parsed.ignored += 1
    return parsed


def _spans_in(
    document: Mapping[str, Any], builder: RecordBuilder
) -> Iterator[tuple[object, object, Mapping[str, Any]]]:
    for group in _objects(document, "resourceSpans"):
        named = _entries(_object(group, "resource"), "attributes").get("service.name")
        service = _value(named, "service.name", builder.limits.nesting)
        for scope in _objects(group, "scopeSpans") or _objects(group, "instrumentationLibrarySpans"):
            library = _object(scope, "scope") or _object(scope, "instrumentationLibrary")
            for span in _objects(scope, "spans"):
                yield service, library.get("name", ""), span


def _stamp(span: Mapping[str, Any], service: str) -> Stamp:
    start_ns = _time_ns(span, "startTimeUnixNano")
    end_ns = start_ns if span.get("endTimeUnixNano") in (None, 0, "0") else _time_ns(span, "endTimeUnixNano")
    return Stamp(
        trace_id=_id(span, "traceId", 32),
        span_id=_id(span, "spanId", 16),
        parent_span_id=0 if span.get("parentSpanId") in _NO_PARENT else _id(span, "parentSpanId", 16),
        time_ns=start_ns,
        duration_ns=duration_ns(start_ns, end_ns),
        service=service,
    )


def _finished(
    span: Mapping[str, Any], service: str, scope: str, attributes: Mapping[str, Any], nesting: int
) -> FinishedSpan:
    stamp, status = _stamp(span, service), _object(span, "status")
    events = [
        (
            str(event.get("name")),
            {key: _value(value, key, nesting) for key, value in _entries(event, "attributes").items()},
        )
        for event in _objects(span, "events")
    ]
    return FinishedSpan(
        stamp=stamp,
        name=str(span.get("name") or ""),
        scope=scope,
        attributes=attributes,
        events=events,
        has_error_status=status.get("code") in _STATUS_ERROR,
        status_message=str(status.get("message") or ""),
        dropped_attributes=max(_integer(span.get("droppedAttributesCount") or 0, "droppedAttributesCount"), 0),
    )


def _gap(span: Mapping[str, Any], attributes: Mapping[str, Any], builder: RecordBuilder) -> _Gap:
    time_ns = None
    with suppress(UsageError):
        time_ns = _time_ns(span, "startTimeUnixNano")
    return found_pair(attributes.get(USER_ID), attributes.get(CHARACTER_ID), builder.limits), time_ns


def _id(span: Mapping[str, Any], key: str, digits: int) -> int:
    """Read an id in hex, as OTLP has it, or in base64, as protobuf's own printer does. Their lengths differ."""
    text = spelled = span.get(key)
    if isinstance(text, str) and len(text) != digits:
        with suppress(ValueError):
            text = base64.b64decode(text, b"-_", validate=True).hex() if text.endswith("=") else text
    if isinstance(text, str) and len(text) == digits and _HEX.fullmatch(text) and (number := int(text, 16)):
        return number
    raise UsageError(f"Its {key} must be {digits} hex digits and not all zero, but is {_quoted(spelled)}.")


def _time_ns(span: Mapping[str, Any], key: str) -> int:
    time_ns = _integer(span.get(key), key)
    if not 0 < time_ns < END_OF_TIME_NS:
        raise UsageError(f"Its {key} must lie between 1970 and {END_OF_TIME.year}, but is {time_ns}.")
    return time_ns


def _integer(value: Any, name: str) -> int:
    """Read a 64-bit integer. OTLP/JSON writes it as text, and a reader must take a number too."""
    whole = type(value) is int or (type(value) is float and value.is_integer())
    if (whole and abs(value) < 2**64) or (isinstance(value, str) and _INTEGER.fullmatch(value)):
        return int(value)
    raise UsageError(f"Its {name} must be a 64-bit integer, but is {_quoted(value)}.")


def _value(value: object, key: str, nesting: int) -> object:
    """Return an `AnyValue` as a plain one. Past *nesting* it is left as it is, for the builder to cut."""
    match value:
        case _ if nesting < 0:
            return value
        case {"stringValue": str(plain)} | {"bytesValue": str(plain)}:
            return plain
        case {"boolValue": bool(flag)}:
            return flag
        case {"intValue": number}:
            return _integer(number, f"attribute {_quoted(key)}")
        case {"doubleValue": int(number) | float(number) | str(number)}:
            with suppress(ValueError, OverflowError):
                return float(number)
        case {"arrayValue": Mapping() as array}:
            return [_value(item, key, nesting - 1) for item in _objects(array, "values")]
        case {"kvlistValue": Mapping() as entries}:
            return {name: _value(item, key, nesting - 1) for name, item in _entries(entries, "values").items()}
        case None:
            return None
        case Mapping() if not _VALUE_FIELDS & value.keys():  # OTLP has a receiver ignore a field that it does not know
            return None
    raise UsageError(f'The attribute {_quoted(key)} needs a typed value, such as {{"stringValue": "warm"}}.')


def _entries(parent: Mapping[str, Any], key: str) -> dict[str, object]:
    entries = _objects(parent, key)
    if not all(isinstance(entry.get("key", ""), str) for entry in entries):
        raise UsageError(f"Each key in {key} must be text.")
    return {entry.get("key", ""): entry.get("value") for entry in entries}


def _objects(parent: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    found = parent.get(key)
    if found is None or (isinstance(found, list) and all(isinstance(item, dict) for item in found)):
        return found or []
    raise UsageError(f"In OTLP, {key} is a list of objects.")


def _object(parent: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    found = parent.get(key)
    if found is None or isinstance(found, dict):
        return found or {}
    raise UsageError(f"In OTLP, {key} is an object.")


def _quoted(value: object) -> str:
    if isinstance(value, str):
        return ascii(value[:_MAX_QUOTED_CHARS])
    return "missing" if value is None else f"of the type {type(value).__name__}"
