"""The writing end of the spool, on a disk that fails and in a host that interrupts it."""

import errno
import json
import logging
import os
import shutil
import threading

import pytest

from otel_novaberg import Pair
from otel_novaberg.model.limits import MIB
from otel_novaberg.spool import writer as spool_module
from otel_novaberg.spool.segments import segments_in
from otel_novaberg.spool.writer import Spool
from tests.spool.support import PAIR, PATIENCE, agent, finished, losses_in, numbers_in, row


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store" / "spool"


@pytest.fixture
def spool(folder):
    made = Spool(folder, MIB)
    yield made
    made.seal()


@pytest.fixture
def in_a_write(monkeypatch):
    """Runs each function that is added to the list once, when half of a row has been written."""
    waiting, write, tester = [], os.write, threading.get_ident()

    def halting(descriptor, data):
        if not waiting or threading.get_ident() != tester or not data.startswith(b'{"time_ns"'):
            return write(descriptor, data)
        written = write(descriptor, data[: len(data) // 2])
        waiting.pop()()
        return written

    monkeypatch.setattr(os, "write", halting)
    return waiting


def add(spool, *numbers):
    for number in numbers:
        spool.append(row(number), Pair(*PAIR), 1 + number)


def rows_in(folder):
    return [json.loads(line) for segment in segments_in(folder) for line in segment.read_bytes().splitlines()]


def numbers(folder):
    return [found["choice"]["number"] for found in rows_in(folder) if found["kind"] != "loss"]


def no_space():
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_row_is_in_a_file_when_append_returns(spool, folder):
    add(spool, 0, 1)

    assert numbers(folder) == [0, 1]


@pytest.mark.expects_fault("cannot be written.*No space left")
def test_a_write_that_the_disk_breaks_off_leaves_no_half_line_and_is_made_up_for(spool, folder, in_a_write):
    add(spool, 0)
    in_a_write.append(no_space)

    add(spool, 1, 2)

    assert spool.seal()
    assert (numbers(folder), spool.dropped) == ([0, 1, 2], 0)


@pytest.mark.expects_fault("cannot be written.*No space left")
def test_what_waits_for_a_full_disk_is_bounded_and_the_rest_is_counted(spool, folder, in_a_write, monkeypatch):
    monkeypatch.setattr(spool_module, "HELD_BYTES", 2000)
    in_a_write += [no_space] * 1000

    add(spool, *range(100))
    assert not spool.seal()
    in_a_write.clear()

    assert spool.seal()
    kept = numbers(folder)
    assert 5 < len(kept) < 12
    assert [(found["source"], found["lost"]) for found in rows_in(folder)[len(kept) :]] == [
        ("disk_full", 100 - len(kept))
    ]


def test_a_disk_that_takes_nothing_for_a_while_harms_no_agent(store, sql):
    code = """
        import resource
        assert log.flush(60)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
        decide(range(50))
        print(log.flush(0.3))
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        print(log.flush(60))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
        decide([50, 51])
        log.runtime.shipper.close(0)
    """

    out, err = finished(agent(code, store))

    assert out.split() == ["False", "True"]
    assert (numbers_in(sql), losses_in(sql)) == (list(range(50)), {})
    assert err.count("cannot be written") == 1
    assert "lost when this process ends: 2" in err
    assert "Internal fault" not in err


def test_the_first_drop_is_on_disk_at_once_so_that_it_outlives_a_kill(folder):
    add(full := Spool(folder, 1), 0)

    assert [(found["source"], found["lost"]) for found in rows_in(folder)] == [("spool_full", 1)]
    full.seal()


def test_the_limit_counts_what_other_processes_have_spooled(folder):
    first, second = Spool(folder, 1000), Spool(folder, 1000)
    add(first, *range(10))

    add(second, 10)

    assert second.dropped == 1
    assert first.seal()
    assert second.seal()


def test_a_signal_handler_may_record_in_the_middle_of_a_write(spool, folder, in_a_write):
    in_a_write.append(lambda: (add(spool, 1), spool.seal()))

    add(spool, 0)

    assert numbers(folder) == [0, 1]


def test_ctrl_c_in_the_middle_of_a_write_loses_no_row(spool, folder, in_a_write):
    def interrupt():
        raise KeyboardInterrupt

    in_a_write.append(interrupt)
    with pytest.raises(KeyboardInterrupt):
        add(spool, 0)

    add(spool, 1)

    assert numbers(folder) == [0, 1]


def test_no_row_goes_into_a_file_that_was_removed(spool, folder):
    add(spool, 0)
    shutil.rmtree(folder.parent)

    add(spool, 1)

    assert numbers(folder) == [1]
    assert folder.parent.stat().st_mode & 0o077 == 0


def test_a_warning_is_logged_without_the_spools_lock(folder):
    """A host's log handler holds its own lock, and another thread may be recording under that one."""
    full, got_through = Spool(folder, 1), []

    class Handler(logging.Handler):
        def emit(self, record):
            other = threading.Thread(target=add, args=(full, 1), daemon=True)
            other.start()
            other.join(PATIENCE / 6)
            got_through.append(not other.is_alive())

    logger, handler = logging.getLogger("otel_novaberg"), Handler()
    logger.addHandler(handler)
    try:
        add(full, 0)
    finally:
        logger.removeHandler(handler)

    assert got_through == [True]
    full.seal()
