"""Lets intentions act at Novaberg's three places: the strategies' affinities, Nova's baseline, the Responder."""

import functools
import importlib
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import UsageError
from otel_novaberg.reflection.steering import Steering
from otel_novaberg.reflection.steering.weights import weighted_order
from otel_novaberg.support.faults import report

__all__ = ["steer", "steered_affinities", "steered_baseline", "steered_prompt"]

_NOT_ON_OFFER = "unpassend"
_MISSING_AFFINITY = 0.5  # what the host takes for a strategy that it has no number for
_RESTING_AROUSAL = 0.2  # what the host takes for Nova when her baseline is empty
_ORIGINAL = "_before_steering"


def steered_affinities(
    steering: Steering, affinities: Mapping[str, float], repertoire: Mapping[str, str]
) -> dict[str, float]:
    """Return the GV node's affinities, steered among the strategies that *repertoire* has on offer."""
    defaults = _on_offer(affinities, repertoire)
    steered = steering.weights("strategy", defaults)
    if steered == defaults:
        return dict(affinities)
    return dict(sorted({**affinities, **steered}.items(), key=lambda entry: -entry[1]))


def steered_baseline(steering: Steering, baseline: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return Nova's entries of `emotion`, `gewicht` and `arousal` after the shift, the leading one first."""
    entries = {entry["emotion"]: entry for entry in baseline}
    # To the host, neutral is the absence of any entry. At full level it cannot be raised into one.
    before = {"neutral": 1.0} | {emotion: entry["gewicht"] for emotion, entry in entries.items()}
    after = steering.shifted("emotion", before)
    if after == before:
        return [dict(entry) for entry in baseline]
    shifted = [
        {**entries.get(emotion, {"emotion": emotion, "arousal": _RESTING_AROUSAL}), "gewicht": round(weight, 6)}
        for emotion, weight in after.items()
        if emotion in entries or emotion != "neutral"
    ]
    return sorted(shifted, key=lambda entry: -entry["gewicht"])


def steered_prompt(steering: Steering, system_prompt: str) -> str:
    """Return the Responder's system prompt, with `[VORSAETZE]` at its end if there are any."""
    block = steering.prompt_block()
    return f"{system_prompt}\n\n{block}" if block else system_prompt


def steer(log: PipelineLog, *, package: str = "graph.nodes", shown: int | None = None) -> Callable[[], None]:
    """Wrap the three places in the host's *package*, and return the function that undoes it.

    With *shown*, the GV model sees only that many strategies, drawn by their affinities with the turn id as the
    seed. That holds with no intention too, so that an intention changes the chances and nothing else.
    """
    if shown is not None and shown < 1:
        raise UsageError(f"The model must be shown at least one strategy, not {shown}.")
    hooks = _Hooks(log, shown)
    wanted: list[tuple[str, str, Callable[..., Any]]] = [
        ("gespraechsvektor", "repertoire_laden", hooks.repertoire),
        ("gespraechsvektor", "charakter_gewichtung_berechnen", hooks.affinities),
        ("ei_calc", "_emotions_verlauf_berechnen", hooks.baseline),
        ("responder", "_build_system_prompt", hooks.prompt),
    ]
    if shown:
        wanted.append(("gespraechsvektor", "dreischicht_prompt_bauen", hooks.strategy_list))
    # All are found before any is wrapped, so a host that has changed is left as it was.
    found = [(*_host_function(f"{package}.{module}", name), name, adapter) for module, name, adapter in wanted]
    for module, original, name, adapter in found:
        setattr(module, name, _wrapped(original, adapter))

    def undo() -> None:
        for module, original, name, _ in found:
            setattr(module, name, original)

    return undo


class _Hooks:
    """Each hook gets the host's function, its result, and its arguments by name, and returns the result to use."""

    def __init__(self, log: PipelineLog, shown: int | None) -> None:
        self._log = log
        self._shown = shown
        self._node = threading.local()  # the GV node calls its three functions in a row, in one thread

    def repertoire(self, _: Callable[..., Any], repertoire: Any, __: Mapping[str, Any]) -> Any:
        self._node.repertoire = repertoire
        return repertoire

    def affinities(self, _: Callable[..., Any], affinities: Any, arguments: Mapping[str, Any]) -> Any:
        self._node.turn_id = arguments["state"].get("turn_id")
        return steered_affinities(self._steering(arguments["state"]), affinities, self._node.repertoire)

    def strategy_list(self, build: Callable[..., Any], block: Any, arguments: Mapping[str, Any]) -> Any:
        repertoire = arguments["repertoire"]
        codes = weighted_order(_on_offer(arguments["gewichtung"], repertoire), self._node.turn_id)[: self._shown]
        return build(**{**arguments, "repertoire": {code: repertoire[code] for code in codes}}) if codes else block

    def baseline(self, _: Callable[..., Any], baseline: Any, arguments: Mapping[str, Any]) -> Any:
        # This function is given no state, so the pair is that of the instrumented graph's turn.
        return steered_baseline(self._log.steering(), baseline) if arguments.get("rolle") == "assistant" else baseline

    def prompt(self, _: Callable[..., Any], system_prompt: Any, arguments: Mapping[str, Any]) -> Any:
        return steered_prompt(self._steering(arguments["state"]), system_prompt)

    def _steering(self, state: Mapping[str, Any]) -> Steering:
        return self._log.steering((state["user_id"], state["character_id"]))


def _on_offer(affinities: Mapping[str, float], repertoire: Mapping[str, str]) -> dict[str, float]:
    return {
        code: affinities.get(code, _MISSING_AFFINITY) for code, rating in repertoire.items() if rating != _NOT_ON_OFFER
    }


def _host_function(module_name: str, name: str) -> tuple[ModuleType, Callable[..., Any]]:
    try:
        module = importlib.import_module(module_name)
        function = getattr(module, name)
    except (ImportError, AttributeError) as error:
        raise UsageError(f"Novaberg's {module_name}.{name} cannot be found: {error}.") from None
    # Steering twice would pass the caps.
    return module, getattr(function, _ORIGINAL, function)


def _wrapped(original: Callable[..., Any], adapter: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(original)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        try:
            return adapter(original, result, signature.bind(*args, **kwargs).arguments)
        except Exception as error:
            report(f"{original.__name__} cannot be steered; the host's own result is used", error)
            return result

    setattr(wrapper, _ORIGINAL, original)
    return wrapper
