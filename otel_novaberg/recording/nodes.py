"""The span of one node within a run."""

from collections.abc import Sequence

from opentelemetry import context

from otel_novaberg.model.record import NO_DECISION, TOOL_ERROR, Art, CallStatus, Decision, Evidence, Kind, Outcome
from otel_novaberg.recording.context import RecordContext, otel_context_for
from otel_novaberg.recording.pauses import AskedCall
from otel_novaberg.recording.results import subjects_of
from otel_novaberg.recording.runs import Run
from otel_novaberg.support.error_text import Failure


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

    def ask_for_tool(self, call_id: str, tool: str, arguments: object = None, *, watched: bool) -> None:
        """Note that the node's model wants a tool. *watched* says that the integration would see that tool run."""
        about = self.subjects(tool, arguments)
        self.run.requests.add(AskedCall(call_id, tool, self.node, self.where.agent, watched, about))

    def subjects(self, tool: str, arguments: object) -> Sequence[str]:
        """Return the subjects among a call's *arguments*, as they may be stored."""
        return self.where.builder.subjects(subjects_of(self.recorder.profile.actions.get(tool), arguments))

    def note_reported_call(self, tool: str, status: CallStatus, arguments: object = None) -> None:
        """Record a call that we did not see run and only know of, such as one that a model's provider carried out."""
        ending = self.recorder.ending_for_failure(Failure(TOOL_ERROR)) if status is CallStatus.FAILED else NO_DECISION
        known = {"status": status, "evidence": Evidence.REPORTED, "about": {"about": self.subjects(tool, arguments)}}
        self.recorder.instant(self.where, Kind.TOOL, tool, ending, node=self.node, **known)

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
