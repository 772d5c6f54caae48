"""How one graph is recorded: worked out once, when it is instrumented."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from otel_novaberg.integrations.langgraph.graph_shape import Branch, read_graph
from otel_novaberg.integrations.langgraph.node_choices import at_path
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.profiles.generic import GraphShape, fitted, node_name
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.support.dotted_paths import CONFIG_PREFIX, value_at
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id, checked_pair, found_id, found_pair

State = Mapping[str, Any]
# A value, a path into the state or the config, or a function of the state (and the config).
TurnIdSource = str | Callable[..., object]
PairSource = Sequence[str] | Callable[..., object]
_Reader = Callable[[State, State], Any]


class GraphPlan:
    def __init__(
        self, graph: Any, recorder: Recorder, pauses: Pauses, pair: PairSource | None, turn_id: TurnIdSource | None
    ) -> None:
        self.recorder = recorder
        self.pauses = pauses
        self.name = found_id(graph.get_name(), recorder.settings.limits)
        self.branches: Mapping[str, Sequence[Branch]]
        try:
            self.shape, self.branches = read_graph(graph)
        except Exception as error:
            report("The graph's definition cannot be read; its nodes are recorded without their routes", error)
            self.shape, self.branches = GraphShape(), {}
        self.profile = fitted(recorder.builder.profile, self.shape)
        self.builder = recorder.builder.with_profile(self.profile)
        self.node_of = lru_cache(maxsize=1024)(partial(node_name, shape=self.shape, profile=self.profile))
        self.overrides_turn_id, self.overrides_pair = turn_id is not None, pair is not None
        self._state_keys = set(graph.channels)
        self._turn_id = self._turn_id_reader(turn_id)
        self._pair = self._pair_reader(pair)
        recorder.register_profile(self.profile)

    def turn_id_in(self, state: State, config: State) -> str:
        return found_id(_guarded(self._turn_id, state, config), self.builder.limits)

    def pair_in(self, state: State, config: State) -> Pair | None:
        halves = _guarded(self._pair, state, config)
        whole = isinstance(halves, list | tuple) and len(halves) == 2
        return found_pair(halves[0], halves[1], self.builder.limits) if whole else None

    def is_last_run(self, state: State, config: State) -> bool:
        wanted = self.profile.last_run.items()
        return all(_same(at_path(path, state, config), value) for path, value in wanted)

    def _turn_id_reader(self, given: TurnIdSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if given is not None:
            return self._path_or_value(checked_id(given, "turn_id", self.builder.limits))
        return partial(at_path, self.profile.turn_id) if self.profile.turn_id else lambda state, config: None

    def _pair_reader(self, given: PairSource | None) -> _Reader:
        if callable(given):
            return _with_config(given)
        if given is not None:
            halves = [self._path_or_value(half) for half in checked_pair(given, self.builder.limits)]
        elif self.profile.pair:
            halves = [partial(at_path, path) for path in self.profile.pair]
        else:
            return lambda state, config: (_user_in(config), self.profile.name)
        return lambda state, config: [half(state, config) for half in halves]

    def _path_or_value(self, text: str) -> _Reader:
        if text.startswith(CONFIG_PREFIX) or text.partition(".")[0] in self._state_keys:
            return partial(at_path, text)
        return lambda state, config: text


def _user_in(config: State) -> object:
    found = (value_at(config, path) for path in ("user_id", "context.user_id", "metadata.user_id", "thread_id"))
    return next((user for user in found if user not in (None, "")), None)


def _with_config(function: Callable[..., object]) -> _Reader:
    for count in (2, 1):
        try:
            inspect.signature(function).bind(*[None] * count)
        except TypeError:
            continue
        except ValueError:  # a built-in, such as an itemgetter
            count = 1
        return function if count == 2 else lambda state, config: function(state)
    raise UsageError("A function for pair= or turn_id= takes the state, or the state and the config.")


def _guarded(reader: _Reader, state: State, config: State) -> Any:
    try:
        return reader(state, config)
    except Exception as error:
        report("The function for pair= or turn_id= failed", error)
        return None


def _same(found: object, wanted: object) -> bool:
    """A flag that the state lacks is not set."""
    return not found if wanted is False else isinstance(found, str | int | float) and found == wanted
