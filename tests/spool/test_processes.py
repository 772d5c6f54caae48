"""Several processes write one store, and some of them are killed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.spool.support import PATIENCE, agent, finished, losses_in, numbers_in


def test_a_forked_child_records_and_flushes_whatever_locks_it_inherited(store, sql):
    code = """
        import threading
        decide([0])
        assert log.flush(60)
        decide([1])
        shipper, held, forked = log.runtime.shipper, threading.Event(), threading.Event()
        def hold():
            with shipper.store._connection._connecting, shipper.spool._lock, shipper._changed:
                held.set()
                forked.wait()
        threading.Thread(target=hold).start()
        held.wait()
        if not (child := os.fork()):
            import signal
            signal.alarm(40)
            decide([2])
            sys.exit(not log.flush(30))
        forked.set()
        assert os.waitpid(child, 0)[1] == 0
        decide([3])
        assert log.flush(60)
    """

    finished(agent(code, store))

    assert numbers_in(sql) == [0, 1, 2, 3]


def test_forked_and_spawned_workers_write_while_the_command_line_reads(store, cli, sql):
    code = """
        import multiprocessing
        again = "import otel_novaberg; log = otel_novaberg.connect(store); " + (
            "[log.decision('n', {'number': n}, turn_id='t', pair=('ada', 'nova')) for n in range(300, 400)]"
        )
        workers = [multiprocessing.get_context("spawn").Process(target=exec, args=(again, {"store": sys.argv[1]}))]
        for numbers in (range(100, 200), range(200, 300)):
            workers.append(multiprocessing.get_context("fork").Process(target=decide, args=(numbers,)))
        for worker in workers:
            worker.start()
        decide(range(100))
        for worker in workers:
            worker.join()
            assert worker.exitcode == 0
    """
    process, seen = agent(code, store), []

    while not seen or process.poll() is None:
        time.sleep(0.2)
        seen.append(cli("sql", "SELECT count() AS n FROM records", "--json").json[0]["n"])

    finished(process)
    assert seen == sorted(seen)
    assert numbers_in(sql) == list(range(400))


def test_each_record_that_was_made_before_a_kill_is_stored_once(store, open_log, sql):
    process = agent("decide(range(200)); os.kill(os.getpid(), 9)", store)
    process.communicate(timeout=PATIENCE)
    assert process.returncode == -9

    log = open_log()

    assert log.flush(PATIENCE)
    assert log.runtime.store.owner_sql("SELECT count() AS n FROM records") == [{"n": 200}]
    assert losses_in(sql) == {}


def test_flush_covers_what_a_running_process_has_not_shipped(store, open_log):
    code = "log.close(); decide(range(3)); print(flush=True); input()"
    process = agent(code, store)
    process.stdout.readline()
    log = open_log()

    flushed = log.flush(PATIENCE)
    stored = log.runtime.store.owner_sql("SELECT count() AS n FROM records")
    process.stdin.write("\n")
    finished(process)

    assert (flushed, stored) == (True, [{"n": 3}])


def test_a_short_fault_run_loses_and_doubles_nothing():
    hurried = "from benchmarks import fault_run; fault_run.STEP_SECONDS = 0.2; fault_run.main()"
    command = [sys.executable, "-c", hurried, "--faults", "8", "--records", "2000", "--seed", "1"]

    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=900)

    assert ran.returncode == os.EX_OK, ran.stdout + ran.stderr
    result = json.loads(ran.stdout)
    assert (result["owed"], result["lost"], result["doubled"], len(result["faults"])) == (2000, 0, 0, 6)
