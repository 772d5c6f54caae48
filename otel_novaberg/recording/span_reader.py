"""Reads records from spans that were made elsewhere: by the host's own tracer, or sent by OTLP."""

import json
import time
from collections.abc import Mapping
from typing import Any

from opentelemetry.sdk.resources import SERVICE_NAME
from opentelemetry.sdk.trace import ReadableSpan

from otel_novaberg.model.attributes import CHARACTER_ID, GROUPS, INPUT_TOKENS, OUTPUT_TOKENS, PREFIX, USER_ID
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Art, Decision, Kind, Origin, Record, Stamp, member
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.spool.losses import Cause
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id, checked_pair, found_id, found_pair
from otel_novaberg.support.times import duration_ns

_MAX_COUNT = 2**32 - 1


def record_finished_span(recorder: Recorder, span: ReadableSpan, attributes: Mapping[str, Any]) -> None:
    """Store *span* under its own ids and times, as the record that these `novaberg.*` *attributes* describe."""
    shipper, limits = recorder.emitter.shipper, recorder.settings.limits
    if shipper is None:
        return
    try:
        assert span.context is not None
        stamp = Stamp(
            trace_id=span.context.trace_id,
            span_id=span.context.span_id,
            parent_span_id=span.parent.span_id if span.parent else 0,
            time_ns=span.start_time or 0,
            duration_ns=duration_ns(span.start_time or 0, span.end_time or 0),
            service=found_id(str(span.resource.attributes.get(SERVICE_NAME, "")), limits),
        )
        shipper.submit(stamp, from_attributes(attributes, recorder.builder, dropped=span.dropped_attributes))
    except Exception as error:
        report("A span of your provider makes no record; it is counted as lost", error)
        pair = found_pair(attributes.get(USER_ID), attributes.get(CHARACTER_ID), limits)
        recorder.count_loss(Cause.REFUSED, pair, span.start_time or time.time_ns())


def from_attributes(attributes: Mapping[str, Any], builder: RecordBuilder, *, dropped: int = 0) -> Record:
    """Return the record that a span's attributes hold, or raise `UsageError` to say what is wrong with them.

    *dropped* is the number of attributes that the sender's own limits removed.
    """
    fields: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {group: {} for group in GROUPS}
    for name, value in attributes.items():
        if name.startswith(PREFIX):
            group, _, key = name[len(PREFIX) :].partition(".")
            if key and group in groups:
                groups[group][key] = value
            elif not key and value not in (None, ""):
                fields[group] = value

    limits = builder.limits
    art = member(Art, fields["art"]) if "art" in fields else None
    decides = art in (None, Art.SWITCH) or "outcome" in fields or groups["choice"]
    kind = member(Kind, fields.get("kind", Kind.DECISION if decides else Kind.LOG))
    names = {
        name: checked_id(fields[name], f"attribute {PREFIX}{name}", limits)
        for name in ("node", "step", "turn_id", "profile", "entry_key")
        if name in fields
    }
    node, step = names.pop("node", ""), names.pop("step", "")
    if not node and kind in (Kind.DECISION, Kind.LOG):
        raise UsageError(f"The span has no attribute {PREFIX}node.")
    ids = (attributes.get(USER_ID), attributes.get(CHARACTER_ID))
    content = _parsed(fields.get("content"), limits.turn_roh_bytes)
    found = builder.choices_in(art, node, content) if art and kind is Kind.LOG else Decision()
    decision = Decision(
        choice=groups["choice"] or found.choice,
        unchosen=groups["unchosen"] or found.unchosen,
        offered=groups["offered"],
        **{name: fields.get(name) for name in ("reason", "confidence", "outcome", "side")},
    )
    return builder.build(
        kind,
        step or node,
        decision,
        node=node,
        art=art,
        content=content,
        labels=groups["label"],
        source=fields.get("source"),
        pair=checked_pair(ids, limits) if any(value not in (None, "") for value in ids) else None,
        origin=member(Origin, fields.get("origin", Origin.SPAN)),
        closes_turn=fields.get("closes_turn") in (True, "true"),
        round=_count(fields.get("round")) or 0,
        lost=_count(fields.get("lost")) or 0,
        cut=min((_count(fields.get("cut")) or 0) + dropped, _MAX_COUNT // 2),
        input_tokens=_count(attributes.get(INPUT_TOKENS)),
        output_tokens=_count(attributes.get(OUTPUT_TOKENS)),
        **names,
    )


def _parsed(content: object, max_chars: int) -> object:
    if not isinstance(content, str) or len(content) > 2 * max_chars:
        return content
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_COUNT else None
