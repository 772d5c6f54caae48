"""Calls the user's pipeline for an experiment, and checks that all arms start from the same state."""

import asyncio
import inspect
import json
import pkgutil
import sys
from collections.abc import Callable, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from otel_novaberg.model.errors import NovabergError, StoreUnavailable, UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import describe
from otel_novaberg.turns import listing

RunTurn = Callable[[Pair, str], Any]
Reset = Callable[[Pair], Any] | Callable[[], Any]
Fingerprint = Callable[[], Any]
Progress = Callable[[str], None]

_CATCH_UP_SECONDS = 120


class ReferenceMoved(NovabergError):
    """The state that all arms were to share has changed, so they cannot be compared."""


class Host:
    """The user's three functions, each of which may be async. *reference* is the first fingerprint seen."""

    def __init__(self, run_turn: RunTurn, reset: Reset | None, fingerprint: Fingerprint | None) -> None:
        for name, given in (("run_turn", run_turn), ("reset", reset), ("fingerprint", fingerprint)):
            if not callable(given) and (given is not None or name == "run_turn"):
                raise UsageError(f"{name} must be a function, not {type(given).__name__}.")
        if not _takes(run_turn, 2):
            raise UsageError("run_turn must take two arguments: the pair and the text.")
        if fingerprint and not _takes(fingerprint, 0):
            raise UsageError("fingerprint takes no argument, as all arms share the state that it identifies.")
        if running_turn():
            raise UsageError("An experiment cannot run inside a turn, as its arms would be recorded as that turn.")
        self._run_turn = run_turn
        self._reset: Callable[..., Any] | None = reset
        self._fingerprint = fingerprint
        self._loop = asyncio.Runner()
        self.frozen = fingerprint is not None  # a reset alone does not prove that the state is the same
        self.reference: str | None = None

    def close(self) -> None:
        self._loop.close()

    def run_turn(self, pair: Pair, text: str) -> object:
        return self._awaited(self._run_turn(pair, text))

    def restore(self, pair: Pair, moment: str) -> None:
        """Reset the host for *pair*, and raise unless it is then in its reference state."""
        if self._reset:
            self._awaited(self._reset(pair) if _takes(self._reset, 1) else self._reset())
        if self._fingerprint:
            if (state := self._awaited(self._fingerprint())) is None:
                raise UsageError("fingerprint returned None, which would pass for frozen whatever happened.")
            seen = digest(json.dumps(state, sort_keys=True, default=_stable_repr))
            self.reference = self.reference or seen
            if seen != self.reference:
                raise ReferenceMoved(
                    f"The reference state moved: its fingerprint {moment} is not the first arm's. "
                    "The arms are not compared. Freeze that state or restore it in `reset`, and run again."
                )

    def _awaited(self, result: Any) -> Any:
        if not inspect.iscoroutine(result):
            return result
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            result.close()
            raise UsageError("An event loop is running here. Start the experiment with asyncio.to_thread.")
        return self._loop.run(result)


def character_for(runtime: Runtime, given: str | None) -> str:
    """Return the arms' character id: the given one, else the store's only one, else the profile's name."""
    if given:
        return runtime.pair(("arm", given)).character_id
    known = {pair.character_id for pair in listing.pairs(runtime.store)}
    return known.pop() if len(known) == 1 else runtime.profile.name


def await_records(runtime: Runtime) -> None:
    if not runtime.catch_up(_CATCH_UP_SECONDS):
        raise StoreUnavailable("The store has not taken the arms' records. Run again once it answers.")


def load_function(spec: str) -> Callable[..., Any]:
    """Import the function that MODULE:FUNCTION or FILE.py:FUNCTION names."""
    source, _, name = spec.rpartition(":")
    if not (source and name):
        raise UsageError(f"Name a function as MODULE:FUNCTION or FILE.py:FUNCTION, not {spec!r}.")
    folder, module = (Path(source).parent, Path(source).stem) if source.endswith(".py") else (Path(), source)
    sys.path.insert(0, str(folder.absolute()))
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(f"{module}:{name}")
    except Exception as error:
        raise UsageError(f"{spec} cannot be loaded ({describe(error)}).") from error
    return function


def _takes(function: Callable[..., Any], arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # a built-in method, such as a cache's `clear`
        return arguments != 1
    return True


def _stable_repr(value: object) -> object:
    return sorted(map(repr, value)) if isinstance(value, Set) else repr(value)
