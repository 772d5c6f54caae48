"""Live trials: the draws, the verdicts, and what they do to a rule's strength."""

import subprocess
import sys

import pytest

from benchmarks import trials
from otel_novaberg import Finding, Intention, Profile, UsageError
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.trials import Draw
from tests.reflection.support import ADA, EVEN, Life, facts, record, repeated, support

DRAWS = "SELECT turn_id, choice['draw'] AS draws FROM records WHERE mapContains(choice, 'draw') ORDER BY time"


@pytest.mark.parametrize("habit", [trials.independent, trials.moods, trials.trend, trials.jump])
def test_a_rule_that_the_agent_ignores_is_hardly_ever_confirmed_and_never_grows_otherwise(habit):
    runs = [trials.simulate(seed, habit, 0, 600, beside=0.2) for seed in range(12)]

    assert sum(run.reached("works") for run in runs) <= 1
    assert all(rule.strength <= 0.5 for run in runs if not run.reached("works") for rule in run.revisions)


@pytest.mark.parametrize(("effect", "verdict", "status"), [(0.14, "works", "active"), (-0.14, "backfires", "retired")])
def test_a_true_effect_is_found_and_covered(effect, verdict, status):
    runs = [trials.simulate(seed, trials.independent, effect, 600) for seed in range(20)]

    called = [run.revisions[-1] for run in runs if run.reached(verdict)]
    assert len(called) >= 14
    assert {rule.status for rule in called} == {status}
    assert sum(run.always_covered(effect) for run in runs) >= 18


def test_a_rule_without_an_effect_fades_and_one_that_only_hides_turns_is_not_confirmed():
    ignored, hiding = (
        trials.simulate(1, trials.independent, 0, 2400, hides=hides).revisions[-1] for hides in (False, True)
    )

    assert (ignored.verdict, ignored.status) == ("no effect", "retired")
    assert -0.1 < ignored.trial.low < ignored.trial.high < 0.1
    assert (hiding.verdict, hiding.trial.lopsided_gaps, hiding.active) == ("open", True, False)


def test_two_sides_with_the_same_habits_and_moods_hardly_ever_get_a_finding():
    assert sum(trials.never_used_by_chance(seed, 0.85) for seed in range(200)) <= 10


def test_a_draw_is_the_same_in_another_process():
    code = (
        "from otel_novaberg.reflection.trials import Draw; print([Draw.of('r', str(n), 0.5).applied for n in "
        "range(64)])"
    )

    drawn = [Draw.of("r", str(number), 0.5).applied for number in range(64)]

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(drawn)
    assert 20 < sum(drawn) < 44


def guarding(turns):
    yield Finding(
        pattern="dose",
        text="Check each dose.",
        reason="It was wrong.",
        evidence=[turn.turn_id for turn in turns],
        dimension="tone",
        promotes=["formal"],
        guards_safety=True,
    )


def test_all_levers_follow_one_recorded_draw_and_habits_and_guards_are_never_withheld(open_log, sql):
    log = open_log(support(holdout=0.5), detectors=[guarding])
    record(log, repeated(["warm"]), objection="The dose of the fertiliser is too high")
    [tried] = [rule for rule in log.reflect(ADA).formed if rule.category == "variety"]
    log.remember("I ask for code", "no preamble", ADA)
    seen = {}

    for number in range(30):
        with log.turn(f"live-{number}", ADA) as turn_id:
            block, weights = log.steering().prompt_block(), log.steering().weights("tone", {"warm": 1, "plain": 1})
            assert all(words in block for words in ("no preamble", "Check each dose", "fertiliser"))
            assert (tried.text in block) == (weights["plain"] > 1)
            seen[turn_id] = f'["{tried.id}:{"applied" if tried.text in block else "withheld"}:0.5"]'

    assert [tuple(row.values()) for row in sql(DRAWS)] == list(seen.items())
    assert len(set(seen.values())) == 2
    assert tried.text in log.steering(ADA).prompt_block()


def test_without_a_holdout_nothing_is_drawn_and_a_rule_is_untested(open_log, sql, cli):
    log = open_log(support())
    record(log, repeated(["warm"]))
    log.reflect(ADA)
    with log.turn(pair=ADA):
        assert log.steering().prompt_block()

    assert sql(DRAWS) == []
    assert [(rule["trial"], rule["verdict"]) for rule in cli("intentions", "--json").json] == [(None, "untested")]
    assert sql("SELECT verdict, effect FROM intentions") == [{"verdict": "untested", "effect": None}]


def test_a_trial_counts_each_turn_once_however_late_the_cycle_comes(open_log):
    log = open_log(support(holdout=0.5))
    record(log, repeated(["warm"]))
    [formed] = log.reflect(ADA).formed
    for number in range(260):
        with log.turn(f"live-{number}", ADA):
            log.decision("reply", {"tone": EVEN[number % 5] if log.steering().prompt_block() else "warm"})

    [rule], again = log.reflect(ADA).changed, log.reflect(ADA).changed

    assert (rule.verdict, rule.trial.turns, again) == ("works", 260, [])
    assert 0 < rule.trial.low < 0.8 < rule.trial.high
    assert rule.strength == pytest.approx(min(formed.strength + 0.1, 0.95))


@pytest.mark.parametrize(("allowed", "promoted"), [([], []), (["track"], [("track",)])])
def test_a_tool_is_promoted_only_if_the_profile_lists_it(allowed, promoted):
    tools = {"values": ["look_up", "track", "refund", "delete_account"], "may_promote": allowed}
    life = Life(Profile(name="shop", dimensions={"tool": tools}))

    assert [rule.promotes for rule in life.reflect(facts(repeated(["look_up"]), dimension="tool"))] == promoted
    with pytest.raises(UsageError, match="may_promote"):
        repository.check(Intention(text="Refund more.", dimension="tool", promotes=("refund",)), life.profile)
