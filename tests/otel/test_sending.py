"""OTLP out, through OpenTelemetry's real exporters."""

import sys

import pytest
from opentelemetry import trace

from otel_novaberg import Limits, connect
from otel_novaberg.spool.otlp_endpoint import target_in
from tests.otel.support import PAIR, attributes_of, run_python

both_protocols = pytest.mark.parametrize("sink", ["http/protobuf", "grpc"], indirect=True)


@pytest.fixture
def alone(sink, monkeypatch):
    monkeypatch.setattr("otel_novaberg.spool.shipper._RETRY_FOR_A_WAITER_SECONDS", 0.01)
    with connect("none", "novaberg") as log:
        yield log


def decide(log, count=1, **options):
    for number in range(count):
        log.decision("tribunal", {"verdict": "warnung", "number": number}, turn_id="t-1", pair=PAIR, **options)


def lost(sink):
    return sum(attributes_of(span)["novaberg.lost"] for span in sink.spans if span.name == "loss")


@both_protocols
def test_the_endpoint_gets_the_same_spans_as_the_store(sink, open_log, sql, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=blue")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "companion")
    log = open_log("novaberg")
    with log.turn("t-1", PAIR):
        log.decision("tribunal", {"verdict": "warnung", "ort": "Köln \ud83e", "big": 2**64}, outcome="failed")

    assert log.flush(60)

    decision, turn = sink.spans
    assert {span.span_id.hex() for span in sink.spans} == {row["span_id"] for row in sql("SELECT span_id FROM spans")}
    assert (decision.trace_id, decision.parent_span_id) == (turn.trace_id, turn.span_id)
    assert attributes_of(decision)["novaberg.choice.ort"] == "Köln \\ud83e"
    assert (decision.status.code, turn.status.code) == (2, 0)
    assert attributes_of(sink.requests[0].resource_spans[0].resource)["service.name"] == "companion"
    assert sink.headers["x-tenant"] == "blue"


@pytest.mark.parametrize(
    ("environ", "protocol"),
    [
        ({}, None),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, None),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "here"}, "http/protobuf"),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "here", "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, "http/protobuf"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "here", "OTEL_TRACES_EXPORTER": "none"}, None),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "here", "OTEL_TRACES_EXPORTER": "console"}, None),
        ({"OTEL_TRACES_EXPORTER": "console, OTLP", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "grpc"}, "grpc"),
    ],
)
def test_the_standard_variables_decide(environ, protocol):
    assert getattr(target_in(environ), "protocol", None) == protocol


@pytest.mark.parametrize(("name", "value", "stored"), [("SDK_DISABLED", "true", 0), ("TRACES_EXPORTER", "none", 1)])
def test_switched_off_nothing_is_sent(sink, open_log, sql, monkeypatch, name, value, stored):
    monkeypatch.setenv(f"OTEL_{name}", value)
    log = open_log("novaberg")
    decide(log)

    assert log.flush(60)
    assert (len(sink.spans), len(sql("SELECT 1 FROM records"))) == (0, stored)


def test_a_decision_with_200_fields_arrives_whole(sink, alone):
    alone.decision("wide", {f"key{number}": number for number in range(200)}, turn_id="t-1", pair=PAIR)

    assert alone.flush(60)
    sent = attributes_of(sink.spans[0])
    assert (sent["novaberg.node"], sum(key.startswith("novaberg.choice.") for key in sent)) == ("wide", 200)


def test_an_unsampled_parent_drops_nothing(sink, alone):
    parent = trace.SpanContext(7, 9, True, trace.TraceFlags(0), trace.TraceState([("vendor", "x")]))
    with trace.use_span(trace.NonRecordingSpan(parent)):
        decide(alone)

    assert alone.flush(60)
    assert [(int.from_bytes(span.trace_id), span.trace_state) for span in sink.spans] == [(7, "vendor=x")]


