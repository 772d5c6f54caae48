"""The reader of OTLP requests, without a server."""

import pytest

from otel_novaberg.files.otlp import rows_of_json
from otel_novaberg.testing import capture
from tests.otel.support import RECORD, json_request, json_span


def read(*spans, **options):
    with capture("novaberg", **options) as log:
        return rows_of_json(json_request(*spans), log.runtime.recorder)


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
        ({"laterValue": 1}, None),
        ({"laterValue": 1, "intValue": "7"}, 7),
    ],
)
def test_values(value, read_as):
    ((_, record),) = read(json_span(attributes=RECORD | {"novaberg.choice.x": value})).rows

    assert repr(record.choice.get("x")) == repr(read_as)


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        (json_span(traceId="CvdlGRbNQ92ESOshHIAx"), "traceId must be 32 hex digits"),
        (json_span(spanId="0" * 16), "not all zero"),
        (json_span(parentSpanId="0x" + "1" * 14), "parentSpanId"),
        (json_span(startTimeUnixNano=str(2**63)), "between 1970 and 2200"),
        (json_span(attributes={"novaberg.turn_id": "t"}), "novaberg.node"),
        (json_span(attributes={"novaberg.node": "a", "novaberg.pair.user_id": "ada"}), "both ids or neither"),
        (json_span(attributes=RECORD | {"novaberg.art": "swich"}), "Did you mean 'switch'"),
        (json_span(attributes=RECORD | {"novaberg.turn_id": "x" * 257}), "the limit is 256"),
        (json_span(attributes=RECORD | {"novaberg.reason": {"stringValue": 7}}), "needs a typed value"),
    ],
)
def test_a_rejection_names_its_cause(span, cause):
    decoded = read(span, json_span(2))

    assert len(decoded.rows) == 1
    assert cause in decoded.rejected[0]


def test_the_senders_status_and_dropped_attributes_show():
    failed = json_span(status={"code": 2, "message": "timeout"}, droppedAttributesCount=3)

    records = [record for _, record in read(failed, json_span(2, status={"code": 1}), capture_content=True).rows]

    assert [(each.outcome, each.reason, each.cut) for each in records] == [("failed", "timeout", 3), ("decided", "", 0)]
    assert read(failed).rows[0][1].reason == ""
