"""Plugs into a tracer provider of your own where you have no log at hand, as `log.span_processor()` does."""

import os
from collections.abc import Sequence

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_novaberg.integrations.genai.processor import GenAISpanProcessor
from otel_novaberg.log import connect
from otel_novaberg.model.errors import UsageError
from otel_novaberg.profiles.loading import ProfileSource

__all__ = ["NovabergSpanExporter", "NovabergSpanProcessor"]


class NovabergSpanProcessor(GenAISpanProcessor):
    """A span processor with a log of its own. The arguments are those of `connect`."""

    def __init__(self, store: str | os.PathLike[str] | None = None, profile: ProfileSource | None = None) -> None:
        self._runtime = connect(store, profile).runtime
        if not self._runtime.settings.has_store:
            raise UsageError("This needs a store. To send your provider's spans by OTLP, use an OTLP exporter.")
        super().__init__(self._runtime.recorder)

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
