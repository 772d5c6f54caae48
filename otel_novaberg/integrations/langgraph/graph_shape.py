"""Reads from a compiled graph's definition what is on offer: nodes, routes and tools."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_novaberg.profiles.generic import GraphShape
from otel_novaberg.support.dotted_paths import value_at

START = "__start__"
END = "__end__"

_MAX_DEPTH = 8


@dataclass(frozen=True, slots=True)
class Branch:
    """A conditional edge: the node that each result of its function leads to."""

    ends: Mapping[Any, str]


def read_graph(graph: Any) -> tuple[GraphShape, dict[str, list[Branch]]]:
    """Return the graph's shape, and the conditional edges that leave each step."""
    steps: list[str] = []
    tools: list[str] = []
    routes: dict[str, list[str]] = {}
    branches: dict[str, list[Branch]] = {}
    for prefix, part in _with_subgraphs(graph, ""):
        names = [name for name in part.nodes if not name.startswith("__")]
        for name in names:
            step = prefix + name
            steps.append(step)
            tools += value_at(part.nodes[name], "bound.tools_by_name") or ()
            edges = _of_node(part, "branches", name) or {}
            branches[step] = [Branch(edge.ends or {end: end for end in (*names, END)}) for edge in edges.values()]
            by_command = value_at(_of_node(part, "nodes", name), "ends") or ()
            routes[step] = [*(end for branch in branches[step] for end in branch.ends.values()), *by_command]
    return GraphShape(steps=steps, certain=_certain(graph, steps), routes=routes, tools=tools), branches


def _with_subgraphs(graph: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield prefix, graph
    if prefix.count("/") < _MAX_DEPTH:
        for name, subgraph in graph.get_subgraphs():
            if isinstance(value_at(subgraph, "nodes"), Mapping):  # a remote graph has none
                yield from _with_subgraphs(subgraph, f"{prefix}{name}/")


def _of_node(graph: Any, table: str, name: str) -> Any:
    return (value_at(graph, f"builder.{table}") or {}).get(name)


def _certain(graph: Any, steps: Sequence[str]) -> list[str]:
    edges = value_at(graph, "builder.edges") or ()
    joins = value_at(graph, "builder.waiting_edges") or ()
    needs = [((start,), end) for start, end in edges] + list(joins)
    reached = {START}
    while more := {end for starts, end in needs if reached.issuperset(starts)} - reached:
        reached |= more
    return [step for step in steps if step in reached]
