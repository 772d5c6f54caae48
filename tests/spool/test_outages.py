"""The store is down, slow or full."""

import gc
import os
import threading
import tracemalloc

import pytest

from otel_novaberg import Limits
from otel_novaberg.spool.segments import backlog_bytes, segments_in, set_aside_in
from tests.spool.support import PAIR, PATIENCE, agent, decide, finished, losses_in, numbers_in, wait_until


def test_a_burst_into_a_stalled_store_blocks_nobody_and_all_of_it_arrives(flaky, open_log, sql):
    flaky.mode = "stalled"
    log = open_log(store=flaky.address)

    decide(log, range(3000))  # more than the SDK's queue holds
    flaky.mode = "up"

    assert log.flush(PATIENCE)
    assert numbers_in(sql) == list(range(3000))
    assert losses_in(sql) == {}


def test_flush_keeps_its_deadline_while_the_store_never_answers(flaky, open_log):
    log = open_log(store=flaky.address)
    assert log.flush(PATIENCE)
    flaky.mode = "stalled"
    decide(log, [1])

    flushed = []
    threading.Thread(target=lambda: flushed.append(log.flush(0.05)), daemon=True).start()

    wait_until(lambda: flushed)  # the request itself waits for ten minutes
    assert flushed == [False]


def test_exit_is_bounded_and_a_later_process_ships_what_was_left(flaky, open_log, sql):
    code = """
        sys.modules["otel_novaberg.spool.shipper"].EXIT_SECONDS = 0.1
        print(log.flush(60), flush=True)
        input()
        decide(range(5))
    """
    process = agent(code, flaky.address)
    assert process.stdout.readline() == "True\n"
    flaky.mode = "stalled"
    process.stdin.write("\n")

    finished(process, 30)
    flaky.mode = "up"

    assert open_log(store=flaky.address).flush(PATIENCE)
    assert numbers_in(sql) == list(range(5))


@pytest.mark.parametrize(
    "mode", ["down", pytest.param("full", marks=pytest.mark.expects_fault("takes no records.*Cannot reserve"))]
)
def test_an_outage_is_logged_once_and_loses_nothing(flaky, open_log, sql, caplog, mode):
    log = open_log("langgraph", store=flaky.address)
    assert log.flush(PATIENCE)
    flaky.mode = mode
    decide(log, range(20))

    wait_until(lambda: not log.flush(0.05) and flaky.failures >= 5)
    flaky.mode = "up"

    assert log.flush(PATIENCE)
    assert numbers_in(sql) == list(range(20))
    assert not set_aside_in(log.runtime.location.spool)
    said = [message for message in caplog.messages if "pool is full" not in message]  # that is the relay's own
    assert ["records wait in the spool" in message for message in said] == [True]


def test_a_healthy_run_logs_nothing_and_leaves_no_segment(log, sql, caplog):
    decide(log, range(3))

    assert log.flush(PATIENCE)
    assert segments_in(log.runtime.location.spool) == []
    assert caplog.messages == []


def test_records_arrive_without_a_flush(log):
    log.runtime.shipper.every_seconds = 0.05
    decide(log, range(3))

    wait_until(lambda: len(log.runtime.store.owner_sql("SELECT 1 FROM records")) == 3)


def test_a_batch_whose_reply_is_lost_counts_once_and_lookalikes_all_count(flaky, open_log, sql):
    log = open_log("novaberg", store=flaky.address)
    assert log.flush(PATIENCE)
    sql_store = log.runtime.store.connection
    sql_store.raw("SYSTEM STOP MERGES raw_spans")  # a merge would hide the copies
    flaky.mode = "mute"
    for turn in range(3):
        with log.turn(f"t-{turn}", pair=PAIR):
            for _ in range(2):
                log.decision("gv_node", {"strategy": "impuls"})

    wait_until(lambda: not log.flush(0.05) and flaky.failures >= 2)
    flaky.mode = "up"
    try:
        assert log.flush(PATIENCE)
        assert sql("SELECT count() AS n FROM raw_spans WHERE kind = 'decision'")[0]["n"] > 6
        assert sql("SELECT count() AS n FROM records") == [{"n": 6}]
        assert sql("SELECT count() AS n FROM turns") == [{"n": 3}]
        assert sql("SELECT turns FROM dominance WHERE dimension = 'strategy'") == [{"turns": 3}]
    finally:
        sql_store.raw("SYSTEM START MERGES raw_spans")


def test_past_the_spools_limit_records_are_dropped_counted_and_reported_once(flaky, open_log, sql, caplog):
    flaky.mode = "stalled"
    log = open_log(store=flaky.address, limits=Limits(spool_bytes=20_000))

    decide(log, range(1000))
    spooled_bytes = backlog_bytes(log.runtime.location.spool)
    flaky.mode = "up"

    assert 19_000 < spooled_bytes < 21_000
    assert [log.flush(PATIENCE), log.flush(PATIENCE)] == [False, True]
    stored = numbers_in(sql)
    assert stored == list(range(len(stored)))
    assert losses_in(sql) == {"spool_full": 1000 - len(stored)}
    assert sql("SELECT DISTINCT user_id FROM losses") == [{"user_id": "ada"}]
    assert sum("spool is full" in message for message in caplog.messages) == 1

    decide(log, [5000])
    assert log.flush(PATIENCE)
    assert numbers_in(sql) == [*stored, 5000]


@pytest.mark.parametrize("spool_bytes", [Limits().spool_bytes, 10_000], ids=["spooling", "dropping"])
def test_memory_and_open_files_stay_flat_while_the_store_is_away(flaky, open_log, spool_bytes, monkeypatch):
    monkeypatch.setattr("otel_novaberg.spool.writer.SEGMENT_BYTES", 5000)
    flaky.mode = "stalled"
    log = open_log(store=flaky.address, limits=Limits(spool_bytes=spool_bytes))

    def after_more(users):
        for user in users:
            decide(log, [user], pair=(f"user-{user}", "nova"))
        gc.collect()
        ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/otel_novaberg/*")])
        return sum(trace.size for trace in ours.traces), len(os.listdir("/dev/fd"))  # noqa: PTH208

    tracemalloc.start()
    try:
        (early_bytes, early_files), (late_bytes, late_files) = after_more(range(200)), after_more(range(200, 1200))
    finally:
        tracemalloc.stop()

    assert late_bytes - early_bytes < 30_000  # a thousand rows are 300 kB
    assert late_files - early_files < 10  # sixty segments were written
