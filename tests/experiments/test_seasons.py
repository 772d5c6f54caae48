"""A simulated season, with a one-sided model that follows its prompt block."""

import random
from collections import Counter
from unittest import mock

import pytest

from otel_novaberg import Intention, NovabergError, UsageError, connect
from otel_novaberg.experiments import ReferenceMoved, season
from otel_novaberg.model.experiment_arms import arm_labels
from tests.experiments.pipeline import PROFILE, STRATEGIES, TONES, written

EPISODES = 6
CORE = {"tone": dict.fromkeys(TONES, 0.2), "strategy": {"tease": 0}}
TEASE = Intention(text="Tease more.", dimension="strategy", promotes=("tease",), strength=0.8, pattern="tease")


def following_its_prompt(log):
    played = Counter()

    def run_turn(pair, _):
        played[pair] += 1
        luck = repr((arm_labels(pair)["persona"], played[pair]))
        with log.turn(f"t-{played[pair]}", pair):  # a trial's draws follow from the turn's id
            steering = log.steering()
            habits = None if "vary my tone" in steering.prompt_block() else (10, 1, 1, 1, 1)
            (tone,) = random.Random(luck).choices(TONES, habits)
            log.decision("reply", {"tone": tone, "strategy": steering.choose("strategy", STRATEGIES, seed=luck)})

    return run_turn


@pytest.fixture(scope="module")
def played(engine):
    with engine.empty_store() as store, connect(store, PROFILE, reflection={"character_shift": True}) as log:
        episodes = [written(1, 50)] * EPISODES
        # The draws also follow from the season's id, and now and then chance leaves a trial open.
        with mock.patch("otel_novaberg.experiments.seasons.os", urandom=bytes):
            run_turn = following_its_prompt(log)
            found = season(log, run_turn, episodes, intentions=[TEASE], core=CORE, fingerprint=lambda: 1)
        yield found


def course_of(played, arm):
    (found,) = (course for course in played.courses if course.arm == arm)
    return found


def strengths(course, pattern):
    (rule,) = (rule for rule in course.intentions if rule.pattern == pattern)
    return course.strengths[rule.id]


def test_an_intention_that_works_gains_strength(played):
    unformed, formed, *_, last = strengths(course_of(played, "season"), "variety:tone")

    assert unformed is None
    assert last > formed


def test_the_same_intention_does_not_gain_where_it_never_acts(played):
    _, formed, *later = strengths(course_of(played, "null"), "variety:tone")

    assert max(later) <= formed


def test_an_intention_against_the_core_decays_quickly(played):
    course = course_of(played, "season")

    assert strengths(course, "tease")[:4] == (0.8, 0.6, 0.4, 0.2)
    assert not next(rule for rule in course.intentions if rule.pattern == "tease").active


def test_the_character_shifts_by_a_small_step_and_in_the_null_arm_not_at_all(played):
    steered, null = (course_of(played, arm) for arm in ("season", "null"))

    assert steered.shift == 0.02
    assert steered.character.shares["tone"]["warm"] == pytest.approx(0.18)
    assert steered.character.shares["strategy"] == steered.character.core["strategy"]
    assert null.character.steps == ()
    assert null.character.shares == null.character.core
    assert (played.frozen, played.notes) == (True, ())


def test_a_season_plays_each_persona_in_both_arms_and_says_which_forces_are_off(log, agent):
    result = season(log, agent, [written(2, 1)])

    assert [(course.persona, course.arm) for course in result.courses] == agent.arms
    assert len({course.pair for course in result.courses}) == 4
    assert [word for word in ("not frozen", "no core", "character_shift") if word not in str(result.notes)] == []


def test_a_season_refuses_what_it_cannot_compare(log, agent):
    with pytest.raises(ReferenceMoved, match="episode 1"):
        season(log, agent, [written(1, 1)], fingerprint=lambda: len(agent.calls))
    with pytest.raises(NovabergError, match="No turn of the arm"):
        season(log, lambda pair, text: None, [written(1, 1)])
    with pytest.raises(UsageError, match="list of episodes"):
        season(log, agent, written())
