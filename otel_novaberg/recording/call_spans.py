"""The spans of calls that our own hook sees. An integration says what happened, and all judgement is made here."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from otel_novaberg.actions.calls import Call, CallSource
from otel_novaberg.actions.rules import Admission, AdmissionRequest, Refusal, unchecked
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import (
    NO_DECISION,
    TOKEN_COUNTS,
    TOOL,
    CallStatus,
    Decision,
    Evidence,
    Kind,
    NotRun,
    Outcome,
)
from otel_novaberg.recording.context import RecordContext
from otel_novaberg.recording.nodes import NodeSpan
from otel_novaberg.recording.pauses import AskedCall
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.recording.results import read_result, subjects_of
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import off_the_loop

_STATUS_BY_OUTCOME: dict[str | None, CallStatus] = {
    None: CallStatus.OK,
    Outcome.FAILED: CallStatus.FAILED,
    Outcome.INTERRUPTED: CallStatus.UNKNOWN,
}


class _CallSpan:
    def __init__(self, recorder: Recorder, where: RecordContext, node: str, kind: Kind, name: str) -> None:
        self._recorder, self._node = recorder, node
        self._span = recorder.start(kind, name, where)
        self._call = (kind, name)
        where.open_calls.append(self._call)

    def discard(self) -> None:
        """Record nothing, as for a reply that came from a cache."""
        self._span.where.open_calls.remove(self._call)

    def _end(self, ending: Decision, status: CallStatus | None = None, **fields: Any) -> None:
        self.discard()
        self._recorder.end(
            self._span, ending, node=self._node, status=status or _STATUS_BY_OUTCOME[ending.outcome], **fields
        )


class ModelSpan(_CallSpan):
    """One call of a *provider*'s model, which was *offered* these tools."""

    def __init__(self, caller: NodeSpan, model: str, offered: Sequence[str], provider: str = "") -> None:
        super().__init__(caller.recorder, caller.where, caller.node, Kind.MODEL, model)
        self.caller = caller
        self._offered = {TOOL: offered} if offered else {}
        self._known = {"evidence": Evidence.OBSERVED, "provider": provider}
        caller.recorder.note_tools(offered)

    def end(self, token_counts: Sequence[int | None], model: str = "") -> None:
        """End the call. A count of None is unknown. *model* is used if the request named none."""
        tokens = dict(zip(TOKEN_COUNTS, token_counts, strict=True))
        self.caller.add_tokens("input_tokens", tokens["input_tokens"])
        self.caller.add_tokens("output_tokens", tokens["output_tokens"])
        self._span.step = self._span.step or model
        self._end(Decision(offered=self._offered), None, **tokens, **self._known)

    def end_with_error(self, error: BaseException) -> None:
        self._end(replace(self._recorder.ending_for_error(error), offered=self._offered), None, **self._known)


