"""What is read from a graph once, when it is instrumented: its nodes, routes and tools, and where its turn is named."""

import inspect
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from otel_novaberg.integrations.langgraph import PairSource, TurnIdSource
from otel_novaberg.integrations.langgraph.state import Branch, State, state_or_config_value, update_in
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording import GraphShape, Recorder, Workflow
from otel_novaberg.support.dotted_paths import CONFIG_PREFIX, value_at
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id, checked_pair, found_id, found_pair

_START = "__start__"
_END = "__end__"
_MAX_SUBGRAPH_DEPTH = 8

_Reader = Callable[[State, State], Any]  # of the state and the config


class GraphDefinition:
    """*pair* and *turn_id* are the arguments of `instrument`. Left out, the profile says where to find them."""

    def __init__(
        self, graph: Any, recorder: Recorder, pair: PairSource | None = None, turn_id: TurnIdSource | None = None
    ) -> None:
        self.settings = recorder.settings
        self._profile = recorder.profile
        self._state_keys = set(graph.channels)
        self.overrides_turn_id, self.overrides_pair = turn_id is not None, pair is not None
        self.read_turn_id, self.read_pair = self._turn_id_reader(turn_id), self._pair_reader(pair)
        try:
            self.shape, self.branches = _read_shape(graph)
        except Exception as error:
            report("The graph's definition cannot be read; its nodes are recorded without their routes", error)
            self.shape, self.branches = GraphShape(), {}
        self.workflow = Workflow(recorder, graph.get_name(), self.shape)

    def _turn_id_reader(self, given: TurnIdSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if given is not None:
            return self._path_or_value(checked_id(given, "turn_id", self.settings.limits))
        return partial(state_or_config_value, path) if (path := self._profile.turn_id) else lambda state, config: None

    def _pair_reader(self, given: PairSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if given is not None:
            readers = [self._path_or_value(text) for text in checked_pair(given, self.settings.limits)]
        elif self._profile.pair:
            readers = [partial(state_or_config_value, path) for path in self._profile.pair]
        else:
            return lambda state, config: (_user_in(config), self._profile.name)
        return lambda state, config: [read(state, config) for read in readers]

    def _path_or_value(self, text: str) -> _Reader:
        if text.startswith(CONFIG_PREFIX) or text.partition(".")[0] in self._state_keys:
            return partial(state_or_config_value, text)
        return lambda state, config: text


class RunState:
    """The input, config and newest state of one run. As a `TurnSource`, it finds the run's turn in them."""

    def __init__(self, definition: GraphDefinition, graph_input: object, config: State) -> None:
        self.definition = definition
        self.config = config
        self.newest = self._input = update_in(graph_input)  # the newest state that a node has seen or returned
        self.overrides_turn_id, self.overrides_pair = definition.overrides_turn_id, definition.overrides_pair

    def find_turn_id(self) -> str:
        found = (found_id(value, self.definition.settings.limits) for value in self._read(self.definition.read_turn_id))
        return next(filter(None, found), "")

    def find_pair(self) -> Pair | None:
        limits, values = self.definition.settings.limits, self._read(self.definition.read_pair)
        found = (
            found_pair(ids[0], ids[1], limits) for ids in values if isinstance(ids, list | tuple) and len(ids) == 2
        )
        return next(filter(None, found), None)

    def is_last_run(self) -> bool:
        wanted, state = self.definition.workflow.profile.last_run.items(), self._whole_state()
        return all(_matches(state_or_config_value(path, state, self.config), value) for path, value in wanted)

    def _read(self, reader: _Reader) -> Iterator[Any]:
        # The input comes first, because the state from a checkpoint may still hold the last turn's id.
        for state in (self._input, self._whole_state()):
            try:
                yield reader(state, self.config)
            except Exception as error:
                report("The function for pair= or turn_id= failed", error)

    def _whole_state(self) -> State:
        return ChainMap(self.newest, self._input)  # type: ignore[arg-type]


def _user_in(config: State) -> object:
    found = (value_at(config, path) for path in ("user_id", "context.user_id", "metadata.user_id", "thread_id"))
    return next((user for user in found if user not in (None, "")), None)


def _with_config(function: Callable[..., object]) -> _Reader:
    """Return *function* as one of the state and the config, whether or not it takes the config."""
    for count in (2, 1):
        try:
            inspect.signature(function).bind(*[None] * count)
        except TypeError:
            continue
        except ValueError:  # a built-in, such as an itemgetter
            count = 1
        return function if count == 2 else lambda state, config: function(state)
    raise UsageError("A function for pair= or turn_id= takes the state, or the state and the config.")


def _matches(found: object, wanted: object) -> bool:
    """Whether a value of the state is the one that `last_run` wants. A missing flag counts as False."""
    return not found if wanted is False else isinstance(found, str | int | float) and found == wanted


def _read_shape(graph: Any) -> tuple[GraphShape, dict[str, list[Branch]]]:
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
            edges = (value_at(part, "builder.branches") or {}).get(name) or {}
            branches[step] = [edge.ends or {end: end for end in (*names, _END)} for edge in edges.values()]
            by_command = value_at((value_at(part, "builder.nodes") or {}).get(name), "ends") or ()
            routes[step] = [*(end for branch in branches[step] for end in branch.values()), *by_command]
    return GraphShape(steps=steps, certain=_steps_that_always_run(graph, steps), routes=routes, tools=tools), branches


def _with_subgraphs(graph: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield prefix, graph
    if prefix.count("/") < _MAX_SUBGRAPH_DEPTH:
        for name, subgraph in graph.get_subgraphs():
            if isinstance(value_at(subgraph, "nodes"), Mapping):  # a remote graph has none
                yield from _with_subgraphs(subgraph, f"{prefix}{name}/")


def _steps_that_always_run(graph: Any, steps: Sequence[str]) -> list[str]:
    edges = value_at(graph, "builder.edges") or ()
    joins = value_at(graph, "builder.waiting_edges") or ()
    needs = [((start,), end) for start, end in edges] + list(joins)
    reached = {_START}
    while more := {end for starts, end in needs if reached.issuperset(starts)} - reached:
        reached |= more
    return [step for step in steps if step in reached]
