"""The span processor: an ended span becomes a row in the spool."""

from opentelemetry.sdk.resources import SERVICE_NAME
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from otel_novaberg.export.delivery import Delivery
from otel_novaberg.model.faults import never_raises
from otel_novaberg.model.record import Record, Stamp
from otel_novaberg.model.text import encodable


class SpoolProcessor(SpanProcessor):
    """For our own spans. Their records are clean already, so they are handed over and not read from attributes."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self._ending: dict[int, Record] = {}

    def expect(self, span_id: int, record: Record) -> None:
        self._ending[span_id] = record

    @never_raises
    def on_end(self, span: ReadableSpan) -> None:
        stamp = stamp_of(span)
        self._delivery.submit(stamp, self._ending.pop(stamp.span_id))


def stamp_of(span: ReadableSpan) -> Stamp:
    assert span.context is not None
    start_ns = span.start_time or 0
    return Stamp(
        trace_id=span.context.trace_id,
        span_id=span.context.span_id,
        parent_span_id=span.parent.span_id if span.parent else 0,
        time_ns=start_ns,
        # An instant, such as a log entry, has no duration; zero would pull a node's latency down.
        duration_ns=max((span.end_time or 0) - start_ns, 0) or None,
        service=encodable(str(span.resource.attributes.get(SERVICE_NAME, ""))),
    )
