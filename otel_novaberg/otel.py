"""For a tracer provider of your own: each span with `novaberg.*` attributes becomes a record."""

import os
import time
from collections.abc import Sequence

from opentelemetry.sdk.resources import SERVICE_NAME
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_novaberg.files.otlp import as_failed
from otel_novaberg.log import connect
from otel_novaberg.model.attributes import CHARACTER_ID, USER_ID, is_record
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Stamp
from otel_novaberg.profiles.loading import ProfileSource
from otel_novaberg.recording.span_reader import from_attributes
from otel_novaberg.spool.losses import Cause
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import found_id, found_pair
from otel_novaberg.support.times import duration_ns

__all__ = ["NovabergSpanExporter", "NovabergSpanProcessor"]


class NovabergSpanProcessor(SpanProcessor):
    """Spools a span as it ends. It neither waits for the store nor raises. The arguments are those of `connect`."""

    def __init__(self, store: str | os.PathLike[str] | None = None, profile: ProfileSource | None = None) -> None:
        self._runtime = connect(store, profile).runtime
        if not self._runtime.settings.has_store:
            raise UsageError("This needs a store. To send your provider's spans by OTLP, use an OTLP exporter.")

    def on_end(self, span: ReadableSpan) -> None:
        shipper, builder = self._runtime.shipper, self._runtime.recorder.builder
        attributes = span.attributes or {}
        if shipper is None or not is_record(attributes):
            return
        try:
            if not span.status.is_ok:
                attributes = as_failed(attributes, span.status.description)
            record = from_attributes(attributes, builder, dropped=span.dropped_attributes)
            shipper.submit(_stamp_of(span, builder.limits), record)
        except Exception as error:
            report("A span of your provider makes no record; it is counted as lost", error)
            pair = found_pair(attributes.get(USER_ID), attributes.get(CHARACTER_ID), builder.limits)
            shipper.spool.count_loss(Cause.REFUSED, pair, span.start_time or time.time_ns())

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """True only if each record so far can be queried."""
        return self._runtime.shipper is None or self._runtime.shipper.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self._runtime.close()


class NovabergSpanExporter(SpanExporter):
    """The same, where an exporter is asked for. Success means spooled; `force_flush` waits for the store."""

    def __init__(self, store: str | os.PathLike[str] | None = None, profile: ProfileSource | None = None) -> None:
        self._processor = NovabergSpanProcessor(store, profile)

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        for span in spans:
            self._processor.on_end(span)
        return SpanExportResult.SUCCESS

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._processor.force_flush(timeout_millis)

    def shutdown(self) -> None:
        self._processor.shutdown()


def _stamp_of(span: ReadableSpan, limits: Limits) -> Stamp:
    assert span.context is not None
    return Stamp(
        trace_id=span.context.trace_id,
        span_id=span.context.span_id,
        parent_span_id=span.parent.span_id if span.parent else 0,
        time_ns=span.start_time or 0,
        duration_ns=duration_ns(span.start_time or 0, span.end_time or 0),
        service=found_id(str(span.resource.attributes.get(SERVICE_NAME, "")), limits),
    )
