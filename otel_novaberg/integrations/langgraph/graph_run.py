"""One run of an instrumented graph: its span, its turn, and its pause and resume."""

from collections import ChainMap, Counter
from collections.abc import Mapping
from typing import Any

from opentelemetry.trace import SpanContext

from otel_novaberg.integrations.langgraph.graph_plan import GraphPlan
from otel_novaberg.integrations.langgraph.node_choices import update_in
from otel_novaberg.model.record import Decision, Kind, Outcome
from otel_novaberg.recording.context import RecordContext, Rerun, Turn, otel_context_for, running_turn
from otel_novaberg.recording.pauses import Pause
from otel_novaberg.support.dotted_paths import as_mapping
from otel_novaberg.support.faults import never_raises, report


class GraphRun:
    """*thread* names the checkpointer's thread, and is empty where the run cannot be resumed."""

    def __init__(self, plan: GraphPlan, graph_input: object, config: Mapping[str, Any], thread: str) -> None:
        self.plan = plan
        self.config = config
        self.state = update_in(graph_input)  # the newest that a node has seen or returned
        self.paused = False
        self._input = self.state
        self._thread = thread and f"{plan.profile.name}\n{plan.name}\n{thread}"
        self._outer = running_turn()
        self._stopped: dict[str, list[str]] = {}
        self.turn = self._own_turn()
        pause = self._pause_continued(graph_input)
        self._earlier = dict(pause.recorded) if pause else {}
        self.scope = RecordContext(turn=self.turn, builder=plan.builder, owner=plan.recorder)
        link = SpanContext(pause.trace_id, pause.span_id, is_remote=True) if pause else None
        self._opened = plan.recorder.start(Kind.RUN, plan.name, self.scope, link=link)
        self.context = otel_context_for(self.scope, self._opened.span.ids)

    def scope_of(self, step: str) -> RecordContext:
        rerun = Rerun(earlier=Counter(self._earlier.pop(step, ()))) if self._thread else None
        return RecordContext(
            turn=self.turn, builder=self.plan.builder, owner=self.plan.recorder, step=step, rerun=rerun
        )

    def stopped_in(self, scope: RecordContext) -> None:
        """The node will run again from its start if the thread is resumed."""
        self.paused = True
        if scope.rerun:
            self._stopped.setdefault(scope.step, []).extend(scope.rerun.seen)

    def saw(self, state: object) -> None:
        self.state = as_mapping(state)

    @never_raises
    def end(self, ending: Decision) -> None:
        turn_id, pair = self.turn.identity()
        if self.paused and ending.outcome is None:
            ending = Decision(outcome=Outcome.INTERRUPTED)
        waits = bool(self._thread) and self.paused
        inside_a_turn = self._outer is not None and self._outer.turn_id == turn_id
        closes = not (waits or inside_a_turn) and self.plan.is_last_run(self._known_state(), self.config)
        self.plan.recorder.end(self._opened, ending, closes_turn=closes)
        self.turn.ended = True
        if pair is None:
            where = "the profile's `pair`" if self.plan.profile.pair else "a user_id or thread_id in the config"
            report(f"A run of {self.plan.name} has no pair, so it is no conversation turn. It needs {where}")
        if self._thread and ending.outcome:
            ids = self._opened.span.ids
            pause = Pause(
                turn_id=turn_id, pair=pair, trace_id=ids.trace_id, span_id=ids.span_id, recorded=self._stopped
            )
            if ids.is_valid:
                self.plan.pauses.note(self._thread, pause)
        elif self._thread:
            self.plan.pauses.forget(self._thread)

    def _own_turn(self) -> Turn:
        """What `instrument` was given comes first, then a turn that is running, then the profile."""
        turn = Turn(complete=self._complete)
        if self._outer:
            turn_id, pair = self._outer.identity()
            turn.labels, turn.offset_ns = self._outer.labels, self._outer.offset_ns
            turn.turn_id = "" if self.plan.overrides_turn_id else turn_id
            turn.pair = None if self.plan.overrides_pair else pair
        return turn

    def _complete(self, turn: Turn) -> None:
        # The input first: a checkpoint may still hold the last turn's id.
        for state in (self._input, self._known_state()):
            turn.turn_id = turn.turn_id or self.plan.turn_id_in(state, self.config)
            turn.pair = turn.pair or self.plan.pair_in(state, self.config)
            if turn.turn_id and turn.pair:
                break

    def _known_state(self) -> Mapping[str, Any]:
        return ChainMap(self.state, self._input)  # type: ignore[arg-type]

    def _pause_continued(self, graph_input: object) -> Pause | None:
        resumes = graph_input is None or type(graph_input).__name__ == "Command"
        pause = self.plan.pauses.find(self._thread) if self._thread and resumes else None
        if pause is None:
            return None
        named = self.turn.pair or self.plan.pair_in(self._input, self.config)
        # Two checkpointers may use one thread id for two users. The thread id alone names nobody else.
        if named and named != pause.pair and named.user_id != str(self.config.get("thread_id")):
            return None
        self.turn.turn_id, self.turn.pair = self.turn.turn_id or pause.turn_id, self.turn.pair or pause.pair
        return pause
