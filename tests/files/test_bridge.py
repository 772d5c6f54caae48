"""The bridge records what the host logs, harms it in no way, and an import then doubles nothing."""

import functools
import json
import uuid
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from otel_novaberg import Art, UsageError
from otel_novaberg.novaberg import LogBridge
from tests.files.samples import TURN_ROH, as_csv, entry

PAIR = ("ada", "nova")
CALL = ("art", "turn_id", "node", "quelle", "inhalt", "span_id", "user_id", "character_id")


@pytest.fixture
def host():
    """Stands in for memory.pipeline_log, and keeps the rows that PostgreSQL would."""
    rows = []

    def _log_eintrag(art, turn_id, node, quelle, inhalt, span_id=None, user_id=None, character_id=None):
        values = (art, turn_id, node, quelle, inhalt, span_id, user_id, character_id)
        rows.append(entry(len(rows) + 1, at=datetime.now(UTC), **dict(zip(CALL, values, strict=True))))

    return SimpleNamespace(_log_eintrag=_log_eintrag, rows=rows)


def test_each_art_of_entry_is_recorded(log, sql, host):
    LogBridge(log).attach(host)

    for art in Art:
        host._log_eintrag(art.value, "t-1", "salienz", "user", {"n": 1}, uuid.uuid4(), *PAIR)

    assert sorted(row["art"] for row in sql("SELECT art FROM records")) == sorted(Art)
    assert sql("SELECT DISTINCT turn_id, node, source, user_id, origin FROM records") == [
        {"turn_id": "t-1", "node": "salience", "source": "user", "user_id": "ada", "origin": "bridge"}
    ]


def test_attaching_again_doubles_nothing_and_the_host_s_log_goes_on(log, sql, host):
    LogBridge(log).attach(host)
    LogBridge(log).attach(host)
    host._log_eintrag = functools.partial(host._log_eintrag)  # someone else's wrapper
    LogBridge(log).attach(host)

    host._log_eintrag("switch", "", "enricher", quelle="user", inhalt={})

    assert len(host.rows) == 1
    assert sql("SELECT turn_id, user_id FROM records") == [{"turn_id": "", "user_id": ""}]


def test_attach_names_the_module_that_it_needs(log):
    with pytest.raises(UsageError, match=r"memory\.pipeline_log"):
        LogBridge(log).attach(json)


@pytest.mark.parametrize("capture", [False, True])
def test_chat_text_is_stored_only_if_asked_for(open_log, sql, host, capture):
    LogBridge(open_log(capture_content=capture)).attach(host)
    content = {"schritt": "bewertung", "salienz": 0.6, "gekappt": False, "themen": ["Rucola"], "neu": "Rucola"}

    host._log_eintrag(
        "berechnung", "t-1", "salienz", "user", content | {"grund": "kein Rucola", "wie Rucola?": 1}, None, *PAIR
    )
    host._log_eintrag("turn_roh", "t-1", "dispatcher", "character", TURN_ROH, None, *PAIR)

    computed, turn_roh = sql("SELECT * FROM records ORDER BY time")
    assert ("Rucola" in str(computed), "Rucola" in str(turn_roh), "Halbschatten" in str(turn_roh)) == (capture,) * 3
    assert list(json.loads(computed["content"]).values())[:3] == ["bewertung", 0.6, False]
    assert (turn_roh["choice"]["tone"], turn_roh["choice"]["user.tone"]) == ("empathisch", "direkt")


@pytest.mark.expects_fault("cannot be recorded; it is counted as lost")
@pytest.mark.expects_fault("content of a log entry is no JSON.*RuntimeError")
def test_nothing_raises_and_what_cannot_be_recorded_is_counted(log, sql, host):
    class Hostile(dict):
        def items(self):
            raise RuntimeError

    cyclic, wide = {}, []
    cyclic["self"] = cyclic
    for _ in range(40):
        wide = [wide, wide]
    LogBridge(log).attach(host)

    for content in (cyclic, {"wide": wide}, Hostile(a=1), {"x": object(), "nan": float("nan")}, None):
        host._log_eintrag("fehler", None, "enricher", 7, content, "no uuid", "ada", None)
    host._log_eintrag("new_art", "t-1", "enricher", "user", {})
    host._log_eintrag("turn_roh", "t-1", "dispatcher", "user", {})
    log.flush(60)

    assert len(host.rows) == 7
    assert sql("SELECT count() AS n FROM records") == [{"n": 5}]
    assert sql("SELECT sum(records) AS n FROM losses WHERE cause != 'cut'") == [{"n": 2}]


def test_only_an_entry_of_the_running_turn_takes_its_pair_and_labels(log, sql, host):
    LogBridge(log).attach(host)
    with log.turn("t-1", PAIR, labels={"arm": "a"}):
        for turn_id in ("t-1", "job"):
            host._log_eintrag("switch", turn_id, "enricher", "user", {})

    assert sql("SELECT turn_id, user_id, labels FROM records ORDER BY time") == [
        {"turn_id": "t-1", "user_id": "ada", "labels": {"arm": "a"}},
        {"turn_id": "job", "user_id": "", "labels": {}},
    ]


def test_an_overlapping_import_matches_one_to_one(log, sql, host, cli, file):
    job = ("berechnung", "unbekannt", "synapsen_promotion", "agent", {"roh": "Rucola", "n": 1e-07})
    host._log_eintrag(*job)
    LogBridge(log).attach(host)
    host._log_eintrag(*job)
    host._log_eintrag(*job)
    last_week = host.rows[0] | {"id": 99, "erstellt_am": str(datetime.now(UTC) - timedelta(days=7))}

    results = [cli("import", file(as_csv(rows)), "--json").json for rows in ([last_week], host.rows, host.rows)]

    assert [(result["imported"], result["duplicates"]) for result in results] == [(1, 0), (1, 2), (0, 3)]
    assert sql("SELECT count() AS n FROM records") == [{"n": 4}]


def test_the_host_s_own_log_is_recognised_and_keeps_its_choices(log, sql, host, cli, host_files, engine):
    path = host_files / "pipeline_log.jsonl"
    LogBridge(log).attach(host)
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        host._log_eintrag(*(row[name] for name in CALL))

    result = cli("import", path.with_suffix(".csv"), "--json").json

    stored = str(sql("SELECT * FROM records"))
    assert (result["imported"], result["duplicates"]) == (0, 504)
    assert not [word for word in ("Tomaten", "Einkaufsliste", "Schnecken", "Mischkultur") if word in stored]
    choices = "SELECT choice, unchosen FROM records ORDER BY time"
    with engine.empty_store() as other:
        cli("import", path, "--store", other)
        assert sql(choices) == sql(choices, other)
