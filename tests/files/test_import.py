"""`import`, from the command line to the store."""

import gzip
import io
import json
import stat
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg.files import loader
from otel_novaberg.model.record import compact_json
from otel_novaberg.store.retention import apply_retention_if_due
from otel_novaberg.support.times import unix_ns
from tests.files.samples import ENTRIES, START, TURN_ROH, as_csv, as_jsonl, entry

EVERYTHING = "SELECT * FROM records ORDER BY time, span_id"


def counts(ran):
    return ran.json["imported"], ran.json["duplicates"], ran.json["rejected"]


def test_the_host_s_csv_and_json_lines_give_the_same_records_once(cli, sql, engine, host_files):
    first = cli("import", host_files / "pipeline_log.csv", "--json")
    again = cli("import", host_files / "pipeline_log.csv", host_files / "pipeline_log.jsonl", "--json")
    with engine.empty_store() as other:
        cli("import", host_files / "pipeline_log.jsonl", "--store", other)
        from_json = sql(EVERYTHING, other)
    missing = {row["node"] for row in sql("SELECT DISTINCT node FROM coverage WHERE status = 'missing'")}

    assert (counts(first), counts(again)) == ((504, 0, 0), (0, 1008, 0))
    assert sql(EVERYTHING) == from_json
    assert len(from_json) == 504
    assert missing >= {"perzeption", "router", "responder", "thinker", "tribunal"}
    assert not missing & {"salience", "ei_calc", "gv_node"}


def test_the_export_implies_its_profile_and_gives_both_halves(cli, file, sql, open_log):
    cli("import", file(as_csv()))

    (choice,) = (row["choice"] for row in sql("SELECT choice FROM records WHERE art = 'turn_roh'"))
    assert (choice["tone"], choice["user.tone"]) == ("empathisch", "direkt")
    assert sql("SELECT name FROM profiles") == [{"name": "novaberg"}]
    assert open_log().runtime.profile.name == "novaberg"


def test_a_chosen_profile_wins(cli, file, sql):
    cli("import", file(as_csv()), "--profile", file('name = "mine"\n[nodes.weigh]\naliases = ["salienz"]', "p.toml"))

    assert sql("SELECT count() AS n FROM records WHERE node = 'weigh'") == [{"n": 2}]


def test_bad_rows_go_to_a_private_file_and_good_ones_land(cli, file):
    secrets = {"url": "x://a:geheim1@b", "password": "geheim1"}
    path = file(as_csv([entry(1), entry(2, art="nonsense", inhalt=secrets), entry(3)]))

    ran = cli("import", path, "--json")

    rejects = path.with_name("log.csv.rejects.jsonl")
    (rejected,) = map(json.loads, rejects.read_text().splitlines())
    assert (counts(ran), ran.json["rejects_file"]) == ((2, 0, 1), str(rejects))
    assert "line 3: Unknown art 'nonsense'" in ran.err
    assert (rejected["line"], rejected["row"][:2], "geheim1" in rejected["row"]) == (3, "2,", False)
    assert stat.S_IMODE(rejects.stat().st_mode) == 0o600


def test_odd_values_cost_no_row_and_escaped_text_can_be_found(cli, file, sql):
    odd = ["\ud83e", float("nan"), float("inf"), 2**64, "\x00"]
    contents = [{"wert": [value]} for value in odd] + [{"\ud83e": 1}, {"ort": "Köln 内部"}, None]

    ran = cli("import", file(json.dumps([entry(n, inhalt=content) for n, content in enumerate(contents)])), "--json")

    assert counts(ran) == (8, 0, 0)
    assert sql(
        "SELECT countIf(isValidJSON(content)) AS valid, countIf(content LIKE '%Köln 内部%') AS found FROM records"
    ) == [{"valid": 7, "found": 1}]


def test_content_is_stored_as_it_is_spelled_whatever_brackets_its_text_holds(cli, file, sql):
    contents = [{}, {"a": "}{ ][ ü", "b": [1.0, 0.30000000000000004, None, {"c": "'}"}]}]

    cli("import", file(as_csv([entry(number, inhalt=content) for number, content in enumerate(contents)])))

    assert [row["content"] for row in sql(EVERYTHING)] == list(map(compact_json, contents))


def test_gzip_on_standard_input_leaves_no_rejects_file(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(as_jsonl().encode()))))

    assert counts(cli("import", "-", "--json")) == (4, 0, 0)
    assert not list(tmp_path.iterdir())


def test_rows_that_are_already_due_are_counted_and_can_be_read_for_a_day(cli, file, sql, open_log):
    now = datetime.now(UTC)
    old, young = (now - timedelta(days=days) for days in (366, 364))
    rows = [entry(1, at=old), entry(2, at=old, art="turn_roh", inhalt=TURN_ROH), entry(3, at=young)]
    call = {"time_ns": unix_ns(old), "trace_id": "a" * 32, "span_id": "1" * 16, "kind": "tool", "step": "refund"}

    ran = cli("import", file(as_csv(rows)), file(json.dumps(call), "call.jsonl"))
    log = open_log()
    assert log.flush(60)  # its first pass applies retention, if that is due

    assert "due for deletion after 365 days: 2 rows." in ran.out
    assert "can be read until" in ran.err
    assert sql("SELECT count() AS n FROM spans") == [{"n": 4}]
    assert sql("SELECT toUnixTimestamp(expired_before) AS time FROM retention_policy") == [{"time": 0}]
    apply_retention_if_due(log.runtime.store, None, now + timedelta(days=1, minutes=5))
    assert sql("SELECT expired_before > now() - INTERVAL 365 DAY AS begun FROM retention_policy") == [{"begun": 1}]


