"""Reads what a tool returned: whether it is a success, and what the call was about. The result itself is not kept."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from otel_novaberg.model.profile import RESULT_PREFIX, Action
from otel_novaberg.model.record import TOOL_ERROR, CallStatus
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.faults import report

_BEGINS_WITH_ERROR = re.compile(r"\s*error(?![\w-])", re.IGNORECASE)
_BEGINS_AN_OBJECT = re.compile(r"\s*\{")


class ToolOutcome(NamedTuple):
    status: CallStatus
    failure: Failure | None = None


class _TopLevel(msgspec.Struct):
    """The fields that the default reading looks at. Decoding only these builds nothing else of a large result."""

    ok: Any = None
    success: Any = None
    error: Any = None
    status: Any = None
    status_code: Any = None
    is_error: Any = msgspec.field(default=None, name="isError")


_SUCCESS = ToolOutcome(CallStatus.OK)
_read_top_level = msgspec.json.Decoder(_TopLevel).decode


def read_result(result: object, tool: str = "", action: Action | None = None) -> ToolOutcome:
    """Return what came of a call that returned *result*. An error that the framework has marked is always one."""
    content = _content_of(result)
    if _is_marked_as_error(result):
        return _failed(content)
    if action is None or action.succeeded is None:
        return _by_default(content, is_action=action is not None)
    try:
        has_succeeded = action.succeeded(_decoded_json(content))
        if inspect.iscoroutine(has_succeeded):
            has_succeeded.close()
            raise TypeError("it must not be async")
        return _SUCCESS if has_succeeded else _failed(content)
    except Exception as error:
        report(f"The function `succeeded` of {tool!r} failed, so what came of such a call is unknown", error)
        return ToolOutcome(CallStatus.UNKNOWN)


def subjects_of(action: Action | None, arguments: object, result: object = None) -> dict[str, list[object]]:
    """Return a call's subjects by where each was found. Only a scalar or a list of them can be one."""
    found: dict[str, list[object]] = {}
    for path in action.about if action else ():
        holder = _content_of(result) if path.startswith(RESULT_PREFIX) else arguments
        value = value_at(_decoded_json(holder), path.removeprefix(RESULT_PREFIX))
        items = value if isinstance(value, list | tuple | set) else [value]
        scalars = (item for item in items if not (isinstance(item, Mapping | list | None) or _has_fields(item)))
        # A model may write 22.0 for the number that its tool gets as 22.
        found[path] = [int(item) if isinstance(item, float) and item.is_integer() else item for item in scalars]
    return found


def _by_default(content: object, *, is_action: bool) -> ToolOutcome:
    fields = content
    if isinstance(content, str):
        if _BEGINS_WITH_ERROR.match(content):
            return _failed(content)
        fields = None
        with suppress(ValueError, RecursionError):
            fields = _read_top_level(content) if _BEGINS_AN_OBJECT.match(content) else None
    if fields is None or isinstance(fields, int | float | list | tuple | bytes):
        return _SUCCESS
    ok, success, error, code = (value_at(fields, name) for name in ("ok", "success", "error", "status_code"))
    if isinstance(code, int) and code >= 400:
        return _failed(content, code)
    has_an_error = isinstance(error, str | int | Mapping | list | BaseException) or _has_fields(error)
    is_failure = ok is False or success is False or (has_an_error and bool(error)) or _is_marked_as_error(fields)
    # Of any other tool, "failed" may be the state of something that it has looked up.
    statuses = ("error", "failed", "failure") if is_action else ("error",)
    is_failure = is_failure or (isinstance(status := value_at(fields, "status"), str) and status.lower() in statuses)
    return _failed(content) if is_failure else _SUCCESS


def _failed(content: object, code: int | None = None) -> ToolOutcome:
    """Return a failure with *content* as its message. No code is read from that, as a code is always stored."""
    message = content if isinstance(content, str) else ""
    return ToolOutcome(CallStatus.FAILED, Failure(TOOL_ERROR, message, f"HTTP {code}" if code and code < 600 else ""))


def _is_marked_as_error(result: object) -> bool:
    """Whether it is MCP's result with `isError`, or LangChain's message with the status `error`."""
    fields = _fields_of(result)
    if isinstance(result, _TopLevel):
        return result.is_error is True
    is_marked = fields.get("isError") is True or fields.get("is_error") is True
    return is_marked or (
        "tool_call_id" in fields and isinstance(status := fields.get("status"), str) and status == "error"
    )


def _content_of(result: object) -> object:
    """Return what a message of LangChain or a result of MCP carries. A single block of text is that text."""
    fields = _fields_of(result)
    is_an_envelope = "content" in fields and not fields.keys().isdisjoint(("tool_call_id", "isError", "is_error"))
    content = fields["content"] if is_an_envelope else result
    block = _fields_of(content[0] if isinstance(content, list) and len(content) == 1 else content)
    is_text = isinstance(kind := block.get("type"), str) and kind == "text" and isinstance(block.get("text"), str)
    return block["text"] if is_text else content


def _fields_of(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})


def _has_fields(value: object) -> bool:
    return hasattr(value, "model_dump") or hasattr(value, "__dataclass_fields__")


def _decoded_json(value: object) -> object:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(value) if isinstance(value, str) else value
    return value
