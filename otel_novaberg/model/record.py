"""The record: one thing that a pipeline did."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeVar

from otel_novaberg.model.errors import UsageError, suggestion

Scalar = str | int | float | bool
ChoiceValue = Scalar | list[Scalar]

# On the agent's record, a choice key with this prefix holds the user's value. A `turn_roh` has both sides' values.
USER_KEY_PREFIX = "user."
# The choice keys that need no profile: the tools that a node asked for, and the node that it routed to.
TOOL = "tool"
NEXT = "next"


class Pair(NamedTuple):
    """The user and the agent's character that a conversation belongs to."""

    user_id: str
    character_id: str


NO_PAIR = Pair("", "")  # as the store spells it


class Art(StrEnum):
    """The host's 13 kinds of log entry."""

    EINGANG = "eingang"
    PROMPT = "prompt"
    BERECHNUNG = "berechnung"
    SWITCH = "switch"
    DB_WRITE = "db_write"
    DB_READ = "db_read"
    AUSGABE = "ausgabe"
    FEHLER = "fehler"
    BEMERKUNG = "bemerkung"
    TOKEN = "token"
    SPAN_START = "span_start"
    SPAN_END = "span_end"
    TURN_ROH = "turn_roh"


class Kind(StrEnum):
    """What a span stands for. Decisions and log entries are records; the others frame or annotate them."""

    DECISION = "decision"
    LOG = "log"
    TURN = "turn"
    RUN = "run"
    TOOL = "tool"
    SEARCH = "search"
    LOSS = "loss"


class Side(StrEnum):
    """Whom a record describes."""

    AGENT = "agent"
    USER = "user"


class Outcome(StrEnum):
    DECIDED = "decided"
    IDLE = "idle"
    FALLBACK = "fallback"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class Unchosen(StrEnum):
    """Why a key has no real value."""

    IDLE = "idle"
    FALLBACK = "fallback"
    COPY = "copy"


class Origin(StrEnum):
    """How a record reached us."""

    SPAN = "span"
    BRIDGE = "bridge"
    IMPORT = "import"


@dataclass(frozen=True, kw_only=True, slots=True)
class Decision:
    """What a node chose, as the host has it: nothing is checked, cut or masked yet.

    Left out, *outcome* follows from the rest: `decided` if there is a real choice, else what *unchosen* says.
    """

    choice: Mapping[str, object] = field(default_factory=dict)
    unchosen: Mapping[str, str] = field(default_factory=dict)
    offered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reason: object = None
    confidence: object = None
    outcome: str | None = None
    side: str | None = None


NO_DECISION = Decision()


# Record and Stamp are not frozen, as that would triple the cost of making one, which each node pays.
@dataclass(kw_only=True, slots=True)
class Record:
    """A record that is safe to store: bounded, masked, and valid as UTF-8 and JSON. Empty means absent."""

    kind: Kind
    node: str = ""
    art: Art | None = None
    turn_id: str = ""
    pair: Pair | None = None
    side: Side = Side.AGENT
    outcome: Outcome | None = None
    choice: Mapping[str, ChoiceValue] = field(default_factory=dict)
    unchosen: Mapping[str, str] = field(default_factory=dict)
    offered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    reason: str = ""
    confidence: float | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    profile: str = ""
    step: str = ""  # the node's name as the host has it
    round: int = 0  # which run of that step within its graph run, from 1
    source: str = ""  # the host's `quelle`
    content: str = ""  # JSON text
    input_tokens: int | None = None
    output_tokens: int | None = None
    closes_turn: bool = False
    cut: int = 0  # how many of its values were shortened or left out
    lost: int = 0  # on a loss: how many records it stands for
    origin: Origin = Origin.SPAN
    entry_key: str = ""  # the same for a host's log entry whether it was bridged or imported


@dataclass(kw_only=True, slots=True)
class Stamp:
    """What a span adds to its record: identity, time and project."""

    trace_id: int
    span_id: int
    time_ns: int
    parent_span_id: int = 0
    duration_ns: int | None = None
    service: str = ""


_Member = TypeVar("_Member", bound=StrEnum)


def member(enum: type[_Member], value: object) -> _Member:
    """Return *value* as a member of *enum*, or raise an error that lists the members."""
    try:
        return enum(str(value))
    except ValueError:
        name = str(value)[:80]
        raise UsageError(f"Unknown {enum.__name__.lower()} {name!r}. {suggestion(name, map(str, enum))}") from None


def as_text(value: ChoiceValue) -> str:
    """Return a cleaned value as the store spells it: text as it is, anything else as JSON."""
    return value if isinstance(value, str) else compact_json(value)


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
