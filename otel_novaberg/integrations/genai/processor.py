"""Records the spans of the host's own tracer provider as they end."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from otel_novaberg.integrations.genai.mapping import Role, Step, read_step
from otel_novaberg.integrations.genai.trace import StampedRecord
from otel_novaberg.integrations.genai.traces import MAX_SPANS, Traces
from otel_novaberg.model.attributes import CHARACTER_ID, USER_ID, is_record
from otel_novaberg.model.record import Kind, Pair, Stamp
from otel_novaberg.recording import FinishedSpan, RecordContext, Recorder, current_record_context, record_of
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import checked_pair, found_id, found_pair
from otel_novaberg.support.times import duration_ns


class _Started(NamedTuple):
    span: Span
    running: RecordContext | None  # where in a turn of ours it began
    open_calls: tuple[tuple[Kind, str], ...]  # those that we were recording there
    is_root: bool


class GenAISpanProcessor(SpanProcessor):
    """Spools GenAI and OpenInference spans, and those with `novaberg.*` attributes. It neither waits nor raises."""

    def __init__(self, recorder: Recorder, pair: object = None) -> None:
        self._recorder = recorder
        self._pair = None if pair is None else checked_pair(pair, recorder.settings.limits)
        self._reset()
        recorder.holders.add(self)

    @never_raises
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        running = current_record_context()
        running = running if running and not running.turn.ended else None
        parent = self._started.get(span.parent.span_id) if span.parent else None
        open_calls = tuple(running.open_calls) if running else ()
        is_root = parent is None or parent.running is not running
        # A span whose parent has ended before it began still belongs to that parent's trace.
        if parent is None and span.parent and not (span.parent.is_remote or running):
            is_root = False
        self._started[span.get_span_context().span_id] = _Started(span, running, open_calls, is_root)
        if len(self._started) > MAX_SPANS:  # of spans that never end
            self._started.pop(next(iter(self._started)), None)

    def on_end(self, span: ReadableSpan) -> None:
        recorder = self._recorder
        try:
            assert span.context is not None
            started = self._started.pop(span.context.span_id, None)
            finished = self._finished(span, started)
            step = read_step(finished)
            if started and _is_our_call(step, started):
                step.role = Role.RECORDED
            above = list(self._above(started)) if step.role is not Role.OTHER else []
            self._store(lambda: self._traces.add([step], above, started.running if started else None))
            if is_record(finished.attributes):
                record = record_of(finished, recorder.builder, capture_content=recorder.settings.capture_content)
                recorder.emitter.store(finished.stamp, record)
        except Exception as error:
            report("A span of your provider makes no record; it is counted as lost", error)
            attributes = span.attributes or {}
            pair = found_pair(attributes.get(USER_ID), attributes.get(CHARACTER_ID), recorder.settings.limits)
            recorder.count_refusal(pair, span.start_time or time.time_ns())

    @never_raises
    def release(self, pair: Pair | None = None, *, for_good: bool = False) -> None:
        if for_good:
            self._store(self._traces.release_all)
        elif pair:
            self._store(lambda: self._traces.release_where(lambda trace, step: trace.pair_of(step) == pair))
        else:
            # A run that has not named its agent yet would be stored under the wrong character.
            self._store(
                lambda: self._traces.release_where(
                    lambda trace, step: not trace.under_way or trace.names_its_agent(step)
                )
            )

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Wait for the store. True only if each record so far can be queried."""
        return self._recorder.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self.release(for_good=True)

    def _reset(self) -> None:
        self._process = os.getpid()
        self._lock = threading.RLock()  # guards the traces
        self._traces = Traces(self._recorder, self._pair)
        self._started: dict[int, _Started] = {}

    def _store(self, take_rows: Callable[[], list[StampedRecord]]) -> None:
        if self._process != os.getpid():  # a fork leaves what was held to its parent
            self._reset()
        with self._lock:
            rows = take_rows()
        for row in rows:
            self._recorder.emitter.store(*row)

    def _above(self, started: _Started | None) -> Iterator[Step]:
        """Yield the spans above one that are still under way, with what they have said so far."""
        while started and not started.is_root and started.span.parent:
            if started := self._started.get(started.span.parent.span_id):
                step = read_step(self._finished(started.span, started))
                step.content = {}
                yield step

    def _finished(self, span: ReadableSpan, started: _Started | None) -> FinishedSpan:
        assert span.context is not None
        stamp = Stamp(
            trace_id=span.context.trace_id,
            span_id=span.context.span_id,
            parent_span_id=span.parent.span_id if span.parent else 0,
            time_ns=span.start_time or 0,
            duration_ns=duration_ns(span.start_time or 0, span.end_time or 0),
            service=found_id(str(span.resource.attributes.get(SERVICE_NAME, "")), self._recorder.settings.limits),
        )
        return FinishedSpan(
            stamp=stamp,
            name=span.name,
            scope=span.instrumentation_scope.name if span.instrumentation_scope else "",
            attributes=dict(span.attributes or {}),
            events=[(event.name, event.attributes or {}) for event in span.events],
            has_error_status=not span.status.is_ok,
            status_message=span.status.description or "",
            is_root=started.is_root if started else span.parent is None or span.parent.is_remote,
            dropped_attributes=span.dropped_attributes,
        )


def _is_our_call(step: Step, started: _Started) -> bool:
    """Whether a span lies within a call that we are recording, as that of a provider's own client does."""
    if step.role is Role.MODEL:
        return any(kind is Kind.MODEL for kind, _ in started.open_calls)
    return step.role is Role.TOOL and (Kind.TOOL, step.name) in started.open_calls