def test_a_burst_against_a_silent_endpoint_blocks_nobody_and_arrives_whole(sink, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600")  # however long the burst takes
    sink.open.clear()
    with connect("none", "novaberg") as log:
        decide(log, 3000)

        assert not log.flush(0.2)
        sink.open.set()
        assert log.flush(120)
    assert len({span.span_id for span in sink.spans}) == 3000


@both_protocols
@pytest.mark.expects_fault("endpoint takes no spans.*(401|UNAUTHENTICATED)")
def test_spans_outlast_a_failure_which_is_logged_once(sink, alone, caplog):
    answers = iter([401, 401])
    sink.status = lambda _: next(answers, 200)
    decide(alone, 3)

    assert alone.flush(60)
    assert len(sink.spans) == 3
    assert [record.name for record in caplog.records] == ["otel_novaberg"]


@pytest.mark.expects_fault("endpoint takes no spans.*500")
def test_what_was_sent_before_a_failure_is_not_sent_again(sink, alone):
    answers = iter([200, 500])
    sink.status = lambda _: next(answers, 200)
    decide(alone, 40, reason="x " * 20_000)

    assert alone.flush(60)
    assert len(sink.spans) == len({span.span_id for span in sink.spans}) == 40


@pytest.mark.parametrize(
    ("sink", "status"), [("http/protobuf", 400), ("http/protobuf", 413), ("grpc", 400)], indirect=["sink"]
)
@pytest.mark.expects_fault("endpoint refuses spans")
def test_a_refused_span_does_not_take_its_batch_with_it(sink, alone, status):
    sink.status = lambda request: status if b"poison" in request.SerializeToString() else 200
    for reason in ("fine", "poison", "fine"):
        decide(alone, 1 if reason == "poison" else 50, reason=reason)

    assert not alone.flush(60)
    decide(alone)
    assert alone.flush(60)
    assert (lost(sink), sum(span.name == "tribunal" for span in sink.spans)) == (1, 101)


@pytest.mark.expects_fault("endpoint refuses spans")
def test_however_many_spans_are_refused_each_good_one_arrives_once(sink, alone):
    sink.status = lambda request: 400 if b"poison" in request.SerializeToString() else 200
    for reason in ("poison", "fine") * 40:
        decide(alone, reason=reason)

    assert [alone.flush(60), alone.flush(60)] == [False, True]
    assert (lost(sink), sum(span.name == "tribunal" for span in sink.spans)) == (40, 40)


@pytest.mark.expects_fault("endpoint takes no spans.*400")
@pytest.mark.expects_fault("endpoint refuses spans.*400")
def test_an_endpoint_that_refuses_everything_gets_few_requests_and_the_rest_waits(sink):
    refused = []
    sink.status = lambda request: refused.append(request) or 400
    with connect("none") as log:
        decide(log, 400)
    sink.status = lambda _: 200

    with connect("none") as later:
        assert later.runtime.emitter.shippers[0].catch_up(60)
    assert 0 < len(refused) < 200
    assert 0 < lost(sink) == 400 - sum(span.name == "tribunal" for span in sink.spans) < 100


@both_protocols
@pytest.mark.expects_fault("endpoint refuses spans")
def test_what_a_partial_success_rejects_is_counted_and_not_sent_again(sink, alone):
    sink.rejects = lambda request: 1  # also of the request that brings the loss
    decide(alone)

    assert [alone.flush(60), alone.flush(60)] == [False, True]
    assert ([span.name for span in sink.spans], lost(sink)) == (["tribunal", "loss"], 1)
    assert attributes_of(sink.spans[1])["novaberg.pair.user_id"] == "ada"


@pytest.mark.expects_fault("endpoint takes no spans.*redirects")
def test_a_redirect_is_no_delivery(sink, alone):
    answers = iter([308])
    sink.status = lambda _: next(answers, 200)
    decide(alone)

    assert alone.flush(60)
    assert len(sink.spans) == 1


def test_past_the_spool_limit_spans_are_counted(sink, caplog):
    sink.open.clear()
    with connect("none", limits=Limits(spool_bytes=8000)) as log:
        decide(log, 100)
        sink.open.set()

        assert not log.flush(60)
    assert 0 < lost(sink) == 100 - sum(span.name == "tribunal" for span in sink.spans)
    assert len(caplog.records) == 1


@pytest.mark.expects_fault("endpoint takes no spans.*401")
def test_closing_gives_up_and_a_later_log_sends_the_rest_to_the_same_tenant_only(sink, monkeypatch):
    sink.status = lambda _: 401
    with connect("none") as log:
        decide(log)
    sink.status = lambda _: 200

    with monkeypatch.context() as patch:
        patch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=other")
        with connect("none") as other:
            assert other.flush(60)
    assert sink.spans == []
    with connect("none") as later:
        assert later.flush(60)
    assert len(sink.spans) == 1


def test_closing_does_not_wait_for_a_silent_endpoint(sink, monkeypatch, caplog):
    monkeypatch.setattr("otel_novaberg.spool.emitter.EXIT_SECONDS", 0.1)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600")
    sink.open.clear()

    with connect("none") as log:
        decide(log)

    assert "for a later process" in caplog.text


@pytest.mark.expects_fault("endpoint takes no spans.*401")
def test_a_torn_tail_is_counted_and_the_rest_is_sent(sink, tmp_path):
    sink.status = lambda _: 401
    with connect("none") as log:
        decide(log, 2)
    (segment,) = tmp_path.rglob("*.jsonl")
    segment.write_bytes(segment.read_bytes()[:-20])
    sink.status = lambda _: 200

    with connect("none") as later:
        assert not later.flush(60)
        assert later.flush(60)
    assert ([span.name for span in sink.spans], lost(sink)) == (["tribunal", "loss"], 1)


@both_protocols
def test_children_that_are_killed_or_skip_exit_handlers_lose_nothing(sink, tmp_path):
    script = tmp_path / "children.py"
    script.write_text("""
import multiprocessing, os, signal
from otel_novaberg import connect
log = connect("none")
def work(name):
    log.decision(name, {"a": 1}, turn_id="t")
work("parent")
assert log.flush(60)
for name in ("exits", "killed", "flushes"):
    if (child := os.fork()) == 0:
        work(name)
        if name == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        os._exit(name == "flushes" and not log.flush(60))
    assert os.waitpid(child, 0)[1] == (9 if name == "killed" else 0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, ["pool-1", "pool-2"])
assert log.flush(60)
""")

    run_python(script)

    assert {span.name for span in sink.spans} == {"parent", "exits", "killed", "flushes", "pool-1", "pool-2"}


@pytest.mark.expects_fault("No span can be sent by OTLP")
def test_a_missing_extra_leaves_the_store_working_and_flush_truthful(sink, open_log, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    beside, instead = open_log(), open_log(store="none")
    decide(beside)
    decide(instead)

    assert (beside.flush(60), instead.flush(60)) == (True, False)
    assert "[otlp]" in caplog.text
