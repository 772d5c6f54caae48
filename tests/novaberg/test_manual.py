"""The examples of docs/novaberg.md, taken from the page and run on the stand-in for the host.

The `sql` block and the `psql` half of the import are for PostgreSQL, which the tests do not have.
"""

import io
import json
import re
import runpy
import shlex
import subprocess
import sys
import textwrap
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import create_autospec

import httpx
import pytest
import websockets.sync.client
from langgraph.graph import START, StateGraph

from otel_novaberg.novaberg import installer
from tests.novaberg.conftest import installed
from tests.steering.conftest import ADA

PAGE = (Path(__file__).parents[2] / "docs" / "novaberg.md").read_text("utf-8")
# A new block stops this line, until it has a test.
SET_UP, BUILDER, MAIN, PROBE, ARM, EXPERIMENT, POSTGRES_ONLY, IMPORT = re.findall(r"(?ms)^```\w+\n(.*?)^```$", PAGE)


@pytest.fixture
def log(cli, host, tmp_path, monkeypatch):
    """The log of `metakognition.py`, on the test's store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setitem(sys.modules, "metakognition", module := ModuleType("metakognition"))
    exec(SET_UP, vars(module))
    module.log._reflector.close()  # a cycle of its own would come at any time
    with module.log:
        yield module.log


def run(cli, command):
    ran = cli(*shlex.split(command.removeprefix("otel-novaberg ")))
    assert ran.code == 0, ran.err
    return ran.out


def test_the_set_up_records_her_graph_and_her_log_and_lets_a_habit_act(log, host, sql, monkeypatch):
    def enricher(state):
        host.modules["memory"].pipeline_log._log_eintrag("berechnung", "t-1", "enricher", "user", {"n": 1}, None, *ADA)

    graph = SimpleNamespace(build=StateGraph(dict).add_node(enricher).add_edge(START, "enricher").compile)
    monkeypatch.setattr(installer, "atexit", SimpleNamespace(register=lambda finish: None))
    exec(f"def build_graph(graph):\n{textwrap.indent(BUILDER, '    ')}", builder := {})
    exec(MAIN, {})
    log.remember("ich frage", "sei direkt", ADA)

    builder["build_graph"](graph)[0].invoke({"turn_id": "t-1", "user_id": "ada", "character_id": "nova"})

    assert "sei direkt" in host.turn(log, "Hallo").responder
    assert {row["kind"] for row in sql("SELECT kind FROM spans WHERE turn_id = 't-1'")} >= {"run", "log"}


def test_the_probe_gives_what_the_table_of_stages_says(log, host, cli, monkeypatch):
    def command(start):
        return run(cli, re.search(f"`({start}[^`]*)`", PAGE)[1])

    monkeypatch.setenv("OTEL_SERVICE_NAME", "probe")
    Path("probe.py").write_text(PROBE)
    runpy.run_path("probe.py")

    assert " 4 " in command('search "Hat das Tribunal')
    rules, topics = command("intentions --user obeyed"), command("topics --user obeyed")
    assert ("vielseitiger" in rules, "Dosierung" in rules, "Dosierung" in topics) == (True, True, True)
    assert "Mietrecht" not in rules + topics
    assert "holds" in command("character --user obeyed")
    assert "No intention has shifted" in command("character --user ignored")
    log._rules_changed(None)
    with installed(log):
        assert "So hat sie sich mit der Zeit verändert" in host.turn(log, "Hallo", pair=("obeyed", "nova")).core
    assert "undone" in command("character --undo")


def test_the_paired_run_moves_her_strategy_and_its_placebo_does_not(log, host, cli, monkeypatch):
    """The two clients are replaced by the host's end of them, so no socket is opened."""
    numbers, replies = count(), []

    def chat(url, *, json):
        turn_id, pair = f"t-{next(numbers)}", (json["user_id"], "nova")
        turn = host.turn(log, json["prompt"], pair=pair, turn_id=turn_id, repertoire={"Sp": "kern", "Be": "passt"})
        log.decision("gv_node", {"strategy": turn.strategies.split()[0]}, turn_id=turn_id, pair=pair)
        replies.extend(["character_response", "status"])
        return httpx.Response(200, request=httpx.Request("POST", url))

    socket = SimpleNamespace(recv=lambda timeout: json.dumps({"typ": replies.pop()}))
    connect = create_autospec(websockets.sync.client.connect, return_value=nullcontext(socket))
    monkeypatch.setattr(websockets.sync.client, "connect", connect)
    monkeypatch.setattr(httpx, "post", create_autospec(httpx.post, side_effect=chat))
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("arm.py").write_text(ARM.replace("time.sleep(4)", "time.sleep(0)"))  # one process has the rules at once
    write_turns, experiment = EXPERIMENT.splitlines()
    subprocess.run(write_turns.replace("python", shlex.quote(sys.executable), 1), shell=True, check=True)

    with installed(log):
        effects = json.loads(run(cli, f"{experiment} --json"))["effects"]

    verdicts = {effect["arm"]: effect["verdict"] for effect in effects if effect["against"] == "control"}
    assert (verdicts, next(numbers), replies) == ({"intention": "moved", "placebo": "did not move"}, 300, [])


def test_the_import_reads_what_psql_would_print(cli, sql, monkeypatch):
    table = (
        "id,erstellt_am,turn_id,span_id,quelle,node,art,inhalt,user_id,character_id\n"
        "1,2026-12-01 10:00:00+00,t-1,,character,dispatcher,turn_roh,"
        '"{""nova_emotion"": {""tone"": ""direkt""}}",ada,nova\n'
    )
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(table.encode()))))

    run(cli, IMPORT.partition(" | ")[2])

    assert sql("SELECT user_id, choice['tone'] AS tone FROM records") == [{"user_id": "ada", "tone": "direkt"}]
