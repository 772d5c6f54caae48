"""An upgrade while an agent of the older release goes on recording."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from otel_novaberg import connect
from otel_novaberg.store.embedded import EnginePool, engine_status
from tests.release.reads import command_json

REPOSITORY = Path(__file__).parents[2]
PAIR = ("ada", "bot")
# It records all the time, and answers each line of input with a search. At the end it says how much it recorded.
OLD_AGENT = """
import itertools, sys, threading
from otel_novaberg import connect

log, pair, done = connect(sys.argv[1]), ("ada", "bot"), threading.Event()

def record():
    for number in itertools.count(1):
        with log.turn(f"t-{number}", pair):
            log.decision("reply", {"tone": "warm"})
        if done.wait(0.1):
            return print(number, log.flush(120), flush=True)

with log.turn("t-0", pair):
    log.decision("reply", {"tone": "warm"})
threading.Thread(target=record).start()
for _ in sys.stdin:
    print(log.search("How often did reply choose warm?", pair).status, flush=True)
done.set()
"""


@pytest.fixture
def older_release(tmp_path):
    """The search path of a copy of this package that has a lower version and another checksum of its views."""
    copy = tmp_path / "older"
    for folder in ("otel_novaberg", "queries"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    view = min((copy / "queries" / "views").iterdir())
    view.write_text(f"-- An older wording.\n{view.read_text()}")
    (copy / "otel_novaberg-0.0.1.dist-info").mkdir()
    (copy / "otel_novaberg-0.0.1.dist-info" / "METADATA").write_text("Name: otel-novaberg\nVersion: 0.0.1\n")
    return str(copy)


def test_the_old_engine_is_replaced_both_releases_go_on_and_nothing_is_lost(older_release, folder_store):
    def engine():
        with EnginePool(Path(folder_store)) as pool:
            return engine_status(pool)

    def old_agents_answer():
        print(file=agent.stdin, flush=True)
        return agent.stdout.readline().strip()

    old = {"env": os.environ | {"PYTHONPATH": older_release}, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", "-c", OLD_AGENT, folder_store], stdin=subprocess.PIPE, **old) as agent:
        assert old_agents_answer() == "found"
        old_engine = engine()

        with connect(folder_store) as log:
            assert log.search("How often did reply choose warm?", PAIR).status == "found"
            new_engine = engine()
            # Each program that connects puts its own release's views in place, under the one that is running.
            assert old_agents_answer() == "found"
            assert command_json(folder_store, "turn", "t-0")["turn_id"] == "t-0"
            assert old_agents_answer() == "found"
            old_command = [
                sys.executable,
                "-P",
                "-m",
                "otel_novaberg",
                "turn",
                "t-0",
                "--json",
                "--store",
                folder_store,
            ]
            assert json.loads(subprocess.run(old_command, check=True, **old).stdout)["turn_id"] == "t-0"
            assert log.search("How often did reply choose warm?", PAIR).status == "found"

        last_number, flushed = agent.communicate()[0].split()

    stored = command_json(folder_store, "sql", "SELECT turn_id FROM records")
    assert new_engine["release"] > old_engine["release"]
    assert engine() == new_engine
    assert flushed == "True"
    assert sorted(row["turn_id"] for row in stored) == sorted(f"t-{number}" for number in range(int(last_number) + 1))
    assert command_json(folder_store, "sql", "SELECT * FROM losses") == []
