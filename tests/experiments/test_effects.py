"""The interval and the verdict, on simulated readings."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

from otel_novaberg.experiments import Verdict, report
from otel_novaberg.experiments.quantities import Measurement
from otel_novaberg.experiments.report import paired_effect

TURNS = 40


@pytest.fixture(autouse=True)
def each_quantile_once(monkeypatch):
    """Thousands of runs ask for the same one, and finding it would be most of their time."""
    monkeypatch.setattr(report, "t_quantile", cache(report.t_quantile))


def effect_of(ours, theirs, *, margin=0.02, is_share=False, turns=TURNS):
    readings = [
        (Measurement(value=a, turns=turns), Measurement(value=b, turns=turns))
        for a, b in zip(ours, theirs, strict=True)
    ]
    return paired_effect("intention", "control", readings, margin=margin, is_share=is_share)


def simulated(seed, personas, planted):
    """Personas differ in their habits. Each arm has its own noise, and its moods last for four turns."""
    dice = np.random.default_rng(seed)
    habits = dice.uniform(0.2, 0.6, personas)
    moods = TURNS // 4
    return effect_of(
        dice.binomial(moods, habits + planted) / moods, dice.binomial(moods, habits) / moods, is_share=True
    )


@pytest.mark.parametrize("personas", [3, 8, 30])
def test_without_an_effect_moved_is_rare(personas):
    verdicts = Counter(simulated(seed, personas, 0).verdict for seed in range(200))

    assert 1 <= verdicts[Verdict.MOVED] <= 16


@pytest.mark.parametrize("personas", [3, 8, 30])
def test_the_interval_covers_a_planted_effect_in_about_95_percent(personas):
    effects = [simulated(seed, personas, 0.15) for seed in range(1000)]

    assert 920 <= sum(effect.low <= 0.15 <= effect.high for effect in effects) <= 975


def test_enough_personas_find_a_planted_effect():
    assert sum(simulated(seed, 30, 0.15).verdict is Verdict.MOVED for seed in range(200)) >= 180


@pytest.mark.parametrize("personas", [3, 5, 50])
def test_the_interval_is_that_of_scipys_paired_test(personas):
    ours, theirs = np.random.default_rng(personas).normal(size=(2, personas))

    effect = effect_of(ours, theirs)

    assert (effect.low, effect.high) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())
    assert (effect.effect, effect.baseline) == pytest.approx((np.mean(ours - theirs), theirs.mean()))


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        ([0.10, 0.11, 0.12], "moved"),
        ([-0.10, -0.11, -0.12], "moved"),
        ([-0.001, 0, 0.001], "did not move"),
        ([0.010, 0.011, 0.012], "did not move"),  # real, but within the margin
        ([-0.1, 0, 0.1], "too little data"),
        ([0.5, 0.5], "too little data"),
    ],
)
def test_each_verdict(differences, verdict):
    assert effect_of(differences, [0] * len(differences)).verdict == verdict


def test_a_few_equal_turns_do_not_prove_that_nothing_moved():
    few, many = (effect_of([0.5] * 3, [0.5] * 3, is_share=True, turns=turns) for turns in (4, 60))

    assert (few.verdict, many.verdict) == ("too little data", "did not move")
    assert many.high == pytest.approx(stats.binomtest(0, 180, alternative="less").proportion_ci().high)


def test_a_persona_without_a_value_is_left_out_and_not_taken_for_zero():
    effect, nothing = effect_of([1, 2, 3, None], [0, 0, 0, 9]), effect_of([None], [1])

    assert (effect.personas, effect.effect, effect.baseline) == (3, 2, 0)
    assert (nothing.effect, nothing.low, nothing.verdict) == (None, None, "too little data")
