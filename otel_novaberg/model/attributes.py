"""The names of our span attributes, and a record as such attributes."""

from collections.abc import Mapping
from typing import Any

from otel_novaberg.model.record import CallStatus, ChoiceValue, Kind, Origin, Outcome, Record, as_text

OWN_SCOPE = "otel_novaberg"  # the name of our tracer
PREFIX = "novaberg."
USER_ID = "novaberg.pair.user_id"
CHARACTER_ID = "novaberg.pair.character_id"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHED_TOKENS = "gen_ai.usage.cache_read.input_tokens"
CACHE_WRITE_TOKENS = "gen_ai.usage.cache_creation.input_tokens"
PROVIDER = "gen_ai.provider.name"
ERROR_TYPE = "error.type"
OPERATION = "gen_ai.operation.name"

# Each of these fields is the attribute `novaberg.<field>`.
_TEXT_FIELDS = (
    *("kind", "art", "node", "step", "turn_id", "side", "outcome"),
    *("reason", "profile", "source", "content", "entry_key", "conversation_id", "agent", "status"),
    *("call_id", "id_source", "evidence"),
)
_FLAGS_AND_COUNTS = ("round", "closes_turn", "cut", "lost")
# Each key of these is the attribute `novaberg.<group>.<key>`.
GROUPS = ("choice", "unchosen", "offered", "label")
UNKNOWN_ERROR_TYPE = "_OTHER"  # as the semantic conventions spell it
AGENT_NAME = "gen_ai.agent.name"
CONVERSATION_ID = "gen_ai.conversation.id"
TOOL_NAME = "gen_ai.tool.name"
REQUEST_MODEL = "gen_ai.request.model"
# A key of a LangChain run's metadata. Another instrumentor copies it to its spans, which tells us that we have them.
RECORDED_MARK = "__novaberg_recorded"

# The operation of each kind, and the attributes that hold its step. The conventions have replaced the workflow's name
# with the agent's; the former stays for the programs that read it.
_GEN_AI_NAMES = {
    Kind.RUN: ("invoke_workflow", AGENT_NAME, "gen_ai.workflow.name"),
    Kind.TOOL: ("execute_tool", TOOL_NAME),
    Kind.MODEL: ("chat", REQUEST_MODEL),
}


def span_name(kind: Kind, step: str) -> str:
    return f"{_GEN_AI_NAMES[kind][0]} {step}".rstrip() if kind in _GEN_AI_NAMES else step or kind.value


def to_attributes(record: Record) -> dict[str, Any]:
    attributes: dict[str, Any] = {PREFIX + name: str(text) for name in _TEXT_FIELDS if (text := getattr(record, name))}
    attributes |= {PREFIX + name: number for name in _FLAGS_AND_COUNTS if (number := getattr(record, name))}
    if record.pair:
        attributes[USER_ID], attributes[CHARACTER_ID] = record.pair
    if record.about:
        attributes[PREFIX + "about"] = list(record.about)
    if record.provider:
        attributes[PROVIDER] = record.provider
    if record.outcome is Outcome.FAILED:
        attributes[ERROR_TYPE] = record.error_type or UNKNOWN_ERROR_TYPE
    if record.origin is not Origin.SPAN:
        attributes[PREFIX + "origin"] = record.origin.value
    # Another backend would take an `execute_tool` span for a tool that ran.
    if record.kind in _GEN_AI_NAMES and record.status not in (CallStatus.WAITING, CallStatus.NOT_RUN):
        operation, *names = _GEN_AI_NAMES[record.kind]
        texts = {AGENT_NAME: record.agent, CONVERSATION_ID: record.conversation_id, **dict.fromkeys(names, record.step)}
        attributes |= {OPERATION: operation} | {name: text for name, text in texts.items() if text}
    for name, number in (
        (PREFIX + "confidence", record.confidence),
        (INPUT_TOKENS, record.input_tokens),
        (OUTPUT_TOKENS, record.output_tokens),
        (CACHED_TOKENS, record.cached_tokens),
        (CACHE_WRITE_TOKENS, record.cache_write_tokens),
    ):
        if number is not None:
            attributes[name] = number
    groups: tuple[Mapping[str, Any], ...] = (record.choice, record.unchosen, record.offered, record.labels)
    for group, values in zip(GROUPS, groups, strict=True):
        for key, value in values.items():
            attributes[f"{PREFIX}{group}.{key}"] = _homogeneous(value)
    return attributes


def is_record(attributes: Mapping[str, object]) -> bool:
    """Whether a span describes one of our records, by attributes `novaberg.*`."""
    return any(key.startswith(PREFIX) for key in attributes)


def _homogeneous(value: ChoiceValue) -> ChoiceValue:
    """Turn a list that mixes types into text, since many backends refuse it."""
    if isinstance(value, list) and len({type(item) for item in value}) > 1:
        return [as_text(item) for item in value]
    return value
