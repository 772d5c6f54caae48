"""The methods by which a node applies intentions: prompt block, weights, choice and shift. Each use is recorded."""

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.experiment_arms import Arm, arm_labels
from otel_novaberg.model.record import NEXT, TOOL, Art, Decision, Kind, Outcome, Pair
from otel_novaberg.recording.context import Turn, running_turn
from otel_novaberg.reflection.character import Character
from otel_novaberg.reflection.rules.intention import PROMPT_ONLY, Intention, Scope, lever_of
from otel_novaberg.reflection.steering.cache import RuleCache
from otel_novaberg.reflection.steering.weights import reweighed, shifts, weighted_order
from otel_novaberg.reflection.trials import DRAW, HOLDOUT_ONCE_CONFIRMED, Draw, holdout_for, seeded_random
from otel_novaberg.reflection.wording import prompt_block_of
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import never_raises, report

NODE = "steering"

_Key = TypeVar("_Key", bound=str)
_RECORDED_DIGITS = 6


class Steering:
    """One pair's intentions, read from memory. With none, each method leaves its quantity as it is."""

    def __init__(self, runtime: Runtime, cache: RuleCache, pair: Pair) -> None:
        self._runtime = runtime
        self._profile = runtime.profile
        self._cache = cache
        self._pair = pair
        cache.rules_of(pair)  # any wait for the store comes here, so that `character` need not wait

    def prompt_block(self) -> str:
        """Return the intentions for a system prompt, strongest first, or "" when there is nothing to say."""
        settings = self._profile.reflection
        intentions = self._intentions(silent_arm=Arm.WEIGHTS)
        block, shown = prompt_block_of(intentions, self._profile, settings.prompt_chars)
        if shown:
            self._record(
                "prompt",
                shown,
                before=0,
                after=len(block),
                prompt_only=[rule.id for rule in shown if lever_of(rule, settings.levers) == PROMPT_ONLY],
                left_out=[rule.id for rule in intentions if rule not in shown],
            )
        return block

    def weights(self, dimension: str, defaults: Mapping[_Key, float]) -> dict[_Key, float]:
        """Return *defaults* with the same keys and total, each within ±30% of itself. A zero stays zero."""
        on_offer = {key: weight for key, weight in self._usable(dimension, defaults).items() if weight > 0}
        pulls, acting = self._pulls(dimension, on_offer)
        steered = reweighed(on_offer, pulls, self._profile.reflection.weight_cap)
        if steered == on_offer:
            return dict(defaults)
        self._record_change("weights", acting, dimension, on_offer, steered)
        return {**defaults, **steered}

    def shortlist(self, dimension: str, defaults: Mapping[_Key, float], size: int, *, seed: object) -> list[_Key]:
        """Draw *size* keys by their steered weights, as the list to show a model. The same *seed* draws alike."""
        if size < 1:
            raise UsageError(f"A shortlist has at least one entry, not {size}.")
        return weighted_order(self._usable(dimension, self.weights(dimension, defaults)), seed)[:size]

    def choose(self, dimension: str, defaults: Mapping[_Key, float], *, seed: object) -> _Key:
        """Draw one key, with chances in proportion to the steered weights. The same *seed* draws alike."""
        if not (chosen := self.shortlist(dimension, defaults, 1, seed=seed)):
            raise UsageError(f"There is no {dimension} to choose: no weight is above zero.")
        return chosen[0]

    def favoured(self, dimension: str, on_offer: Sequence[_Key], *, seed: object) -> _Key | None:
        """Return a promoted value to put first in at most 30% of turns, and else None. The same *seed* draws alike.

        This is for a node that ranks its options, where a change of weights would decide always or never.
        """
        pulls, acting = self._pulls(dimension, on_offer)
        if not pulls:
            return None
        chance = self._profile.reflection.weight_cap * min(max(pulls.values()), 1)
        drawn = weighted_order(pulls, seed)[0] if seeded_random(str(seed), dimension) < chance else None
        value = drawn and self._profile.canonical_value(dimension, drawn)
        self._record("favour", acting, dimension=dimension, chance=round(chance, _RECORDED_DIGITS), favoured=value)
        return drawn

    def character(self) -> Character:
        """Return the pair's character, as `log.character` does, but from memory."""
        return self._cache.character_of(self._pair).resolved(self._profile)

    def shift(self, dimension: str) -> dict[str, float]:
        """Return what to add to the baseline of each value, at most 0.15. Values that don't move are left out."""
        return self.shifted(dimension, {})

    def shifted(self, dimension: str, baseline: Mapping[str, float]) -> dict[str, float]:
        """Return *baseline*, whose levels run from 0 to 1, after the shift. A value that it lacks starts at 0."""
        levels = self._usable(dimension, baseline)
        key_of = {str(self._profile.canonical_value(dimension, key)): key for key in baseline}
        known = self._profile.dimensions.get(dimension)
        pulls, acting = self._pulls(dimension, known.values if known else ())
        after = {}
        for value, delta in shifts(pulls, self._profile.reflection.shift_cap).items():
            key = key_of.get(value, value)
            if (level := levels.get(key, 0.0)) < 1 and (key in levels or key not in baseline):
                after[key] = min(level + delta, 1.0)
        if after:
            self._record_change("shift", acting, dimension, {key: levels.get(key, 0.0) for key in after}, after)
        return {**baseline, **after}

    def _intentions(self, *, silent_arm: Arm) -> list[Intention]:
        arm = arm_labels(self._pair).get("arm")
        if arm in (silent_arm, Arm.NULL):
            return []
        if (rules := self._cache.rules_of(self._pair)) is None:
            self._record_gap()
        # An arm inherits no rule, or the control might have the very one that is tested.
        return self._drawn(
            [rule for rule in rules or () if (not arm or rule.scope is Scope.PAIR) and self._is_allowed(rule)]
        )

    def _is_allowed(self, rule: Intention) -> bool:
        """Whether the profile allows the tools or routes that *rule* promotes. It may predate that profile."""
        dimension = self._profile.dimensions.get(rule.dimension) if rule.dimension in (TOOL, NEXT) else None
        return dimension is None or set(dimension.never_promote).isdisjoint(rule.promotes)

    def _drawn(self, rules: list[Intention]) -> list[Intention]:
        """Return *rules* without those that chance withholds in this turn. Outside a turn, none is withheld."""
        if not (holdout := holdout_for(self._pair, self._profile.reflection)) or not (turn := self._own_turn()):
            return rules
        turn_id = turn.identity()[0]
        draws = [
            Draw.of(
                rule.id,
                turn_id,
                min(holdout, HOLDOUT_ONCE_CONFIRMED) if rule.is_confirmed else holdout,
                seed=rule.owner.key(rule.pattern),  # the same, however the pair was named
            )
            for rule in rules
            if rule.can_be_withheld
        ]
        # A verdict that comes in the middle of a turn changes a rule's chance, but not what the turn has drawn.
        new = [draw for draw in draws if turn.draws.setdefault(draw.rule_id, draw) is draw]
        if new:
            self._write(Decision(choice={DRAW: list(map(str, new))}))
        return [rule for rule in rules if rule.id not in turn.draws or turn.draws[rule.id].applied]

    def _record_gap(self) -> None:
        if (turn := self._own_turn()) and not turn.ran_unsteered:
            turn.ran_unsteered = True
            reason = "The store gave no intentions in time, so steering was neutral."
            self._write(Decision(outcome=Outcome.FALLBACK, reason=reason))

    def _pulls(self, dimension: str, keys: Iterable[_Key]) -> tuple[dict[_Key, float], list[Intention]]:
        """Return the summed strength that asks for each of *keys*, and the intentions that do."""
        if (known := self._profile.dimensions.get(dimension)) is None:
            return {}, []
        values = {key: self._profile.canonical_value(dimension, key) for key in keys}
        pulls: dict[_Key, float] = defaultdict(float)
        acting = []
        for rule in self._intentions(silent_arm=Arm.PROMPT):
            if rule.dimension != dimension:
                continue
            # The profile may have changed since the rule was formed.
            allowed = {value for value in rule.promotes if value in known.values and value not in known.never_promote}
            for value in set(rule.promotes) - allowed:
                report(f"The intention {rule.id} asks for {dimension} {value!r}, which the profile does not allow")
            if asked := [key for key, value in values.items() if value in allowed]:
                acting.append(rule)
            for key in asked:
                pulls[key] += rule.strength
        return dict(pulls), acting

    def _usable(self, dimension: str, given: Mapping[_Key, float]) -> dict[_Key, float]:
        """Return the entries that can be steered, and warn of whatever the profile does not know."""
        if not isinstance(given, Mapping):
            raise UsageError(f"Steering takes a mapping from value to number, not {type(given).__name__}.")
        dimensions = self._profile.dimensions
        if (known := dimensions.get(dimension)) is None:
            hint = suggestion(str(dimension), dimensions) if dimensions else "It lists none."
            report(f"The profile has no dimension {dimension!r:.80}, so nothing is steered. {hint}")
        usable: dict[_Key, float] = {}
        for key, number in given.items():
            if known and self._profile.canonical_value(dimension, key) not in known.values:
                hint = suggestion(str(key)[:80], known.values)
                report(f"The dimension {dimension} has no value {key!r:.80}, so no intention can ask for it. {hint}")
            if isinstance(number, numbers.Real) and math.isfinite(number):
                usable[key] = float(number)
            else:
                report(f"The {dimension} {key!r:.80} has no finite number, so it is left as it is")
        return usable

    def _record_change(
        self, lever: str, acting: list[Intention], dimension: str, old: Mapping[_Key, float], new: Mapping[_Key, float]
    ) -> None:
        self._record(
            lever,
            acting,
            dimension=dimension,
            values=[self._profile.canonical_value(dimension, key) for key in new],
            before=[round(old[key], _RECORDED_DIGITS) for key in new],
            after=[round(new[key], _RECORDED_DIGITS) for key in new],
        )

    def _record(self, lever: str, acting: list[Intention], **choice: object) -> None:
        if self._own_turn():
            self._write(Decision(choice={"intention": [rule.id for rule in acting], "lever": lever, **choice}))

    def _own_turn(self) -> Turn | None:
        """Return the running turn, if it is the pair's. Outside one, a call is only a preview and is not recorded."""
        return turn if (turn := running_turn()) and turn.identity()[1] in (None, self._pair) else None

    @never_raises
    def _write(self, decision: Decision) -> None:
        recorder = self._runtime.recorder
        recorder.instant(recorder.context_for(pair=self._pair), Kind.LOG, NODE, decision, art=Art.BERECHNUNG)
