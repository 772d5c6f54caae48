"""Our spans beside the host's own tracing."""

import asyncio
import random

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags

from tests.recording.graphs import ADA, WAYS_TO_RUN, chain, count, forking


@pytest.fixture
def host():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("host"), exporter


def test_the_hosts_trace_is_as_it_is_without_us_and_our_runs_do_not_nest(open_log, sql, host):
    (tracer, exporter), log = host, open_log()

    def node(name, way):
        def plain(state):
            tracer.start_span(name).end()
            trace.get_current_span().set_attribute(name, True)
            return {"seen": [name]}

        async def waiting(state):
            await asyncio.sleep(0.001)
            return plain(state)

        return waiting if way.startswith("a") else plain

    graphs = {way: log.instrument(forking(node("left", way), node("right", way)).compile()) for way in WAYS_TO_RUN}
    for way, graph in graphs.items():
        for _ in range(2):
            WAYS_TO_RUN[way](graph, {"n": 0}, ADA)

    ours = {row["span_id"]: row for row in sql("SELECT * FROM spans")}
    runs = [row for row in ours.values() if row["kind"] == "run"]
    assert [run["parent_span_id"] for run in runs] == [None] * 8
    assert len({run["trace_id"] for run in runs}) == 8
    assert all(ours[row["parent_span_id"]] in runs for row in ours.values() if row["kind"] == "decision")
    assert [span.parent for span in exporter.get_finished_spans()] == [None] * 16

    for way, graph in graphs.items():
        exporter.clear()
        with tracer.start_as_current_span("request") as request:
            WAYS_TO_RUN[way](graph, {"n": 0}, ADA)

        assert [span.parent for span in exporter.get_finished_spans()] == [request.context, request.context, None], way
        assert dict(request.attributes) == {"left": True, "right": True}, way


def test_between_two_chunks_the_caller_is_in_its_own_span(open_log, sql, host):
    graph = open_log().instrument(chain(first=count, second=count).compile())

    with host[0].start_as_current_span("request") as request:
        assert [trace.get_current_span() for _ in graph.stream({"n": 0}, ADA)] == [request, request]

    assert sql("SELECT DISTINCT trace_id FROM spans") == [{"trace_id": f"{request.get_span_context().trace_id:032x}"}]


def test_under_an_unsampled_parent_we_record_and_the_host_still_does_not(open_log, sql, host):
    tracer, exporter = host
    graph = open_log().instrument(chain(only=lambda state: tracer.start_span("inner").end() or {"n": 1}).compile())

    with trace.use_span(NonRecordingSpan(SpanContext(7, 7, is_remote=True, trace_flags=TraceFlags(0)))):
        graph.invoke({"n": 0}, ADA)

    assert sql("SELECT node FROM records") == [{"node": "only"}]
    assert exporter.get_finished_spans() == ()


def test_a_host_that_seeds_random_repeats_no_id(log, sql):
    state = random.getstate()
    for _ in range(2):
        random.seed(10)
        with log.turn(pair=("ada", "nova")):
            log.decision("router", {"action": "none"})
    assert random.random() == random.Random(10).random()
    random.setstate(state)

    assert sql("SELECT uniqExact(trace_id) AS a, uniqExact(span_id) AS b, uniqExact(turn_id) AS c FROM records") == [
        {"a": 2, "b": 2, "c": 2}
    ]
