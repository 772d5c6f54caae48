"""Corrects a `SpanStep` for the frameworks whose spans depart from the conventions."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from otel_novaberg.integrations.genai.step import RawCall, SpanStep, first, items, parsed, text
from otel_novaberg.model.attributes import TOOL_NAME
from otel_novaberg.model.record import TOOL_ERROR, CallStatus, NotRun
from otel_novaberg.recording import FinishedSpan
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure
from otel_novaberg.traces.span import Role

_HAND_OFF = "handoff to "
_CALLS_A_MODEL = re.compile(r".*\.a?(stream_)?(chat|complete)")


def read_framework(span: FinishedSpan, step: SpanStep) -> None:
    """Correct *step*, which holds what the conventions say of *span*."""
    for ending, read in _BY_SCOPE.items():
        if span.scope.endswith(ending):
            read(span, step)


def _pydantic_ai(span: FinishedSpan, step: SpanStep) -> None:
    """Read Pydantic AI's approvals, and drop its structured output, which looks like a tool call."""
    found = span.attributes
    step.asked_for = [call for call in step.asked_for if not call.tool.startswith("final_result")]
    step.offered = [name for name in step.offered if not name.startswith("final_result")]
    if str(found.get("logfire.msg")).startswith("running output function"):
        step.role = Role.OTHER
    if deferred := found.get("pydantic_ai.tool.deferral.name"):
        step.end_as(CallStatus.WAITING if deferred == "ApprovalRequired" else CallStatus.UNKNOWN)
    elif found.get("pydantic_ai.tool.failure_stage") == "validation":
        step.end_as(CallStatus.NOT_RUN)
    step.verdicts += [
        RawCall(text(told, ["gen_ai.tool.call.id"]), text(told, [TOOL_NAME]), CallStatus.NOT_RUN)
        for _, told in span.events
        if told.get("pydantic_ai.approval.approved") is False
    ] + [
        RawCall(str(call.get("tool_call_id")), str(call.get("tool_name")), CallStatus.WAITING, call.get("args"))
        for call in items(value_at(parsed(found.get("final_result")), "approvals"))
        if "tool_call_id" in call
    ]


def _openai_agents(span: FinishedSpan, step: SpanStep) -> None:
    """Read hand-offs and approvals. A tool's span also ends well while it waits, so only a result shows a run."""
    message = step.failure.message if step.failure else ""
    if step.role is Role.AGENT and not step.agent:
        step.role = Role.WORKFLOW
    elif step.role is not Role.TOOL:
        return
    elif span.name.startswith(_HAND_OFF) and "tool.name" not in span.attributes:
        step.name = "transfer_to_" + re.sub(r"\W", "_", span.name.removeprefix(_HAND_OFF)).lower()
        step.is_hand_off, step.arguments, step.result = True, None, None  # these only name the two agents
        if message.startswith("Multiple handoffs requested"):  # the error is that of the others, which were ignored
            step.end_as(CallStatus.OK)
    elif "was manually rejected" in message:
        step.end_as(CallStatus.NOT_RUN, NotRun.REJECTED)
    elif message.startswith("Function span cancelled"):
        step.failure = Failure("CancelledError")
    elif not step.failure and step.result is None and "output.value" not in span.attributes:
        step.end_as(CallStatus.UNKNOWN)


def _langchain(_: FinishedSpan, step: SpanStep) -> None:
    """Unwrap a tool's result from its message, which also says whether an error was handled."""
    answer = parsed(step.result)
    if value_at(answer, "type") == "tool":  # OpenInference
        step.result = value_at(answer, "data", answer)
    elif isinstance(answer, dict) and answer.keys() == {"output", "kwargs"}:  # OpenLLMetry
        is_message = value_at(answer, "output.kwargs.type") == "tool"
        step.result = answer["output"]["kwargs"] if is_message else answer["output"]
        step.arguments = _inside(step.arguments, "inputs")


def _strands(span: FinishedSpan, step: SpanStep) -> None:
    """Read the messages, which Strands keeps in events. A tool that paused or was left ends without a status."""
    events = dict(span.events)
    blocks = items(parsed(step.result or events.get("gen_ai.choice", {}).get("message")))
    if step.role is Role.MODEL:
        uses = items([block.get("toolUse") for block in blocks])
        step.asked_for += [RawCall(text(it, ["toolUseId"]), text(it, ["name"]), None, it.get("input")) for it in uses]
    elif step.role is Role.TOOL:
        step.arguments = step.arguments or events.get("gen_ai.tool.message", {}).get("content")
        step.result = first(blocks[0], ("text", "json")) if len(blocks) == 1 else blocks or None
        status = first(span.attributes, ("gen_ai.tool.status", "tool.status"))
        if status == "error" and not step.failure:
            step.status, step.failure = CallStatus.FAILED, Failure(TOOL_ERROR)
        elif not (step.failure or status):
            step.end_as(CallStatus.UNKNOWN)


def _google_adk(span: FinishedSpan, step: SpanStep) -> None:
    """Read a tool's result, as only that shows whether the call ran, waits for confirmation or was rejected."""
    step.asked_for = [call._replace(id="") for call in step.asked_for]  # it makes up other ids for the calls' spans
    if step.role is not Role.TOOL:
        return
    found = span.attributes
    step.role = Role.OTHER if step.name == "(merged tools)" else step.role
    step.call_id = "" if step.call_id == "<not specified>" else step.call_id
    step.arguments = step.arguments or found.get("gcp.vertex.agent.tool_call_args")
    result = parsed(step.result or found.get("gcp.vertex.agent.tool_response")) or None
    result = value_at(result, "response", result) if "output.value" in found else result
    step.result = result["result"] if isinstance(result, dict) and result.keys() == {"result"} else result
    error = str(value_at(result, "error"))
    if error.startswith("This tool call requires confirmation"):
        step.end_as(CallStatus.WAITING)
    elif error == "This tool call is rejected.":
        step.end_as(CallStatus.NOT_RUN, NotRun.REJECTED)
    elif result is None and (not step.failure or step.failure.type == "TOOL_ERROR"):
        step.end_as(CallStatus.UNKNOWN)


def _smolagents(span: FinishedSpan, step: SpanStep) -> None:
    """Read an agent's name from its span's. A nameless agent's span has the name of its class."""
    if step.role is Role.AGENT and span.name.endswith(".run") and not span.name.endswith("Agent.run"):
        step.name = step.agent = step.agent or span.name.removesuffix(".run")
    step.arguments = _inside(step.arguments, "kwargs")


def _llama_index(span: FinishedSpan, step: SpanStep) -> None:
    """Drop the model spans of methods that only prepare a request, and unwrap a tool's input and output."""
    if step.role is Role.MODEL and not _CALLS_A_MODEL.fullmatch(span.name):
        step.role = Role.OTHER
    step.arguments = _inside(step.arguments, "kwargs")
    output = parsed(step.result)
    step.result = output if value_at(output, "is_error") is True else _inside(output, "raw_output")


def _inside(value: Any, key: str) -> Any:
    return value_at(parsed(value), key, value)


_BY_SCOPE: Mapping[str, Callable[[FinishedSpan, SpanStep], None]] = {
    "pydantic-ai": _pydantic_ai,
    "openai_agents": _openai_agents,
    "langchain": _langchain,
    "strands.telemetry.tracer": _strands,
    "gcp.vertex.agent": _google_adk,
    "google_adk": _google_adk,
    "smolagents": _smolagents,
    "llama_index": _llama_index,
}
