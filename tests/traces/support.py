"""Spans made by hand, and the three ways on which they reach a store."""

import json

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from starlette.testclient import TestClient

from otel_novaberg.web.server import create_app

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "desk"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}


def spans_of(work, *processors):
    """Return the spans that *work* makes on a provider."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    for processor in (SimpleSpanProcessor(exporter), *processors):
        provider.add_span_processor(processor)
    work(provider)
    return list(exporter.get_finished_spans())


def span(provider, attributes=None):
    return provider.get_tracer("shop").start_as_current_span("step", attributes=attributes)


def nest(provider, *levels):
    """Open a span for each mapping of attributes, each within the one before."""
    if levels:
        with span(provider, levels[0]):
            nest(provider, *levels[1:])


def sender(log):
    """Return a function that posts spans to the log's receiver."""
    client = TestClient(create_app(log.runtime), base_url="http://127.0.0.1")

    def send(*spans):
        body = encode_spans(spans).SerializeToString()
        assert client.post("/v1/traces", content=body, headers={"content-type": "application/x-protobuf"}).is_success

    return send


def write_file(path, spans):
    """Write spans as OTLP/JSON, one request a line."""
    with path.open("w") as file:
        for each in spans:
            request = MessageToDict(encode_spans([each]))
            request["resourceSpans"][0]["scopeSpans"][0]["spans"][0] |= {
                "traceId": f"{each.context.trace_id:032x}",
                "spanId": f"{each.context.span_id:016x}",
                "parentSpanId": f"{each.parent.span_id:016x}" if each.parent else "",
            }
            print(json.dumps(request), file=file)
    return path
