"""Reads what one span tells, by the GenAI conventions v0.1.0 and their earlier names, or by OpenInference."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from otel_novaberg.integrations.model_calls import token_count, tool_names
from otel_novaberg.model import attributes as names
from otel_novaberg.model.record import TOOL_ERROR, CallStatus, NotRun, Stamp
from otel_novaberg.recording import FinishedSpan
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure
from otel_novaberg.traces.span import Role

_SPAN_KIND = "openinference.span.kind"
_USERS = ("user.id", "enduser.id", "enduser.pseudo.id")
_CONVERSATIONS = (names.CONVERSATION_ID, "session.id")
_AGENTS = (names.AGENT_NAME, "agent.name")
_MODELS = (names.REQUEST_MODEL, "llm.request.model_name", "llm.model_name", "gen_ai.response.model")
_TOOLS = (names.TOOL_NAME, "tool.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_INPUT_TOKENS = (names.INPUT_TOKENS, "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = (names.OUTPUT_TOKENS, "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value")
_RESULTS = ("gen_ai.tool.call.result", "output.value")
_ASKED_TOOL = re.compile(r"(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call\.)function\.name")
_OFFERED_TOOL = re.compile(r"llm\.tools\.\d+\.tool\.json_schema")
_HAND_OFF = "handoff to "
# All that a running span can tell about those below it.
TELLING_ATTRIBUTES = (*_USERS, *_CONVERSATIONS, *_AGENTS, *_TOOLS, names.OPERATION, _SPAN_KIND)


_ROLES = {
    "invoke_agent": Role.AGENT,
    "invoke_workflow": Role.WORKFLOW,
    "execute_tool": Role.TOOL,
    **dict.fromkeys(("chat", "text_completion", "generate_content"), Role.MODEL),
    "AGENT": Role.AGENT,
    "LLM": Role.MODEL,
    "TOOL": Role.TOOL,
}


class Step(msgspec.Struct, kw_only=True):
    """What one span tells, whichever convention it follows. Nothing is masked or cut yet."""

    stamp: Stamp
    role: Role = Role.OTHER
    name: str = ""  # of the agent, workflow, model or tool
    agent: str = ""
    user: str = ""
    conversation: str = ""
    status: CallStatus = CallStatus.OK
    not_run: NotRun | None = None
    failure: Failure | None = None
    call_id: str = ""
    asked_for: list[tuple[str, str]] = []  # the id and the tool of each call that a model wants
    verdicts: list[tuple[str, str, CallStatus]] = []  # what an agent's span says of calls that have no span
    offered: list[str] = []
    input_tokens: int | None = None
    output_tokens: int | None = None
    arguments: Any = None  # of a tool; like its result, they are stored only if content is captured
    result: Any = None


def is_wanted(attribute: str) -> bool:
    """Whether a span with this attribute must be read. Of any other, only its place in the trace matters."""
    return attribute.startswith((names.PREFIX, "gen_ai.", _SPAN_KIND, *_USERS, *_CONVERSATIONS, *_AGENTS))


def read_step(span: FinishedSpan) -> Step:
    found = span.attributes
    step = Step(
        stamp=span.stamp,
        role=_role(span),
        agent=_text(found, _AGENTS),
        user=_text(found, _USERS),
        conversation=_text(found, _CONVERSATIONS),
        failure=span.failure,
    )
    step.status = CallStatus.FAILED if step.failure else CallStatus.OK
    if step.role in (Role.OTHER, Role.RECORDED):
        return step
    if step.role is Role.MODEL:
        _read_model_call(span, step)
    elif step.role is Role.TOOL:
        _read_tool_call(span, step)
    else:
        step.name = step.agent or _text(found, ["gen_ai.workflow.name"]) or _name_after_operation(span)
        # A span's own name is often that of a method or of a model, so it never names the agent.
        step.agent = step.agent if step.role is Role.AGENT else ""
    if span.scope == "pydantic-ai":
        _read_pydantic_ai(span, step)
    elif span.scope.endswith("openai_agents"):
        _read_openai_agents(span, step)
    return step


def early_attributes(name: str, scope: str, parent_scope: str, found: Mapping[str, Any]) -> dict[str, str]:
    """Return what a running span will say only as it ends.

    OpenInference names an agent of the OpenAI Agents SDK that late. Until then, the span's own name is the agent's.
    """
    is_such_an_agent = scope.endswith("openai_agents") and parent_scope == scope and found.get(_SPAN_KIND) == "AGENT"
    return {"agent.name": name} if is_such_an_agent else {}


def parsed(value: Any) -> Any:
    """Return a structured attribute, which a sender may have written as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("[", "{")) else value
    except (ValueError, RecursionError):
        return value