class ToolCall(_CallSpan):
    """One attempt to run a tool. Its arguments and result are stored only if content is captured."""

    def __init__(self, recorder: Recorder, where: RecordContext, node: str, tool: str, arguments: object) -> None:
        super().__init__(recorder, where, node, Kind.TOOL, tool)
        self.tool, self._arguments = tool, arguments
        self._action = recorder.profile.actions.get(tool)
        # A tool may change its arguments, so the subjects among them are read now.
        self._about = subjects_of(self._action, arguments) if self._action else {}
        self._admission: Admission | None = None
        self._source = self._once_id = ""
        self._has_ended = self._is_repeat = False

    def refusal(self) -> str | None:
        """Check the action's rules. If they stop the call, record that, and return what to tell the model."""
        if not (self._action and self._action.has_rules):
            return None
        try:
            return self._apply_decision(self._begin_admission().refusal())
        except BaseException as error:
            return self._refuse_after_error(self._action, error)

    async def refusal_async(self) -> str | None:
        if not (self._action and self._action.has_rules):
            return None
        try:
            return self._apply_decision(await off_the_loop(self._begin_admission().refusal))
        except BaseException as error:
            return self._refuse_after_error(self._action, error)

    def _begin_admission(self) -> Admission:
        recorder, turn = self._recorder, self._span.where.turn
        turn_id, pair = turn.identity()
        self._once_id = self._open_id() if self._action and self._action.once else ""
        request = AdmissionRequest(
            tool=self.tool,
            pair=pair,
            turn_id=turn_id,
            conversation_id=turn.conversation_id,
            call_id=self._once_id,
            subjects=recorder.builder.subjects_by_key(self._about),
            in_this_turn=[Call.of(record) for record in turn.calls.copy() if record.pair == pair],
        )
        self._admission = Admission(
            recorder.history, recorder.profile.actions, request, recorder.settings.limits.store_seconds
        )
        return self._admission

    def _apply_decision(self, refusal: Refusal | None) -> str | None:
        if refusal:
            # A resumed run may ask again for the very call that stands in its way, whose row must stay.
            self._is_repeat, self._once_id, self._source = self._once_id in refusal.call_ids, "", refusal.rule
            self.never_ran(NotRun.BLOCKED)
        elif self._once_id:
            self._source = CallSource.ONCE
            self._recorder.announce(self._span, node=self._node, status=CallStatus.UNKNOWN, **self._fields())
        return refusal and refusal.text

    def _refuse_after_error(self, action: Action, error: BaseException) -> str | None:
        """Refuse the call after an error in the check of its rules. A cancellation is then raised again."""
        text = self._apply_decision(unchecked(self.tool, action))
        if not isinstance(error, Exception):
            raise error
        report(f"The rules of {self.tool!r} cannot be checked, so it does not run", error)
        return text

    def end(self, result: object) -> None:
        """Read what the tool returned, and record what came of it."""
        if self._has_ended:  # a rule has stopped it
            return
        try:
            status, failure = read_result(result, self.tool, self._action)
            if self._action:
                later = subjects_of(self._action, None, result)
                self._about = {path: before or later[path] for path, before in self._about.items()}
        except Exception as error:
            report(f"The result of {self.tool!r} cannot be read, so what came of the call is unknown", error)
            status, failure = CallStatus.UNKNOWN, None
        self._finish(self._recorder.ending_for_failure(failure) if failure else NO_DECISION, status, result)

    def end_with_failure(self, failure: Failure, result: object = None) -> None:
        """Record an error that the framework handled, and passed on to the model as the tool's *result*."""
        self._finish(self._recorder.ending_for_failure(failure), None, result)

    def end_with_error(self, error: BaseException) -> None:
        ending = self._recorder.ending_for_error(error)
        if ending.outcome is Outcome.INTERRUPTED and isinstance(error, Exception):
            self._pause(ending)
        else:
            self._finish(ending)

    def never_ran(self, cause: NotRun | None) -> None:
        """Record that the call was stopped on its way to the tool."""
        self._finish(Decision(reason=cause), CallStatus.NOT_RUN)

    def _pause(self, ending: Decision) -> None:
        """Record that the tool has asked for a person. It runs again from its start once they have answered."""
        self._finish(ending, CallStatus.WAITING if self._once_id else None)

    def _stored_id(self) -> str:
        """Return the id that ties this row to an earlier one of the call, if it has any."""
        return ""

    def _open_id(self) -> str:
        """Return an id for a row that a later one will replace."""
        return os.urandom(8).hex()

    def _fields(self) -> dict[str, Any]:
        call_id = self._once_id or ("" if self._is_repeat else self._stored_id())
        evidence = self._recorder.evidence_for(self.tool)
        return {"call_id": call_id, "evidence": evidence, "about": self._about, "source": self._source}

    def _finish(self, ending: Decision, status: CallStatus | None = None, result: object = None) -> None:
        if self._has_ended:
            return
        self._has_ended, status = True, status or _STATUS_BY_OUTCOME[ending.outcome]
        captures = self._recorder.settings.capture_content
        content = {"arguments": self._arguments, "result": result} if captures else None
        self._end(ending, status, content=content, **self._fields())
        if self._admission:
            call = Call(tool=self.tool, status=status, error_type=ending.error_type, error=str(ending.reason or ""))
            self._admission.end(CallStatus.UNKNOWN if call.is_in_doubt else status)


def refusal_unseen(recorder: Recorder, tool: str) -> str | None:
    """Return what to tell the model of a call that cannot be tied to a turn, if *tool* has rules."""
    action = recorder.profile.actions.get(tool)
    return unchecked(tool, action).text if action and action.has_rules else None


class ToolSpan(ToolCall):
    """A tool call within a run, which settles the model's request for it."""

    def __init__(self, caller: NodeSpan, tool: str, call_id: str, arguments: object) -> None:
        requests = caller.run.requests
        is_known = bool(call_id) and requests.knows(call_id)
        asked = requests.take(call_id, tool)
        if asked and asked.tool != tool:
            requests.never_started(asked._replace(watched=True), NotRun.REPLACED)
        super().__init__(caller.recorder, caller.where, caller.node, tool, arguments)
        self.caller = caller
        # A resumed run may carry out what a model asked for in another process, which left no pause here.
        self.was_asked_for = asked is not None or is_known or (caller.run.resumes and bool(call_id))
        self._request = AskedCall(asked.id if asked else call_id, tool, caller.node, caller.where.agent, True)
        self._closes_a_row = self.was_asked_for and (asked is None or asked.tool == tool)
        caller.recorder.note_tools([tool])

    def _pause(self, ending: Decision) -> None:
        """Give the call back to the run's requests, which record it as waiting."""
        self.discard()
        about = self.caller.subjects(self.tool, self._arguments)
        self.caller.run.requests.add(self._request._replace(about=about), by_a_model=False)
        if self._admission:
            self._admission.end(CallStatus.WAITING)

    def _stored_id(self) -> str:
        return self.caller.run.requests.stored_id(self._request) if self._closes_a_row else ""

    def _open_id(self) -> str:
        """Return an id that derives from the request, so that a pause before or within the tool has the same one."""
        if not self._request.id:
            if earlier := self._stored_id():
                return earlier
            self._request = self._request._replace(id=super()._open_id())
        return self.caller.run.requests.stored_id(self._request, stays_open=True)
