"""What is read from a graph once, when it is instrumented: its nodes, routes and tools, and where its turn is named."""

import inspect
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from otel_novaberg.integrations.langgraph import LabelSource, PairSource, TurnIdSource
from otel_novaberg.integrations.langgraph.state import State, state_or_config_value, update_in
from otel_novaberg.integrations.turn_source import check_labels
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair, ThreadPair
from otel_novaberg.recording import GraphShape, Recorder, ToolShape, Workflow, check_actions
from otel_novaberg.support.dotted_paths import CONFIG_PREFIX, value_at
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id, checked_pair, found_id, found_pair

UNNAMED_GRAPH = "LangGraph"

_START = "__start__"
_END = "__end__"
_MAX_SUBGRAPH_DEPTH = 8
_WRAPPERS = ("_wrap_tool_call", "_awrap_tool_call")  # where a ToolNode keeps its middleware
# A sentence, or more words than a name has.
_PROSE = re.compile(r"[!?\n]|\.$|^(?:\S+ +){4}")

_Reader = Callable[[State, State], Any]  # of the state and the config


class GraphDefinition:
    """What is known of an instrumented graph. The profile stands in for a *pair* or *turn_id* of None."""

    def __init__(
        self,
        graph: Any,
        recorder: Recorder,
        pair: PairSource | None = None,
        turn_id: TurnIdSource | None = None,
        labels: LabelSource | None = None,
    ) -> None:
        self.settings = recorder.settings
        self._profile = recorder.profile
        self._state_keys = set(graph.channels)
        self.overrides_turn_id, self.overrides_pair = turn_id is not None, pair is not None
        self.read_turn_id, self.read_pair = self._turn_id_reader(turn_id), self._pair_reader(pair)
        # Beside a user id that is given as it is, a key that only a node returns holds its reply, and no character.
        self.literal_pair = None
        if isinstance(pair, Sequence) and not (self._is_path(str(pair[0])) or str(pair[1]).startswith(CONFIG_PREFIX)):
            self.literal_pair = checked_pair(pair, self.settings.limits)
        check_labels(labels)
        self.read_labels = _with_config(labels) if callable(labels) else _constant(dict(labels or {}))
        self.wraps_tool_calls = False
        tools: dict[str, ToolShape] = {}
        try:
            self.shape = _read_shape(graph)
            runners = [node.bound for _, part in _with_subgraphs(graph, "") for node in part.nodes.values()]
            self.wraps_tool_calls = any(value_at(runner, name) for runner in runners for name in _WRAPPERS)
            for runner in runners:
                by_name = value_at(runner, "tools_by_name") or {}
                tools |= {
                    name: ToolShape(
                        (value_at(tool, "args") or None) if name in self._profile.actions else None,
                        value_at(tool, "description"),
                        value_at(tool, "func") or value_at(tool, "coroutine"),
                    )
                    for name, tool in by_name.items()
                }
        except Exception as error:
            report("The graph's definition cannot be read; its nodes are recorded without the routes on offer", error)
            self.shape = GraphShape()
        check_actions(recorder, tools, are_all=True)
        self.workflow = Workflow(recorder, graph.get_name(), self.shape)
        self.agent = "" if self.workflow.name == UNNAMED_GRAPH else self.workflow.name

    def _turn_id_reader(self, given: TurnIdSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if given is not None:
            return self._path_or_value(checked_id(given, "turn_id", self.settings.limits))
        return partial(state_or_config_value, path) if (path := self._profile.turn_id) else lambda state, config: None

    def _pair_reader(self, given: PairSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if isinstance(given, Pair):
            return _constant(checked_pair(given, self.settings.limits))
        if given is not None:
            readers = [self._path_or_value(text) for text in checked_pair(given, self.settings.limits)]
        elif self._profile.pair:
            readers = [partial(state_or_config_value, path) for path in self._profile.pair]
        else:
            return self._pair_in_config
        return lambda state, config: [read(state, config) for read in readers]

    def _pair_in_config(self, state: State, config: State) -> Pair | None:
        users = (value_at(config, path) for path in ("user_id", "context.user_id", "metadata.user_id"))
        if (user := next((user for user in users if user not in (None, "")), None)) is not None:
            return found_pair(user, self._profile.name, self.settings.limits)
        return found_pair(thread_of(config), self._profile.name, self.settings.limits, ThreadPair)

    def _is_path(self, text: str) -> bool:
        return text.startswith(CONFIG_PREFIX) or text.partition(".")[0] in self._state_keys

    def _path_or_value(self, text: str) -> _Reader:
        if text.startswith(CONFIG_PREFIX):
            return partial(state_or_config_value, text)
        if not self._is_path(text):
            return _constant(text)
        # The text may have been meant as an id, and only happen to be the key under which the state holds a message.
        return lambda state, config: None if _is_prose(value := value_at(state, text)) else value


class RunState:
    """The input, config and newest state of one run. As a `TurnSource`, it finds the run's turn in them."""

    def __init__(self, definition: GraphDefinition, graph_input: object, config: State) -> None:
        self.definition = definition
        self.config = config
        self.newest = self._input = update_in(graph_input)  # the newest state that a node has seen or returned
        self.overrides_turn_id, self.overrides_pair = definition.overrides_turn_id, definition.overrides_pair
        self.conversation_id = found_id(thread_of(config), definition.settings.limits)

    def find_turn_id(self) -> str:
        found = (found_id(value, self.definition.settings.limits) for value in self._read(self.definition.read_turn_id))
        return next(filter(None, found), "")

    def find_pair(self) -> Pair | None:
        definition = self.definition
        for ids in self._read(definition.read_pair):
            has_two_ids = isinstance(ids, list | tuple) and len(ids) == 2
            if has_two_ids and (pair := found_pair(ids[0], ids[1], definition.settings.limits, type(ids))):
                return pair
            if definition.literal_pair:
                return definition.literal_pair
        return None

    def find_labels(self) -> Mapping[str, object]:
        try:
            return dict(self.definition.read_labels(ChainMap(self._input, self.newest), self.config) or {})  # type: ignore[arg-type]
        except Exception as error:
            report("The function for labels= failed", error)
            return {}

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


def thread_of(config: State) -> str:
    """Return the run's thread id as text. LangGraph takes any value for one."""
    return "" if (thread := config.get("thread_id")) is None else str(thread)


def _constant(value: object) -> _Reader:
    return lambda state, config: value


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and _PROSE.search(value) is not None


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
    raise UsageError("A function for pair=, turn_id= or labels= takes the state, or the state and the config.")


def _matches(found: object, wanted: object) -> bool:
    """Whether a value of the state is the one that `last_run` wants. A missing flag counts as False."""
    return not found if wanted is False else isinstance(found, str | int | float) and found == wanted


def _read_shape(graph: Any) -> GraphShape:
    steps: list[str] = []
    tools: list[str] = []
    routes: dict[str, list[str]] = {}
    for prefix, part in _with_subgraphs(graph, ""):
        names = [name for name in part.nodes if not name.startswith("__")]
        for name in names:
            step = prefix + name
            steps.append(step)
            tools += value_at(part.nodes[name], "bound.tools_by_name") or ()
            edges = (value_at(part, "builder.branches") or {}).get(name) or {}
            by_edge = [end for edge in edges.values() for end in (edge.ends.values() if edge.ends else (*names, _END))]
            by_command = value_at((value_at(part, "builder.nodes") or {}).get(name), "ends") or ()
            routes[step] = list(dict.fromkeys((*by_edge, *by_command)))
    return GraphShape(steps=steps, certain=_steps_that_always_run(graph, steps), routes=routes, tools=tools)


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
