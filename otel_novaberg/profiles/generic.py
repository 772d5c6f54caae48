"""The generic profile: it serves any graph, and takes what it knows from the graph's shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from otel_novaberg.model.profile import Dimension, Node, Profile, TurnPath
from otel_novaberg.model.record import NEXT, TOOL

GENERIC = Profile(name="langgraph")


@dataclass(frozen=True, kw_only=True)
class GraphShape:
    """What a graph's definition says. A node of a subgraph is the step `outer/inner`."""

    steps: Sequence[str] = ()
    certain: Sequence[str] = ()  # the steps that plain edges lead to from the start
    routes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each step may choose as `next`
    tools: Sequence[str] = ()


def node_name(step: str, shape: GraphShape, profile: Profile) -> str:
    """Return the name under which *step* is recorded. A subgraph's node keeps its prefix only where it is ambiguous."""
    outer, _, inner = step.rpartition("/")
    if not outer or profile.canonical_node(step) in profile.nodes:
        return profile.canonical_node(step)
    taken = any(other != step and other.rpartition("/")[2] == inner for other in shape.steps)
    both_declared = all(profile.canonical_node(name) in profile.nodes for name in (step.partition("/")[0], inner))
    return step if taken or (both_declared and step not in shape.steps) else profile.canonical_node(inner)


def fit_profile(profile: Profile, shape: GraphShape) -> Profile:
    """Return *profile* with the nodes, path and dimensions of a graph, if it names no nodes of its own."""
    if profile.nodes:
        return profile
    offers = {TOOL: shape.tools, NEXT: [target for targets in shape.routes.values() for target in targets]}
    dimensions = {
        key: Dimension(values=list(dict.fromkeys(values)), per_turn="all", variety=False)
        for key, values in offers.items()
        if values
    }
    return profile.replace(
        nodes={node_name(step, shape, profile): Node() for step in shape.steps},
        paths={"default": TurnPath(nodes=[node_name(step, shape, profile) for step in shape.certain])},
        dimensions={**dimensions, **profile.dimensions},
    )
