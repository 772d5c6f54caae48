"""The record: one thing that a pipeline did."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from otel_novaberg.model.errors import UsageError, suggestion

Scalar = str | int | float | bool
ChoiceValue = Scalar | list[Scalar]

# On the agent's record, a choice key with this prefix holds the user's value. A `turn_roh` has both sides' values.
USER_KEY_PREFIX = "user."
# The choice keys that need no profile: the tools that a node asked for, and the node that it routed to.
TOOL = "tool"
NEXT = "next"
# A score has its name as its step, and its value under this key of its choice.
SCORE_VALUE = "value"
TOOL_ERROR = "tool_error"  # the type of a failure that a tool reports without raising
CANCELLED = "cancelled"  # the type of the failure of a run or a turn that was cut off, as by its caller's timeout
# The `source` of a step that a framework adds around the agent's own, such as a middleware's hook, if it did nothing.
IDLE_HOOK = "idle_hook"
TOKEN_COUNTS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")  # the fields of a model's call
# The steps of the guard's rows, which are of the kind `search`.
REPLY_CHECK, FALSE_CLAIM = "reply_check", "false_claim"


class Pair(NamedTuple):
    """The user and the agent's character that a conversation belongs to.

    A visitor may choose a thread id that equals a user's id, so a pair's type says whose id it holds. One that a
    program names becomes a `UserPair`. A plain one is two ids from the store, and reads the rows of both.
    """

    user_id: str
    character_id: str


class UserPair(Pair):
    """A pair whose user id is a user's. It never reads what a thread of the same id has stored."""

    __slots__ = ()


class ThreadPair(Pair):
    """A pair whose user id is a thread's id, as its run named no user. It never reads what that user has stored."""

    __slots__ = ()


class OperatorPair(Pair):
    """A pair as the commands, the page and background jobs name it. It reads what user and thread have stored."""

    __slots__ = ()


NO_PAIR = Pair("", "")  # as the store spells it
# By `id_source`, as the store spells that. What an earlier release stored without one, user and thread both read.
PAIR_TYPES: Mapping[str, type[Pair]] = {"": Pair, "user": UserPair, "thread": ThreadPair}
# The `id_source` of a span with no user above it. Other rows without a pair may be a user's whose id was not known yet.
NOBODY = "nobody"


def id_source(pair: Pair | None) -> str:
    return "user" if type(pair) is UserPair else "thread" if type(pair) is ThreadPair else ""


def source_to_store(pair: Pair | None) -> str:
    """Return the `id_source` for something new. It is the user's unless it is known to be a thread's."""
    return "" if pair is None else "thread" if type(pair) is ThreadPair else "user"


def may_read(pair: Pair | None, its_source: str) -> bool:
    """Whether *pair* may read what was stored under its ids with this `id_source`."""
    return not (its_source and id_source(pair)) or its_source == id_source(pair)


def readable_by(pair: Pair | None) -> dict[str, Any]:
    """Return the parameters that keep a statement to the rows which *pair* may read. None stands for all users."""
    if pair is None:
        return {"all_users": True}
    return pair._asdict() | {"hidden_source": {"user": "thread", "thread": "user"}.get(id_source(pair), "")}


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
    MODEL = "model"
    SCORE = "score"
    SEARCH = "search"
    LOSS = "loss"


FRAMES = (Kind.RUN, Kind.TURN)  # the kinds that hold others


class Side(StrEnum):
    """Whether a record describes the agent or the user."""

    AGENT = "agent"
    USER = "user"


class Outcome(StrEnum):
    DECIDED = "decided"
    IDLE = "idle"
    FALLBACK = "fallback"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class CallStatus(StrEnum):
    """What came of a call of a tool or a model."""

    OK = "ok"
    FAILED = "failed"
    WAITING = "waiting"  # for a person
    NOT_RUN = "not_run"  # its reason is a member of NotRun, where that is known
    UNKNOWN = "unknown"


class Evidence(StrEnum):
    """How we know of a call. A row of release 0.2.0 or earlier has none, and its result was never read."""

    DECLARED = "declared"  # our own hook saw it, and the operator has declared its tool as an action
    OBSERVED = "observed"  # our own hook saw it
    REPORTED = "reported"  # we only have another's span, which may have been sampled, and may not tell


class NotRun(StrEnum):
    """Why a call that a model asked for never ran."""

    REJECTED = "rejected"  # by a person
    REPLACED = "replaced"  # by another call, or by an answer that the tool did not give
    BLOCKED = "blocked"  # by code, such as a limit or a guard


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
    error_type: str = ""  # of a failure, such as the name of an exception's class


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
    conversation_id: str = ""
    agent: str = ""  # the name of the agent that acted
    error_type: str = ""
    # A call has its tool's or model's name as its step, and its error as its reason.
    status: CallStatus | None = None
    call_id: str = ""  # set where a call has several spans, such as its pause and its run
    id_source: str = ""  # a key of PAIR_TYPES
    evidence: Evidence | None = None  # of a call, and of any other row that is made from another's span
    about: Sequence[str] = ()  # the subjects of an action's call
    provider: str = ""  # of a model, as in the GenAI conventions
    cached_tokens: int | None = None  # those of the input tokens that the provider read from its cache
    cache_write_tokens: int | None = None  # and those that it wrote there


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
