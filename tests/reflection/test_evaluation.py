from dataclasses import replace
from datetime import timedelta

import pytest

from otel_novaberg import UsageError
from otel_novaberg.reflection import character
from otel_novaberg.reflection.rules import feedback
from otel_novaberg.reflection.rules.intention import Status
from otel_novaberg.reflection.rules.messages import FeedbackKind
from otel_novaberg.reflection.trials import DRAW, Draw, Trial, TrialVerdict
from tests.reflection.support import ADA, EVEN, START, SUPPORT, Life, acted_in, facts, repeated, support

SIXTY_PERCENT_WARM = ("warm",) * 5 + EVEN


def formed(**options):
    life = Life(**options)
    life.reflect(facts(repeated(SIXTY_PERCENT_WARM)))
    assert life.rule.strength == 0.5
    return life


def say(life, said):
    result = feedback.after_feedback(life.rule, said, "", life.turns[-1].time, life.profile, START)
    life.rule = result.intention
    return result


def test_no_new_turns_means_no_evaluation():
    life = formed()

    assert life.reflect() == life.reflect() == []


def test_a_rule_whose_quantity_moved_without_a_trial_does_not_grow():
    life = formed()

    life.reflect(acted_in(facts(repeated(EVEN)), life.rule))

    assert (life.rule.change, life.rule.strength, life.rule.verdict) == ("weakened", 0.4, "untested")


def test_a_rule_does_not_grow_because_it_keeps_failing():
    life = formed()

    for _ in range(3):
        life.reflect(acted_in(facts(repeated(["warm"])), life.rule))

    assert (life.rule.change, life.rule.strength, life.rule.evidence_count) == ("kept", 0.5, 180)


def test_a_rule_whose_pattern_went_by_itself_weakens_rests_and_retires():
    life, course = Life(), []
    life.reflect(facts(repeated(EVEN, 150) + repeated(SIXTY_PERCENT_WARM)))

    for _ in range(4):
        life.reflect(facts(repeated(EVEN)))
        course.append((life.rule.strength, life.rule.status))

    assert course == [(0.4, "active"), (0.3, "active"), (0.2, "resting"), (0.1, "retired")]


def test_a_pattern_that_has_turned_replaces_its_rule():
    life = formed()

    life.reflect(facts(repeated(["playful"])))

    assert (life.rule.change, life.rule.dominant) == ("replaced", "playful")
    assert "playful" not in life.rule.promotes


def test_a_slight_turn_weakens_the_rule_and_only_a_second_replaces_it():
    life = Life(SUPPORT.replace(dimensions={"tone": {"values": EVEN[:3]}}))
    life.reflect(facts(repeated(["warm"])))
    leaning = ("plain", "warm", "plain", "direct")

    assert [life.reflect(facts(repeated(leaning)))[0].change for _ in range(2)] == ["weakened", "replaced"]


def test_a_stop_holds_until_a_resume_whatever_the_pattern_does():
    life = formed()
    say(life, FeedbackKind.STOP)

    assert life.reflect(facts(repeated(["warm"], 55))) == life.reflect(facts(repeated(["playful"], 55))) == []

    assert say(life, FeedbackKind.CONTINUE).intention.active


def test_a_retired_rule_returns_only_from_a_full_window_of_new_turns():
    life = formed()
    life.rule = replace(life.rule, status=Status.RETIRED)

    assert life.reflect() == life.reflect(facts(repeated(["warm"], 49))) == []

    [again] = life.reflect(facts(["warm"]))
    assert (again.strength, again.evidence) == (0.3, tuple(turn.turn_id for turn in life.turns[-50:]))


