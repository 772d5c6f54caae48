"""Records turns, decisions and log entries as spans. A wrong call raises, but an odd value in a call never does."""

import asyncio
import math
import numbers
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from opentelemetry import context
from opentelemetry.trace import SpanContext

from otel_novaberg.actions.history import CallHistory
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import (
    CANCELLED,
    FRAMES,
    NO_DECISION,
    SCORE_VALUE,
    Art,
    Decision,
    Evidence,
    Kind,
    Outcome,
    Pair,
    Record,
    Stamp,
    member,
)
from otel_novaberg.model.settings import Settings
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.recording.cleaning import SHORT_BYTES
from otel_novaberg.recording.context import (
    RecordContext,
    Turn,
    current_record_context,
    named_pair,
    otel_context_for,
    pair_or_running,
    parent_ids,
    running_id,
    running_turn,
)
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.spool.emitter import SpanEmitter, StartedSpan
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.store_shipper import SpanSource
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id
from otel_novaberg.support.times import TICK_NS, unix_ns

_MAX_DRIFT_NS = 2 * 10**9
_MAX_TOOLS_SEEN = 1000
_CUT_OFF = Decision(outcome=Outcome.INTERRUPTED)  # by a cancellation; `Recorder.end` knows it by its identity
_interruptions: set[str] = set()


@dataclass(slots=True)
class OpenSpan:
    """A span that has started, with what its record will need."""

    started: StartedSpan
    kind: Kind
    step: str
    where: RecordContext


