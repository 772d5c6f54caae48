"""Retention runs by itself: once a day, and at once when its setting changes."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg.store.retention import apply_retention_if_due, retention_days
from tests.spool.support import PATIENCE, leave_segment, numbers_in, row, wait_until

ROH = 1000


@pytest.fixture
def aged(opened, sql):
    """Each record's number is its age in days, and one `turn_roh` is older than all."""

    def of_age(days, **fields):
        return row(days, time_ns=time.time_ns() - days * 86_400 * 10**9, turn_id=f"t-{days}", **fields)

    leave_segment(opened.location.spool, *map(of_age, (0, 2, 364, 366)), of_age(ROH, kind="log", art="turn_roh"))
    assert numbers_in(sql) == [0, 2, 364, 366, ROH]


def settled(sql):
    """Return the records' ages, once ClickHouse has done the deletions that it was given."""
    wait_until(lambda: not sql("SELECT 1 FROM system.mutations WHERE database = currentDatabase() AND NOT is_done"))
    return numbers_in(sql)


def test_a_log_applies_a_year_by_default_and_a_shorter_setting_reaches_the_rows_that_are_there(aged, open_log, sql):
    with open_log() as log:
        assert log.flush(PATIENCE)
    assert settled(sql) == [0, 2, 364, ROH]

    assert open_log(retention_days=1).flush(PATIENCE)

    assert settled(sql) == [0, ROH]
    assert sql("SELECT DISTINCT turn_id FROM turn_facts ORDER BY 1") == [{"turn_id": "t-0"}, {"turn_id": f"t-{ROH}"}]


def test_a_log_without_a_setting_keeps_the_stores_longer_one(aged, opened, open_log, sql):
    apply_retention_if_due(opened, 500, datetime.now(UTC) - timedelta(days=2))

    assert open_log().flush(PATIENCE)

    assert (settled(sql), retention_days(opened)) == ([0, 2, 364, 366, ROH], 500)


def test_it_runs_again_after_a_day_and_not_before(aged, opened, sql):
    first = datetime.now(UTC) + timedelta(hours=12)
    apply_retention_if_due(opened, None, first)

    apply_retention_if_due(opened, None, first + timedelta(hours=23))
    assert settled(sql) == [0, 2, 364, ROH]

    apply_retention_if_due(opened, None, first + timedelta(hours=24))
    assert settled(sql) == [0, 2, ROH]


def test_a_command_that_reads_deletes_nothing(aged, cli, sql):
    assert cli("turns").code == 0

    assert settled(sql) == [0, 2, 364, 366, ROH]
