"""The store mends itself, or refuses with the cause and the cure."""

import errno
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from otel_novaberg import connect
from otel_novaberg.cli.commands import maintenance
from otel_novaberg.reflection.scheduler import ReflectionScheduler
from otel_novaberg.store.engine import LOG_FILE, SOCKET_FILE
from tests.spool.support import decide, numbers_in


@pytest.fixture(scope="module")
def folder_store(tmp_path_factory):
    """One engine for the tests of this file that need their own."""
    folder = tmp_path_factory.mktemp("upkeep") / "store"
    yield str(folder)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def recorded(folder_store):
    with connect(folder_store, "langgraph") as log:
        decide(log, [1])
        assert log.flush(60)
        yield log


def test_a_command_of_another_user_is_refused_before_it_leaves_a_file(recorded, folder_store, cli, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)

    ran = cli("turns", "--store", folder_store)

    assert (ran.code, f"sudo -u '#{os.getuid()}'" in ran.err) == (1, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_doctor_finds_a_file_of_another_user(recorded, folder_store, cli):
    os.chown(Path(folder_store, LOG_FILE), 12345, -1)

    ran = cli("doctor", "--json", "--store", folder_store)

    os.chown(Path(folder_store, LOG_FILE), 0, -1)
    assert "chown -R" in ran.out


def test_an_engine_whose_socket_was_removed_makes_way(recorded, folder_store, sql):
    Path(folder_store, SOCKET_FILE).unlink()

    assert numbers_in(sql, folder_store) == [1]
    decide(recorded, [2])
    assert numbers_in(sql, folder_store) == [1, 2]


def test_on_a_full_disk_the_error_names_the_cure(log, cli, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(maintenance, "report_retention", full)

    assert "Free some space outside the store" in cli("retention", "--days", 1, "--apply").err


def test_after_a_clock_is_corrected_records_have_the_right_time_and_doctor_names_the_rest(log, sql, cli, monkeypatch):
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda real=time.time_ns: real() + 86_400 * 10**9)
        log.decision("early", turn_id="t-1", pair=("ada", "nova"))
    log.decision("late", turn_id="t-2", pair=("ada", "nova"))

    assert sql("SELECT node FROM records WHERE time < now64() + 60") == [{"node": "late"}]
    assert "future, up to" in cli("doctor", "--json").out


def test_pairs_that_cannot_have_a_finding_cost_no_cycle_and_no_file(log):
    for user in range(20):
        for _ in range(2):
            with log.turn(pair=(user, "nova")):
                log.decision("perzeption")
    assert log.flush(60)
    locks = set((log.runtime.location.home / "locks").iterdir())

    assert ReflectionScheduler(log.runtime, pytest.fail).look(datetime.now(UTC) + timedelta(days=2)) == []
    assert set((log.runtime.location.home / "locks").iterdir()) == locks
