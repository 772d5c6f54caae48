"""The spans of an agent while it runs: a run of a workflow, its nodes, and their tool calls."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Protocol

from opentelemetry import context
from opentelemetry.trace import SpanContext

from otel_novaberg.model.record import Decision, Kind, Outcome, Pair
from otel_novaberg.profiles.generic import GraphShape, fit_profile, node_name
from otel_novaberg.recording.context import RecordContext, Rerun, Turn, otel_context_for, running_turn
from otel_novaberg.recording.pauses import Pause
from otel_novaberg.recording.recorder import Recorder, ending_for_error
from otel_novaberg.support.ids import found_id


class Workflow:
    """A graph or an agent as it is defined. A profile that names no nodes takes them from its *shape*."""

    def __init__(self, recorder: Recorder, name: object, shape: GraphShape) -> None:
        self.recorder = recorder
        self.name = found_id(name, recorder.settings.limits)
        self.profile = fit_profile(recorder.profile, shape)
        self.builder = recorder.builder.with_profile(self.profile)
        self.node_of = lru_cache(maxsize=1024)(partial(node_name, shape=shape, profile=self.profile))
        recorder.register_profile(self.profile)


class TurnSource(Protocol):
    """Tells a run which turn it belongs to. It is asked again until it knows, as a node may yet name the turn."""

    # Whether the source's answer wins over that of a turn which is running already.
    overrides_turn_id: bool
    overrides_pair: bool

    def find_turn_id(self) -> str: ...

    def find_pair(self) -> Pair | None: ...

    def is_last_run(self) -> bool:
        """Whether the turn ends with this run."""


class Run:
    """One run of a workflow. Attach its `context` while the framework works, so that other spans sit under it.

    *thread* is the id under which the framework can resume the run, or empty. A run that *resumes* continues the turn
    in which that thread paused.
    """

    def __init__(self, workflow: Workflow, source: TurnSource, *, thread: str = "", resumes: bool = False) -> None:
        self.workflow = workflow
        self.paused = False  # set it where the framework stops without an error, as at a breakpoint
        self._source = source
        self._pause_key = thread and f"{workflow.profile.name}\n{workflow.name}\n{thread}"
        self._rounds: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        self._recorded_now: dict[str, list[str]] = {}
        self._outer = running_turn()
        self._turn = self._new_turn()
        pause = self._resume(thread) if thread and resumes else None
        self._recorded_earlier = dict(pause.recorded) if pause else {}
        link = SpanContext(pause.trace_id, pause.span_id, is_remote=True) if pause else None
        where = RecordContext(turn=self._turn, builder=workflow.builder, owner=workflow.recorder)
        self._span = workflow.recorder.start(Kind.RUN, workflow.name, where, link=link)
        self.context = otel_context_for(where, self._span.started.ids)

    @property
    def pair(self) -> Pair | None:
        return self._turn.pair

    def start_node(self, step: str) -> "NodeSpan":
        """Start a node's span under the current span. A node of a subgraph is the step `outer/inner`."""
        workflow = self.workflow
        rerun = Rerun(earlier=Counter(self._recorded_earlier.pop(step, ()))) if self._pause_key else None
        where = RecordContext(
            turn=self._turn, builder=workflow.builder, owner=workflow.recorder, step=step, rerun=rerun
        )
        return NodeSpan(self, where, next(self._rounds[step]))

    def end(self, ending: Decision) -> None:
        """Record the run. One that failed or was interrupted leaves a pause, from which its thread can be resumed."""
        recorder = self.workflow.recorder
        turn_id, pair = self._turn.identity()
        if self.paused and ending.outcome is None:
            ending = Decision(outcome=Outcome.INTERRUPTED)
        waits = bool(self._pause_key) and self.paused
        inside_a_turn = self._outer is not None and self._outer.turn_id == turn_id
        recorder.end(self._span, ending, closes_turn=not (waits or inside_a_turn) and self._source.is_last_run())
        self._turn.ended = True
        ids = self._span.started.ids
        if self._pause_key and not ending.outcome:
            recorder.pauses.forget(self._pause_key)
        elif self._pause_key and ids.is_valid:
            pause = Pause(
                turn_id=turn_id, pair=pair, trace_id=ids.trace_id, span_id=ids.span_id, recorded=self._recorded_now
            )
            recorder.pauses.note(self._pause_key, pause)

    def _new_turn(self) -> Turn:
        turn = Turn(complete=self._complete)
        if self._outer:
            turn_id, pair = self._outer.identity()
            turn.labels, turn.offset_ns = self._outer.labels, self._outer.offset_ns
            turn.turn_id = "" if self._source.overrides_turn_id else turn_id
            turn.pair = None if self._source.overrides_pair else pair
        return turn

    def _complete(self, turn: Turn) -> None:
        turn.turn_id = turn.turn_id or self._source.find_turn_id()
        turn.pair = turn.pair or self._source.find_pair()

    def _resume(self, thread: str) -> Pause | None:
        """Take over the turn in which *thread* paused, if there is one and it is not another user's."""
        if (pause := self.workflow.recorder.pauses.find(self._pause_key)) is None:
            return None
        named = self._turn.pair or self._source.find_pair()
        # Two users may have the same thread id. Where the user id is only that thread id, no other user was named.
        if named and named != pause.pair and named.user_id != thread:
            return None
        self._turn.turn_id, self._turn.pair = self._turn.turn_id or pause.turn_id, self._turn.pair or pause.pair
        return pause


