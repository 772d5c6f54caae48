"""Seeded damage to OTLP requests ends in stored rows, counted losses or a clear refusal."""

import gzip
import json
import random

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_novaberg import UsageError
from otel_novaberg.files.otlp import rows_of_json
from otel_novaberg.files.otlp_request import rows_of_protobuf
from otel_novaberg.store.rows import to_line
from tests.otel.support import (
    GZIP,
    JSON,
    PROTOBUF,
    RECORD,
    collect,
    collector_row,
    json_request,
    json_span,
    poster,
)

ROUNDS = 500
FIELDS = (
    *("art", "kind", "node", "step", "side", "outcome", "reason", "confidence", "content", "source", "profile"),
    *("round", "cut", "lost", "closes_turn", "origin", "turn_id", "entry_key", "pair.user_id"),
    *("choice.a", "choice.", "choice.user.tone", "unchosen.b", "offered.a", "label.c"),
)
NAMES = [*(f"novaberg.{field}" for field in FIELDS), "gen_ai.usage.input_tokens"]
TEXTS = ["", "turn_roh", "failed", "loss", "log", "idle", "7", "-1", "NaN", "1e999", "ß\x00'\\", '{"a": [1]}', "[["]
SCALARS = [*TEXTS, "\ud83e", "x" * 300, None, True, 0, -1, 0.5, 2**32, 2**63, 2**64, 1e308, float("inf")]
TYPES = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue", type(None): "bytesValue"}


def any_value(dice):
    match dice.randrange(8):
        case 0:
            return {"arrayValue": {"values": [any_value(dice) for _ in range(dice.randrange(3))]}}
        case 1:
            return {"kvlistValue": {"values": [{"key": dice.choice(TEXTS), "value": any_value(dice)}]}}
        case 2:
            return {dice.choice(list(TYPES.values())): dice.choice(SCALARS)}
    scalar = dice.choice(SCALARS)
    return {TYPES[type(scalar)]: scalar}


def with_one_part_replaced(document, dice):
    if not isinstance(document, dict | list) or not document or dice.random() < 0.1:
        return dice.choice([*SCALARS, [], {}, [[]], [{}]])
    changed = document.copy()
    key = dice.choice(list(changed) if isinstance(changed, dict) else range(len(changed)))
    changed[key] = with_one_part_replaced(changed[key], dice)
    return changed


def with_bytes_damaged(data, dice):
    damaged = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        position = dice.randrange(len(damaged))
        damaged[position : position + dice.choice((0, 1, 1, 1, 1, 9))] = dice.randbytes(1)
    return bytes(damaged)


def in_protobuf():
    request = ParseDict(
        json_request(json_span(startTimeUnixNano=10**18, endTimeUnixNano=0)), ExportTraceServiceRequest()
    )
    span = request.resource_spans[0].scope_spans[0].spans[0]
    span.trace_id, span.span_id = b"t" * 16, b"s" * 8
    return request.SerializeToString()


@pytest.mark.expects_fault("A span that came by OTLP was rejected and counted")
def test_each_span_with_odd_attributes_is_stored_or_counted(log, sql):
    dice = random.Random(1)
    spans = [
        json_span(number, RECORD | {name: any_value(dice) for name in dice.sample(NAMES, 2)})
        for number in range(ROUNDS)
    ]

    reply = poster(log)(content=json.dumps(json_request(*spans)), headers=JSON)

    rejected = int(reply.json()["partialSuccess"]["rejectedSpans"])
    assert ROUNDS / 10 < rejected < ROUNDS * 9 / 10
    assert sql("SELECT countIf(service != '') AS stored, sumIf(lost, service = '') AS lost FROM spans") == [
        {"stored": ROUNDS - rejected, "lost": rejected}
    ]


@pytest.mark.parametrize(
    ("read", "damaged", "request_"),
    [
        (rows_of_json, with_one_part_replaced, json_request(json_span(status={"code": 2, "message": "late"}))),
        (rows_of_protobuf, with_bytes_damaged, in_protobuf()),
    ],
    ids=["json", "protobuf"],
)
def test_what_the_reader_takes_of_a_damaged_request_the_store_takes(log, read, damaged, request_):
    dice, lines, causes = random.Random(2), [], []
    for _ in range(ROUNDS):
        try:
            decoded = read(damaged(request_, dice), log.runtime.recorder)
        except UsageError as error:
            causes.append(str(error))
        else:
            lines += [to_line(*row) for row in decoded.rows]
            causes += decoded.rejected

    log.runtime.store.insert_rows(b"".join(lines))
    assert min(len(lines), len(causes)) > ROUNDS / 50
    assert [cause for cause in causes if not cause.endswith((".", "?"))] == []


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "Köln"}]}]}]}).encode(), JSON),
        (gzip.compress(in_protobuf(), mtime=0), PROTOBUF | GZIP),
    ],
    ids=["json", "gzip"],
)
def test_a_damaged_body_is_never_the_servers_fault(log, body, headers):
    dice, post = random.Random(3), poster(log)

    statuses = {post(content=with_bytes_damaged(body, dice), headers=headers).status_code for _ in range(ROUNDS // 10)}

    assert statuses - {200} == {400}


def test_no_span_fails_a_collectors_batch(log, sql):
    dice = random.Random(4)
    values = [*(scalar for scalar in SCALARS if scalar != "\ud83e"), [], ["a", 1, None], [[{}]]]
    rows = [
        collector_row(RECORD | {name: dice.choice(values) for name in dice.sample(NAMES, 2)}, SpanId=f"{number:016x}")
        for number in range(1, ROUNDS + 1)
    ]

    collect(log, rows)

    assert sql("SELECT count() AS n FROM spans") == [{"n": ROUNDS}]
    assert len(log.runtime.store.connection.rows("SELECT * FROM turns")) > 0