@pytest.mark.parametrize(("again", "status"), [(True, "retired"), (False, "active")])
def test_a_resumed_rule_stands_a_new_trial_and_is_retired_if_it_backfires_again(again, status):
    life = formed()

    def play(backfires):
        draws = [Draw(life.rule.id, number % 2 == 0, 0.5) for number in range(100)]
        tones = [EVEN[1 + n // 2 % 4] if draw.applied != backfires else "warm" for n, draw in enumerate(draws)]
        life.reflect(
            [replace(turn, choices={DRAW: [str(draw)]}) for turn, draw in zip(facts(tones), draws, strict=True)]
        )

    play(backfires=True)
    assert (life.rule.status, life.rule.verdict) == ("retired", "backfires")
    say(life, FeedbackKind.CONTINUE)
    life.reflect()
    assert (life.rule.status, life.rule.verdict) == ("active", "untested")

    play(backfires=again)

    assert (life.rule.status, life.rule.verdict) == (status, "backfires" if again else "works")


def reacting(after_promoted, after_others):
    """Return a window in which the user's tone answers the agent's last one."""
    agent = repeated(SIXTY_PERCENT_WARM)
    return facts(agent, ["plain", *(after_others if tone == "warm" else after_promoted for tone in agent)])


@pytest.mark.parametrize(
    ("after_promoted", "after_others", "strength"),
    [("warm", "plain", 0.5), ("rude", "plain", 0.4), ("warm", "warm", 0.5)],
)
def test_the_users_next_turn_can_weaken_a_rule_that_it_follows_but_is_no_word_of_praise(
    after_promoted, after_others, strength
):
    life = formed(profile=support(reaction={"dimension": "tone", "approving": ["warm"], "disapproving": ["rude"]}))

    life.reflect(acted_in(reacting(after_promoted, after_others), life.rule))

    assert life.rule.strength == strength


def test_approval_cannot_drive_the_agent_into_one_behaviour():
    life = formed()

    for _ in range(5):
        say(life, FeedbackKind.PRAISE)
        life.reflect(acted_in(facts(repeated(["plain"])), life.rule))

    assert "plain" not in life.rule.promotes


@pytest.mark.parametrize(("core", "strength"), [({"warm": 1.0}, 0.3), ({"warm": 0.2}, 0.6)])
def test_a_rule_against_the_core_decays_quickly_however_much_it_is_praised(core, strength):
    life = formed(core=character.target_shares({"tone": core}, SUPPORT))
    say(life, FeedbackKind.PRAISE)

    life.reflect(facts(repeated(SIXTY_PERCENT_WARM)))

    assert life.rule.strength == strength
    assert say(life, FeedbackKind.CONTINUE).changed is (strength > 0.5)


@pytest.mark.parametrize("core", [{"ton": ["warm"]}, {"tone": ["wram"]}, {"tone": {"warm": 0.7, "plain": 0.7}}])
def test_a_wrong_core_is_refused(core):
    with pytest.raises(UsageError):
        character.target_shares(core, SUPPORT)


def renewed(days):
    return replace(formed().rule, trial=Trial(verdict=TrialVerdict.WORKS)).with_progress(
        renewals=3, renewed_since=START - timedelta(days=days)
    )


CORE = {"tone": {"warm": 0.6}}


@pytest.mark.parametrize(
    ("settings", "days"),
    [({"core": CORE}, 30), ({"character_shift": True}, 30), ({"core": CORE, "character_shift": True}, 7)],
)
def test_the_character_stays_without_the_switch_a_core_or_weeks_of_renewal(settings, days):
    assert character.shifted(character.StoredCharacter(), renewed(days), support(**settings), START) is None


def test_the_character_stays_without_a_confirmed_rule():
    untested = replace(renewed(30), trial=None)

    assert (
        character.shifted(character.StoredCharacter(), untested, support(core=CORE, character_shift=True), START)
        is None
    )


def test_the_character_shifts_in_small_steps_up_to_its_cap():
    profile, kept = support(core=CORE, character_shift=True), character.StoredCharacter()

    while further := character.shifted(kept, renewed(30), profile, START):
        kept = further

    assert [step.size for step in kept.steps] == [0.02] * 5
    assert 0.5 <= kept.resolved(profile).shares["tone"]["warm"] < 0.6
    assert sum(kept.resolved(profile).shares["tone"].values()) == pytest.approx(1, abs=1e-4)


def test_a_step_is_recorded_and_can_be_taken_back(open_log):
    log = open_log(support(character_shift=True, character_after_renewals=2, holdout=0.5))
    before = log.set_core({"tone": dict.fromkeys(EVEN, 0.2)}, ADA)

    for week in (0, 1, 5):
        for number in range(100 if week else 50):
            with log.turn(f"t-{week}-{number}", ADA):
                tones = EVEN if log.steering().prompt_block() else ["warm"]
                log.decision("reply", {"tone": tones[number % len(tones)]})
        cycle = log.reflect(ADA, now=START + timedelta(days=3, weeks=week))

    assert len(cycle.steps) == 1
    assert log.character(ADA).shares != before.shares
    assert replace(log.undo_shift(ADA), steps=()) == before
    assert log.character(ADA).steps[0].undone
