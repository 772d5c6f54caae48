"""The content of one foreign span, in any convention, and the helpers that read its attributes."""

import ast
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from otel_novaberg.model.record import CallStatus, NotRun, Stamp
from otel_novaberg.support.error_text import Failure
from otel_novaberg.traces.span import Role

_MAX_LITERAL_CHARS = 20_000  # Python's parser is slow, and the host waits for it


class RawCall(NamedTuple):
    """A tool call that a model's or an agent's span mentions. Its arguments and result are not masked yet."""

    id: str
    tool: str
    status: CallStatus | None = None  # if that span also says what came of it
    arguments: Any = None
    result: Any = None


class SpanStep(msgspec.Struct, kw_only=True):
    """The content of one foreign span. Nothing is masked or cut yet."""

    stamp: Stamp
    role: Role = Role.OTHER
    name: str = ""  # of the agent, workflow, model or tool
    agent: str = ""
    user: str = ""
    conversation: str = ""
    status: CallStatus = CallStatus.OK
    not_run: NotRun | None = None
    failure: Failure | None = None
    is_cancelled: bool = False
    call_id: str = ""
    is_hand_off: bool = False  # its name is then only the usual one
    asked_for: list[RawCall] = []  # the calls that a model wants
    verdicts: list[RawCall] = []  # what came of calls that have no span
    offered: list[str] = []
    seen_by: str = ""
    provider: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    arguments: Any = None  # of a tool; like its result, they are stored only if content is captured
    result: Any = None

    def end_as(self, status: CallStatus, cause: NotRun | None = None) -> None:
        """Set a status other than `failed`, whatever error the span has."""
        self.status, self.not_run, self.failure = status, cause, None


def parsed(value: Any) -> Any:
    """Return a structured attribute, which a sender may have written as JSON, or as Python prints a dictionary."""
    if not (isinstance(value, str) and value.startswith(("[", "{"))):
        return value
    try:
        is_python = value.startswith("{'") and len(value) <= _MAX_LITERAL_CHARS
        return ast.literal_eval(value) if is_python else json.loads(value)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def first(found: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((found[key] for key in keys if found.get(key) not in (None, "")), None)


def text(found: Mapping[str, Any], keys: Iterable[str]) -> str:
    """Return a name or an id as text. Any other value becomes JSON, or an ancestor span's id would be used."""
    value = first(found, keys)
    return "" if value is None else str.__str__(value) if isinstance(value, str) else json.dumps(value, default=str)


def items(value: object) -> Sequence[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list | tuple) else []
