"""Makes what a span tells safe to keep: masked, cut, and without chat text unless content is captured."""

from dataclasses import replace
from typing import Any

from otel_novaberg.integrations.genai.step import RawCall, SpanStep, parsed
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import (
    NO_DECISION,
    TOKEN_COUNTS,
    TOOL,
    CallStatus,
    Decision,
    Evidence,
    Kind,
    Outcome,
    Pair,
    Record,
    id_source,
)
from otel_novaberg.recording import RecordContext, Recorder, read_result, subjects_of, with_fields
from otel_novaberg.support.ids import found_id
from otel_novaberg.traces.span import WORK, HostOverride, ReportedCall, Role, Span

_KINDS = {Role.AGENT: Kind.DECISION, Role.WORKFLOW: Kind.RUN, Role.MODEL: Kind.MODEL, Role.TOOL: Kind.TOOL}


def running_span(
    step: SpanStep, recorder: Recorder, running: RecordContext | None = None, pair: Pair | None = None
) -> Span:
    """Return what a span tells those below it. It began in the *running* turn, if any. *pair* overrides its own."""
    stamp, limits, profile = step.stamp, recorder.settings.limits, (running or recorder).builder.profile
    # To ask a turn for its id would fix that id, perhaps before the graph's state has named it.
    running = running if step.role in _KINDS else None
    agent = found_id(step.agent, limits)
    return Span(
        trace_id=f"{stamp.trace_id:032x}",
        span_id=f"{stamp.span_id:016x}",
        parent_id=f"{stamp.parent_span_id:016x}" if stamp.parent_span_id else "",
        start_ns=stamp.time_ns + (running.turn.offset_ns if running else 0),
        role=step.role,
        name=found_id(step.name, limits),
        user="" if pair else found_id(step.user, limits),
        conversation=found_id(step.conversation, limits),
        agent=agent,
        node=agent and profile.canonical_node(agent),
        may_begin_turn=bool(step.user or agent) or step.role is Role.AGENT,
        given=_host_override(running, pair) if step.role in _KINDS else None,
        default_character=recorder.profile.name,
        timeout_seconds=recorder.profile.turn_timeout_seconds,
    )


def ended_span(
    step: SpanStep, recorder: Recorder, running: RecordContext | None = None, pair: Pair | None = None
) -> Span:
    """Like `running_span`, with all that the span has to say of itself."""
    span, limits = running_span(step, recorder, running, pair), recorder.settings.limits
    span.end_ns = span.start_ns + (step.stamp.duration_ns or 0)
    builder = (running or recorder).builder
    given_pair = pair or (running.turn.pair if running else None)
    labels = {**(running.turn.labels if running else {}), **arm_labels(given_pair)}
    record = _record(step, span.name, recorder, running, labels)
    span.row = with_fields({"service": step.stamp.service} if step.stamp.service else {}, record)
    if step.role in WORK:
        recorder.note_tools([step.name] if step.role is Role.TOOL else step.offered)
        span.call_id, span.is_hand_off = found_id(step.call_id, limits), step.is_hand_off
        span.seen_by = step.seen_by and digest(step.seen_by)
        span.asked_for = [_reported_call(call, recorder) for call in step.asked_for if call.tool]
        span.verdicts = [_reported_call(call, recorder) for call in step.verdicts]
    if tools := [call.tool for call in (*span.asked_for, *span.verdicts) if step.role is Role.MODEL]:
        chosen = builder.build(Kind.DECISION, span.name, Decision(choice={TOOL: tools})).choice.get(TOOL)
        span.chose = list(map(str, chosen)) if isinstance(chosen, list) else []
    return span


def _host_override(running: RecordContext | None, pair: Pair | None) -> HostOverride | None:
    if running is None:
        return pair and HostOverride(pair=pair, id_source=id_source(pair))
    turn_id, its_pair = running.turn.identity()
    return HostOverride(
        pair=pair or its_pair,
        id_source=id_source(pair or its_pair),
        turn_id=turn_id,
        conversation_id=running.turn.conversation_id,
        node=running.step and running.builder.profile.canonical_node(running.step),
    )


def _reported_call(call: RawCall, recorder: Recorder) -> ReportedCall:
    """Return what may be kept of a call that has no span of its own."""
    limits, action, status = recorder.settings.limits, recorder.profile.actions.get(call.tool), call.status
    if status is CallStatus.OK and call.result is not None:
        status = read_result(parsed(call.result), call.tool, action).status
    subjects = subjects_of(action, parsed(call.arguments), parsed(call.result)) if action else None
    return ReportedCall(
        found_id(call.id, limits), found_id(call.tool, limits), status, recorder.builder.subjects(subjects)
    )


def _record(
    step: SpanStep, name: str, recorder: Recorder, running: RecordContext | None, labels: dict[str, Any]
) -> Record:
    action, result = recorder.profile.actions.get(step.name), parsed(step.result)
    if step.status is CallStatus.OK and result is not None:
        step.status, step.failure = read_result(result, step.name, action)
    ending, fields = _ending(step, recorder), dict[str, Any](evidence=Evidence.REPORTED)
    if step.role is Role.MODEL:
        ending = replace(ending, offered={TOOL: step.offered})
        fields |= {name: getattr(step, name) for name in ("status", *TOKEN_COUNTS)}
        fields["provider"] = found_id(step.provider, recorder.settings.limits)
    elif step.role is Role.TOOL:
        fields |= {"status": step.status, "about": action and subjects_of(action, parsed(step.arguments), result)}
        if recorder.settings.capture_content:
            fields["content"] = {"arguments": parsed(step.arguments), "result": result}
    elif step.role is Role.AGENT:
        name = name or "agent"
    kind = _KINDS.get(step.role, Kind.TURN) if name or step.role is not Role.WORKFLOW else Kind.TURN
    return (running or recorder).builder.build(kind, name, ending, labels=labels, **fields)


def _ending(step: SpanStep, recorder: Recorder) -> Decision:
    if step.failure:
        return recorder.ending_for_failure(step.failure)
    if step.status is CallStatus.WAITING or step.is_cancelled:
        return Decision(outcome=Outcome.INTERRUPTED)
    return Decision(reason=step.not_run) if step.not_run else NO_DECISION
