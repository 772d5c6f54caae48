"""The spans within a run: its nodes, and their calls of models and tools."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opentelemetry import context

from otel_novaberg.model.record import NO_DECISION, TOOL, Art, CallStatus, Decision, Kind, NotRun, Outcome
from otel_novaberg.recording.context import RecordContext, otel_context_for
from otel_novaberg.recording.pauses import AskedCall
from otel_novaberg.recording.runs import Run
from otel_novaberg.support.error_text import Failure

_STATUS_BY_OUTCOME: dict[str | None, CallStatus] = {
    None: CallStatus.OK,
    Outcome.FAILED: CallStatus.FAILED,
    Outcome.INTERRUPTED: CallStatus.UNKNOWN,
}


class NodeSpan:
    """One run of one node. Attach its `context` while the node works, and its `parent` afterwards.

    A node of a subgraph is the step `outer/inner`, and has the node *outer* that it runs in.
    """

    def __init__(self, run: Run, step: str, agent: str, outer: "NodeSpan | None" = None) -> None:
        workflow = run.workflow
        self.run = run
        self.recorder = workflow.recorder
        self.node = workflow.node_of(step)  # the profile's name for the step
        self.incomplete = False  # set it if some of the node's values could not be read; the record is marked as cut
        number, rerun = run.next_round(step)
        self._counts = {"round": number}
        self.where: RecordContext = RecordContext(
            turn=run.where.turn,
            builder=workflow.builder,
            owner=self.recorder,
            step=step,
            agent=agent,
            rerun=rerun,
            ids=(outer or run).where.ids,
        )
        self._span = self.recorder.start(Kind.DECISION, step, self.where)
        self.where.ids = self._span.started.ids
        self.parent = context.get_current()
        self.context = otel_context_for(self.where, self.parent)

    def add_tokens(self, name: str, count: int | None) -> None:
        if count is not None:
            self._counts[name] = self._counts.get(name, 0) + count

    def ask_for_tool(self, call_id: str, tool: str, *, watched: bool) -> None:
        """Note that the node's model wants a tool. *watched* says that the integration would see that tool run."""
        self.run.requests.add(AskedCall(call_id, tool, self.node, self.where.agent, watched))

    def note_caught(self, error: BaseException) -> None:
        """Record a failure that the node went round, as by a retry or a fallback."""
        ending = self.recorder.ending_for_error(error)
        self.recorder.instant(self.where, Kind.LOG, self.where.step, ending, node=self.node, art=Art.FEHLER)

    def end(self, decision: Decision, content: object = None, source: str = "") -> None:
        cut = int(self.incomplete)
        self.recorder.end(self._span, decision, node=self.node, content=content, source=source, cut=cut, **self._counts)

    def end_with_error(self, error: BaseException) -> None:
        """Record the node as failed or interrupted. An interrupted node pauses its run, and runs again on a resume."""
        ending = self.recorder.ending_for_error(error)
        if ending.outcome is Outcome.INTERRUPTED:
            self.run.note_interruption(self.where.step, self.where.rerun, asks_a_person=isinstance(error, Exception))
        self.end(ending)


class _CallSpan:
    def __init__(self, caller: NodeSpan, kind: Kind, name: str) -> None:
        self.caller = caller
        self._span = caller.recorder.start(kind, name, caller.where)
        self._call = (kind, name)
        caller.where.open_calls.append(self._call)

    def discard(self) -> None:
        """Record nothing, as for a reply that came from a cache."""
        self.caller.where.open_calls.remove(self._call)

    def _end(self, ending: Decision, **fields: Any) -> None:
        self.discard()
        status = _STATUS_BY_OUTCOME[ending.outcome]
        self.caller.recorder.end(self._span, ending, node=self.caller.node, status=status, **fields)


class ModelSpan(_CallSpan):
    """One call of a model, which was *offered* these tools."""

    def __init__(self, caller: NodeSpan, model: str, offered: Sequence[str]) -> None:
        super().__init__(caller, Kind.MODEL, model)
        self._offered = {TOOL: offered} if offered else {}
        caller.recorder.note_tools(offered)

    def end(self, input_tokens: int | None, output_tokens: int | None, model: str = "") -> None:
        """A count of None means that the model did not say. *model* counts where the request named none."""
        self.caller.add_tokens("input_tokens", input_tokens)
        self.caller.add_tokens("output_tokens", output_tokens)
        self._span.step = self._span.step or model
        self._end(Decision(offered=self._offered), input_tokens=input_tokens, output_tokens=output_tokens)

    def end_with_error(self, error: BaseException) -> None:
        self._end(replace(self.caller.recorder.ending_for_error(error), offered=self._offered))


class ToolSpan(_CallSpan):
    """One attempt to run a tool. Its arguments and result are stored only if content is captured."""

    def __init__(self, caller: NodeSpan, tool: str, call_id: str, arguments: object) -> None:
        requests = caller.run.requests
        is_known = bool(call_id) and requests.knows(call_id)
        asked = requests.take(call_id, tool)
        if asked and asked.tool != tool:
            requests.never_started(asked._replace(watched=True), NotRun.REPLACED)
        super().__init__(caller, Kind.TOOL, tool)
        # A resumed run may carry out what a model asked for in another process, which left no pause here.
        self.was_asked_for = asked is not None or is_known or (caller.run.resumes and bool(call_id))
        self._request = AskedCall(asked.id if asked else call_id, tool, caller.node, caller.where.agent, True)
        self._closes_a_row = self.was_asked_for and (asked is None or asked.tool == tool)
        self._arguments = arguments
        caller.recorder.note_tools([tool])

    def end(self, result: object) -> None:
        self._finish(NO_DECISION, result)

    def end_with_failure(self, failure: Failure, result: object = None) -> None:
        """Record an error that the framework handled, and passed on to the model as the tool's *result*."""
        self._finish(self.caller.recorder.ending_for_failure(failure), result)

    def end_with_error(self, error: BaseException) -> None:
        ending = self.caller.recorder.ending_for_error(error)
        if ending.outcome is Outcome.INTERRUPTED and isinstance(error, Exception):
            # The tool asks a person, and is run again from its start once they have answered.
            self.discard()
            self.caller.run.requests.add(self._request, by_a_model=False)
        else:
            self._finish(ending)

    def _finish(self, ending: Decision, result: object = None) -> None:
        captures = self.caller.recorder.settings.capture_content
        self._end(
            ending,
            content={"arguments": self._arguments, "result": result} if captures else None,
            call_id=self.caller.run.requests.stored_id(self._request) if self._closes_a_row else "",
        )
