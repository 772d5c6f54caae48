"""Recordings of Novaberg's real graphs, replayed through LangGraph."""

import json
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypedDict

import pytest
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph

from otel_novaberg import Pair, connect
from otel_novaberg.turns.dominance import dominance
from otel_novaberg.turns.whole_turn import whole_turn

MEISTER = Pair("meister", "nova")
THE_NINE = {"perzeption", "ei_calc", "router", "gv_node", "responder", "thinker", "tribunal", "salience", "dispatcher"}

# path, the user's tone, Nova's tone, cluster, strategy, the Thinker's check, the verdicts
EXPECTED = {
    "conversation": ("conversation", "direkt", "empathisch", "schmollen", "spiegelung", None, ["ok"]),
    "thinker_tool": ("conversation", "sachlich", "sachlich", "bier", "bestaetigung", "checked", ["ok"]),
    "thinker_correction": ("conversation", "sachlich", "sachlich", "bier", "bestaetigung", "corrected", ["ok"]),
    "correction_once": ("correction", "sachlich", "empathisch", "bier", "impuls", "checked", ["warnung", "ok"]),
    "rejected": ("correction", "sachlich", "sachlich", "bier", "bestaetigung", None, ["ablehnen"] * 3),
    "task": ("task", "sachlich", "sachlich", "bier", "bestaetigung", None, ["ok"]),
    "task_rejected": ("task+correction", "sachlich", "sachlich", "bier", "bestaetigung", None, ["ablehnen"] * 3),
    "broken_json": ("conversation", None, None, "bier", None, None, []),
    "broken_salienz": ("conversation", "sachlich", "sachlich", "bier", "impuls", "checked", ["ok"]),
    "self_question": ("conversation", "sachlich", "sachlich", "bier", None, None, ["ok"]),
    "impulse": ("impulse", None, "kreativ", "schmollen", "bestaetigung", "checked", ["ok"]),
    "retry": ("retry", "sachlich", "sachlich", "bier", "bestaetigung", None, ["ok", "ok"]),
    "task_refused": ("task", "sachlich", "sachlich", "bier", "bestaetigung", None, ["ok"]),
}


def replay(log, run):
    steps = list(run["steps"])
    keys = {*run["input"], *(key for step in steps for key in step["changed"])}

    def node(state):
        step = steps.pop(0)
        if step["returns"] == "delta":
            return step["changed"]
        state.update(step["changed"])
        return state

    graph = StateGraph(TypedDict("State", dict.fromkeys(keys, Any), total=False))
    names = list(dict.fromkeys(step["node"] for step in steps))
    graph.add_edge(START, names[0])
    for name in names:
        graph.add_node(name, node)
        graph.add_conditional_edges(name, lambda _: steps[0]["node"] if steps else END, [*names, END])
    with suppress(GraphRecursionError):
        log.instrument(graph.compile()).invoke(run["input"], {"recursion_limit": 25})
    assert not steps


def revived(fields):
    return SimpleNamespace(**fields) if fields.pop("__object__", None) else fields


@pytest.fixture(scope="module")
def replayed(engine, host_files):
    turn_ids = {}
    with engine.empty_store() as address, connect(address, "novaberg") as log:
        for path in (host_files / "runs").glob("*.json"):
            for run in json.loads(path.read_text(encoding="utf-8"), object_hook=revived)["runs"]:
                turn_ids[path.stem] = run["input"]["turn_id"]
                replay(log, run)
        assert log.flush(60)
        store = log.runtime.store
        turns = {name: whole_turn(store, turn_id, MEISTER).report() for name, turn_id in turn_ids.items()}
        yield SimpleNamespace(store=store, turns=turns)


def chosen(turn, key, side="agent", node=None):
    records = [record for record in turn["records"] if record["side"] == side and node in (None, record["node"])]
    return [record["choice"][key] for record in records if key in record["choice"]]


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_recording_gives_its_path_and_choices(replayed, scenario):
    turn = replayed.turns[scenario]

    def last(key, side="agent"):
        return (chosen(turn, key, side) or [None])[-1]

    found = (turn["path"], last("tone", "user"), *map(last, ("tone", "cluster", "strategy", "check")))
    assert (*found, chosen(turn, "verdict")) == EXPECTED[scenario]
    assert (turn["open"], turn["missing"]) == (False, [])
    assert not any(record["cut"] for record in turn["records"])


def test_a_rejected_task_has_all_eleven_nodes_and_a_task_no_verfasser(replayed):
    def nodes(scenario):
        return {record["node"] for record in replayed.turns[scenario]["records"]}

    assert nodes("task_rejected") >= THE_NINE | {"planner", "corrector"}
    assert "verfasser" in nodes("conversation") - nodes("task")
    assert chosen(replayed.turns["task"], "agent", node="planner") == ["notizen"]
    assert chosen(replayed.turns["task_refused"], "status", node="planner") == ["abgelehnt"]


def test_reasons_and_salience_are_kept(replayed):
    def reasons(scenario):
        return " ".join(record["reason"] or "" for record in replayed.turns[scenario]["records"])

    assert "Düngemittel" in reasons("correction_once")
    assert "Gewicht zehnfach zu hoch" in reasons("thinker_correction")
    assert chosen(replayed.turns["conversation"], "salience", "user") == [0.6]
    assert chosen(replayed.turns["conversation"], "mode", "user") == ["alltag", "emotional"]
    assert chosen(replayed.turns["broken_salienz"], "salience") == []


def test_fallbacks_and_copies_enter_no_distribution(replayed):
    rows = {row["dimension"]: row for row in dominance(replayed.store, MEISTER)}

    tone = rows["tone"]
    assert tone["agent_counts"] == {"empathisch": 2, "sachlich": 9, "kreativ": 1, "direkt": 0}
    assert tone["user_counts"] == {"empathisch": 0, "sachlich": 10, "kreativ": 0, "direkt": 1}
    assert (tone["unchosen"], tone["user_unchosen"]) == ({"fallback": 1}, {"fallback": 1, "copy": 1})
    assert rows["verdict"]["agent_counts"] == {"ok": 9, "warnung": 1, "ablehnen": 2}
    assert rows["strategy"]["unchosen"] == {"fallback": 1, "idle": 1}
    assert rows["cluster"]["turns"] == 13
