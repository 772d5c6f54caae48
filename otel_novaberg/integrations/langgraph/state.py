"""Reads LangGraph's values: states, updates and commands."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

from otel_novaberg.model.profile import Node
from otel_novaberg.model.record import Decision, Outcome, Unchosen
from otel_novaberg.support.dotted_paths import CONFIG_PREFIX, MISSING, as_mapping, value_at

State = Mapping[str, Any]


def update_in(output: object) -> State:
    """Return the state's keys that a node returned, be it the whole state, a delta, or commands."""
    if isinstance(output, (dict, Mapping)):
        return output
    if commands := _commands(output):
        merged: dict[str, Any] = {}
        for update in (command.update for command in commands):
            merged.update(update if isinstance(update, list | tuple) else update_in(update))
        return merged
    return {} if output is None or isinstance(output, str | list | tuple) else as_mapping(output)


def state_after(state: object, update: State) -> State:
    return update if update is state else ChainMap(update, as_mapping(state))  # type: ignore[arg-type]


def state_or_config_value(path: str, state: State, config: State) -> Any:
    if path.startswith(CONFIG_PREFIX):
        return value_at(config, path.removeprefix(CONFIG_PREFIX))
    return value_at(state, path)


def declared_choices(node: Node, update: State, config: State) -> Decision:
    """Read the profile's paths in what the node returned. A key that it left out is idle, as its value is older."""
    choice = {key: state_or_config_value(path, update, config) for key, path in node.choice.items()}
    left_out = {
        key: Unchosen.IDLE
        for key, path in node.choice.items()
        if not path.startswith(CONFIG_PREFIX) and value_at(update, path.partition(".")[0], MISSING) is MISSING
    }
    return Decision(
        choice=choice,
        unchosen=left_out,
        reason=state_or_config_value(node.reason, update, config) if node.reason else None,
        confidence=state_or_config_value(node.confidence, update, config) if node.confidence else None,
        outcome=Outcome.IDLE if choice and all(value is None for value in choice.values()) else None,
    )


def targets_of(output: object) -> list[str]:
    """Return the nodes that a node's commands go to."""
    targets = (value_at(goto, "node", goto) for command in _commands(output) for goto in listed(command.goto))
    return [target for target in targets if isinstance(target, str)]


def _commands(output: object) -> list[Any]:
    # The class is matched by name, as LangGraph 0.2 does not have it.
    return [item for item in listed(output) if type(item).__name__ == "Command"]


def listed(value: object) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else () if value is None else (value,)
