"""Starts and ends our spans. They join the host's current trace, and no sampler or limit of the SDK applies to them."""

import os
import time
from dataclasses import dataclass

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import (
    INVALID_SPAN_CONTEXT,
    Link,
    NonRecordingSpan,
    Span,
    SpanContext,
    StatusCode,
    TraceFlags,
    Tracer,
)

from otel_novaberg.model.attributes import OWN_SCOPE, span_name, to_attributes
from otel_novaberg.model.record import Kind, Outcome, Record, Stamp
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper, close_shippers
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.support.faults import report
from otel_novaberg.support.text import encodable
from otel_novaberg.support.times import duration_ns
from otel_novaberg.traces.span import Span as ForeignSpan

_UNLIMITED = SpanLimits.UNSET
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)


@dataclass(slots=True)
class StartedSpan:
    """A span under way. *ids* carry the flags and the state of the host's trace."""

    ids: SpanContext
    parent_span_id: int = 0
    time_ns: int = 0
    for_otlp: Span | None = None


class SpanEmitter:
    """Hands each ended span to the store's *shipper* and to *otlp*; either may be absent.

    The SDK's span object is made for OTLP alone. The store needs only ids and times, which cost a node far less.
    """

    def __init__(self, shipper: StoreShipper | None, otlp: SpanProcessor | None) -> None:
        self.shipper = shipper
        self.shippers = [way_out for way_out in (shipper, otlp) if isinstance(way_out, Shipper)]
        self._discarded = False
        resource = Resource.create()
        self.service = encodable(str(resource.attributes[SERVICE_NAME]))
        self._disabled = sdk_disabled()
        self._ids = _SystemIds()
        self._tracer = _own_tracer(resource, self._ids, otlp) if otlp else None

    def start(self, kind: Kind, step: str, above: SpanContext, time_ns: int, link: SpanContext | None) -> StartedSpan:
        """Start a span under the one with the ids *above*. If those are invalid, it begins a trace."""
        if self._disabled:
            return StartedSpan(INVALID_SPAN_CONTEXT)
        span = None
        if self._tracer:
            parent = trace.set_span_in_context(NonRecordingSpan(above), Context())
            links = [Link(link)] if link else None
            span = self._tracer.start_span(span_name(kind, step), parent, start_time=time_ns, links=links)
            trace_id, span_id = span.get_span_context().trace_id, span.get_span_context().span_id
        else:
            trace_id = above.trace_id if above.is_valid else self._ids.generate_trace_id()
            span_id = self._ids.generate_span_id()
        if not above.is_valid:
            return StartedSpan(SpanContext(trace_id, span_id, False, _SAMPLED), 0, time_ns, span)
        ids = SpanContext(trace_id, span_id, False, above.trace_flags, above.trace_state)
        return StartedSpan(ids, above.span_id, time_ns, span)

    def end(self, started: StartedSpan, record: Record, time_ns: int) -> None:
        stamp = Stamp(
            trace_id=started.ids.trace_id,
            span_id=started.ids.span_id,
            parent_span_id=started.parent_span_id,
            time_ns=started.time_ns,
            duration_ns=duration_ns(started.time_ns, time_ns),
            service=self.service,
        )
        self.store(stamp, record)
        if span := started.for_otlp:
            span.set_attributes(to_attributes(record))
            if record.outcome is Outcome.FAILED:
                span.set_status(StatusCode.ERROR, record.reason or None)
            span.end(time_ns)
        elif not (self.shipper or self._disabled):
            report("Records go nowhere, as there is neither a store nor OTLP. Set OTEL_EXPORTER_OTLP_ENDPOINT")
            self._discarded = True

    def store(self, stamp: Stamp, record: Record) -> None:
        """Hand a record to the store alone. That suits a span of the host's, whose own exporter sends it on."""
        if self.shipper:
            self.shipper.submit(stamp, record)

    def store_span(self, span: ForeignSpan) -> None:
        """Hand another instrumentation's span to the store, which finds its owner and makes its rows."""
        if self.shipper:
            self.shipper.submit_span(span)

    def flush(self, timeout_seconds: float) -> bool:
        deadline = time.monotonic() + timeout_seconds
        flushed = [shipper.flush(max(deadline - time.monotonic(), 0)) for shipper in self.shippers]
        return all(flushed) and not self._discarded

    def close(self) -> None:
        close_shippers(self.shippers, EXIT_SECONDS)


def sdk_disabled() -> bool:
    return os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"


def _own_tracer(resource: Resource, ids: IdGenerator, processor: SpanProcessor) -> Tracer:
    """Return a tracer whose provider is our own, and is never set as the global one."""
    provider = TracerProvider(
        sampler=ALWAYS_ON,
        resource=resource,
        id_generator=ids,
        # A record is bounded before it becomes attributes. The SDK's limits would evict its identity.
        span_limits=SpanLimits(max_span_attributes=_UNLIMITED, max_span_attribute_length=_UNLIMITED),
        shutdown_on_exit=False,
    )
    provider.add_span_processor(processor)
    return provider.get_tracer(OWN_SCOPE)


class _SystemIds(IdGenerator):
    """Draws ids from the system. The SDK draws them from `random`, so a host that seeds it would repeat them."""

    def generate_span_id(self) -> int:
        return int.from_bytes(os.urandom(8)) or 1

    def generate_trace_id(self) -> int:
        return int.from_bytes(os.urandom(16)) or 1

    def is_trace_id_random(self) -> bool:
        return True
