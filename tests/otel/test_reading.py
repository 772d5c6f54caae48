"""The reader of OTLP requests, without a server."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider

from otel_novaberg import Limits, UsageError
from otel_novaberg.ingest.otlp import rows_of_json
from otel_novaberg.ingest.otlp_protobuf import rows_of_protobuf
from otel_novaberg.model.building import RecordBuilder
from otel_novaberg.model.rows import to_line
from otel_novaberg.profiles.loading import load_profile
from tests.otel.support import RECORD, json_request, json_span

BUILDER = RecordBuilder(load_profile("novaberg"), Limits())
FIELDS = ("art", "kind", "node", "side", "outcome", "reason", "confidence", "content", "round", "cut", "closes_turn")
NAMES = [f"novaberg.{name}" for name in (*FIELDS, "choice.a", "unchosen.b", "offered.a", "label.c", "pair.user_id")]

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
scalars |= st.sampled_from(["turn_roh", "failed", "loss", "idle", "7", "NaN", "\ud83e", '{"a": [1]}'])
typed = st.dictionaries(st.sampled_from(["stringValue", "intValue", "doubleValue", "boolValue"]), scalars, max_size=1)
any_values = st.recursive(
    typed,
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: {"arrayValue": {"values": items}})
        | inner.map(lambda item: {"kvlistValue": {"values": [{"key": "k", "value": item}]}})
    ),
    max_leaves=3,
)


def read(*spans):
    return rows_of_json(json_request(*spans), BUILDER)


def assert_storable(decoded):
    assert all(json.loads(to_line(*row))["time_ns"] > 0 for row in decoded.rows)
    assert all(reason.startswith("Span ") for reason in decoded.rejected)


@pytest.mark.parametrize(
    ("value", "read_as"),
    [
        ({"intValue": "7"}, 7),
        ({"intValue": 7}, 7),
        ({"doubleValue": "NaN"}, "nan"),
        ({"doubleValue": 2}, 2.0),
        ({"boolValue": False}, False),
        ({"arrayValue": {"values": [{"stringValue": "a"}, {"intValue": "1"}]}}, ["a", 1]),
        ({"stringValue": "https://ada:hunter22@example.org"}, "https://ada:[masked]@example.org"),
        ({}, None),
    ],
)
def test_values(value, read_as):
    ((_, record),) = read(json_span(attributes=RECORD | {"novaberg.choice.x": value})).rows

    assert repr(record.choice.get("x")) == repr(read_as)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        (json_span(traceId="CvdlGRbNQ92ESOshHIAxnA=="), "traceId must be 32 hex digits"),
        (json_span(spanId="0" * 16), "not all zero"),
        (json_span(parentSpanId="0x" + "1" * 14), "parentSpanId"),
        (json_span(startTimeUnixNano=str(2**63)), "between 1970 and 2200"),
        (json_span(attributes={"novaberg.turn_id": "t"}), "novaberg.node"),
        (json_span(attributes={"novaberg.node": "a", "novaberg.pair.user_id": "ada"}), "both ids or neither"),
        (json_span(attributes=RECORD | {"novaberg.art": "swich"}), "Did you mean 'switch'"),
        (json_span(attributes=RECORD | {"novaberg.turn_id": "x" * 257}), "the limit is 256"),
        (json_span(attributes=RECORD | {"novaberg.reason": {"text": "x"}}), "needs a typed value"),
    ],
)
def test_a_rejection_names_its_cause(span, cause):
    decoded = read(span, json_span(2))

    assert len(decoded.rows) == 1
    assert cause in decoded.rejected[0]


def test_the_senders_status_and_dropped_attributes_show():
    failed = json_span(status={"code": 2, "message": "timeout"}, droppedAttributesCount=3)

    records = [record for _, record in read(failed, json_span(2, status={"code": 1})).rows]

    assert [(each.outcome, each.reason, each.cut) for each in records] == [("failed", "timeout", 3), ("decided", "", 0)]


def test_deep_values_are_cut():
    value = {"stringValue": "core"}
    for _ in range(2000):
        value = {"arrayValue": {"values": [value]}}

    ((_, record),) = read(json_span(attributes=RECORD | {"novaberg.content": value})).rows

    assert (record.cut, record.choice) == (1, {"verdict": "warnung"})


@seeded
@given(
    st.dictionaries(st.sampled_from(NAMES), any_values, max_size=3),
    st.dictionaries(st.sampled_from([*json_span(), "status", "droppedAttributesCount"]), scalars | typed, max_size=1),
)
def test_any_json_span_is_read_or_rejected(attributes, fields):
    decoded = read(json_span(attributes=RECORD | attributes) | fields)

    assert len(decoded.rows) + len(decoded.rejected) + decoded.ignored == 1
    assert_storable(decoded)


@pytest.fixture(scope="module")
def encoded():
    span = (
        TracerProvider(shutdown_on_exit=False).get_tracer("shop").start_span("a", attributes=RECORD, start_time=10**18)
    )
    span.end(10**18)
    request = encode_spans([span])
    request.resource_spans[0].ClearField("resource")
    wire = request.resource_spans[0].scope_spans[0].spans[0]
    wire.trace_id, wire.span_id = b"t" * 16, b"s" * 8
    return request.SerializeToString()


@seeded
@given(st.dictionaries(st.integers(0, 1000), st.integers(0, 255), max_size=3))
def test_any_damaged_protobuf_is_read_or_refused(encoded, changes):
    damaged = bytearray(encoded)
    for position, byte in changes.items():
        damaged[position % len(damaged)] = byte

    assert len(rows_of_protobuf(encoded, BUILDER).rows) == 1
    with suppress(UsageError):
        assert_storable(rows_of_protobuf(bytes(damaged), BUILDER))
