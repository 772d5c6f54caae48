"""No value harms its record, its batch or the host."""

import json
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_novaberg import Decision, Limits
from otel_novaberg.model.record import Kind, Stamp
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.store.rows import to_line
from tests.recording import graphs

ADA = ("ada", "nova")
ODD = ["\ud83e", float("nan"), float("inf"), 2**64, -(2**63) - 1, b"\xff", "\x00"]


def test_odd_values_are_stored_as_text_and_the_batch_is_whole(log, sql):
    with log.turn("t-\ud83e", ADA, labels={"odd": "\ud83e"}):
        for odd in ODD:
            log.decision("router", {"v": odd, "list": [odd], odd: 1}, reason=odd, confidence=odd, content={odd: [odd]})
        for _ in range(100 - len(ODD)):
            log.decision("router", {"v": "plain"})
    assert log.flush()

    rows = sql("SELECT choice['v'] AS v, content FROM records ORDER BY time")
    assert len(rows) == 100
    assert [row["v"] for row in rows[:4]] == ["\\ud83e", "nan", "inf", str(2**64)]
    assert all(json.loads(row["content"], parse_constant=pytest.fail) for row in rows[: len(ODD)])
    assert sql("SELECT * FROM losses") == []


def test_two_hundred_fields_all_survive_and_text_is_stored_unescaped(open_log, sql, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_COUNT_LIMIT", "8")
    place = {"ort": "Köln 内部"}
    open_log().decision("wide", {f"key{n}": n for n in range(199)} | place, content=place, turn_id="t-1", pair=ADA)

    [row] = sql("SELECT node, turn_id, user_id, length(choice) AS n, cut, choice['ort'] AS ort, content FROM records")
    assert list(row.values()) == ["wide", "t-1", "ada", 200, 0, "Köln 内部", '{"ort":"Köln 内部"}']


def test_a_huge_value_is_cut_between_characters_and_the_cut_is_visible(log, sql):
    with log.turn("t-1", ADA):
        log.decision("tribunal", {"verdict": "ok"}, reason="内" * 50_000_000)
        log.record("turn_roh", "dispatcher", {"response": "x" * 500_000})

    cut, whole = sql("SELECT choice, reason, content, cut FROM records ORDER BY time")
    assert cut["choice"] == {"verdict": "ok"}
    assert set(cut["reason"].removesuffix("[cut]")) == {"内"}
    assert 60_000 < len(cut["reason"].encode()) <= 65_536 + len("[cut]")
    assert (len(whole["content"]), whole["cut"]) == (500_015, 0)
    assert sql("SELECT cause, records FROM losses") == [{"cause": "cut", "records": 1}]


@dataclass
class Box:
    inside: object = None


def test_cycles_and_depth_are_marked_and_a_repeat_is_no_cycle(captured):
    box, loop, shared, deep, wide = Box(), {}, {"a": 1}, [], [1]
    box.inside, loop["self"] = box, loop
    for _ in range(10_000):
        deep = [deep]
    for _ in range(30):
        wide = [wide, wide]

    for content in (box, loop, [shared, shared], deep, wide):
        captured.record("berechnung", "router", content, turn_id="t-1")

    contents = [record.content for record in captured.records]
    assert contents[:3] == ['{"inside":"[cycle]"}', '{"self":"[cycle]"}', '[{"a":1},{"a":1}]']
    assert contents[3] == "[" * 32 + '"[cut]"' + "]" * 32
    assert len(contents[4]) < 65_536
    assert [bool(record.cut) for record in captured.records] == [True, True, False, True, True]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://nova:hunter2@db/nova",
        "redis://:hunter2@cache:6379",
        "password=hunter2",
        '{"api_key": "hunter2"}',
        "Authorization: Bearer hunter2",
        "Mein Passwort ist hunter2",
        "sk-" + "hunter2" * 4,
        "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_masked_wherever_it_stands(captured, text):
    def failing(state):
        raise ConnectionError(f"cannot reach {text}")

    with captured.turn("t-1", ADA, labels={"note": text}):
        captured.decision("router", {"to": text, "password": "hunter2"}, reason=text, content={"deep": [{text: text}]})
        with pytest.raises(ConnectionError, match="hunter2"):
            captured.instrument(graphs.chain(failing=failing).compile()).invoke({"n": 0})

    assert len(captured.records) == 2
    assert "hunter2" not in repr(captured.records)


@pytest.mark.parametrize("text", ["Das Passwort ist falsch.", "http://localhost:8080/a@b", "57 tokens: too many"])
def test_plain_text_is_not_masked(captured, text):
    captured.decision("router", {"token": 57}, reason=text, turn_id="t-1")

    assert (captured.records[0].reason, captured.records[0].choice) == (text, {"token": 57})


texts = st.text(st.characters(exclude_categories=()))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.binary() | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(scalars, inner), max_leaves=20)


@settings(derandomize=True, max_examples=75, deadline=None, database=None)
@given(choice=st.dictionaries(scalars, values, max_size=4), reason=values, content=values)
def test_any_values_give_one_bounded_line_of_valid_json(choice, reason, content):
    builder = RecordBuilder(GENERIC, Limits(record_bytes=200))

    record = builder.build(Kind.DECISION, "node", Decision(choice=choice, reason=reason), content=content)
    line = to_line(Stamp(trace_id=1, span_id=1, time_ns=1), record)

    assert json.loads(line.decode(), parse_constant=pytest.fail)["node"] == "node"
    assert line.count(b"\n") == 1
    assert len(line) < 4_000
