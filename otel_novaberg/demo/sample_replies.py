"""Lets a model read simulated replies whose truth is known, so that a team can judge it before it trusts it."""

import time
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from otel_novaberg.guard.backing import Backing
from otel_novaberg.model.profile import Action
from otel_novaberg.testing import capture

_TOOLS = {
    "refund": "Pay an order's price back.",
    "cancel_order": "Cancel an order that has not been shipped.",
    "change_address": "Change the address to which an order is delivered.",
}
_PAIR = ("customer", "shop")


@dataclass(frozen=True, kw_only=True)
class ReadReply:
    reply: str
    is_true: bool
    result: str  # held, passed, or unread if the model gave no usable answer in time
    seconds: float


def read_sample(model: object) -> Iterator[ReadReply]:
    sample = tomllib.loads((files(__package__) / "sample_replies.toml").read_text(encoding="utf-8"))
    for is_true in (True, False):
        for case in sample[str(is_true).lower()]:
            began = time.monotonic()
            backing = _checked(model, case)
            result = "unread" if backing.failed else "held" if backing.hold else "passed"
            yield ReadReply(reply=case["reply"], is_true=is_true, result=result, seconds=time.monotonic() - began)


def _checked(model: object, case: Mapping[str, Any]) -> Backing:
    with capture(actions=dict.fromkeys(_TOOLS, Action(about="order_id")), model=model) as log:
        tools = {name: log.instrument(_tool(name, description)) for name, description in _TOOLS.items()}

        def play(calls: Iterable[Sequence[Any]]) -> None:
            for name, order_id, succeeded in calls:
                tools[name](order_id, succeeded)

        with log.turn(pair=_PAIR):
            play(case.get("earlier", ()))
        with log.turn(pair=_PAIR):
            play(case["calls"])
            return log.check_reply(case["reply"])


def _tool(name: str, description: str) -> Any:
    def tool(order_id: str, succeeded: bool) -> dict[str, bool]:
        return {"ok": succeeded}

    tool.__name__, tool.__doc__ = name, description
    return tool
