"""Sees what a function tool really did. The SDK's hooks get only the text for the model, even after an exception."""

import copy
import functools
import inspect
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agents import FunctionTool, ToolGuardrailFunctionOutput, ToolInputGuardrail, default_tool_error_function
from agents.mcp import MCPUtil

from otel_novaberg.integrations.agent_loop import AgentDefinition
from otel_novaberg.integrations.openai_agents.hooks import ApprovalRequired, RunRecording
from otel_novaberg.support.faults import never_raises

# The one private name that a status depends on: the tool's function, before the SDK turns its exception into text.
# Without it, only the SDK's default text for an error is read as one.
_BEFORE_HANDLING = "_invoke_tool_impl"
_WATCHED = "_otel_novaberg_watched"
_CLOCK_RESOLUTION_SECONDS = time.get_clock_info("monotonic").resolution


@dataclass
class _Seen:
    """What happened inside a call, beside its result."""

    is_error: bool = False
    runs: list[Any] = field(default_factory=list)


_SEEN: ContextVar[_Seen | None] = ContextVar("otel-novaberg-tool-call", default=None)


def recording_tool(tool: FunctionTool, agent: str, definition: AgentDefinition) -> FunctionTool:
    """Return a copy of *tool* that reports its calls to the run in which they are made, and keeps to its rules."""
    if tool.name not in definition.with_rules:
        return never_raises(_recording_copy)(tool, agent) or tool

    async def check_rules(data: Any) -> ToolGuardrailFunctionOutput:
        call_id, recording = data.context.tool_call_id, RunRecording.running()
        if recording is None:
            refusal = definition.refusal_unseen(tool.name)
        elif call_id in recording.admitted:  # the host has the guardrails run before an approval, too
            refusal = None
        else:
            call = recording.run.start_tool(tool.name, call_id, data.context.tool_arguments, agent)
            if not (refusal := await recording.run.refusal(call, tool.name)) and call:
                recording.admitted[call_id] = call
        return ToolGuardrailFunctionOutput.reject_content(refusal) if refusal else ToolGuardrailFunctionOutput.allow()

    # As the last guardrail, the check comes before the clock of a timeout, and its text need not fit an output schema.
    copied = _recording_copy(tool, agent)
    copied.tool_input_guardrails = [
        *(tool.tool_input_guardrails or ()),
        ToolInputGuardrail(check_rules, "action_rules"),
    ]
    return copied


def _recording_copy(tool: FunctionTool, agent: str) -> FunctionTool:
    copied = copy.copy(tool)
    is_handled = hasattr(copied.on_invoke_tool, _BEFORE_HANDLING) and copied.on_invoke_tool is not tool.on_invoke_tool
    holder, name = (copied.on_invoke_tool, _BEFORE_HANDLING) if is_handled else (copied, "on_invoke_tool")
    invoke = getattr(holder, name)

    @functools.wraps(invoke)
    async def invoke_recording(context: Any, arguments: str) -> Any:
        if (recording := RunRecording.running()) is None:
            return await invoke(context, arguments)
        run, call_id, seen = recording.run, getattr(context, "tool_call_id", ""), _Seen()
        if (call := recording.admitted.pop(call_id, None)) is None:
            call = run.start_tool(tool.name, call_id, arguments, agent)
            # No guardrail runs when an agent that is a tool goes on after a pause.
            if refusal := await run.refusal(call, tool.name):
                return refusal
        started_at, token = recording.started_at.pop(call_id, time.monotonic()), _SEEN.set(seen)
        try:
            with recording.apart(call):
                result = await invoke(context, arguments)
        except BaseException as error:
            # A timeout reaches the tool as a cancellation.
            seconds = time.monotonic() - started_at + _CLOCK_RESOLUTION_SECONDS
            is_late = not isinstance(error, Exception) and seconds >= (tool.timeout_seconds or float("inf"))
            run.end_tool(call, error=TimeoutError() if is_late else error)
            raise
        finally:
            _SEEN.reset(token)
        if getattr(tool, "_is_agent_tool", False) and any(nested.interruptions for nested in seen.runs):
            recording.paused_inside.add(call_id)
            run.end_tool(call, error=ApprovalRequired())
        else:
            is_error = seen.is_error or (not is_handled and _is_the_text_for_an_error(context, result))
            run.end_tool(call, {"isError": True, "content": result} if is_error else result)
        return result

    setattr(holder, name, invoke_recording)
    return copied


def note_nested_run(result: object) -> None:
    if seen := _SEEN.get():
        seen.runs.append(result)


@functools.cache
def watch_mcp_calls() -> None:
    """Wrap the method that each call of an MCP tool goes through, also of one that the host has listed by itself."""
    plain = vars(MCPUtil)["invoke_mcp_tool"].__func__

    @functools.wraps(plain)
    async def invoke_mcp_tool(cls: type, /, server: Any, *args: Any, **options: Any) -> Any:
        if _SEEN.get():
            _watch_for_errors(server)
        return await plain(cls, server, *args, **options)

    setattr(MCPUtil, plain.__name__, classmethod(invoke_mcp_tool))


@never_raises
def _watch_for_errors(server: Any) -> None:
    """Have an MCP server tell us of `isError`, which the SDK passes only to the server's extractor of custom data."""
    extract = getattr(server, "custom_data_extractor", None)
    if hasattr(extract, _WATCHED):
        return

    async def extract_watching(call: Any) -> Any:
        if call.is_error and (seen := _SEEN.get()):
            seen.is_error = True
        data = extract(call) if extract else None
        return await data if inspect.isawaitable(data) else data

    setattr(extract_watching, _WATCHED, True)
    server.custom_data_extractor = extract_watching


def _is_the_text_for_an_error(context: Any, result: object) -> bool:
    return isinstance(result, str) and result == default_tool_error_function(context, Exception())
