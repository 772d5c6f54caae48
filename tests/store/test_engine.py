"""The engine process, which no user starts or stops."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from otel_novaberg import StoreUnavailable, UsageError, connect
from otel_novaberg.store import embedded
from otel_novaberg.store.embedded import EnginePool, engine_status, ensure_engine, stop_engine
from otel_novaberg.store.engine import DATA_FOLDER, RUN_FOLDER, SOCKET_FILE, release
from otel_novaberg.store.store import Store
from tests.spool.support import PATIENCE, agent, decide, finished, location_of, wait_until


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The tests share one store, as migrating takes time. No socket's path could be as long as its is."""
    folder = tmp_path_factory.mktemp("deep") / ("ä b" * 20) / ("c" * 80)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def status_of(home):
    with EnginePool(home) as pool:
        return engine_status(pool)


def count(store, number):
    return store.owner_sql(f"SELECT count() AS n FROM records WHERE choice['number'] = '{number}'")[0]["n"]


def alive(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


@contextmanager
def engine_with(change, home, **pipes):
    """Runs an engine after the statement *change*, in place of the present one."""
    stop_engine(EnginePool(home))
    wait_until(lambda: not status_of(home))
    (home / RUN_FOLDER).mkdir(parents=True, exist_ok=True)
    code = f"from otel_novaberg.store.engine import __main__ as engine, front; {change}; engine.main()"
    with subprocess.Popen([sys.executable, "-c", code], cwd=home, **pipes) as process:
        try:
            wait_until(lambda: status_of(home))
            yield process
        finally:
            process.kill()


def test_clients_that_start_together_start_one_engine(home, monkeypatch):
    spawned, spawn = [], embedded._spawn
    monkeypatch.setattr(embedded, "_spawn", lambda folder: spawned.append(folder) or spawn(folder))

    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda _: ensure_engine(location_of(str(home)), EnginePool(home)), range(6)))

    assert len({status["pid"] for status in found}) == len(spawned) == 1


def test_an_agent_and_the_command_line_share_it_and_neither_loads_chdb(home):
    process = agent("decide([1]); print(log.flush(60), flush=True); input(); print('chdb' in sys.modules)", str(home))
    assert process.stdout.readline() == "True\n"
    before = status_of(home)
    query = "SELECT turn_id FROM records WHERE choice['number'] = '1'"

    read = subprocess.check_output([sys.executable, "-m", "otel_novaberg", "sql", query, "--json", "--store", home])
    process.stdin.write("\n")

    assert json.loads(read) == [{"turn_id": "t"}]
    assert finished(process) == ("False\n", "")
    assert status_of(home) == before


def test_twelve_threads_query_through_one_client_each_with_its_own_values_and_settings(home):
    sql = "SELECT {n:UInt8} AS n, getSetting('max_rows_to_read') AS setting, sleep(0.05)"

    with Store(location_of(str(home))) as store, ThreadPoolExecutor(12) as threads:
        found = list(threads.map(lambda n: store.connection.rows(sql, {"n": n}, {"max_rows_to_read": n}), range(24)))

    assert [(row["n"], row["setting"]) for [row] in found] == [(n, n) for n in range(24)]


def test_a_killed_engine_is_started_again_by_the_next_request(home):
    with connect(home) as log:
        decide(log, [2])
        assert log.flush(PATIENCE)
        killed = status_of(home)["pid"]

        os.kill(killed, signal.SIGKILL)

        assert count(log.runtime.store, 2) == 1
        assert status_of(home)["pid"] != killed


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process")
@pytest.mark.expects_fault("takes no records")
def test_rows_that_the_engines_disk_does_not_take_wait_in_the_spool(home):
    with connect(home) as log:
        assert log.flush(PATIENCE)
        pid = status_of(home)["pid"]
        # Room for the row, but not for the files of a part.
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (600, resource.RLIM_INFINITY))
        try:
            decide(log, [3])
            caught_up = log.runtime.shipper.catch_up(PATIENCE, patient=False)
        finally:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        assert not caught_up
        assert log.flush(PATIENCE)
        assert count(log.runtime.store, 3) == 1


def test_an_engine_of_an_older_release_is_replaced_and_one_of_a_later_release_is_kept(home, monkeypatch):
    location = location_of(str(home))
    with engine_with("front.release = lambda: [0, 0, 1]", home) as older:
        assert ensure_engine(location, EnginePool(home))["release"] == release()
        assert older.wait(PATIENCE) == 0
    running = status_of(home)

    monkeypatch.setattr(embedded, "release", lambda: [0, 0, 1])

    assert ensure_engine(location, EnginePool(home)) == running


def test_it_stays_while_a_client_is_connected_and_leaves_when_idle(home):
    """Any idleness is too long for this engine. It looks whether to leave once for each line that it is sent."""
    change = (
        "engine.IDLE_SECONDS = 1e-9; idle = front.Front.idle_seconds; "
        "front.Front.idle_seconds = lambda self: print(input(), flush=True) or idle(self)"
    )
    with engine_with(change, home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as engine:
        with EnginePool(home) as client:
            assert engine_status(client)
            engine.stdin.write(b"first\nsecond\n")
            assert [engine.stdout.readline(), engine.stdout.readline()] == [b"first\n", b"second\n"]
        engine.stdin.write(b"\n" * 1000)

        assert engine.wait(PATIENCE) == 0
    assert not (home / SOCKET_FILE).exists()


def test_it_leaves_when_its_folder_is_gone_and_makes_no_new_one(home):
    pid = ensure_engine(location_of(str(home)), EnginePool(home))["pid"]

    home.rename(home.with_name("gone"))

    wait_until(lambda: not alive(pid))
    assert not home.exists()


def test_an_engine_that_cannot_start_says_why(folder_store):
    Path(folder_store).mkdir()
    Path(folder_store, DATA_FOLDER).write_text("in the way")

    with pytest.raises(StoreUnavailable, match=rf"did not start\. .*{DATA_FOLDER}"):
        Store(location_of(folder_store)).owner_sql("SELECT 1 FROM records")


def test_without_chdb_a_folder_is_refused_at_once_and_a_server_works(folder_store, open_log, cli, sql, monkeypatch):
    monkeypatch.setattr(embedded, "find_spec", lambda _: None)

    with pytest.raises(UsageError, match=r"\[embedded\]"):
        connect(folder_store)
    assert not Path(folder_store).exists()
    assert "[embedded]" in cli("demo", "--store", folder_store).err

    connect("none").close()
    with (log := open_log()).turn(pair=("ada", "desk")):
        log.decision("triage")
    assert sql("SELECT count() AS n FROM records") == [{"n": 1}]
