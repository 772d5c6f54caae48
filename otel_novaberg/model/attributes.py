"""A record as span attributes, and back."""

import json
from collections.abc import Mapping
from typing import Any

from otel_novaberg.model.building import RecordBuilder
from otel_novaberg.model.cleaning import as_text
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.ids import checked_id, checked_pair
from otel_novaberg.model.record import Art, ChoiceValue, Decision, Kind, Origin, Record, member

PREFIX = "novaberg."
USER_ID = "novaberg.pair.user_id"
CHARACTER_ID = "novaberg.pair.character_id"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
OPERATION = "gen_ai.operation.name"

# Each of these fields is the attribute `novaberg.<field>`.
_TEXT_FIELDS = (
    *("kind", "art", "node", "step", "turn_id", "side", "outcome"),
    *("reason", "profile", "source", "content", "entry_key"),
)
_FLAGS_AND_COUNTS = ("round", "closes_turn", "cut", "lost")
# Each key of these is the attribute `novaberg.<group>.<key>`.
_GROUPS = ("choice", "unchosen", "offered", "label")
_GEN_AI_NAMES = {Kind.RUN: ("invoke_workflow", "gen_ai.workflow.name"), Kind.TOOL: ("execute_tool", "gen_ai.tool.name")}
_MAX_COUNT = 2**32 - 1


def span_name(kind: Kind, step: str) -> str:
    return f"{_GEN_AI_NAMES[kind][0]} {step}" if kind in _GEN_AI_NAMES else step or kind.value


def to_attributes(record: Record) -> dict[str, Any]:
    attributes: dict[str, Any] = {PREFIX + name: str(text) for name in _TEXT_FIELDS if (text := getattr(record, name))}
    attributes |= {PREFIX + name: number for name in _FLAGS_AND_COUNTS if (number := getattr(record, name))}
    if record.pair:
        attributes[USER_ID], attributes[CHARACTER_ID] = record.pair
    if record.origin is not Origin.SPAN:
        attributes[PREFIX + "origin"] = record.origin.value
    if record.kind in _GEN_AI_NAMES:
        operation, name_attribute = _GEN_AI_NAMES[record.kind]
        attributes |= {OPERATION: operation, name_attribute: record.step}
    for name, number in (
        (PREFIX + "confidence", record.confidence),
        (INPUT_TOKENS, record.input_tokens),
        (OUTPUT_TOKENS, record.output_tokens),
    ):
        if number is not None:
            attributes[name] = number
    groups: tuple[Mapping[str, Any], ...] = (record.choice, record.unchosen, record.offered, record.labels)
    for group, values in zip(_GROUPS, groups, strict=True):
        for key, value in values.items():
            attributes[f"{PREFIX}{group}.{key}"] = _homogeneous(value)
    return attributes


def is_record(attributes: Mapping[str, object]) -> bool:
    """Whether a span is meant for us. Other spans of the same application are none of our business."""
    return any(key.startswith(PREFIX) for key in attributes)


def from_attributes(attributes: Mapping[str, Any], builder: RecordBuilder, *, dropped: int = 0) -> Record:
    """Return the record of a span that someone else made, or raise `UsageError` to say what is wrong with it.

    *dropped* is the number of attributes that the sender's own limits removed.
    """
    fields: dict[str, Any] = {}
    groups: dict[str, dict[str, Any]] = {group: {} for group in _GROUPS}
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
    halves = (attributes.get(USER_ID), attributes.get(CHARACTER_ID))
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
        pair=checked_pair(halves, limits) if any(half not in (None, "") for half in halves) else None,
        origin=member(Origin, fields.get("origin", Origin.SPAN)),
        closes_turn=fields.get("closes_turn") in (True, "true"),
        round=_count(fields.get("round")) or 0,
        lost=_count(fields.get("lost")) or 0,
        cut=min((_count(fields.get("cut")) or 0) + dropped, _MAX_COUNT // 2),
        input_tokens=_count(attributes.get(INPUT_TOKENS)),
        output_tokens=_count(attributes.get(OUTPUT_TOKENS)),
        **names,
    )


def _homogeneous(value: ChoiceValue) -> ChoiceValue:
    """Many backends refuse a list that mixes types."""
    if isinstance(value, list) and len({type(item) for item in value}) > 1:
        return [as_text(item) for item in value]
    return value


def _parsed(content: object, max_chars: int) -> object:
    if not isinstance(content, str) or len(content) > 2 * max_chars:
        return content
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_COUNT else None
