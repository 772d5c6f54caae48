"""Reads a record from a span that was made elsewhere: by the host's own tracer, or sent by OTLP."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_novaberg.model.attributes import (
    CACHE_WRITE_TOKENS,
    CACHED_TOKENS,
    CHARACTER_ID,
    ERROR_TYPE,
    GROUPS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    PREFIX,
    PROVIDER,
    UNKNOWN_ERROR_TYPE,
    USER_ID,
)
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import (
    Art,
    CallStatus,
    Decision,
    Evidence,
    Kind,
    Origin,
    Outcome,
    Record,
    Stamp,
    ThreadPair,
    member,
)
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.ids import checked_id, checked_pair, found_id

_MAX_COUNT = 2**32 - 1


@dataclass(kw_only=True, slots=True)
class FinishedSpan:
    """A span as the SDK or OTLP gives it."""

    stamp: Stamp
    name: str = ""
    scope: str = ""  # the name of the instrumentation that made it
    attributes: Mapping[str, Any]
    events: Sequence[tuple[str, Mapping[str, Any]]] = ()
    has_error_status: bool = False
    status_message: str = ""
    dropped_attributes: int = 0  # by the sender's own limits

    @property
    def failure(self) -> Failure | None:
        """What went wrong, by the span's status, its `error.type` and its last exception."""
        stated = self.attributes.get(ERROR_TYPE)
        if not (self.has_error_status or stated):
            return None
        raised: Mapping[str, Any] = next(
            (attributes for name, attributes in reversed(self.events) if name == "exception"), {}
        )
        known = stated if stated not in (None, UNKNOWN_ERROR_TYPE) else raised.get("exception.type")
        status = self.attributes.get("http.response.status_code") or self.attributes.get("http.status_code")
        return Failure.reported(str(known or ""), str(raised.get("exception.message") or self.status_message), status)


def record_of(span: FinishedSpan, builder: RecordBuilder, *, capture_content: bool) -> Record:
    """Return the record that a span's `novaberg.*` attributes describe, or raise `UsageError` to say what is wrong."""
    attributes, dropped, failure = span.attributes, span.dropped_attributes, span.failure
    fields: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {group: {} for group in GROUPS}
    for name, value in attributes.items():
        if name.startswith(PREFIX):
            group, _, key = name[len(PREFIX) :].partition(".")
            if key and group in groups:
                groups[group][key] = value
            elif not key and value not in (None, ""):
                fields[group] = value

    if failure:
        reason = failure.whole() if capture_content else failure.without_private_text()
        fields = {"outcome": Outcome.FAILED, "reason": reason} | fields
    limits = builder.limits
    art = member(Art, fields["art"]) if "art" in fields else None
    decides = art in (None, Art.SWITCH) or "outcome" in fields or groups["choice"]
    kind = member(Kind, fields.get("kind", Kind.DECISION if decides else Kind.LOG))
    names = {
        name: checked_id(fields[name], f"attribute {PREFIX}{name}", limits)
        for name in ("node", "step", "turn_id", "profile", "entry_key", "conversation_id", "agent", "call_id")
        if name in fields
    }
    node, step = names.pop("node", ""), names.pop("step", "")
    if not node and kind in (Kind.DECISION, Kind.LOG):
        raise UsageError(f"The span has no attribute {PREFIX}node.")
    ids = (attributes.get(USER_ID), attributes.get(CHARACTER_ID))
    pair = checked_pair(ids, limits) if any(value not in (None, "") for value in ids) else None
    content = _decoded_json(fields.get("content"), limits.turn_roh_bytes)
    found = builder.choices_in(art, node, content) if art and kind is Kind.LOG else Decision()
    decision = Decision(
        choice=groups["choice"] or found.choice,
        unchosen=groups["unchosen"] or found.unchosen,
        offered=groups["offered"],
        **{name: fields.get(name) for name in ("reason", "confidence", "outcome", "side")},
        error_type=failure.type if failure else "",
    )
    return builder.build(
        kind,
        step if kind is Kind.MODEL else step or node,  # a model may have no name
        decision,
        node=node,
        art=art,
        content=content,
        labels=groups["label"],
        source=fields.get("source"),
        about={"about": fields["about"]} if "about" in fields else None,
        evidence=member(Evidence, fields["evidence"]) if "evidence" in fields else None,
        provider=found_id(attributes.get(PROVIDER), limits),
        pair=ThreadPair(*pair) if pair and fields.get("id_source") == "thread" else pair,
        origin=member(Origin, fields.get("origin", Origin.SPAN)),
        status=member(CallStatus, fields["status"]) if "status" in fields else None,
        closes_turn=fields.get("closes_turn") in (True, "true"),
        round=_count(fields.get("round")) or 0,
        lost=_count(fields.get("lost")) or 0,
        cut=min((_count(fields.get("cut")) or 0) + dropped, _MAX_COUNT // 2),
        input_tokens=_count(attributes.get(INPUT_TOKENS)),
        output_tokens=_count(attributes.get(OUTPUT_TOKENS)),
        cached_tokens=_count(attributes.get(CACHED_TOKENS)),
        cache_write_tokens=_count(attributes.get(CACHE_WRITE_TOKENS)),
        **names,
    )


def _decoded_json(content: object, max_chars: int) -> object:
    if not isinstance(content, str) or len(content) > 2 * max_chars:
        return content
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_COUNT else None
