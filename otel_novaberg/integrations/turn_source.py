"""Finds the turn of an agent's run or a function's call from the arguments of `instrument`."""

from collections.abc import Mapping
from typing import Any

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Pair, UserPair
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import checked_id, checked_pair, found_id, found_pair


def check_labels(labels: object) -> None:
    if not (callable(labels) or isinstance(labels, Mapping | None)):
        kind = type(labels).__name__
        raise UsageError(f"Labels are a mapping, such as {{'release': 'b'}}, or a function, not {kind}.")


class TurnOptions:
    """The arguments of `instrument`. Each is a value, or a function of what the host passes to a run."""

    def __init__(self, limits: Limits, pair: Any, turn_id: Any, labels: Any) -> None:
        check_labels(labels)
        self.limits, self.labels = limits, labels
        self.pair = pair if pair is None or callable(pair) else checked_pair(pair, limits)
        self.turn_id = turn_id if turn_id is None or callable(turn_id) else checked_id(turn_id, "turn_id", limits)


class GivenTurn:
    """A `TurnSource` for one run, to which the host has *passed* a value. *named* is the framework's user and agent."""

    def __init__(
        self, options: TurnOptions, passed: object, conversation: object = None, named: tuple[object, str] = (None, "")
    ) -> None:
        self._options, self._passed, self._named = options, passed, named
        self.overrides_turn_id, self.overrides_pair = options.turn_id is not None, options.pair is not None
        self.conversation_id = found_id(conversation, options.limits)

    def find_turn_id(self) -> str:
        return found_id(self._read(self._options.turn_id), self._options.limits)

    def find_pair(self) -> Pair | None:
        if not self.overrides_pair:
            return found_pair(*self._named, self._options.limits, UserPair)
        ids = self._read(self._options.pair)
        if not (isinstance(ids, list | tuple) and len(ids) == 2):
            return None
        return found_pair(ids[0], ids[1], self._options.limits, type(ids) if isinstance(ids, Pair) else Pair)

    def find_labels(self) -> Mapping[str, object]:
        labels = self._read(self._options.labels)
        return labels if isinstance(labels, Mapping) else {}

    def is_last_run(self) -> bool:
        return True

    def _read(self, option: Any) -> object:
        try:
            return option(self._passed) if callable(option) else option
        except Exception as error:
            report("The function for pair=, turn_id= or labels= failed", error)
            return None
