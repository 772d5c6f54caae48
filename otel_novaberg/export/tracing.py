"""Our own tracer provider: never sampled, never limited, and never set as the global one."""

import os
import time

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import Link, Span, SpanContext, StatusCode

from otel_novaberg.export.delivery import Delivery
from otel_novaberg.export.processor import SpoolProcessor
from otel_novaberg.model.attributes import span_name, to_attributes
from otel_novaberg.model.record import Kind, Outcome, Record

_UNLIMITED = SpanLimits.UNSET
_LONGEST_FLUSH_SECONDS = 86_400


class Tracing:
    """Starts and ends spans. They go to *delivery* and to *otlp*; either may be absent."""

    def __init__(self, delivery: Delivery | None, otlp: SpanProcessor | None) -> None:
        self.delivery = delivery
        self.otlp = otlp
        resource = Resource.create()
        self.service = str(resource.attributes["service.name"])
        provider = TracerProvider(
            sampler=ALWAYS_ON,
            resource=resource,
            id_generator=_SystemIds(),
            # A record is bounded before it becomes attributes. The SDK's limits would evict its identity.
            span_limits=SpanLimits(max_span_attributes=_UNLIMITED, max_span_attribute_length=_UNLIMITED),
            shutdown_on_exit=False,
        )
        self._spooling = SpoolProcessor(delivery) if delivery else None
        for processor in (self._spooling, otlp):
            if processor:
                provider.add_span_processor(processor)
        self._tracer = provider.get_tracer("otel_novaberg")

    def start(self, kind: Kind, step: str, parent: Context | None, time_ns: int, link: SpanContext | None) -> Span:
        links = [Link(link)] if link else None
        return self._tracer.start_span(span_name(kind, step), parent, start_time=time_ns, links=links)

    def end(self, span: Span, record: Record, time_ns: int) -> None:
        if not span.is_recording():
            return
        if self.otlp:
            span.set_attributes(to_attributes(record))
            if record.outcome is Outcome.FAILED:
                span.set_status(StatusCode.ERROR, record.reason or None)
        if self._spooling:
            self._spooling.expect(span.get_span_context().span_id, record)
        span.end(time_ns)

    def flush(self, timeout_seconds: float) -> bool:
        deadline = time.monotonic() + timeout_seconds
        stored = self.delivery is None or self.delivery.flush(timeout_seconds)
        left_millis = max(int(min(deadline - time.monotonic(), _LONGEST_FLUSH_SECONDS) * 1000), 0)
        return (self.otlp is None or self.otlp.force_flush(left_millis)) and stored

    def close(self) -> None:
        if self.otlp:
            self.otlp.shutdown()
        if self.delivery:
            self.delivery.close()


def sdk_disabled() -> bool:
    return os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"


class _SystemIds(IdGenerator):
    """The SDK draws ids from `random`, so a host that seeds it would repeat them."""

    def generate_span_id(self) -> int:
        return int.from_bytes(os.urandom(8)) or 1

    def generate_trace_id(self) -> int:
        return int.from_bytes(os.urandom(16)) or 1

    def is_trace_id_random(self) -> bool:
        return True
