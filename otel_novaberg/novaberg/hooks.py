"""Puts our hooks around functions of the host, so that a fault in a hook never reaches it."""

import functools
import importlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.runtime import HasRuntime
from otel_novaberg.support.faults import report

_WRAPPING = "_otel_novaberg_wrapping"

State = Mapping[str, Any]


@dataclass(frozen=True)
class HostCall:
    """One call of a function of the host, with its arguments by name."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]

    @property
    def state(self) -> State:
        state: State = self.arguments["state"]
        return state


@dataclass(frozen=True)
class Hook:
    """*before* sees a call of `module.name` before it runs. *after* also gets its result, and returns the one to use.

    *purpose* completes "… cannot be" in a warning. A function has one hook for each purpose, so that setting up twice
    neither doubles a block nor passes a cap.
    """

    module: str
    name: str
    purpose: str
    before: Callable[[HostCall], object] | None = None
    after: Callable[[HostCall, Any], Any] | None = None


def host_name(module: str, name: str) -> Any:
    """Return `module.name` of the host, or raise a `UsageError` that says what is missing."""
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise UsageError(f"Novaberg's {module}.{name} cannot be found: {error}.") from None


def pair_in(state: State) -> tuple[str, str]:
    return state["user_id"], state["character_id"]


def is_an_experiment(log: HasRuntime, state: State) -> bool:
    """Whether the turn is in an experiment's arm, which must neither learn other rules nor order research."""
    return bool(arm_labels(log.runtime.pair(pair_in(state))))


def set_hooks(hooks: Sequence[Hook]) -> Callable[[], None]:
    """Set all of *hooks* or, if the host lacks a function, none. Return the function that removes them."""
    for hook in hooks:
        host_name(hook.module, hook.name)
    placed = [(_Wrapping.of(hook.module, hook.name), hook) for hook in hooks]
    for wrapping, hook in placed:
        wrapping.add(hook)

    def remove() -> None:
        for wrapping, hook in placed:
            wrapping.remove(hook.purpose)

    return remove


class _Wrapping:
    """The one wrapper around a function of the host, and its hooks by purpose."""

    def __init__(self, module: str, name: str) -> None:
        owner, _, self._name = name.rpartition(".")  # a method's name comes with its class
        self._owner = host_name(module, owner) if owner else importlib.import_module(module)
        self._original = getattr(self._owner, self._name)
        self._signature = inspect.signature(self._original)
        self._hooks: dict[str, Hook] = {}  # replaced and never changed, because calls read it in other threads

        @functools.wraps(self._original, updated=())
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return self._run(args, kwargs)

        self._wrapper = wrapper
        setattr(wrapper, _WRAPPING, self)
        setattr(self._owner, self._name, wrapper)

    @classmethod
    def of(cls, module: str, name: str) -> "_Wrapping":
        return getattr(host_name(module, name), _WRAPPING, None) or cls(module, name)

    def add(self, hook: Hook) -> None:
        self._hooks = self._hooks | {hook.purpose: hook}

    def remove(self, purpose: str) -> None:
        self._hooks = {other: hook for other, hook in self._hooks.items() if other != purpose}
        # Someone else's wrapper around ours stays in place.
        if not self._hooks and getattr(self._owner, self._name, None) is self._wrapper:
            setattr(self._owner, self._name, self._original)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        def guarded(hook: Hook, step: Callable[..., Any], *result: Any) -> Any:
            try:
                return step(HostCall(self._original, self._signature.bind(*args, **kwargs).arguments), *result)
            except Exception as error:
                report(f"{self._name} cannot be {hook.purpose}; the host's own result is used", error)
                return result[0] if result else None

        hooks = self._hooks.values()
        for hook in hooks:
            if hook.before:
                guarded(hook, hook.before)
        result = self._original(*args, **kwargs)
        for hook in hooks:
            if hook.after:
                result = guarded(hook, hook.after, result)
        return result
