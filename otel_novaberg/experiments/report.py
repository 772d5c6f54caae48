"""Computes the effects of a paired run, and the notes on their limits.

The unit of the statistics is the persona, as the turns of one conversation are not independent.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, stdev

from otel_novaberg.experiments.plan import Plan
from otel_novaberg.experiments.quantities import Measurement
from otel_novaberg.model.experiment_arms import Arm, DataSet
from otel_novaberg.support.significance import t_quantile

CONFIDENCE = 0.95
MIN_PERSONAS = 3

_ROUNDING = 1e-12
NOT_FROZEN = "The reference state is not frozen: no fingerprint shows that the arms shared one."


class Verdict(StrEnum):
    MOVED = "moved"
    DID_NOT_MOVE = "did not move"
    TOO_LITTLE_DATA = "too little data"


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One arm minus another, with a 95% interval. *baseline* is the other arm's mean."""

    arm: str
    against: str
    personas: int
    baseline: float | None
    effect: float | None
    low: float | None
    high: float | None
    verdict: Verdict


def paired_effect(
    arm: str, against: str, readings: Sequence[tuple[Measurement, Measurement]], *, margin: float, is_share: bool
) -> Effect:
    """Return Student's interval over the personas' differences. A persona that lacks either value is left out."""
    complete = [
        (ours.value, theirs.value, min(ours.turns, theirs.turns))
        for ours, theirs in readings
        if ours.value is not None and theirs.value is not None
    ]
    differences = [ours - theirs for ours, theirs, _ in complete]
    low = high = None
    if len(complete) >= MIN_PERSONAS:
        half_width = t_quantile(len(complete) - 1) * stdev(differences) / math.sqrt(len(complete))
        if is_share and half_width < _ROUNDING:
            # Equal differences give an interval of width 0. Use the largest rate that could have gone unseen.
            half_width = 1 - (1 - CONFIDENCE) ** (1 / sum(turns for *_, turns in complete))
        low, high = fmean(differences) - half_width, fmean(differences) + half_width
    return Effect(
        arm=arm,
        against=against,
        personas=len(complete),
        baseline=fmean(theirs for _, theirs, _ in complete) if complete else None,
        effect=fmean(differences) if complete else None,
        low=low,
        high=high,
        verdict=_verdict(low, high, margin),
    )


def _verdict(low: float | None, high: float | None, margin: float) -> Verdict:
    if low is None or high is None:
        return Verdict.TOO_LITTLE_DATA
    if -margin <= low and high <= margin:
        return Verdict.DID_NOT_MOVE
    return Verdict.MOVED if low > 0 or high < 0 else Verdict.TOO_LITTLE_DATA


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of `experiment`. *verdict* is that of the first effect: the intention against the control."""

    id: str
    name: str
    run: int  # how often this very plan has been run
    intention: str
    strength: float
    quantity: str
    is_share: bool
    margin: float
    data_set: DataSet
    frozen: bool
    verdict: Verdict
    effects: tuple[Effect, ...]
    readings: Mapping[str, Mapping[str, Measurement]]  # by persona and arm
    notes: tuple[str, ...]

    def effect(self, arm: str = Arm.INTENTION, against: str = Arm.CONTROL) -> Effect:
        return {(effect.arm, effect.against): effect for effect in self.effects}[arm, against]


def report_on(plan: Plan, readings: Sequence[Mapping[str, Measurement]], *, experiment_id: str, run: int) -> Report:
    effects = tuple(
        paired_effect(
            arm.value,
            against.value,
            [(persona[arm], persona[against]) for persona in readings],
            margin=plan.margin,
            is_share=plan.quantity.is_share,
        )
        for arm, against in plan.comparisons
    )
    return Report(
        **plan.summary,
        id=experiment_id,
        run=run,
        intention=plan.intention.text,
        strength=plan.intention.strength,
        verdict=effects[0].verdict,
        effects=effects,
        readings=dict(zip(plan.scripts, readings, strict=True)),
        notes=tuple(_notes(plan, readings, effects, run)),
    )


def _notes(
    plan: Plan, readings: Sequence[Mapping[str, Measurement]], effects: Sequence[Effect], run: int
) -> Iterator[str]:
    if plan.data_set is DataSet.CALIBRATION:
        yield "Made on the calibration set, so it does not count as validation."
    elif run > 1:
        yield f"This is run {run} of the same validation. Report them all."
    if not plan.frozen:
        yield NOT_FROZEN
    written = sum(map(len, plan.scripts.values()))
    counted = {arm: sum(persona[arm].turns for persona in readings) for arm in plan.arms}
    if min(counted.values()) < written:
        listed = ", ".join(f"{arm} {turns}" for arm, turns in counted.items())
        yield f"Of each arm's {written} turns, these have a value and are counted: {listed}."
    if left_out := len(readings) - effects[0].personas:
        yield f"{left_out} of {len(readings)} personas are left out, as an arm has no value for {plan.quantity.name}."
    if effects[0].personas < MIN_PERSONAS:
        yield f"An interval needs at least {MIN_PERSONAS} personas."
    for arm in plan.arms[1:]:
        if not any(persona[arm].steered_turns for persona in readings):
            yield f"Steering never acted in the arm {arm}. Does the pipeline call log.steering within its turns?"
    if any(effect.arm == Arm.PLACEBO and effect.verdict is Verdict.MOVED for effect in effects):
        yield "The placebo moved the quantity too, so judge an arm with a prompt block against the placebo."
