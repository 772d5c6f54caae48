import json
import random
import sys

import pytest

from tests.experiments.pipeline import written

_PIPELINE = """
import os
from otel_novaberg import connect
from tests.experiments.pipeline import PROFILE, Agent

agent = Agent(connect(profile=PROFILE))

def run_turn(pair, text):
    print("the pipeline's own chatter")
    if os.path.exists("down") and text.startswith("Secret 1"):
        raise ConnectionError("no model")
    agent(pair, text)

def state():
    return len(agent.calls)
"""
RUN = ("experiment", "turns.json", "--run", "my_agent.py:run_turn", "--intention", "strategy=ask")
WORDS = ("--quantity", "reply.words", "--margin", "1")


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "my_agent.py").write_text(_PIPELINE)
    (tmp_path / "turns.json").write_text(json.dumps(written(3, 2)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield tmp_path
    if loaded := sys.modules.pop("my_agent", None):
        loaded.agent.log.close()


def test_an_experiment_breaks_off_goes_on_and_is_listed(cli, project):
    (project / "down").touch()
    broken, listed = cli(*RUN, *WORDS), cli("experiment", "--json").json
    (project / "down").unlink()
    resumed = cli(*RUN, *WORDS)

    assert broken.code == 1
    assert "ConnectionError: no model" in broken.err
    assert "my_agent.py:11" in broken.err
    assert [(row["status"], row["effects"]) for row in listed] == [("running", [])]
    assert resumed.code == 0
    assert f"Resuming {listed[0]['id']}" in resumed.err
    assert resumed.out.startswith("reply.words: moved")
    assert "calibration set, not frozen" in resumed.out
    assert "intention − placebo" in cli("experiment").out


def test_a_reference_that_moved_gives_no_result(cli, project):
    ran = cli(*RUN, "--fingerprint", "my_agent:state", "--json")

    assert (ran.code, ran.out) == (1, "")
    assert "The reference state moved" in ran.err
    assert [row["status"] for row in cli("experiment", "--json").json] == ["refused"]


def test_the_demo_stays_out_of_a_store_that_was_not_named(cli, project, sql):
    (project / "turns.json").write_text(json.dumps({"p0": ["Wie tief setze ich Knoblauch?"]}))

    assert cli("experiment", "turns.json", "--demo", "--json").json["readings"]["p0"]["control"]["turns"] == 1
    assert sql("SELECT * FROM turns") == []


def test_a_wrong_call_says_what_to_change(cli, project):
    wrong = {
        "needs turns, a pipeline and an intention": RUN[:2],
        "leave out --run": (*RUN, "--demo"),
        "MODULE:FUNCTION": (*RUN, "--reset", "my_agent"),
        "cannot be loaded": (*RUN, "--reset", "my_agent:missing"),
        "gone.json cannot be read": ("experiment", "gone.json", *RUN[2:]),
        "takes numbers": ("calibrate", "--windows", "fifty"),
    }
    for message, arguments in wrong.items():
        ran = cli(*arguments)

        assert (ran.code, ran.out) == (2, "")
        assert message in ran.err


def test_calibrate_recommends_a_window_once_there_are_turns(cli, log):
    empty, dice = cli("calibrate"), random.Random(1)
    for _ in range(80):
        with log.turn(pair=("ada", "nova")):
            log.decision("reply", {"strategy": dice.choice(("soothe", "ask", "inform", "tease"))})
    options = ("calibrate", "--windows", "20,100", "--resamples", "200")

    shown, found = cli(*options), cli(*options, "--json").json

    assert "no turns to calibrate on" in empty.err
    assert "Recommended N: 100 (the profile has 50). That leaves out tone." in shown.out
    assert "tone: not enough data: 0 of 50 turns" in shown.out
    assert (found["recommended"], found["data_set"], found["turns"]) == (100, "calibration", 80)
    assert found["dimensions"][0]["windows"][0]["never_used_power"] is None  # nothing shows what else would fit
    assert found == cli(*options, "--json").json
