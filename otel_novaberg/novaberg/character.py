"""Adds the steps by which intentions have shifted Nova's character to the character text that her nodes read."""

from dataclasses import replace
from typing import Any

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.profile import Profile
from otel_novaberg.novaberg.hooks import Hook, HostCall, pair_in
from otel_novaberg.novaberg.sentences import SENTENCES
from otel_novaberg.reflection.character import Character

_DEGREES = ((0.08, "deutlich"), (0.04, "merklich"), (0.0, "ein wenig"))  # by the share that has moved


def character_hook(log: PipelineLog) -> Hook:
    """Return the hook on the node that loads her character. The host's own table stays as it is."""

    def extend(_: HostCall, state: Any) -> Any:
        if grown := _in_words(log.steering(pair_in(state)).character(), log.runtime.profile):
            own = state["internal"].character
            state["internal"].character = replace(own, core=f"{own.core}\n{grown}".lstrip())
        return state

    return Hook("graph.nodes.db_zugriff", "db_zugriff", "given the character's steps", after=extend)


def _in_words(character: Character, profile: Profile) -> str:
    spelled, parts = profile.reflection.wording.values, []
    for dimension, gains in character.gains().items():
        degree = next(word for least, word in _DEGREES if round(sum(gains.values()), 3) >= least)
        values = " oder ".join(spelled.get(value, value) for value in gains)
        parts.append(f"{SENTENCES['dimensions'].get(dimension, dimension)}: {degree} öfter {values}.")
    return " ".join([SENTENCES["character"], *parts]) if parts else ""
