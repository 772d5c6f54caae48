"""Records turns, decisions and log entries as spans. A wrong call raises, but an odd value in a call never does."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from opentelemetry import context
from opentelemetry.context import Context
from opentelemetry.trace import SpanContext

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import NO_DECISION, Art, Decision, Kind, Outcome, Pair, Record, member
from otel_novaberg.model.settings import Settings
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.recording.context import RecordContext, Turn, current_record_context, otel_context_for, running_turn
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.spool.emitter import SpanEmitter, StartedSpan
from otel_novaberg.spool.losses import Cause
from otel_novaberg.support.faults import describe, report
from otel_novaberg.support.ids import checked_id, checked_pair
from otel_novaberg.support.times import unix_ns

_TICK_NS = 1000  # the store's resolution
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

    def __init__(self, emitter: SpanEmitter, profile: Profile, settings: Settings, pauses: Pauses) -> None:
        self.profile = profile
        self.pauses = pauses
        self.emitter = emitter
        self.settings = settings
        self.builder = RecordBuilder(profile, settings.limits)
        self._last_ns = 0

    def register_profile(self, profile: Profile) -> None:
        """Let the store know a profile before any record names it."""
        if self.emitter.shipper:
            self.emitter.shipper.spool.add_profile(profile)

    @contextmanager
    def turn(
        self, turn_id: object, pair: object, at: datetime | None, labels: Mapping[str, object] | None
    ) -> Iterator[str]:
        if not isinstance(labels, Mapping | None):
            raise UsageError(f"Labels are a mapping, such as {{'arm': 'control'}}, not {type(labels).__name__}.")
        turn = Turn(
            turn_id="" if turn_id is None else checked_id(turn_id, "turn_id", self.settings.limits),
            pair=None if pair is None else checked_pair(pair, self.settings.limits),
            labels=dict(labels or {}),
            offset_ns=0 if at is None else unix_ns(at) - self._now_ns(),
        )
        outer = running_turn()
        if outer and outer.identity()[0] == turn.turn_id and turn.pair in (None, outer.pair):
            turn.pair, turn.labels = outer.pair, {**outer.labels, **turn.labels}
            turn.offset_ns = turn.offset_ns or outer.offset_ns
        else:
            outer = None
        opened = self.start(Kind.TURN, "", self.context_of_turn(turn))
        token = context.attach(otel_context_for(opened.where, opened.started.ids))
        ending = NO_DECISION
        try:
            yield turn.identity()[0]
        except BaseException as error:
            ending = ending_for_error(error)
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

    def context_for(self, turn_id: object = None, pair: object = None) -> RecordContext:
        """Return the context for a record: that of the running turn, unless *turn_id* or *pair* names another."""
        limits = self.settings.limits
        given_id = None if turn_id is None else checked_id(turn_id, "turn_id", limits)
        given_pair = None if pair is None else checked_pair(pair, limits)
        if where := current_record_context():
            running_id, running_pair = where.turn.identity()
            if given_id in (None, running_id) and (given_pair in (None, running_pair) or running_pair is None):
                if given_pair and running_pair is None:
                    where = replace(where, turn=replace(where.turn, pair=given_pair))
                return where if where.owner is self else replace(where, builder=self.builder, owner=self)
        if given_id is None and given_pair is None:
            raise UsageError(
                "No turn is running here. Use `with log.turn(...)`, or pass turn_id= and pair=. "
                "A new thread joins a turn through contextvars.copy_context().run."
            )
        return self.context_of_turn(Turn(turn_id=given_id or "", pair=given_pair))

    def context_of_turn(self, turn: Turn) -> RecordContext:
        """Return a context for *turn*, whatever is running."""
        return RecordContext(turn=turn, builder=self.builder, owner=self)

    def instant(
        self, where: RecordContext, kind: Kind, step: str, decision: Decision = NO_DECISION, **fields: Any
    ) -> None:
        """Record something without a duration. *fields* are those of `RecordBuilder.build`."""
        record = self._build(where, kind, step, decision, fields, strict=True)
        if record is None or (where.rerun and where.rerun.repeats(digest(repr(record)))):
            return
        time_ns = self._now_ns() + where.turn.offset_ns
        self.emitter.end(self.emitter.start(kind, step, None, time_ns, None), record, time_ns)

    def start(
        self,
        kind: Kind,
        step: str,
        where: RecordContext,
        parent: Context | None = None,
        link: SpanContext | None = None,
    ) -> OpenSpan:
        span = self.emitter.start(kind, step, parent, self._now_ns() + where.turn.offset_ns, link)
        return OpenSpan(span, kind, step, where)

    def end(self, opened: OpenSpan, decision: Decision = NO_DECISION, **fields: Any) -> None:
        time_ns = self._now_ns() + opened.where.turn.offset_ns
        if record := self._build(opened.where, opened.kind, opened.step, decision, fields, strict=False):
            self.emitter.end(opened.started, record, time_ns)

    def count_loss(self, cause: Cause, pair: Pair | None, time_ns: int) -> None:
        if self.emitter.shipper:
            self.emitter.shipper.spool.count_loss(cause, pair, time_ns)

    def _build(
        self, where: RecordContext, kind: Kind, step: str, decision: Decision, fields: dict[str, Any], *, strict: bool
    ) -> Record | None:
        """Build the record, if need be without the host's values. Only if *strict* does a wrong call raise."""
        turn_id, pair = where.turn.identity()
        labels = {**where.turn.labels, **where.labels} if where.labels else where.turn.labels
        fields = {"turn_id": turn_id, "pair": pair, "labels": labels} | fields
        try:
            return where.builder.build(kind, step, decision, **fields)
        except Exception as error:
            if strict and isinstance(error, UsageError):
                raise
            report(f"The values of {step or kind!r} cannot be read; it is recorded without them", error)
        fields.update(content=None, labels=None, source=None, cut=1)
        try:
            return where.builder.build(kind, step, **fields)
        except Exception as error:
            report("A record cannot be built; it is counted as lost", error)
            self.count_loss(Cause.FAULT, pair, self._now_ns())
            return None

    def _now_ns(self) -> int:
        """Return the time, always later than the last, so that records keep their order on a coarse or reset clock."""
        now_ns = self._last_ns = max(time.time_ns(), self._last_ns + _TICK_NS)
        return now_ns


def treat_as_interruption(*class_names: str) -> None:
    """Declare exceptions that pause the work and do not fail it. They go by name, so that none must be imported."""
    _interruptions.update(class_names)


def ending_for_error(error: BaseException) -> Decision:
    """Return how *error* ends a span: `interrupted` by a cancellation, a closed stream or a pause, else `failed`."""
    if not isinstance(error, Exception) or any(base.__name__ in _interruptions for base in type(error).__mro__):
        return Decision(outcome=Outcome.INTERRUPTED)
    return Decision(outcome=Outcome.FAILED, reason=describe(error))
