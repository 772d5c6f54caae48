"""OTLP requests, and endpoints on loopback that keep what they get."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import uvicorn
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from starlette.testclient import TestClient

from otel_novaberg.web.server import _listening, create_app

JSON = {"Content-Type": "application/json"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}
PAIR = ("ada", "nova")
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
NOW_NS = time.time_ns()
RECORD = {
    "novaberg.node": "tribunal",
    "novaberg.turn_id": "t-1",
    "novaberg.pair.user_id": "ada",
    "novaberg.pair.character_id": "nova",
    "novaberg.choice.verdict": "warnung",
}


def json_span(number=1, attributes=RECORD, **fields):
    entries = [
        {"key": key, "value": value if isinstance(value, dict) else {"stringValue": value}}
        for key, value in attributes.items()
    ]
    span = {"traceId": TRACE_ID, "spanId": f"{0xABC000 + number:016x}", "name": "tribunal", "attributes": entries}
    return span | {"startTimeUnixNano": str(NOW_NS), "endTimeUnixNano": str(NOW_NS + 5000)} | fields


def json_request(*spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def collector_row(attributes, *, start_ns=NOW_NS, **columns):
    """All 22 columns that the ClickHouse exporter inserts. It spells each attribute as text."""
    texts = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for key, value in attributes.items()
    }
    nested = ["Events.Timestamp", "Events.Name", "Events.Attributes"]
    nested += ["Links.TraceId", "Links.SpanId", "Links.TraceState", "Links.Attributes"]
    return {
        **dict.fromkeys(["ParentSpanId", "TraceState", "SpanName", "ScopeName", "ScopeVersion", "StatusMessage"], ""),
        **{name: [] for name in nested},
        "Timestamp": f"{start_ns // 10**9}.{start_ns % 10**9:09}",
        "Duration": 0,
        "SpanKind": "Internal",
        "TraceId": TRACE_ID,
        "SpanId": "ab" * 8,
        "ServiceName": "shop",
        "StatusCode": "Unset",
        "ResourceAttributes": {},
        "SpanAttributes": texts,
    } | columns


def collect(log, rows):
    log.runtime.store.insert("otel_traces", "\n".join(map(json.dumps, rows)).encode())


def poster(log):
    client = TestClient(create_app(log.runtime), base_url="http://localhost")
    return lambda **request: client.post("/v1/traces", **request)


def attributes_of(span):
    return {entry.key: plain(entry.value) for entry in span.attributes}


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(item) for item in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def run_python(script, *launcher, **options):
    ran = subprocess.run([*launcher, sys.executable, script], capture_output=True, text=True, timeout=300, **options)
    assert ran.returncode == 0, ran.stderr
    return ran


class Sink:
    """Answers with *status*, or not at all while *open* is cleared. A success says how many spans it *rejects*."""

    def __init__(self):
        self.requests, self.headers = [], {}
        self.status = lambda request: 200
        self.rejects = lambda request: 0
        self.open = threading.Event()
        self.open.set()

    @property
    def spans(self):
        groups = (group for request in self.requests for group in request.resource_spans)
        return [span for group in groups for scope in group.scope_spans for span in scope.spans]

    def reply(self, request):
        return ExportTraceServiceResponse(partial_success={"rejected_spans": self.rejects(request)})

    def take(self, request, headers):
        self.open.wait()
        self.headers = {name.lower(): value for name, value in headers}
        if (status := self.status(request)) == 200:
            self.requests.append(request)
        return status


@contextmanager
def http_sink():
    sink = Sink()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(sink.take(request, [*self.headers.items(), (":path", self.path)]))
            body = sink.reply(request).SerializeToString()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        sink.url = f"http://127.0.0.1:{server.server_port}"
        yield sink
        sink.open.set()
        server.shutdown()


@contextmanager
def grpc_sink():
    sink = Sink()
    codes = {400: grpc.StatusCode.INVALID_ARGUMENT, 401: grpc.StatusCode.UNAUTHENTICATED}

    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            if (status := sink.take(request, context.invocation_metadata())) != 200:
                context.abort(codes[status], "no")
            return sink.reply(request)

    server = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    sink.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield sink
    sink.open.set()
    server.stop(0).wait()


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", log_config=None, lifespan="off", ws="none"))
    with _listening("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield url
        server.should_exit = True
        thread.join()
