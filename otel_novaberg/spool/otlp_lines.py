"""Writes a span as a line of the OTLP spool, and reads it back. Its ids, time and pair are spelled as in a row."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, Status, StatusCode, TraceFlags, TraceState

from otel_novaberg.model.attributes import CHARACTER_ID, OWN_SCOPE, USER_ID, span_name, to_attributes
from otel_novaberg.model.record import Kind, Outcome, Pair, Record, Stamp

SAMPLED = TraceFlags(TraceFlags.SAMPLED)

_SCOPE = InstrumentationScope(OWN_SCOPE)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def pair_of(span: ReadableSpan) -> Pair | None:
    attributes = span.attributes or {}
    return Pair(str(attributes[USER_ID]), str(attributes[CHARACTER_ID])) if USER_ID in attributes else None


def line_of(stamp: Stamp, record: Record, resource: Resource, state: TraceState, link: SpanContext | None) -> bytes:
    line: dict[str, Any] = {
        "time_ns": stamp.time_ns,
        "duration_ns": stamp.duration_ns or 0,
        **_ids(stamp),
        "name": span_name(record.kind, record.step),
        "attributes": to_attributes(record),
        "resource": _encode(dict(resource.attributes)),
    }
    if record.pair:
        line["user_id"], line["character_id"] = record.pair
    if stamp.parent_span_id:
        line["parent_span_id"] = f"{stamp.parent_span_id:016x}"
    if state:
        line["trace_state"] = state.to_header()
    if link:
        line["links"] = [_ids(link)]
    if record.outcome is Outcome.FAILED:
        line["error"] = record.reason or None
    return _encode(line).encode(errors="replace") + b"\n"


def span_of(text: bytes) -> ReadableSpan | None:
    """Return the span in a line, or None if the line is torn or damaged."""
    try:
        line = json.loads(text)
        if line.get("kind") == Kind.LOSS:  # the spool writes these itself, as rows
            line |= {"name": Kind.LOSS.value, "attributes": _loss_attributes(line)}
        return ReadableSpan(
            name=line["name"],
            context=_context(line),
            parent=_context(line | {"span_id": line["parent_span_id"]}) if "parent_span_id" in line else None,
            resource=_resource(line.get("resource")),
            attributes=line["attributes"],
            links=[Link(_context(link)) for link in line.get("links", ())],
            status=Status(StatusCode.ERROR, line["error"]) if "error" in line else Status(),
            start_time=line["time_ns"],
            end_time=line["time_ns"] + line["duration_ns"],
            instrumentation_scope=_SCOPE,
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _ids(span: Stamp | SpanContext) -> dict[str, str]:
    return {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}


def _context(line: Mapping[str, Any]) -> SpanContext:
    state = TraceState.from_header([line["trace_state"]]) if "trace_state" in line else None
    return SpanContext(int(line["trace_id"], 16), int(line["span_id"], 16), False, SAMPLED, state)


@lru_cache(maxsize=16)
def _resource(attributes_json: str | None) -> Resource:
    return Resource.create() if attributes_json is None else Resource(json.loads(attributes_json))


def _loss_attributes(row: Mapping[str, Any]) -> dict[str, Any]:
    pair = Pair(row["user_id"], row["character_id"]) if "user_id" in row else None
    return to_attributes(Record(kind=Kind.LOSS, pair=pair, source=row["source"], lost=row["lost"]))
