"""Each limit, at its default, for spans that come by OTLP."""

import gzip
import tracemalloc

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_novaberg import Limits
from tests.otel.support import GZIP, JSON, PROTOBUF, RECORD, json_request, json_span, poster

LIMITS = Limits()


def test_the_limit_of_a_request_holds_in_bounded_memory(log):
    post, mebibyte = poster(log), gzip.compress(b" " * 2**20)
    at_the_limit = gzip.compress(b"{}".ljust(2**20)) + mebibyte * 31

    tracemalloc.start()
    try:
        statuses = [post(content=body, headers=JSON | GZIP).status_code for body in (at_the_limit, mebibyte * 2048)]
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert statuses == [200, 413]
    assert peak_bytes < 4 * LIMITS.request_bytes


def test_a_record_past_its_size_is_cut_and_keeps_its_choice(log, sql):
    limits = {"switch": LIMITS.record_bytes, "turn_roh": LIMITS.turn_roh_bytes}
    spans = [
        json_span(size, RECORD | {"novaberg.art": art, "novaberg.content": "wort " * (size // 5)})
        for art, limit in limits.items()
        for size in (limit - 1000, 4 * limit)
    ]

    assert poster(log)(json=json_request(*spans)).json() == {}

    rows = sql("SELECT art, cut, choice, length(content) AS size FROM spans ORDER BY span_id")
    assert [(row["cut"], row["choice"]) for row in rows] == [(cut, {"verdict": "warnung"}) for cut in (0, 1, 0, 1)]
    assert all(limits[row["art"]] / 2 < row["size"] <= limits[row["art"]] for row in rows)


@pytest.mark.expects_fault("rejected and counted.*257 characters")
def test_an_id_past_its_length_costs_its_span_only(log, sql):
    spans = [json_span(more, RECORD | {"novaberg.turn_id": "x" * (LIMITS.id_chars + more)}) for more in (0, 1)]

    reply = poster(log)(json=json_request(*spans))

    assert "the limit is 256" in reply.json()["partialSuccess"]["errorMessage"]
    assert sql("SELECT length(turn_id) AS chars FROM records") == [{"chars": LIMITS.id_chars}]


def test_a_value_past_the_nesting_is_cut(log, sql):
    def nested(depth):
        return {"arrayValue": {"values": [nested(depth - 1)]}} if depth else {"stringValue": "core"}

    depths = (LIMITS.nesting, LIMITS.nesting + 1, 200)
    spans = [json_span(depth, RECORD | {"novaberg.content": nested(depth)}) for depth in depths]

    assert poster(log)(json=json_request(*spans)).json() == {}
    assert sql("SELECT cut, content LIKE '%core%' AS whole FROM spans ORDER BY span_id") == [
        {"cut": cut, "whole": 1 - cut} for cut in (0, 1, 1)
    ]


def test_protobuf_past_its_parsers_depth_is_refused(log):
    request = ExportTraceServiceRequest()
    value = request.resource_spans.add().scope_spans.add().spans.add().attributes.add(key="novaberg.content").value
    for _ in range(200):
        value = value.array_value.values.add()

    assert poster(log)(content=request.SerializeToString(), headers=PROTOBUF).status_code == 400
