"""`/v1/traces`, by the OTLP/HTTP specification."""

import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from otel_novaberg import Limits, connect
from otel_novaberg.web.server import create_app
from tests.otel.support import GZIP, JSON, PAIR, PROTOBUF, RECORD, TRACE_ID, json_request, json_span, poster, serving


@pytest.fixture
def down(dead_port):
    with connect(
        f"http://writer:s3cr3t-word@127.0.0.1:{dead_port}", "novaberg", limits=Limits(request_bytes=2000)
    ) as log:
        yield log


def test_the_python_sdk_writes_records_with_and_without_gzip(log, sql):
    extra, spans = {"novaberg.node": "evaluate", "novaberg.choice.n": 7, "novaberg.choice.tags": ["a", "b"]}, []
    with serving(create_app(log.runtime, token="sesame")) as url:
        for compression in (Compression.NoCompression, Compression.Gzip):
            provider = TracerProvider(shutdown_on_exit=False)
            exporter = OTLPSpanExporter(
                f"{url}/v1/traces", headers={"Authorization": "Bearer sesame"}, compression=compression, timeout=60
            )
            provider.add_span_processor(SimpleSpanProcessor(exporter))
            spans.append(provider.get_tracer("shop").start_span("judge", attributes=RECORD | extra))
            spans[-1].end()
            provider.shutdown()

    assert sql("SELECT trace_id, node, choice, arraySort(json_keys) AS typed FROM records ORDER BY time") == [
        {
            "trace_id": f"{span.context.trace_id:032x}",
            "node": "tribunal",
            "choice": {"verdict": "warnung", "n": "7", "tags": '["a","b"]'},
            "typed": ["n", "tags"],
        }
        for span in spans
    ]


def test_json_that_comes_twice_in_either_case_counts_once(log, sql):
    post = poster(log)
    span = json_span(attributes=RECORD | {"novaberg.choice.n": {"intValue": "7"}})
    shouted = span | {"traceId": span["traceId"].upper(), "spanId": span["spanId"].upper()}

    replies = [
        post(json=json_request(span)),
        post(content=gzip.compress(json.dumps(json_request(shouted)).encode()), headers=JSON | GZIP),
    ]

    assert [(reply.status_code, reply.json()) for reply in replies] == [(200, {})] * 2
    assert sql("SELECT trace_id, span_id, service, json_keys FROM spans") == [
        {"trace_id": TRACE_ID, "span_id": span["spanId"], "service": "shop", "json_keys": ["n"]}
    ]
    assert sql("SELECT count() AS n FROM events WHERE entity_type = 'profile'")[0]["n"] >= 1


@pytest.mark.expects_fault("was rejected and counted.*traceId")
def test_a_bad_span_is_named_and_counted_once_while_the_others_land(log, sql):
    post = poster(log)
    request = json_request(json_span(1), json_span(2, traceId="xyz"), json_span(3, {"http.route": "/"}))

    post(json=request)
    reply = post(json=request)

    assert (reply.status_code, reply.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert "Span 2 ('tribunal'): Its traceId must be 32 hex digits" in reply.json()["partialSuccess"]["errorMessage"]
    assert len(sql("SELECT 1 FROM records")) == 1
    assert sql("SELECT user_id, cause, records FROM losses") == [{"user_id": "ada", "cause": "refused", "records": 1}]


def test_what_one_log_sends_is_what_it_would_have_stored(log, sql, engine, monkeypatch):
    with serving(create_app(log.runtime)) as url, engine.empty_store() as direct:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        with connect(direct, "novaberg") as sender:
            with sender.turn("t-1", PAIR, labels={"arm": "b"}):
                sender.decision("tribunal", {"verdict": "ok", "n": 0.5}, unchosen={"x": "idle"}, confidence=0)
                sender.record("turn_roh", "dispatcher", {"user_prompt": "Grüße"}, source="chat")
            assert sender.flush(60)

        query = "SELECT * FROM spans ORDER BY time"
        assert len(sql(query)) == 3
        assert sql(query) == sql(query, direct)


def test_while_the_store_is_down_senders_are_asked_to_come_again(down, caplog):
    reply = poster(down)(json=json_request(json_span()))

    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    assert "s3cr3t" not in reply.text + caplog.text


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"", PROTOBUF, 200),
        (b"{}" + b" " * 1998, {"Content-Type": "application/json; charset=utf-8"}, 200),
        (b"{}" + b" " * 1999, JSON, 413),
        (gzip.compress(b"{}" + b" " * 1998, mtime=0), JSON | GZIP, 200),
        (gzip.compress(b"{}" + b" " * 1999, mtime=0), JSON | GZIP, 413),
        (gzip.compress(b"{}", mtime=0)[:-4], JSON | GZIP, 400),
        (b"{}", JSON | GZIP, 400),
        (b"{", JSON, 400),
        (b"[]", JSON, 400),
        (b"[" * 1999, JSON, 400),
        (b'{"resourceSpans": 3}', JSON, 400),
        (b"\xff\xff", PROTOBUF, 400),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{}", JSON | {"Content-Encoding": "br"}, 415),
    ],
    ids=lambda value: str(value)[:24],
)
def test_status_codes(down, body, headers, status):
    reply = poster(down)(content=body, headers=headers)

    assert reply.status_code == status
    if status != 200:
        assert Status.FromString(reply.content).message if headers == PROTOBUF else reply.json()["message"]


def test_spans_that_are_not_ours_earn_a_warning_and_no_rejection(log):
    reply = poster(log)(json=json_request(json_span(attributes={"http.route": "/"})))

    assert reply.json() == {
        "partialSuccess": {"errorMessage": "No span is a GenAI or OpenInference span, or has an attribute novaberg.*."}
    }
