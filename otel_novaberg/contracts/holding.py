"""How a step tells its process manager that the case cannot go on."""

import sys
from importlib import import_module
from typing import NoReturn

from otel_novaberg.contracts.judgement import State
from otel_novaberg.model.errors import NovabergError
from otel_novaberg.support.dotted_paths import value_at

_ADVICE = {
    State.WAITING: "Review it, then run the case again or resume it.",
    State.REFUSED: "Correct or reject it, then run the case again or resume it.",
    State.REJECTED: "The case goes on only after a correction, or with other input.",
    State.STALE: "Run the case again from its start; what still stands is not judged again.",
}


class Held(NovabergError):
    """The step hands nothing on. Its *state* is `waiting`, `refused`, `rejected` or `stale`."""

    def __init__(self, case: str, step: str, state: str, reason: str, judgement: str | None) -> None:
        super().__init__(case, step, state, reason, judgement)
        self.case, self.step, self.state, self.reason, self.judgement = case, step, str(state), reason, judgement

    def __str__(self) -> str:
        advice = _ADVICE[State(self.state)]
        return f"The step {self.step!r} of the case {self.case!r} is {self.state}. {self.reason} {advice}"


def pause(held: Held) -> NoReturn:
    """Interrupt the running LangGraph node if a review can let it go on. Else raise *held*."""
    if held.state not in (State.WAITING, State.REFUSED) or not _in_a_graph_node():
        raise held from None
    value = {name: getattr(held, name) for name in ("case", "step", "state", "reason", "judgement")}
    if interrupt := getattr(sys.modules.get("langgraph.types"), "interrupt", None):
        # Each earlier resume is replayed and returns. Only a review in the store lets the node pass.
        while True:
            interrupt(value)
    raise import_module("langgraph.errors").NodeInterrupt(value) from None


def _in_a_graph_node() -> bool:
    running = getattr(sys.modules.get("langchain_core.runnables.config"), "var_child_runnable_config", None)
    return running is not None and value_at(running.get(), "metadata.langgraph_node") is not None