def test_an_import_does_not_change_the_stores_period(cli, file, sql, monkeypatch):
    monkeypatch.setenv("NOVABERG_RETENTION_DAYS", "30")

    assert cli("import", file(as_csv([entry(1, at=datetime.now(UTC) - timedelta(days=40))])), "--json").json["due"]
    assert sql("SELECT days FROM retention_policy") == [{"days": 365}]


def test_only_due_rows_put_retention_off_and_not_twice_in_a_row(cli, file, sql):
    def kept_until(number, days):
        row = entry(number, at=datetime.now(UTC) - timedelta(days=days))
        return cli("import", file(as_csv([row])), "--json").json["kept_until"]

    assert kept_until(1, days=364) is None
    assert sql("SELECT applied_at FROM retention_policy") == [{"applied_at": None}]
    assert kept_until(2, days=366) == kept_until(3, days=366) is not None


def test_batches_in_any_order_double_nothing(cli, file, sql, monkeypatch):
    """A few rows from all over a long history are looked up by id, not by period."""
    history = [entry(number) for number in range(1, 61)]
    cli("import", file(as_csv(history)))
    monkeypatch.setattr(loader, "BATCH_BYTES", 1500)
    monkeypatch.setattr(loader, "_IDS_IN_A_QUERY", 3)

    ran = cli(
        "import", file(as_csv([history[59], entry(61), history[0], entry(61), *history[9::20], entry(61)])), "--json"
    )

    assert counts(ran) == (1, 7, 0)
    assert sql("SELECT count() AS n FROM raw_spans") == [{"n": 61}]


def test_a_time_that_a_tool_shortened_is_still_the_same_row(cli, file):
    exact = entry(1, at=START + timedelta(microseconds=123456))
    cli("import", file(as_csv([exact])))

    assert counts(cli("import", file(as_csv([exact | {"erstellt_am": "04.07.2026 14:30"}])), "--json")) == (0, 1, 0)


def test_rows_from_before_an_erasure_are_not_reported_as_imported(cli, file, sql, quick_erasures):
    cli("import", file(as_csv(ENTRIES[:2])))
    assert cli("erase", "--user", "ada", "--character", "nova", "--yes").code == 0
    later = entry(5, at=datetime.now(UTC) + timedelta(minutes=1))

    ran = cli("import", file(as_csv([*ENTRIES[:2], ENTRIES[3], later])), "--json")

    assert (counts(ran), ran.json["erased"], ran.json["rejects_file"]) == ((2, 0, 2), 2, None)
    assert len(sql(EVERYTHING)) == 2


def test_otlp_json_is_read_as_a_document_and_as_lines(cli, file, sql):
    values = {"novaberg.node": "router", "novaberg.turn_id": "t-9", "novaberg.choice.route": "web"}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "router", "startTimeUnixNano": str(1_780_000_000 * 10**9)}
    span["endTimeUnixNano"] = span["startTimeUnixNano"]
    span["attributes"] = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    document = {"resourceSpans": [{"scopeSpans": [{"spans": [span, span | {"spanId": "no"}]}]}]}

    ran = cli("import", file(json.dumps(document, indent=2), "a.json"), file(json.dumps(document), "b.json"), "--json")

    assert counts(ran) == (1, 1, 2)
    assert sql("SELECT choice FROM records") == [{"choice": {"route": "web"}}]


def test_a_file_that_breaks_off_fails_after_its_good_rows_have_landed(cli, file, sql):
    ran = cli("import", file("Dear diary", "notes.txt"), file(json.dumps(ENTRIES)[:-40], "cut.json"))

    assert ran.code == 1
    assert "notes.txt is in no known format" in ran.err
    assert "cut.json cannot be read from line 1 on" in ran.err
    assert len(sql(EVERYTHING)) == 3


@pytest.mark.parametrize(("text", "code"), [("", 0), (as_csv([]), 0), ("[]", 0), (as_csv([entry(1, art="x")]), 1)])
def test_only_a_file_of_bad_rows_fails(cli, file, text, code):
    ran = cli("import", file(text), "--json")

    assert (ran.code, json.loads(ran.out)["imported"]) == (code, 0)
    assert ("log.csv holds no rows." in ran.err) == (code == 0)


def test_a_mistyped_name_stores_nothing(cli, file, sql):
    ran = cli("import", file(as_csv()), "typo.csv")

    assert (ran.code, ran.err) == (1, "Error: There is no file typo.csv.\n")
    assert sql(EVERYTHING) == []
