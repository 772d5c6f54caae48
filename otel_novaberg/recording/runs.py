"""The span of one run of a graph or an agent: it finds its turn, and continues one that was paused."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Protocol

from opentelemetry.trace import SpanContext

from otel_novaberg.model.record import Decision, Kind, Outcome, Pair, ThreadPair
from otel_novaberg.profiles.generic import GraphShape, fit_profile, node_name
from otel_novaberg.recording.context import RecordContext, Rerun, Turn, otel_context_for, running_turn
from otel_novaberg.recording.pauses import Pause
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.recording.tool_requests import ToolRequests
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

    def pause_of(self, thread: str) -> Pause | None:
        """Return where *thread* stopped, if it did. This reads a file."""
        return self.recorder.pauses.find(self.pause_key(thread))

    def pause_key(self, thread: str) -> str:
        return f"{self.profile.name}\n{self.name}\n{thread}"


class TurnSource(Protocol):
    """Tells a run which turn it belongs to. It is asked again until it knows, as a node may yet name the turn."""

    # Whether the source's answer wins over that of a turn which is running already.
    overrides_turn_id: bool
    overrides_pair: bool
    conversation_id: str

    def find_turn_id(self) -> str: ...

    def find_pair(self) -> Pair | None: ...

    def find_labels(self) -> Mapping[str, object]: ...

    def is_last_run(self) -> bool:
        """Whether the turn ends with this run."""


class Run:
    """One run of a workflow. Attach its `context` while the framework works, so that records find their turn.

    *thread* is the id under which the framework can resume the run, or empty, and *pause* is where that thread last
    stopped. A run that *resumes* continues the turn of that pause.
    """

    def __init__(
        self,
        workflow: Workflow,
        source: TurnSource,
        *,
        agent: str = "",
        thread: str = "",
        pause: Pause | None = None,
        resumes: bool = False,
    ) -> None:
        self.workflow = workflow
        self.resumes = resumes
        self.paused = False  # a node was interrupted or cancelled
        self.waits = False  # for a person: a node asked for one, or the framework stopped at a breakpoint
        self._source = source
        self._thread = thread
        self._had_a_pause = pause is not None
        self._rounds: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
        self._recorded_now: dict[str, list[str]] = {}
        self._labels: Mapping[str, object] | None = None
        self._outer = running_turn()
        self._turn = self._new_turn()
        self._turn.is_resumed |= resumes
        pause = pause if pause and self._is_own(pause) else None
        resumed = pause if resumes else None
        if resumed:
            self._turn.turn_id, self._turn.pair = self._turn.turn_id or resumed.turn_id, self._turn.pair or resumed.pair
            self._add_labels(resumed.labels)
        self._recorded_earlier = dict(resumed.recorded) if resumed else {}
        self.steps_that_waited = set(resumed.recorded) if resumed and resumed.waits else set()
        link = SpanContext(resumed.trace_id, resumed.span_id, is_remote=True) if resumed else None
        self.where = RecordContext(turn=self._turn, builder=workflow.builder, owner=workflow.recorder, agent=agent)
        self._span = workflow.recorder.start(Kind.RUN, workflow.name, self.where, link=link)
        self.where.ids = self._span.started.ids
        self.context = otel_context_for(self.where)
        inherited = pause.calls if pause and (resumes or pause.waits) else ()
        self.requests = ToolRequests(workflow.recorder, self.where, inherited)

    @property
    def pair(self) -> Pair | None:
        return self._turn.pair

    def next_round(self, step: str) -> tuple[int, Rerun | None]:
        """Return which run of *step* begins now, and what it recorded before its pause."""
        rerun = Rerun(earlier=Counter(self._recorded_earlier.pop(step, ()))) if self._thread else None
        return next(self._rounds[step]), rerun

    def wait_as(self, thread: str) -> None:
        """Say that the run waits for a person, where the id under which it is resumed is known only now."""
        if self._had_a_pause:
            self.workflow.recorder.pauses.forget(self.workflow.pause_key(self._thread))
        self._thread, self.waits = thread, True

    def note_interruption(self, step: str, rerun: Rerun | None, *, asks_a_person: bool) -> None:
        self.paused = True
        self.waits |= asks_a_person
        if rerun:
            self._recorded_now.setdefault(step, []).extend(rerun.seen)

    def end(self, ending: Decision) -> Callable[[], None] | None:
        """Record the run. One that failed or was interrupted leaves a pause, from which its thread can be resumed.

        Return the function that saves or removes that pause, if there is any need. It writes a file.
        """
        recorder = self.workflow.recorder
        turn_id, pair = self._turn.identity()
        if (self.paused or self.waits) and ending.outcome is None:
            ending = Decision(outcome=Outcome.INTERRUPTED)
        resumable = bool(self._thread and ending.outcome)
        waits = self.waits and ending.outcome is not Outcome.FAILED
        calls = self.requests.close(waiting=waits, resumable=resumable)
        stays_open = bool(self._thread) and (self.paused or self.waits)
        inside_a_turn = self._outer is not None and self._outer.turn_id == turn_id
        recorder.end(self._span, ending, closes_turn=not (stays_open or inside_a_turn) and self._source.is_last_run())
        self._turn.ended = True
        ids, key = self._span.started.ids, self.workflow.pause_key(self._thread)
        if not (resumable and ids.is_valid):
            return partial(recorder.pauses.forget, key) if self._had_a_pause else None
        pause = Pause(
            turn_id=turn_id,
            pair=pair,
            trace_id=ids.trace_id,
            span_id=ids.span_id,
            recorded=self._recorded_now,
            labels=self.workflow.builder.build(Kind.RUN, "", labels=self._labels).labels,
            calls=calls,
            waits=waits,
        )
        return partial(recorder.pauses.note, key, pause)

    def _new_turn(self) -> Turn:
        turn = Turn(complete=self._complete, conversation_id=self._source.conversation_id)
        if self._outer:
            turn_id, pair = self._outer.identity()
            turn.labels, turn.offset_ns = self._outer.labels, self._outer.offset_ns
            turn.conversation_id = self._outer.conversation_id or turn.conversation_id
            turn.turn_id = "" if self._source.overrides_turn_id else turn_id
            turn.pair = None if self._source.overrides_pair else pair
            turn.share_calls_with(self._outer)
        return turn

    def _complete(self, turn: Turn) -> None:
        if self._labels is None:
            self._labels = {}  # the host's function may itself record
            self._add_labels(self._source.find_labels())
        turn.turn_id = turn.turn_id or self._source.find_turn_id()
        if not turn.pair and (found := self._source.find_pair()):
            turn.pair = self._outer.meant_by(found) if self._outer else found
        if turn.pair and turn.turn_id:
            turn.complete = None

    def _add_labels(self, labels: Mapping[str, object]) -> None:
        self._labels, self._turn.labels = labels, {**self._turn.labels, **labels}

    def _is_own(self, pause: Pause) -> bool:
        """Two users may have the same thread id. Where the user id is only that thread id, no user was named."""
        named = self._turn.pair or self._source.find_pair()
        return not named or named == pause.pair or isinstance(named, ThreadPair)
