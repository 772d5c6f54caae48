from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import UsageError


@pytest.fixture
def aged(log):
    assert log.flush(60)  # the automatic run comes first, and finds nothing
    for days in (400, 366, 364, 2):
        with log.turn(f"{days} days", ("ada", "nova"), at=datetime.now(UTC) - timedelta(days=days)):
            log.decision("tribunal", {"verdict": "ok"})
            log.record("db_write", "dispatcher", {"rows": 1})
            log.record("turn_roh", "dispatcher", {"nova_emotion": {"tone": "direkt"}})
    assert log.flush(60)


def test_old_forensic_rows_go_and_every_turn_roh_and_young_row_stays(aged, cli, sql):
    counts = cli("retention", "--apply", "--json").json

    assert counts["before"] == {"db_write": 4, "switch": 4, "turn_roh": 4}
    assert counts["after"] == {"db_write": 2, "switch": 2, "turn_roh": 4}
    assert sql("SELECT turn_id, arraySort(groupArray(art)) AS arts FROM raw_spans FINAL GROUP BY 1 ORDER BY 1") == [
        {"turn_id": "2 days", "arts": ["", "db_write", "switch", "turn_roh"]},
        {"turn_id": "364 days", "arts": ["", "db_write", "switch", "turn_roh"]},
        {"turn_id": "366 days", "arts": ["turn_roh"]},
        {"turn_id": "400 days", "arts": ["turn_roh"]},
    ]
    dimensions = {row["dimension"]: row["turns"] for row in cli("dominance", "--json").json}
    assert (dimensions["tone"], dimensions["verdict"]) == (4, 2)
    assert cli("coverage", "--json").json["turns"] == 2


def test_without_apply_nothing_is_deleted_or_set(aged, cli, sql):
    counts = cli("retention", "--days", 1, "--json").json

    assert counts["after"] == {"db_write": 0, "switch": 0, "turn_roh": 4}
    assert sql("SELECT sum(records) AS n, sum(due) AS due, max(retention_days) AS days FROM retention") == [
        {"n": 12, "due": 4, "days": 365}
    ]


@pytest.mark.parametrize("days", [0, -1])
def test_zero_days_or_less_is_refused(cli, open_log, days):
    assert cli("retention", f"--days={days}", "--apply").code == 2
    with pytest.raises(UsageError, match="retention_days"):
        open_log(retention_days=days)
