"""Reads LangChain's messages, and its requests to a model and the replies."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from otel_novaberg.integrations.langgraph.state import listed, update_in
from otel_novaberg.integrations.model_calls import token_count
from otel_novaberg.model.record import TOOL_ERROR, CallStatus
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure

_FRAMES_TO_THE_TOOL = 12
# As LangChain names them, and as OpenAI does.
_TOKEN_COUNTS = (
    ("input_tokens", "prompt_tokens"),
    ("output_tokens", "completion_tokens"),
    ("input_token_details.cache_read", "prompt_tokens_details.cached_tokens"),
)
# Anthropic's integration names the tokens by the cache's lifetime where it knows that, and sets the first count to 0.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
_PROVIDER_STATUS: Mapping[object, CallStatus] = {"success": CallStatus.OK, "error": CallStatus.FAILED}


def messages_in(value: object) -> Sequence[Any]:
    """Return the messages in a state, in an update, in commands, or in a list of them."""
    if isinstance(value, list | tuple):
        return [message for item in value for message in messages_in(item)]
    if type(value) is not dict and hasattr(value, "response_metadata"):
        return [value]
    return listed(update_in(value).get("messages"))


def tool_calls_in(message: object) -> list[tuple[str, str]]:
    """Return the id and the tool of each call that a message asks for, also of one that is malformed."""
    calls = (*listed(_field(message, "tool_calls")), *listed(_field(message, "invalid_tool_calls")))
    named = ((value_at(call, "id"), value_at(call, "name") or value_at(call, "function.name")) for call in calls)
    return [(str(call_id or ""), name) for call_id, name in named if isinstance(name, str)]


def arguments_in(message: object, call_id: str) -> object:
    """Return the arguments of one call that a message asks for."""
    calls = (call for call in listed(_field(message, "tool_calls")) if value_at(call, "id") == call_id)
    return next((value_at(call, "args") or value_at(call, "function.arguments") for call in calls), None)


def provider_calls_in(reply: object) -> list[tuple[str, CallStatus]]:
    """Return the tool and the status of each call that the model's provider has carried out by itself."""
    blocks = value_at(reply, "content_blocks") or () if isinstance(_field(reply, "content"), list) else ()
    results = {each.get("tool_call_id"): each.get("status") for each in blocks if each["type"] == "server_tool_result"}
    calls = (each for each in blocks if each["type"] == "server_tool_call")
    return [(call["name"], _PROVIDER_STATUS.get(results.get(call["id"]), CallStatus.UNKNOWN)) for call in calls]


def answered_call(message: object) -> str:
    """Return the id of the tool call that a message answers, or ""."""
    return str(_field(message, "tool_call_id") or "")


def reply_in(response: Any) -> Any:
    """Return the message in a model's response, or its text."""
    generation = response.generations[0][0] if response.generations and response.generations[0] else None
    return getattr(generation, "message", generation)


def tokens_of(response: Any, reply: object) -> list[int | None] | None:
    """Return the `TOKEN_COUNTS`, or None for a reply from LangChain's cache."""
    usage = _field(reply, "usage_metadata") or value_at(response, "llm_output.token_usage")
    if value_at(usage, "total_cost") == 0:  # the cache sets that, and keeps the counts
        return None
    counts = [token_count(value_at(usage, name, value_at(usage, other))) for name, other in _TOKEN_COUNTS]
    whole, *parts = (token_count(value_at(usage, f"input_token_details.{name}")) for name in _CACHE_WRITES)
    return [*counts, whole or sum(filter(None, parts)) or whole]


def result_in(output: object) -> object:
    """Return what a tool returned. Call it from the callback `on_tool_end`, whose *output* has made text of that."""
    result = _locals_of_the_tool_run().get("content", output)
    return next((message for message in messages_in(result) if answered_call(message)), result)


def outer_model_runs() -> Iterator[object]:
    """Yield the run ids of the models within whose own code the caller runs, as that of a router's model does."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_qualname.startswith(("BaseChatModel.", "BaseLLM.")):
            yield value_at(frame.f_locals.get("run_manager"), "run_id")


def handled_failure(output: object) -> Failure | None:
    """Return the failure that a tool's *output* stands for, if it does. Call it from the callback `on_tool_end`."""
    answers = [message for message in messages_in(output) if answered_call(message)]
    error = next((message for message in answers if _field(message, "status") == "error"), None)
    if answers and error is None:
        return None
    running = _locals_of_the_tool_run()
    tool = running["self"] if running.get("status") == "error" else None
    if error is None and tool is None:
        return None
    name = TOOL_ERROR
    if tool is not None and not tool.handle_validation_error:
        name = "ToolException"
    elif tool is not None and not tool.handle_tool_error:
        name = "ValidationError"
    # The exception is gone by now, so the tool's own function stands for the code that raised it.
    function = value_at(tool, "func") or value_at(tool, "coroutine") or value_at(tool, "_run")
    failure = Failure.reported(name, str(output if error is None else _field(error, "content")))
    return failure._replace(raised_in=getattr(inspect.unwrap(function), "__code__", None))


def _locals_of_the_tool_run() -> Mapping[str, Any]:
    """Look into the `run` method that is calling us.

    A tool that was called without an id returns a handled error as plain text, and no callback says that it is one.
    """
    frame = inspect.currentframe()
    for _ in range(_FRAMES_TO_THE_TOOL):
        if frame is None:
            break
        if frame.f_code.co_qualname in ("BaseTool.run", "BaseTool.arun"):
            return frame.f_locals
        frame = frame.f_back
    return {}


def _field(message: object, name: str) -> Any:
    # A missing attribute of a pydantic model takes far longer to find than a missing key.
    return (message if isinstance(message, dict) else getattr(message, "__dict__", {})).get(name)
