"""Calibration on simulated conversations, whose true rates can be had by simulating more of them."""

import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from otel_novaberg import Profile, TurnFacts, UsageError
from otel_novaberg.experiments import calibrate
from otel_novaberg.experiments.calibration import calibrated
from otel_novaberg.reflection.detectors import variety
from tests.experiments.pipeline import TONES

PROFILE = Profile(name="tones", dimensions={"tone": {"values": TONES}, "verdict": {"values": ["ok"], "variety": False}})
NOW = datetime.now(UTC)


def moods(dice, turns, lasting, habits=None):
    for number in range(turns):
        if not number or dice.random() >= lasting:
            mood = dice.choices(TONES, habits)
        yield {"tone": mood}


def conversation(dice, turns, lasting, habits=None):
    sides = zip(moods(dice, turns, lasting, habits), moods(dice, turns, lasting), strict=True)
    return [TurnFacts(turn_id="", time=NOW, agent=agent, user=user) for agent, user in sides]


def tone_of(turns, lengths=(50,), resamples=500):
    (tone,) = calibrated([turns], PROFILE, lengths, 10, resamples, 0).dimensions
    return tone


@pytest.mark.parametrize("lasting", [0, 0.8])
def test_the_rates_are_those_of_fresh_conversations(lasting):
    dice, dimension, settings = random.Random(1), PROFILE.dimensions["tone"], PROFILE.reflection

    def rate(test, habits=None):
        windows = (variety.tally(conversation(dice, 50, lasting, habits), "tone", dimension) for _ in range(400))
        return sum(bool(test(replace(window, persistence=lasting), dimension, settings)) for window in windows) / 400

    tone = tone_of(conversation(dice, 2000, lasting))

    (rates,) = tone.windows
    assert tone.persistence == pytest.approx(lasting, abs=0.03)
    assert rates.dominance_by_chance == pytest.approx(rate(variety.dominant_value), abs=0.08)
    assert rates.never_used_by_chance == pytest.approx(rate(variety.never_used), abs=0.08)
    found = rate(lambda *given: variety.dominant_value(*given) == "warm", (6, 1, 1, 1, 1))
    assert rates.dominance_power == pytest.approx(found, abs=0.08)


def test_lasting_moods_call_for_a_longer_window():
    fickle, steady = (
        tone_of(conversation(random.Random(2), 1000, lasting), (20, 50, 100, 200, 300), 300) for lasting in (0, 0.8)
    )

    assert fickle.recommended == 100
    assert (steady.recommended or 301) >= 200  # none of these windows may be long enough


def test_a_one_sided_agent_is_not_taken_for_chance():
    tone = tone_of(conversation(random.Random(3), 500, 0, habits=(12, 1, 1, 1, 0)))

    assert tone.windows[0].dominance_by_chance < 0.05


@pytest.mark.parametrize(
    ("turns", "lasting", "note"), [(49, 0, "not enough data"), (200, 1, "never changes"), (500, 0.9, "none of these")]
)
def test_no_window_is_recommended_without_grounds(turns, lasting, note):
    tone = tone_of(conversation(random.Random(4), turns, lasting), resamples=100)

    assert tone.recommended is None
    assert note in tone.note


def test_the_calibration_set_goes_first_and_validation_never_serves(log):
    def record(user, turns, **labels):
        for _ in range(turns):
            with log.turn(pair=(user, "nova"), labels=labels):
                log.decision("reply", {"tone": "warm"})

    record("ada", 2)
    record("ada", 3, set="validation")
    record("exp.0123abcd.c1.intention.ada", 5)
    unlabelled = calibrate(log)
    record("bo", 7, set="calibration")

    assert (unlabelled.turns, calibrate(log).turns, calibrate(log, ("ada", "nova")).turns) == (2, 7, 2)


@pytest.mark.parametrize("options", [{"windows": []}, {"windows": [10**6]}, {"resamples": 10**6}, {"block_turns": 0}])
def test_settings_past_the_limits_are_refused(open_log, options):
    with pytest.raises(UsageError, match=r"\d to 2000 turns"):
        calibrate(open_log(PROFILE, store="none"), **options)
