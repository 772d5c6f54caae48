"""Reads the SDK's values: which model an agent calls, and the calls in a model's response."""

import os
from collections.abc import Sequence
from typing import Any

from agents import MultiProvider
from agents.models import get_default_model

from otel_novaberg.integrations.agent_loop import ToolRequest
from otel_novaberg.model.record import CallStatus
from otel_novaberg.support.dotted_paths import value_at

_RUN_BY_THE_PROVIDER = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)


def model_of(agent: Any, config: Any) -> tuple[object, str]:
    """Return the model's name, and its provider if that is known. OpenAI's client also serves local models."""
    model = value_at(config, "model") or agent.model or get_default_model()
    name = model if isinstance(model, str) else value_at(model, "model")
    if isinstance(model, str):
        has_own_provider = not isinstance(value_at(config, "model_provider"), MultiProvider | None)
        is_openai = "/" not in model.removeprefix("openai/") and not (has_own_provider or os.getenv("OPENAI_BASE_URL"))
    else:
        is_openai = value_at(model, "_client.base_url.host") == "api.openai.com"
    return name if isinstance(name, str) else "", "openai" if is_openai else ""


def request_in(item: Any) -> ToolRequest | None:
    """Return the call that an item of a response stands for. Only a function's would pass our hook."""
    kind = str(value_at(item, "type"))
    if not (kind.endswith("_call") or kind == "mcp_approval_request"):
        return None
    call_id, tool = value_at(item, "call_id") or value_at(item, "id"), value_at(item, "name")
    told = _status_of(item) if kind in _RUN_BY_THE_PROVIDER else None
    arguments = value_at(item, "arguments")
    return ToolRequest(call_id or "", tool or kind.removesuffix("_call"), arguments, kind == "function_call", told)


def waiting_in(interruptions: Sequence[Any]) -> list[ToolRequest]:
    return [request for each in interruptions if (request := request_in(each.raw_item))]


def _status_of(item: Any) -> CallStatus:
    status = value_at(item, "status")
    if status == "failed" or value_at(item, "error"):
        return CallStatus.FAILED
    has_ended = status == "completed" or (status is None and value_at(item, "output") is not None)
    return CallStatus.OK if has_ended else CallStatus.UNKNOWN
