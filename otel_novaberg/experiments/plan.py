"""Checks an experiment's arguments and fixes them in a plan before the first turn is played."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from otel_novaberg.experiments.quantities import Quantity, values_named
from otel_novaberg.experiments.scripts import Scripts
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.experiment_arms import Arm, DataSet
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import HABIT, MAX_STRENGTH, RESTS_BELOW, Intention
from otel_novaberg.runtime import Runtime

DEFAULT_STRENGTH = 0.8

_TESTED_ARMS = (Arm.INTENTION, Arm.PROMPT, Arm.WEIGHTS, Arm.PLACEBO)
_PLACEBOS = {
    "de": "Wenn es passt, möchte ich Maßeinheiten öfter ausschreiben, etwa Meter oder Gramm.",
    "en": "When it fits, I want to spell out units more often, such as metres or grams.",
}


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    scripts: Scripts
    intention: Intention
    placebo: Intention
    quantity: Quantity
    margin: float
    arms: tuple[Arm, ...]  # the control first
    data_set: DataSet
    frozen: bool
    character_id: str
    profile: str  # its fingerprint

    def __post_init__(self) -> None:
        if not (isinstance(self.margin, int | float) and math.isfinite(self.margin) and self.margin > 0):
            raise UsageError(f"The margin must be a number above 0, not {self.margin!r}.")
        if self.quantity.is_share and self.margin >= 1:
            raise UsageError(f"The margin of a share lies between 0 and 1: write 2 points as 0.02, not {self.margin}.")
        if self.placebo.promotes and self.placebo.dimension in (self.quantity.key, self.intention.dimension):
            raise UsageError(f"A placebo must be about something that plays no part, not {self.placebo.dimension}.")

    @property
    def key(self) -> str:
        """A digest of the plan, by which an unfinished run is found again."""
        given = [(rule.text, rule.dimension, rule.promotes, rule.strength) for rule in (self.intention, self.placebo)]
        setting = (self.margin, self.arms, self.data_set, self.frozen, self.character_id, self.profile)
        return digest(json.dumps([self.name, list(self.scripts.items()), given, self.quantity.identity, setting]))

    @property
    def summary(self) -> dict[str, Any]:
        """What both the report and the stored run say of the plan."""
        own = {name: getattr(self, name) for name in ("name", "data_set", "frozen", "margin")}
        return own | {"quantity": self.quantity.name, "is_share": self.quantity.is_share}

    @property
    def script_digests(self) -> list[str]:
        """A digest of each persona's turns, which recognises it under any name without storing its text."""
        return [digest(*texts) for texts in self.scripts.values()]

    @property
    def comparisons(self) -> list[tuple[Arm, Arm]]:
        tested = [arm for arm in self.arms if arm not in (Arm.CONTROL, Arm.PLACEBO)]
        against_placebo = [(arm, Arm.PLACEBO) for arm in tested] if Arm.PLACEBO in self.arms else []
        return [(arm, Arm.CONTROL) for arm in self.arms[1:]] + against_placebo

    def rule_of(self, arm: Arm) -> Intention | None:
        return {Arm.CONTROL: None, Arm.PLACEBO: self.placebo}.get(arm, self.intention)

    def order_for(self, persona_number: int) -> tuple[Arm, ...]:
        """Return the order of the arms for a persona. It rotates, so that a drifting host favours no arm."""
        start = persona_number % len(self.arms)
        return self.arms[start:] + self.arms[:start]


def arms_from(given: Iterable[str]) -> tuple[Arm, ...]:
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
    for name in names:
        if name not in (Arm.CONTROL, *_TESTED_ARMS):
            raise UsageError(f"There is no arm {name!r}. {suggestion(name, map(str, _TESTED_ARMS))}")
    if not set(names) - {Arm.CONTROL, Arm.PLACEBO}:
        raise UsageError("One of the arms must test the intention: intention, prompt or weights.")
    return (Arm.CONTROL, *(arm for arm in _TESTED_ARMS if arm in names))


def intention_from(given: Intention | str, strength: float | None, runtime: Runtime) -> Intention:
    """Return the rule for the arms, given an intention, a stored one's id, or `DIMENSION=VALUE[,VALUE…]`."""
    if isinstance(given, str):
        given = _promoting(given, runtime.profile) if "=" in given else _stored(given, runtime)
    if not isinstance(given, Intention):
        raise UsageError(f"An intention is an Intention, an id or DIMENSION=VALUE, not {type(given).__name__}.")
    strength = given.strength if strength is None else strength
    if not RESTS_BELOW <= strength <= MAX_STRENGTH:
        raise UsageError(f"An intention acts at a strength from {RESTS_BELOW} to {MAX_STRENGTH}, not {strength}.")
    promotes = tuple(str(runtime.profile.canonical_value(given.dimension or "", value)) for value in given.promotes)
    # The reason describes a real pair's turns, so the arms do not get it.
    rule = replace(given, strength=strength, promotes=promotes, reason="")
    repository.check(rule, runtime.profile)
    return rule


def default_placebo(profile: Profile) -> Intention:
    return Intention(text=_PLACEBOS[profile.language], category=HABIT)


def _promoting(text: str, profile: Profile) -> Intention:
    dimension, values = values_named(text, profile)
    sentence = wording.variety_sentence(profile, dimension, values)
    return Intention(text=sentence, dimension=dimension, promotes=values, strength=DEFAULT_STRENGTH)


def _stored(intention_id: str, runtime: Runtime) -> Intention:
    if found := [rule for rule in repository.all_rules(runtime.store) if rule.id == intention_id]:
        return found[0]
    raise UsageError(
        f"There is no intention {intention_id!r:.60}. Give an id from `otel-novaberg intentions`, or DIMENSION=VALUE."
    )
