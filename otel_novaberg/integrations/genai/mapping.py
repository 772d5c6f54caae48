"""Reads what one span tells, by the GenAI conventions v0.1.0 and their earlier names, or by OpenInference."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from otel_novaberg.integrations.genai.frameworks import read_framework
from otel_novaberg.integrations.genai.step import RawCall, SpanStep, first, items, parsed, text
from otel_novaberg.integrations.model_calls import token_count, tool_names
from otel_novaberg.model import attributes as names
from otel_novaberg.model.record import CallStatus
from otel_novaberg.recording import FinishedSpan
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure
from otel_novaberg.traces.span import CALLS, Role

_SPAN_KIND = "openinference.span.kind"
_OPERATIONS = (names.OPERATION, _SPAN_KIND, "llm.request.type")
_USERS = ("user.id", "enduser.id", "enduser.pseudo.id")
_CONVERSATIONS = (names.CONVERSATION_ID, "session.id")
_AGENTS = (names.AGENT_NAME, "agent.name")
_MODELS = (names.REQUEST_MODEL, "llm.request.model_name", "llm.model_name", "gen_ai.response.model")
_TOOLS = (names.TOOL_NAME, "tool.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_INPUT_TOKENS = (names.INPUT_TOKENS, "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_CACHED_TOKENS = (
    names.CACHED_TOKENS,
    "gen_ai.usage.cache_read_input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_CACHE_WRITE_TOKENS = (
    names.CACHE_WRITE_TOKENS,
    "gen_ai.usage.cache_creation_input_tokens",
    "llm.token_count.prompt_details.cache_write",
)
_PROVIDERS = (names.PROVIDER, "llm.provider", "gen_ai.system")
_NO_PROVIDERS = ("unknown", "strands-agents", "langchain")  # what frameworks write there if they do not know
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value")
_MESSAGES = "gen_ai.output.messages"
_RESULTS = ("gen_ai.tool.call.result", "output.value")
_ASKED_TOOL = re.compile(
    r"((?:llm\.output_messages\.\d+\.message|gen_ai\.completion\.0)\.tool_calls\.\d+\.(?:tool_call\.)?)(function\.|)name"
)
_OFFERED_TOOL = re.compile(r"llm\.tools\.\d+\.tool\.json_schema")
_HIDDEN = "__REDACTED__"  # OpenInference's stand-in for content
_PAUSES = ("GraphInterrupt", "WaitingForEvent")
_CANCELLATIONS = ("CancelledError", "GeneratorExit", "KeyboardInterrupt", "SystemExit", "AbortError")
SKIPS = ("SkipToolExecution",)  # the result is then a hook's, which may have raised this before or after the call
# The attributes of a running span that decide whose the spans below it are.
OWNER_ATTRIBUTES = (*_USERS, *_CONVERSATIONS, *_AGENTS, *_TOOLS, names.OPERATION, _SPAN_KIND)


_ROLES = {
    "invoke_agent": Role.AGENT,
    "invoke_workflow": Role.WORKFLOW,
    "execute_tool": Role.TOOL,
    **dict.fromkeys(("chat", "text_completion", "generate_content"), Role.MODEL),
    # LiteLLM names an operation after its own function.
    **dict.fromkeys(("completion", "acompletion", "atext_completion", "responses", "aresponses"), Role.MODEL),
    "AGENT": Role.AGENT,
    "LLM": Role.MODEL,
    "TOOL": Role.TOOL,
}


def is_wanted(attribute: str) -> bool:
    """Whether a span with this attribute must be read. Of any other, only its place in the trace matters."""
    return attribute.startswith((names.PREFIX, "gen_ai.", _SPAN_KIND, *_USERS, *_CONVERSATIONS, *_AGENTS))


def read_step(span: FinishedSpan) -> SpanStep:
    found = span.attributes
    step = SpanStep(
        stamp=span.stamp,
        role=_role(span),
        agent=text(found, _AGENTS),
        user=text(found, _USERS),
        conversation=text(found, _CONVERSATIONS),
        failure=span.failure,
    )
    step.status = CallStatus.FAILED if step.failure else CallStatus.OK
    if step.role in (Role.OTHER, Role.RECORDED):
        step.name = text(found, _TOOLS) if step.role is Role.RECORDED else ""
        return step
    if step.role is Role.MODEL:
        _read_model_call(span, step)
    elif step.role is Role.TOOL:
        step.name, step.call_id = text(found, _TOOLS) or _name_after_operation(span), text(found, _CALL_IDS)
        step.arguments, result = first(found, _ARGUMENTS), first(found, _RESULTS)
        step.result = None if result == _HIDDEN else result
    else:
        step.name = step.agent or text(found, ["gen_ai.workflow.name"]) or _name_after_operation(span)
        # A span's own name is often that of a method or of a model, so it never names the agent.
        step.agent = step.agent if step.role is Role.AGENT else ""
    read_framework(span, step)
    # A span that records content and has no result may have been cancelled, which the Python SDK does not note.
    if step.status is CallStatus.OK and step.arguments and step.result is None and found.keys().isdisjoint(_RESULTS):
        step.end_as(CallStatus.UNKNOWN)
    _read_exception(span, step)
    return step


def early_attributes(name: str, scope: str, parent_scope: str, found: Mapping[str, Any]) -> dict[str, str]:
    """Return what a running span will say only as it ends.

    OpenInference names an agent of the OpenAI Agents SDK that late. Until then, the span's own name is the agent's.
    """
    is_such_an_agent = scope.endswith("openai_agents") and parent_scope == scope and found.get(_SPAN_KIND) == "AGENT"
    return {"agent.name": name} if is_such_an_agent else {}


def _role(span: FinishedSpan) -> Role:
    found = span.attributes
    is_marked = names.RECORDED_MARK in str(found.get("metadata")) or any(names.RECORDED_MARK in key for key in found)
    if is_marked or names.is_record(found):
        return Role.RECORDED
    if operations := [str(found[key]) for key in _OPERATIONS if key in found]:
        return next(filter(None, map(_ROLES.get, operations)), Role.OTHER)
    # The earliest conventions name no operation. Nor does Pydantic AI, for an attempt that it fell back from.
    has_answered = names.REQUEST_MODEL in found and first(found, _OUTPUT_TOKENS) is not None
    return Role.MODEL if has_answered or "pydantic_ai.model_request.attempt" in found else Role.OTHER


def _read_model_call(span: FinishedSpan, step: SpanStep) -> None:
    found = span.attributes
    step.name, step.seen_by = text(found, _MODELS), span.scope or span.name
    provider = text(found, _PROVIDERS).lower()
    step.provider = "" if provider in _NO_PROVIDERS else provider
    step.input_tokens, step.output_tokens = _count(found, _INPUT_TOKENS), _count(found, _OUTPUT_TOKENS)
    step.cached_tokens, step.cache_write_tokens = _count(found, _CACHED_TOKENS), _count(found, _CACHE_WRITE_TOKENS)
    of_the_cache = (step.cached_tokens or 0) + (step.cache_write_tokens or 0)
    if step.input_tokens is not None and step.input_tokens < of_the_cache:
        step.input_tokens += of_the_cache  # the sender has plainly counted them apart
    messages = first(found, [_MESSAGES]) or next((told[_MESSAGES] for _, told in span.events if _MESSAGES in told), "")
    # Further messages are other candidates, which the agent does not follow.
    parts = items(value_at(parsed(messages), "0.parts"))
    calls = [
        RawCall(text(part, ["id"]), text(part, ["name"]), None, part.get("arguments"))
        for part in parts
        if part.get("type") == "tool_call"
    ] or [
        RawCall(text(found, [key[1] + "id"]), text(found, [key[0]]), None, found.get(f"{key[1]}{key[2]}arguments"))
        for key in map(_ASKED_TOOL.fullmatch, found)
        if key
    ]
    # A tool that the provider has run has its result in the same message.
    answers = {text(part, ["id"]): part for part in parts if part.get("type") == "tool_call_response"}
    step.asked_for = [call for call in calls if call.tool and call.id not in answers]
    step.verdicts = [
        call._replace(status=CallStatus.OK, result=first(answers[call.id], ("response", "result")))
        for call in calls
        if call.tool and call.id in answers
    ]
    tools = items(parsed(found.get("gen_ai.tool.definitions")))
    tools = tools or [parsed(found[key]) for key in found if _OFFERED_TOOL.fullmatch(key)]
    step.offered = tool_names(tools)


def _read_exception(span: FinishedSpan, step: SpanStep) -> None:
    """Read an exception that is no failure, or that the span's status does not show."""
    raised = next((told for name, told in reversed(span.events) if name == "exception"), None)
    if step.status not in (CallStatus.OK, CallStatus.FAILED, CallStatus.UNKNOWN) or not (raised or step.failure):
        return
    failure = step.failure or Failure.reported(
        text(raised or {}, ["exception.type"]), text(raised or {}, ["exception.message"])
    )
    has_answered = step.result is not None or step.output_tokens is not None
    has_answered |= failure.type == "GeneratorExit" and step.role not in CALLS  # frameworks close their agents' streams
    if failure.type in _PAUSES and step.role is Role.TOOL:
        step.end_as(CallStatus.WAITING)
    elif failure.type in SKIPS and step.role is Role.TOOL:
        step.result = None
        step.end_as(CallStatus.UNKNOWN)
    elif failure.type in _CANCELLATIONS and (step.failure or not has_answered):
        step.end_as(CallStatus.UNKNOWN)
        step.is_cancelled = True
    elif step.role in CALLS and raised and not step.failure:
        if str(raised.get("exception.escaped")).lower() == "true":
            step.status, step.failure = CallStatus.FAILED, failure
        elif not has_answered:  # the call may have got over it, or not
            step.end_as(CallStatus.UNKNOWN)


def _name_after_operation(span: FinishedSpan) -> str:
    return span.name.removeprefix(str(span.attributes.get(names.OPERATION, ""))).strip()


def _count(found: Mapping[str, Any], keys: Iterable[str]) -> int | None:
    return token_count(first(found, keys))