class NodeSpan:
    """One run of one node. Attach its `context` while the node works, and its `parent` afterwards."""

    def __init__(self, run: Run, where: RecordContext, round: int) -> None:
        self.node = run.workflow.node_of(where.step)  # the profile's name for the step
        self.parent = context.get_current()
        self.incomplete = False  # set it if some of the node's values could not be read; the record is marked as cut
        self._run = run
        self._recorder = run.workflow.recorder
        self._counts = {"round": round}
        self._span = self._recorder.start(Kind.DECISION, where.step, where, self.parent)
        self.context = otel_context_for(where, self._span.started.ids, self.parent)

    def add_tokens(self, input_tokens: int | None, output_tokens: int | None) -> None:
        """Count a model call's tokens. None means that the model did not say."""
        for name, count in (("input_tokens", input_tokens), ("output_tokens", output_tokens)):
            if count is not None:
                self._counts[name] = self._counts.get(name, 0) + count

    def start_tool(self, name: str, arguments: object) -> "ToolSpan":
        return ToolSpan(self, name, arguments)

    def end(self, decision: Decision, content: object = None) -> None:
        cut = int(self.incomplete)
        self._recorder.end(self._span, decision, node=self.node, content=content, cut=cut, **self._counts)

    def end_with_error(self, error: BaseException) -> None:
        """Record the node as failed or interrupted. An interrupted node pauses its run, and runs again on a resume."""
        ending, where = ending_for_error(error), self._span.where
        if ending.outcome is Outcome.INTERRUPTED:
            self._run.paused = True
            if where.rerun:
                self._run._recorded_now.setdefault(where.step, []).extend(where.rerun.seen)
        self.end(ending)


class ToolSpan:
    """One call of a tool. Its arguments and result are kept only if content is captured."""

    def __init__(self, caller: NodeSpan, name: str, arguments: object) -> None:
        self._caller = caller
        self._arguments = arguments
        self._span = caller._recorder.start(Kind.TOOL, name, caller._span.where, caller.context)

    def end(self, ending: Decision, result: object = None) -> None:
        recorder = self._caller._recorder
        content = {"arguments": self._arguments, "result": result} if recorder.settings.capture_content else None
        recorder.end(self._span, ending, node=self._caller.node, content=content)
