"""What is kept of another instrumentation's span, and its line in the spool."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import msgspec

from otel_novaberg.model.record import CallStatus

_LINE_START = b'{"span":'

_Time = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class Role(StrEnum):
    AGENT = "agent"
    WORKFLOW = "workflow"
    MODEL = "model"
    TOOL = "tool"
    RECORDED = "recorded"  # we have a record of it already
    OTHER = "other"  # such as an HTTP request; it may still name the user


CALLS = (Role.MODEL, Role.TOOL)
WORK = (*CALLS, Role.AGENT)


class HostOverride(msgspec.Struct, kw_only=True, omit_defaults=True, frozen=True):
    """What the host has said about a span, by `pair=` or by a running turn. It overrides what the spans say."""

    pair: tuple[str, str] | None = None
    id_source: str = ""
    turn_id: str = ""
    conversation_id: str = ""
    node: str = ""


class ReportedCall(NamedTuple):
    """A tool call that a model's or an agent's span mentions, masked and cut."""

    id: str
    tool: str
    status: CallStatus | None = None
    about: Sequence[str] = ()


class Span(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A span without an owner. It is masked and cut, and holds chat text only if content is captured."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    start_ns: _Time
    end_ns: _Time | None = None  # None while it runs
    role: Role = Role.OTHER
    name: str = ""  # of the agent, workflow, model or tool
    # What it tells about itself and about the spans below it.
    user: str = ""
    conversation: str = ""
    agent: str = ""
    node: str = ""  # the profile's name for that agent
    may_begin_turn: bool = False
    given: HostOverride | None = None
    # Of the profile that it was read with.
    default_character: str = ""
    timeout_seconds: int = 0
    row: dict[str, Any] = {}  # in the format of `store.rows`, without ids, time and owner
    call_id: str = ""
    is_hand_off: bool = False  # its name is then only the usual one, and the model's request has the true one
    seen_by: str = ""  # a hash that tells the instrumentations of model calls apart
    asked_for: list[ReportedCall] = []  # the calls that a model wants
    chose: list[str] = []  # the same tools, as the profile spells them
    verdicts: list[ReportedCall] = []  # what it says of calls that have no span
    erased: dict[str, int] = {}  # if its user was erased: up to when, for each character


class _Line(msgspec.Struct):
    span: Span


_decode = msgspec.json.Decoder(_Line).decode


def line_of(span: Span) -> bytes:
    return msgspec.json.encode(_Line(span)) + b"\n"


def is_span_line(line: bytes) -> bool:
    return line.startswith(_LINE_START)


def split_lines(lines: Iterable[bytes]) -> tuple[list[Span], list[bytes]]:
    """Return the spans in some lines of a spool, and the other lines: rows, and whatever is damaged."""
    spans, others = [], []
    for line in lines:
        if not is_span_line(line):
            others.append(line)
            continue
        try:
            spans.append(_decode(line).span)
        except (ValueError, RecursionError):
            others.append(line)
    return spans, others
