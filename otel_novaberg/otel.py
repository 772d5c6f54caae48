"""Plugs into a tracer provider of your own, and stores each span with `novaberg.*` attributes as a record."""

import os
from collections.abc import Sequence

from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_novaberg.files.otlp import as_failed
from otel_novaberg.log import connect
from otel_novaberg.model.attributes import is_record
from otel_novaberg.model.errors import UsageError
from otel_novaberg.profiles.loading import ProfileSource
from otel_novaberg.recording import record_finished_span

__all__ = ["NovabergSpanExporter", "NovabergSpanProcessor"]


class NovabergSpanProcessor(SpanProcessor):
    """Spools a span as it ends. It neither waits for the store nor raises. The arguments are those of `connect`."""

    def __init__(self, store: str | os.PathLike[str] | None = None, profile: ProfileSource | None = None) -> None:
        self._runtime = connect(store, profile).runtime
        if not self._runtime.settings.has_store:
            raise UsageError("This needs a store. To send your provider's spans by OTLP, use an OTLP exporter.")

    def on_end(self, span: ReadableSpan) -> None:
        if is_record(attributes := span.attributes or {}):
            attributes = attributes if span.status.is_ok else as_failed(attributes, span.status.description)
            record_finished_span(self._runtime.recorder, span, attributes)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Wait for the store. True only if each record so far can be queried."""
        return self._runtime.shipper is None or self._runtime.shipper.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self._runtime.close()


class NovabergSpanExporter(SpanExporter):
    """`NovabergSpanProcessor` as an exporter. Success means spooled, and `force_flush` waits for the store."""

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
