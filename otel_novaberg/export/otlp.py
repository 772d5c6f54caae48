"""Sends the same spans by OTLP, where the standard `OTEL_*` variables ask for it."""

import os

from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from otel_novaberg.export.delivery import Delivery
from otel_novaberg.model.settings import Settings


def otlp_processor(settings: Settings, delivery: Delivery | None) -> SpanProcessor | None:
    if not (os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return None
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    return BatchSpanProcessor(OTLPSpanExporter())
