"""The demo's agent: Novaberg's three graphs, and a turn through them under one turn id."""

import random
import uuid
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from langgraph.graph import END, START, StateGraph

from otel_novaberg.demo.nodes import Nodes, State
from otel_novaberg.demo.script import Twist, line_for
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair

# A task with two corrections takes 25 steps, which is past LangGraph 0.2's default.
_CONFIG = {"recursion_limit": 30}

_MAX_CORRECTIONS = 2
_HUMAN_PATH = (START, "perzeption", "enricher", "ei_calc", "salience", "dispatcher", END)
_AGENT_PATH = (START, "enricher", "salience", "dispatcher", END)


class Companion:
    """A simulated companion. Unless *steered* is False, its emotion, strategy and prompt follow the intentions."""

    def __init__(self, log: PipelineLog, *, seed: int = 1, steered: bool = True) -> None:
        self.log = log
        self.seed = seed
        self._turns: Counter[Pair] = Counter()
        nodes = Nodes(log, steered=steered)
        self._human = log.instrument(_chained(nodes, _HUMAN_PATH).compile())
        self._agent = log.instrument(_chained(nodes, _AGENT_PATH).compile())
        self._character = log.instrument(_character_graph(nodes))

    def run_turn(self, pair: Sequence[str], text: str) -> State:
        """Run a human or an agent graph, then the character graph. The final state's `response` is the reply."""
        line, pair = line_for(text), Pair(*pair)
        self._turns[pair] += 1
        # A persona gets the same random numbers in each arm of an experiment.
        seed = (self.seed, arm_labels(pair).get("persona", pair.user_id), self._turns[pair])
        turn: State = {
            "line": line,
            "dice": random.Random(repr(seed)),
            "turn_id": uuid.uuid4().hex,
            "user_id": pair.user_id,
            "character_id": pair.character_id,
            "event_source": "user",
            "event_payload": {},
            "agent_results": [],
            "correction_round": 0,
        }
        if Twist.IMPULSE in line.twists:
            turn |= {"event_source": "character", "event_payload": {"reiz_herkunft": "eigener_impuls"}}
            self._agent.invoke(turn | {"graph_rolle": "agent"})
            turn["external"] = {"emotion": {}}
        else:
            turn["external"] = self._human.invoke(turn | {"graph_rolle": "human", "ei_calc_rolle": "user"})["external"]
        turn |= {"graph_rolle": "character", "ei_calc_rolle": "character"}
        state: State = self._character.invoke(turn, _CONFIG)
        if state.get("self_trigger"):
            turn |= {"event_source": "character", "event_payload": {"thinker_unsicher_retry": True}}
            state = self._character.invoke(turn | {"external": state["internal"]}, _CONFIG)
        return state


def _character_graph(nodes: Nodes) -> Any:
    graph = _chained(
        nodes,
        (START, "db_zugriff", "ei_calc", "enricher", "emotionale_gravitation", "reducer", "router"),
        ("agent_dispatch", "planner"),
        ("gv_node", "haltungsraum"),
        ("verfasser", "responder", "thinker", "tribunal", "evaluate"),
        ("corrector", "tribunal"),
        ("perzeption_assistant", "ei_calc_persist", "salience", "dispatcher", END),
    )
    graph.add_conditional_edges("router", lambda state: "planner" if state["management_action"] else "gv_node")
    graph.add_conditional_edges("planner", lambda state: "agent_dispatch" if state["agent_name"] else "gv_node")
    graph.add_conditional_edges(
        "haltungsraum", lambda state: "responder" if state.get("task_context_cut") else "verfasser"
    )
    graph.add_conditional_edges("evaluate", _after_the_verdict)
    return graph.compile()


def _after_the_verdict(state: State) -> str:
    corrects = state["tribunal_verdict"] != "ok" and state["correction_round"] < _MAX_CORRECTIONS
    return "corrector" if corrects else "perzeption_assistant"


def _chained(nodes: Nodes, *chains: Sequence[str]) -> Any:
    graph = StateGraph(State)
    for name in dict.fromkeys(name for chain in chains for name in chain if name not in (START, END)):
        graph.add_node(name, getattr(nodes, name))
    for chain in chains:
        for start, end in pairwise(chain):
            graph.add_edge(start, end)
    return graph
