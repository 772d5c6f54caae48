"""Lets intentions act at Novaberg's three places: the list of strategies, Nova's baseline, the Responder."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import UsageError
from otel_novaberg.novaberg.hooks import Hook, HostCall, pair_in, set_hooks
from otel_novaberg.reflection.steering import Steering
from otel_novaberg.reflection.steering.weights import weighted_order

__all__ = ["steer", "steered_affinities", "steered_baseline", "steered_prompt"]

_NOT_ON_OFFER = "unpassend"
_FIRST_RATING, _SECOND_RATING = "kern", "passt"
_MISSING_AFFINITY = 0.5  # what the host takes for a strategy that it has no number for
_RESTING_AROUSAL = 0.2  # what the host takes for Nova when her baseline is empty
_STEERED = "steered"

_gv_node = threading.local()  # the state of the GV node, which passes it to one function and not to the next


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
    """Return a system prompt with `[VORSAETZE]` at its end, unless there are none or it has that block already."""
    block = steering.prompt_block()
    return system_prompt if block in system_prompt else f"{system_prompt}\n\n{block}"


def steer(log: PipelineLog, *, shown: int | None = None) -> Callable[[], None]:
    """Wrap the three places in the host, and return the function that undoes it.

    With *shown*, the GV model instead sees only that many strategies, drawn by their steered affinities with the turn
    id as the seed. That holds with no intention too, so that an intention changes the chances and nothing else.
    """
    if shown is not None and shown < 1:
        raise UsageError(f"The model must be shown at least one strategy, not {shown}.")
    return set_hooks(steering_hooks(log, shown))


def steering_hooks(log: PipelineLog, shown: int | None = None) -> list[Hook]:
    """Return the hooks that `steer` sets."""

    def note_state(call: HostCall) -> None:
        _gv_node.state = call.state

    def strategy_list(call: HostCall, block: Any) -> Any:
        state, repertoire = vars(_gv_node).pop("state"), call.arguments["repertoire"]
        steering, affinities = log.steering(pair_in(state)), call.arguments["gewichtung"]
        if shown:
            affinities = steered_affinities(steering, affinities, repertoire)
            codes = weighted_order(_on_offer(affinities, repertoire), state.get("turn_id"))[:shown]
            listed = {code: repertoire[code] for code in codes}
        else:
            listed = _rerated(steering, repertoire, state.get("turn_id"))
        return call.function(call.arguments["cluster"], listed, affinities) if listed else block

    def baseline(call: HostCall, own: Any) -> Any:
        # This function is given no state, so the pair is that of the instrumented graph's turn.
        return steered_baseline(log.steering(), own) if call.arguments.get("rolle") == "assistant" else own

    gv_node = "graph.nodes.gespraechsvektor"
    return [
        Hook(gv_node, "charakter_gewichtung_berechnen", _STEERED, before=note_state),
        Hook(gv_node, "dreischicht_prompt_bauen", _STEERED, after=strategy_list),
        Hook("graph.nodes.ei_calc", "_emotions_verlauf_berechnen", _STEERED, after=baseline),
        prompt_hook(log, "graph.nodes.responder"),
    ]


def prompt_hook(log: PipelineLog, module: str) -> Hook:
    """Return the hook that adds `[VORSAETZE]` to the system prompt of the node in *module*."""

    def prompt(call: HostCall, own: Any) -> Any:
        return steered_prompt(log.steering(pair_in(call.state)), own)

    return Hook(module, "_build_system_prompt", _STEERED, after=prompt)


def _rerated(steering: Steering, repertoire: Mapping[str, str], seed: object) -> dict[str, str]:
    """Return the ratings with a favoured strategy as the only one of the first rank, or none if this turn has none.

    The host sorts by rating first, so an affinity could never lift a strategy above a better rated one.
    """
    if not (favoured := steering.favoured("strategy", list(_on_offer({}, repertoire)), seed=seed)):
        return {}
    lowered = {code: _SECOND_RATING for code, rating in repertoire.items() if rating == _FIRST_RATING}
    return {**repertoire, **lowered, favoured: _FIRST_RATING}


def _on_offer(affinities: Mapping[str, float], repertoire: Mapping[str, str]) -> dict[str, float]:
    return {
        code: affinities.get(code, _MISSING_AFFINITY) for code, rating in repertoire.items() if rating != _NOT_ON_OFFER
    }
