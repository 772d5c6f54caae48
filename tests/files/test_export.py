"""What `export` writes, `import` reads back whole: today's files, and those of format version 1."""

import json
import re
import stat
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from otel_novaberg import Pair, connect
from otel_novaberg.files import export
from otel_novaberg.store import events

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPANS = "SELECT * FROM spans ORDER BY time, span_id"
EVENTS = "SELECT * FROM events FINAL ORDER BY entity_type, entity_id, revision"
CHOICE = {"verdict": "warnung", "votes": ["ok", 2], "score": 0.5, "again": True, "number": "7"}


@pytest.fixture(scope="module")
def history(engine):
    with engine.empty_store() as address:
        with connect(address, "novaberg") as log:
            for user in ("ada", "bo's"):
                with log.turn(f"t-{user}", (user, "nova"), labels={"arm": "a"}):
                    log.decision("tribunal", CHOICE, reason="Köln", confidence=0, offered={"verdict": ["ok"]})
                    log.decision("router", unchosen={"action": "idle"})
                    log.record("turn_roh", "dispatcher", {"user_prompt": "x\u2028\n" * 9, "password": "abc"})
                note = {"entity_type": "note", "entity_id": user, "revision": 1, "payload": {"text": "ü", "n": 1e-7}}
                events.append(log.runtime.store, events.Event(**note, time=datetime.now(UTC), pair=Pair(user, "nova")))
            log.record("bemerkung", "pixie", turn_id="job")
            assert log.flush(60)
        yield address


def test_a_store_comes_back_whole_and_only_once(cli, sql, history, tmp_path, monkeypatch, open_log):
    monkeypatch.setattr(export, "PAGE_ROWS", 3)
    path = tmp_path / "all.jsonl.gz"

    written = cli("export", path, "--store", history, "--json").json
    first, again = (cli("import", path, "--json").json for _ in range(2))

    assert sql(SPANS) == sql(SPANS, history)
    assert sql(EVENTS) == sql(EVENTS, history)
    assert (written["rows"], first["imported"], first["events"]) == (9, 9, written["events"])
    assert (again["imported"], again["duplicates"], again["events"]) == (0, 9, 0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert open_log().runtime.profile.name == "novaberg"


def test_a_pair_s_export_holds_nothing_of_another(cli, history):
    out = cli("export", "--store", history, "--user", "bo's", "--character", "nova").out

    lines = [json.loads(line) for line in out.rstrip("\n").split("\n")]
    assert {line["user_id"] for line in lines if "user_id" in line} == {"bo's"}
    assert {"profile", "note"} <= {line.get("entity_type") for line in lines}
    assert lines[-1]["end"]["rows"] == 4
    assert '"ada"' not in out


def test_a_row_that_no_reader_checked_does_not_end_the_export(cli, log):
    ids = {"time_ns": time.time_ns(), "trace_id": "a" * 32, "kind": "log"}
    rows = [ids | {"span_id": "1" * 16, "art": "of_tomorrow"}, ids | {"span_id": "2" * 16, "input_tokens": 0}]
    log.runtime.store.insert_rows("\n".join(map(json.dumps, rows)).encode())

    *_, odd, plain, last = map(json.loads, cli("export").out.splitlines())

    assert (odd["art"], plain["input_tokens"], last["end"]["rows"]) == ("of_tomorrow", 0, 2)
    assert not {"input_tokens", "parent_span_id", "cut"} & odd.keys()


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda text: text.replace('"version":1', '"version":4', 1), 1, "Upgrade otel-novaberg"),
        (lambda text: text[: text.rindex('{"format"')], 1, "cut short"),
        (lambda text: re.sub('.*"kind":"log".*', "", text), 0, "only 5 of the 6 lines"),
        (lambda text: text.replace('"kind":"log"', '"kind":"other"'), 0, "line 7: kind:"),
        (lambda text: text.replace('"kind":"log"', '"kind":"log","cut":-1'), 0, "line 7: cut is out of range"),
    ],
)
def test_a_changed_export_says_what_is_wrong(cli, file, change, code, message):
    ran = cli("import", file(change((FIXTURES / "export.v1.jsonl").read_text(encoding="utf-8"))))

    assert ran.code == code
    assert message in ran.err


def test_an_export_does_not_shorten_the_retention_of_a_store_in_use(cli, file, sql):
    setting = {"entity_type": "retention", "entity_id": "forensic", "revision": 9, "time": "2026-01-01T00:00:00Z"}
    cli("import", FIXTURES / "export.v1.jsonl")

    ran = cli("import", file(json.dumps(setting | {"payload": {"days": 1}})))

    assert "keeps its own retention" in ran.err
    assert sql("SELECT days FROM retention_policy") == [{"days": 365}]
