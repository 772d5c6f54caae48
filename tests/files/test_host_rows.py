"""The fast path for ordinary rows must give what the builder would, and the key must survive jsonb."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from otel_novaberg import Limits
from otel_novaberg.files import entries
from otel_novaberg.files.host_rows import PlainJson
from tests.files.samples import ENTRIES, as_csv, as_jsonl, entry, host_rows, parsed_row, read

WORDS = ("password", "token", "api_key", "=", ": ", "sk-" + "a" * 20, "ü", "1.0,", "e5", '"', "\n", "\x7f", "x" * 130)
TEXTS = st.lists(st.sampled_from(WORDS), max_size=3).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(VALUES)
@example([[[[[1]]]]])
@example([0] * 300)
@example({"password": 1, "n": -(2**63) - 1})
@example({"token": 57, "API key": None})
@example([0.0012345678901234567, 10**19])
@example([1e-5, 1e16, 1.0, -0.0])
@example([2**63])
@example({"kennwort": "x"})
def test_the_fast_path_changes_nothing(value):
    row = entry(1, inhalt={"wert": value})
    limits = Limits(record_bytes=2048, nesting=5)
    short = host_rows(limits).from_object(row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PlainJson, "is_plain", lambda self, data: False)
        long = host_rows(limits).from_object(row)

    assert parsed_row(short.line) == parsed_row(long.line)
    assert replace(short, line=b"") == replace(long, line=b"")


def test_ordinary_content_takes_the_fast_path():
    assert PlainJson(Limits()).is_plain('{"wert":0.30000000000000004,"ort":"Köln"}'.encode())


def test_secrets_are_masked_and_odd_values_kept():
    content = '{"api_key": "abc", "url": "postgres://nova:geheim1@db/x", "nan": NaN, "half": "\\ud83e", "big": 1e999}'
    rows, _ = read(as_jsonl([entry(1, inhalt="X")]).replace('"X"', content))

    assert rows[0]["content"] == {
        "api_key": "[masked]",
        "url": "postgres://nova:[masked]@db/x",
        "nan": "nan",
        "half": "\\ud83e",
        "big": "inf",
    }


def test_the_key_survives_jsonb():
    logged = {"zebra": (1e-07, 1.5e16, -0.0, 2.0), 3: {"b": 1, "a": "ü"}}
    exported = '{"3": {"a": "ü", "b": 1}, "zebra": [0.0000001, 15000000000000000, 0.0, 2]}'
    rows, _ = read(as_jsonl([entry(1, inhalt="X")]).replace('"X"', exported))

    assert rows[0]["entry_key"] == entries.entry_key(
        ("berechnung", "salienz", "user"), ("t-1", "ada", "nova"), None, logged
    )


def test_rows_that_differ_in_one_field_have_different_ids():
    changes = [{}, {"id": 2}, {"quelle": "x"}, {"user_id": "bo"}, {"inhalt": {"a": 1}}, {"turn_id": "t-2"}]
    changes.append({"erstellt_am": "2026-08-01 10:00"})
    rows, _ = read(as_csv([entry(1, **change) for change in changes]))

    assert len({row["span_id"] for row in rows}) == len(changes)


def test_ids_and_keys_never_change():
    """Otherwise, an import after an upgrade would double what an earlier one stored."""
    rows, _ = read(as_csv(ENTRIES[1:2]))

    assert (rows[0]["trace_id"], rows[0]["span_id"], rows[0]["entry_key"]) == (
        "e30a017379e5f653afc9db0e6765f937",
        "4e27a62fd3b91ced",
        "d21a8dd2dd5d347a",
    )
