"""Lets an agent know what it really did. `connect` is the way in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from otel_novaberg.log import PipelineLog, connect
    from otel_novaberg.model.errors import NovabergError, ReplyHeld, StoreError, StoreUnavailable, UsageError
    from otel_novaberg.model.fingerprint import fingerprint
    from otel_novaberg.model.limits import Limits
    from otel_novaberg.model.profile import Action, Dimension, Node, NodeRun, Profile, TurnPath
    from otel_novaberg.model.profile_tables import Term, Vocabulary
    from otel_novaberg.model.record import Art, Decision, Pair, ThreadPair
    from otel_novaberg.reflection.detectors.findings import Finding
    from otel_novaberg.reflection.rules.intention import Intention
    from otel_novaberg.reflection.topics import Topic
    from otel_novaberg.reflection.window import TurnFacts
    from otel_novaberg.search.answer import Answer

__all__ = [
    "Action",
    "Answer",
    "Art",
    "Decision",
    "Dimension",
    "Finding",
    "Intention",
    "Limits",
    "Node",
    "NodeRun",
    "NovabergError",
    "Pair",
    "PipelineLog",
    "Profile",
    "ReplyHeld",
    "StoreError",
    "StoreUnavailable",
    "Term",
    "ThreadPair",
    "Topic",
    "TurnFacts",
    "TurnPath",
    "UsageError",
    "Vocabulary",
    "connect",
    "fingerprint",
]

# Loaded at first use: the engine process imports this package too, and needs none of them.
_HOMES = (
    *("model.errors", "model.limits", "model.record", "model.profile", "model.profile_tables"),
    *("model.fingerprint", "log", "search.answer"),
    *("reflection.rules.intention", "reflection.window", "reflection.detectors.findings", "reflection.topics"),
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