def _role(span: FinishedSpan) -> Role:
    found = span.attributes
    is_marked = names.RECORDED_MARK in str(found.get("metadata")) or any(names.RECORDED_MARK in key for key in found)
    if is_marked or names.is_record(found):
        return Role.RECORDED
    roles = (_ROLES.get(str(found.get(key))) for key in (names.OPERATION, _SPAN_KIND))
    return next(filter(None, roles), Role.OTHER)


def _read_model_call(span: FinishedSpan, step: Step) -> None:
    found = span.attributes
    step.name = _text(found, _MODELS)
    step.input_tokens, step.output_tokens = _count(found, _INPUT_TOKENS), _count(found, _OUTPUT_TOKENS)
    # Further messages are other candidates, which the agent does not follow.
    parts = _items(value_at(parsed(found.get("gen_ai.output.messages")), "0.parts"))
    calls = [(part.get("id"), part.get("name")) for part in parts if part.get("type") == "tool_call"]
    calls = calls or [(found.get(key[1] + "id"), found[key[0]]) for key in map(_ASKED_TOOL.fullmatch, found) if key]
    step.asked_for = [(str(call_id or ""), name) for call_id, name in calls if isinstance(name, str) and name]
    tools = _items(parsed(found.get("gen_ai.tool.definitions")))
    tools = tools or [parsed(found[key]) for key in found if _OFFERED_TOOL.fullmatch(key)]
    step.offered = tool_names(tools)


def _read_tool_call(span: FinishedSpan, step: Step) -> None:
    step.name = _text(span.attributes, _TOOLS) or _name_after_operation(span)
    step.call_id = _text(span.attributes, _CALL_IDS)
    step.arguments, step.result = _first(span.attributes, _ARGUMENTS), _first(span.attributes, _RESULTS)
    # OpenInference's LangChain spans end well where the tool paused, or where its error was handled.
    answer = parsed(span.attributes.get("output.value"))
    if value_at(answer, "data.status") == "error" and value_at(answer, "type") == "tool":
        step.status, step.failure = CallStatus.FAILED, Failure(TOOL_ERROR)
    elif any("GraphInterrupt" in str(told.get("exception.type")) for _, told in span.events):
        step.status, step.failure = CallStatus.WAITING, None


def _read_pydantic_ai(span: FinishedSpan, step: Step) -> None:
    """Read its approvals. Its structured output looks like a tool, and is none."""
    found = span.attributes
    step.asked_for = [call for call in step.asked_for if not call[1].startswith("final_result")]
    step.offered = [name for name in step.offered if not name.startswith("final_result")]
    if str(found.get("logfire.msg")).startswith("running output function"):
        step.role = Role.OTHER
    if deferred := found.get("pydantic_ai.tool.deferral.name"):
        step.status, step.failure = CallStatus.WAITING if deferred == "ApprovalRequired" else CallStatus.UNKNOWN, None
    step.verdicts = [
        (_text(told, _CALL_IDS), _text(told, _TOOLS), CallStatus.NOT_RUN)
        for _, told in span.events
        if told.get("pydantic_ai.approval.approved") is False
    ] + [
        (str(call.get("tool_call_id")), str(call.get("tool_name")), CallStatus.WAITING)
        for call in _items(value_at(parsed(found.get("final_result")), "approvals"))
        if "tool_call_id" in call
    ]


def _read_openai_agents(span: FinishedSpan, step: Step) -> None:
    """Its span of a tool also ends well where the tool only waits for approval. A result alone shows that it ran."""
    if step.role is Role.AGENT and "agent.name" not in span.attributes:
        step.role, step.agent = Role.WORKFLOW, ""
    elif step.role is not Role.TOOL:
        return
    elif span.name.startswith(_HAND_OFF) and "tool.name" not in span.attributes:
        step.name = "transfer_to_" + re.sub(r"\W", "_", span.name.removeprefix(_HAND_OFF)).lower()
    elif step.failure and "was manually rejected" in step.failure.message:
        step.status, step.not_run, step.failure = CallStatus.NOT_RUN, NotRun.REJECTED, None
    elif not step.failure and "output.value" not in span.attributes:
        step.status = CallStatus.UNKNOWN


def _name_after_operation(span: FinishedSpan) -> str:
    return span.name.removeprefix(str(span.attributes.get(names.OPERATION, ""))).strip()


def _first(found: Mapping[str, Any], keys: Iterable[str]) -> Any:
    return next((found[key] for key in keys if found.get(key) not in (None, "")), None)


def _text(found: Mapping[str, Any], keys: Iterable[str]) -> str:
    """Return a name or an id. One that is no text is spelled out, or that of a span further up would stand in."""
    value = _first(found, keys)
    return "" if value is None else str.__str__(value) if isinstance(value, str) else json.dumps(value, default=str)


def _count(found: Mapping[str, Any], keys: Iterable[str]) -> int | None:
    return token_count(_first(found, keys))


def _items(value: object) -> Sequence[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list | tuple) else []
