"""Novaberg's three graphs: their nodes, edges and loops."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from langgraph.graph import END, START, StateGraph

from otel_novaberg.demo.nodes import Nodes
from otel_novaberg.demo.state import State

MAX_CORRECTIONS = 2


def human_graph(nodes: Nodes) -> Any:
    return _chained(nodes, (START, "perzeption", "enricher", "ei_calc", "salience", "dispatcher", END)).compile()


def agent_graph(nodes: Nodes) -> Any:
    return _chained(nodes, (START, "enricher", "salience", "dispatcher", END)).compile()


def character_graph(nodes: Nodes) -> Any:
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
    corrects = state["tribunal_verdict"] != "ok" and state["correction_round"] < MAX_CORRECTIONS
    return "corrector" if corrects else "perzeption_assistant"


def _chained(nodes: Nodes, *chains: Sequence[str]) -> Any:
    graph = StateGraph(State)
    for name in dict.fromkeys(name for chain in chains for name in chain if name not in (START, END)):
        graph.add_node(name, getattr(nodes, name))
    for chain in chains:
        for start, end in pairwise(chain):
            graph.add_edge(start, end)
    return graph