class Recorder:
    """Builds each record and hands it to the emitter. `turn`, `decision` and `record` check a host's own calls."""

    def __init__(
        self, emitter: SpanEmitter, profile: Profile, settings: Settings, pauses: Pauses, history: CallHistory
    ) -> None:
        self.profile = profile
        self.pauses = pauses
        self.history = history
        self.emitter = emitter
        self.settings = settings
        self.builder = RecordBuilder(profile, settings.limits)
        # Awaited with the pair before an asynchronous run's first node, to load what the nodes will ask for.
        self.before_async_run: Callable[[Pair], Awaitable[None]] | None = None
        self.profiles: dict[str, Profile] = {}  # of the graphs that were instrumented, by fingerprint
        self.tools_seen: set[str] = set()  # that were offered or called in this process, for whichever pair
        self.descriptions: dict[str, str] = {}  # of the actions, as their tools give them
        self._last_ns = 0

    def register_profile(self, profile: Profile) -> None:
        """Let the store know a profile before any record names it."""
        self.profiles[profile.fingerprint] = profile
        if self.emitter.shipper:
            self.emitter.shipper.spool.add_profile(profile)

    @contextmanager
    def turn(
        self,
        turn_id: object,
        pair: object,
        at: datetime | None,
        labels: Mapping[str, object] | None,
        conversation: object = None,
    ) -> Iterator[str]:
        if not isinstance(labels, Mapping | None):
            raise UsageError(f"Labels are a mapping, such as {{'arm': 'control'}}, not {type(labels).__name__}.")
        turn = Turn(
            turn_id=self._optional_id(turn_id, "turn_id"),
            pair=named_pair(pair, self.settings.limits),
            conversation_id=self._optional_id(conversation, "conversation"),
            labels=dict(labels or {}),
            offset_ns=0 if at is None else unix_ns(at) - self._now_ns(),
        )
        outer = running_turn()
        if outer and outer.identity()[0] == turn.turn_id and turn.pair in (None, outer.pair):
            turn.pair, turn.labels = outer.pair, {**outer.labels, **turn.labels}
            turn.offset_ns = turn.offset_ns or outer.offset_ns
            turn.conversation_id = turn.conversation_id or outer.conversation_id
            turn.share_calls_with(outer)
        else:
            outer = None
        opened = self.start(Kind.TURN, "", self.context_of_turn(turn))
        opened.where.ids = opened.started.ids
        token = context.attach(otel_context_for(opened.where))
        ending = NO_DECISION
        try:
            yield turn.identity()[0]
        except BaseException as error:
            ending = self.ending_for_error(error)
            raise
        finally:
            context.detach(token)
            self.end(opened, ending, closes_turn=outer is None)
            turn.ended = True

    def decision(
        self, node: object, decision: Decision, *, art: object, content: object, turn_id: object, pair: object
    ) -> None:
        for name, example in (("choice", "'warm'"), ("unchosen", "'idle'"), ("offered", "['warm', 'plain']")):
            if not isinstance(given := getattr(decision, name), Mapping):
                raise UsageError(f"The {name} is a mapping, such as {{'tone': {example}}}, not {type(given).__name__}.")
        step, art = checked_id(node, "node", self.settings.limits), member(Art, art)
        self.instant(self.context_for(turn_id, pair), Kind.DECISION, step, decision, art=art, content=content)

    def record(
        self, art: object, node: object, content: object, *, source: object, turn_id: object, pair: object
    ) -> None:
        """Record a log entry, with the choices that the profile finds in its content."""
        art, step = member(Art, art), checked_id(node, "node", self.settings.limits)
        where = self.context_for(turn_id, pair)
        found = where.builder.choices_in(art, step, content)
        self.instant(where, Kind.LOG, step, found, art=art, content=content, source=source)

    def score(self, name: object, value: object, *, turn_id: object, conversation: object, pair: object) -> None:
        """Record a score for a turn or a conversation. With neither, it is for the running turn."""
        name = checked_id(name, "score's name", self.settings.limits)
        if not _is_a_score(value):
            raise UsageError(f"A score is a finite number, a flag, or a text of at most {SHORT_BYTES} bytes.")
        whose = pair_or_running(pair, self.settings.limits)
        turn = Turn(
            turn_id=self._optional_id(turn_id, "turn_id"),
            conversation_id=self._optional_id(conversation, "conversation"),
            pair=whose,
        )
        scored = turn.turn_id or ("" if turn.conversation_id else running_id(whose))
        if not (scored or turn.conversation_id):
            raise UsageError("A score needs turn_id= or conversation=, unless a turn of its pair is running.")
        turn.offset_ns = running.offset_ns if (running := running_turn()) else 0
        decision = Decision(choice={SCORE_VALUE: value})
        self.instant(self.context_of_turn(turn), Kind.SCORE, name, decision, turn_id=scored)

    def context_for(self, turn_id: object = None, pair: object = None) -> RecordContext:
        """Return the context for a record: that of the running turn, unless *turn_id* or *pair* names another."""
        limits = self.settings.limits
        given_id = None if turn_id is None else checked_id(turn_id, "turn_id", limits)
        given_pair = named_pair(pair, limits)
        where = current_record_context()
        # A task may outlive its turn and then serve someone else, so an ended turn must be named.
        if where and (given_id is not None or not where.turn.ended):
            its_id, its_pair = where.turn.identity()
            if given_id in (None, its_id) and (given_pair in (None, its_pair) or its_pair is None):
                if given_pair and its_pair is None:
                    where = replace(where, turn=replace(where.turn, pair=given_pair))
                return where if where.owner is self else replace(where, builder=self.builder, owner=self)
        if given_id is None and given_pair is None:
            if where is None:
                raise UsageError(
                    "No turn is running here. Use `with log.turn(...)`, or pass turn_id= and pair=. "
                    "A new thread joins a turn through contextvars.copy_context().run."
                )
            report("A record came after its turn had ended, and is stored without a pair. Pass turn_id= and pair=")
        return self.context_of_turn(Turn(turn_id=given_id or "", pair=given_pair))

    def context_of_turn(self, turn: Turn) -> RecordContext:
        """Return a context for *turn*, whatever is running."""
        return RecordContext(turn=turn, builder=self.builder, owner=self)

    def context_of_nobody(self) -> RecordContext:
        """Return a context for a record that is made outside any turn."""
        return self.context_of_turn(Turn())

    def instant(
        self, where: RecordContext, kind: Kind, step: str, decision: Decision = NO_DECISION, **fields: Any
    ) -> None:
        """Record something without a duration. *fields* are those of `RecordBuilder.build`."""
        record = self._build(where, kind, step, decision, fields, strict=True)
        if record is None or (where.rerun and where.rerun.repeats(digest(repr(record)))):
            return
        time_ns = self._now_ns() + where.turn.offset_ns
        self.emitter.end(self.emitter.start(_above(where), time_ns, None), record, time_ns)
        self._keep_call(where, record)

    def start(self, kind: Kind, step: str, where: RecordContext, link: SpanContext | None = None) -> OpenSpan:
        span = self.emitter.start(_above(where), self._now_ns() + where.turn.offset_ns, link)
        return OpenSpan(span, kind, step, where)

    def end(self, opened: OpenSpan, decision: Decision = NO_DECISION, **fields: Any) -> None:
        """Record the span. A cancellation interrupts a node or a call, and fails a run or a turn."""
        if decision is _CUT_OFF and opened.kind in FRAMES:
            decision = Decision(outcome=Outcome.FAILED, reason=CANCELLED, error_type=CANCELLED)
        time_ns = self._now_ns() + opened.where.turn.offset_ns
        if record := self._build(opened.where, opened.kind, opened.step, decision, fields, strict=False):
            self.emitter.end(opened.started, record, time_ns)
            self._keep_call(opened.where, record)

    def announce(self, opened: OpenSpan, **fields: Any) -> None:
        """Store a call as `unknown` before it runs, and restart its span. That row remains if the process is killed."""
        started, where = opened.started, opened.where
        if record := self._build(where, opened.kind, opened.step, NO_DECISION, fields, strict=False):
            ids = {"trace_id": started.ids.trace_id, "span_id": int.from_bytes(os.urandom(8))}
            stamp = Stamp(
                **ids, parent_span_id=started.parent_span_id, time_ns=started.time_ns, service=self.emitter.service
            )
            self.emitter.store(stamp, record)
            started.time_ns = self._now_ns() + where.turn.offset_ns

    def ending_for_error(self, error: BaseException) -> Decision:
        """Return how *error* ends a span: `interrupted` by a cancellation, a closed stream or a pause, or `failed`."""
        if is_interruption(error):
            is_meant = isinstance(error, Exception | GeneratorExit | SystemExit) or _closes_a_stream()
            return Decision(outcome=Outcome.INTERRUPTED) if is_meant else _CUT_OFF
        return self.ending_for_failure(Failure.of(error))

    def ending_for_failure(self, failure: Failure) -> Decision:
        reason = failure.whole() if self.settings.capture_content else failure.without_private_text()
        return Decision(outcome=Outcome.FAILED, reason=reason, error_type=failure.type)

    def evidence_for(self, tool: str) -> Evidence:
        """Return the `Evidence` for a call of *tool* that our own hook has seen."""
        return Evidence.DECLARED if tool in self.profile.actions else Evidence.OBSERVED

    def note_tools(self, tools: Iterable[str]) -> None:
        if len(self.tools_seen) < _MAX_TOOLS_SEEN:
            self.tools_seen.update(tools)

    def watch_running_spans(self, source: SpanSource) -> None:
        """Have *source* asked for what its running spans say, before each time that the spool is shipped."""
        if self.emitter.shipper:
            self.emitter.shipper.span_sources.add(source)

    def flush(self, timeout_seconds: float) -> bool:
        return self.emitter.flush(timeout_seconds)

    def count_refusal(self, pair: Pair | None, time_ns: int) -> None:
        self.count_loss(Cause.REFUSED, pair, time_ns)

    def count_loss(self, cause: Cause, pair: Pair | None, time_ns: int) -> None:
        if self.emitter.shipper:
            self.emitter.shipper.spool.count_loss(cause, pair, time_ns)

    def _build(
        self, where: RecordContext, kind: Kind, step: str, decision: Decision, fields: dict[str, Any], *, strict: bool
    ) -> Record | None:
        """Build the record, if need be without the host's values. Only if *strict* does a wrong call raise."""
        turn_id, pair = where.turn.identity()
        labels = {**where.turn.labels, **where.labels} if where.labels else where.turn.labels
        fields = {
            "turn_id": turn_id,
            "pair": pair,
            "conversation_id": where.turn.conversation_id,
            "agent": where.agent,
            "labels": labels,
            **fields,
        }
        try:
            return where.builder.build(kind, step, decision, **fields)
        except Exception as error:
            if strict and isinstance(error, UsageError):
                raise
            report(f"The values of {step or kind!r} cannot be read; it is recorded without them", error)
        fields.update(content=None, labels=None, source=None, about=None, cut=1)
        try:
            return where.builder.build(kind, step, **fields)
        except Exception as error:
            report("A record cannot be built; it is counted as lost", error)
            self.count_loss(Cause.FAULT, pair, self._now_ns())
            return None

    def _keep_call(self, where: RecordContext, record: Record) -> None:
        if record.kind is Kind.TOOL and record.step in self.profile.watched_tools:
            where.turn.calls.append(record)
            self.history.ship_soon()

    def _optional_id(self, value: object, name: str) -> str:
        return "" if value is None else checked_id(value, name, self.settings.limits)

    def _now_ns(self) -> int:
        """Return the time, later than the last one, so that records keep their order on a coarse or drifting clock.

        A clock that is set back by more than a drift has been corrected, and is believed.
        """
        now_ns = time.time_ns()
        if 0 <= self._last_ns + TICK_NS - now_ns < _MAX_DRIFT_NS:
            now_ns = self._last_ns + TICK_NS
        self._last_ns = now_ns
        return now_ns


def treat_as_interruption(*class_names: str) -> None:
    """Declare exceptions that pause the work and do not fail it. They go by name, so that none must be imported."""
    _interruptions.update(class_names)


def is_interruption(error: BaseException) -> bool:
    return not isinstance(error, Exception) or any(base.__name__ in _interruptions for base in type(error).__mro__)


def _closes_a_stream() -> bool:
    """Whether this task closes a stream that its reader has left. A loop that shuts down cancels such a task."""
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return task is not None and type(task.get_coro()).__name__ == "async_generator_athrow"


def _above(where: RecordContext) -> SpanContext:
    return where.ids if where.ids.is_valid else parent_ids()


def _is_a_score(value: object) -> bool:
    if isinstance(value, str):
        return 0 < len(value.encode(errors="replace")) <= SHORT_BYTES
    return isinstance(value, numbers.Real) and math.isfinite(value)
