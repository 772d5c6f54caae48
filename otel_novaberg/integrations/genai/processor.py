"""Spools the spans of the host's own tracer provider as they end."""

import sys
import time
import weakref
from dataclasses import dataclass

from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from otel_novaberg.integrations.genai.mapping import OWNER_ATTRIBUTES, SKIPS, early_attributes, read_step
from otel_novaberg.integrations.genai.spans import ended_span, running_span
from otel_novaberg.integrations.genai.step import SpanStep
from otel_novaberg.model.attributes import CHARACTER_ID, USER_ID, is_record
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Kind, Stamp
from otel_novaberg.recording import FinishedSpan, RecordContext, Recorder, current_record_context, record_of
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import checked_pair, found_id, found_pair
from otel_novaberg.support.times import END_OF_TIME_NS, TICK_NS, duration_ns
from otel_novaberg.traces.span import WORK, Role

# A running span is spooled again with a call below it after this long, as a full spool or an erasure may have taken it.
_SPOOL_AGAIN_SECONDS = 1
# Above these, a late attribute is spooled when the spool is next shipped. So depth does not raise the cost of a span.
_LEVELS_READ_AGAIN = 16


@dataclass(slots=True)
class _Running:
    span: weakref.ref[Span]  # weak, so that a span which nobody ends costs no memory
    parent: "_Running | None"
    scope: str
    where: RecordContext | None  # where in a turn of ours it began
    open_calls: tuple[tuple[Kind, str], ...]  # those that we were recording there
    handling: int  # the id of the exception that was being handled as it began
    has_ended: bool = False
    spooled: tuple[object, ...] | None = None  # what it said when it was last spooled
    spooled_at: float = 0


class GenAISpanProcessor(SpanProcessor):
    """Spools each span as it ends, with what the running spans above it have said. It neither waits nor raises."""

    def __init__(self, recorder: Recorder, pair: object = None) -> None:
        self._recorder = recorder
        self._pair = None if pair is None else checked_pair(pair, recorder.settings.limits)
        self._running: dict[tuple[int, int], _Running] = {}  # by trace id and span id
        recorder.watch_running_spans(self)

    @never_raises
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        where = current_record_context()
        where = where if where and not where.turn.ended else None
        ids, running = span.get_span_context(), self._running
        key = (ids.trace_id, ids.span_id)
        running[key] = _Running(
            span=weakref.ref(span, lambda _: running.pop(key, None)),
            parent=running.get((ids.trace_id, span.parent.span_id)) if span.parent else None,
            scope=_scope_of(span),
            where=where,
            open_calls=tuple(where.open_calls) if where else (),
            handling=id(sys.exception()),
        )

    def on_end(self, span: ReadableSpan) -> None:
        recorder = self._recorder
        try:
            assert span.context is not None
            started = self._running.pop((span.context.trace_id, span.context.span_id), None)
            finished = self._finished(span, started)
            step = read_step(finished)
            if started:
                started.has_ended = True
                step.role = Role.RECORDED if _is_our_call(step, started) else step.role
                self._spool_those_above(started, again=step.role in WORK)
            recorder.emitter.store_span(ended_span(step, recorder, started.where if started else None, self._pair))
            if is_record(finished.attributes):
                record = record_of(finished, recorder.builder, capture_content=recorder.settings.capture_content)
                recorder.emitter.store(finished.stamp, record)
        except Exception as error:
            report("A span of your provider makes no record; it is counted as lost", error)
            attributes = span.attributes or {}
            pair = found_pair(attributes.get(USER_ID), attributes.get(CHARACTER_ID), recorder.settings.limits)
            recorder.count_refusal(pair, time.time_ns())

    def spool_running_spans(self) -> None:
        for running in list(self._running.values()):
            if running.spooled is not None:
                self._spool_if_changed(running)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Wait for the store. True only if each record so far can be queried."""
        return self._recorder.flush(timeout_millis / 1000)

    def _spool_those_above(self, below: _Running, *, again: bool) -> None:
        too_old, depth = time.monotonic() - _SPOOL_AGAIN_SECONDS, 0
        while (above := below.parent) and (depth < _LEVELS_READ_AGAIN or above.spooled is None):
            if above.has_ended:
                below.parent = above.parent  # so that a chain of spans that outlive their parents stays short
            else:
                self._spool_if_changed(above, force=again and above.spooled_at < too_old)
                below, depth = above, depth + 1

    @never_raises
    def _spool_if_changed(self, running: _Running, *, force: bool = False) -> None:
        if (span := running.span()) is None:
            return
        attributes = span.attributes or {}
        values = (span.name, *map(attributes.get, OWNER_ATTRIBUTES))
        if force or values != running.spooled:
            running.spooled, running.spooled_at = values, time.monotonic()
            known = {key: value for key, value in zip(OWNER_ATTRIBUTES, values[1:], strict=True) if value is not None}
            known |= early_attributes(span.name, running.scope, running.parent.scope if running.parent else "", known)
            so_far = FinishedSpan(stamp=self._stamp(span), name=span.name, scope=running.scope, attributes=known)
            self._recorder.emitter.store_span(
                running_span(read_step(so_far), self._recorder, running.where, self._pair)
            )

    def _finished(self, span: ReadableSpan, started: _Running | None) -> FinishedSpan:
        events = [(event.name, event.attributes or {}) for event in span.events]
        # The SDK does not note a cancellation, nor whether an exception that it has noted has left the span. And a
        # framework may keep an exception off the span that it ends, as Pydantic AI does when a hook skips a call.
        if started and (error := sys.exception()) is not None and id(error) != started.handling:
            name = type(error).__name__
            if events and str(events[-1][1].get("exception.type")).endswith(name):
                events[-1] = ("exception", {**events[-1][1], "exception.escaped": True})
            elif not isinstance(error, Exception) or name in SKIPS:
                events.append(("exception", {"exception.type": name}))
        return FinishedSpan(
            stamp=self._stamp(span),
            name=span.name,
            scope=_scope_of(span),
            attributes=dict(span.attributes or {}),
            events=events,
            has_error_status=not span.status.is_ok,
            status_message=span.status.description or "",
            dropped_attributes=span.dropped_attributes,
        )

    def _stamp(self, span: ReadableSpan) -> Stamp:
        assert span.context is not None
        start_ns, end_ns = int(span.start_time or 0), int(span.end_time or 0)
        if not (start_ns >= TICK_NS and max(start_ns, end_ns) < END_OF_TIME_NS):
            raise UsageError("Its times do not lie between 1970 and 2200.")
        return Stamp(
            trace_id=span.context.trace_id,
            span_id=span.context.span_id,
            parent_span_id=span.parent.span_id if span.parent else 0,
            time_ns=start_ns,
            duration_ns=duration_ns(start_ns, end_ns),
            service=found_id(str(span.resource.attributes.get(SERVICE_NAME, "")), self._recorder.settings.limits),
        )


def _scope_of(span: ReadableSpan) -> str:
    return span.instrumentation_scope.name if span.instrumentation_scope else ""


def _is_our_call(step: SpanStep, started: _Running) -> bool:
    """Whether a span duplicates a call that we are recording, as the span of a provider's own client does."""
    if started.where and started.where.followed_scope and started.scope.endswith(started.where.followed_scope):
        return step.role is not Role.OTHER
    if step.role is Role.MODEL:
        return any(kind is Kind.MODEL for kind, _ in started.open_calls)
    return step.role is Role.TOOL and (Kind.TOOL, step.name) in started.open_calls
