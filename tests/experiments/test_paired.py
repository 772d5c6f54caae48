import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from scipy import stats

from otel_novaberg import Intention, NovabergError, Pair, UsageError
from otel_novaberg.experiments import ReferenceMoved, experiment
from otel_novaberg.reflection.rules import repository
from tests.experiments.pipeline import STRATEGIES, Agent, written

ASK = "strategy=ask"
ADA = Pair("ada", "nova")


def run(log, agent, turns=None, **options):
    """The smallest run. A recorded number is quicker to read than a share."""
    cheapest = {"arms": ["intention"], "quantity": "reply.words", "character": "nova"}
    return experiment(log, agent, turns or written(1, 1), ASK, **cheapest | options)


def noted(report, words):
    return any(words in note for note in report.notes)


def test_the_report_agrees_with_what_the_agent_did_and_is_kept_without_any_text(log, agent, sql):
    turns, told = written(3, 12), []

    report = experiment(log, agent, turns, ASK, progress=told.append)

    ours, theirs = ([agent.chosen[persona, arm]["ask"] / 12 for persona in turns] for arm in ("intention", "control"))
    effect = report.effect()
    assert (effect.low, effect.high) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())
    assert [report.readings[persona]["control"].value for persona in turns] == pytest.approx(theirs)
    assert [reading.steered_turns for reading in report.readings["p0"].values()] == [0, 12, 12]
    assert len(report.notes) == 2
    assert noted(report, "not frozen")
    assert noted(report, "does not count as validation")
    assert len(told) == 9
    kept = sql("SELECT low, data_set FROM experiment_effects WHERE arm = 'intention' AND against = 'control'")
    assert kept == [{"low": pytest.approx(effect.low), "data_set": "calibration"}]
    assert "Secret" not in str(sql("SELECT payload FROM events"))
    # A persona's arms follow each other, get the same turns, and take turns at going first.
    assert agent.calls == [(*arm, text) for arm in agent.arms for text in turns[arm[0]]]
    assert [persona for persona, _ in agent.arms] == sorted([*turns] * 3)
    assert {arm for _, arm in agent.arms[::3]} == {"control", "intention", "placebo"}


def test_the_placebo_shows_an_effect_of_mere_text(log, agent):
    report = experiment(log, agent, written(), ASK, quantity="reply.words", margin=1, arms="prompt,weights,placebo")

    assert {(each.arm, each.against): each.verdict for each in report.effects} == {
        ("prompt", "control"): "moved",
        ("weights", "control"): "did not move",
        ("placebo", "control"): "moved",
        ("prompt", "placebo"): "did not move",
        ("weights", "placebo"): "moved",
    }
    assert report.effect("prompt").effect == pytest.approx(10, abs=0.2)
    assert noted(report, "The placebo moved")


def test_arms_cross_a_queue_and_leave_the_live_pair_alone(log, open_log, sql):
    live = repository.put(
        log.runtime, ADA, Intention(text="Ask.", dimension="strategy", promotes=("ask",), reason="Ada's.")
    )
    behind = Agent(open_log(log.runtime.profile))
    with ThreadPoolExecutor(1) as queue:
        report = experiment(log, lambda *turn: queue.submit(behind, *turn).result(), written(1, 2), live.id)

    rows = sql("SELECT labels['arm'] AS arm, labels['experiment'] AS id, count() AS n FROM turns GROUP BY ALL")
    assert sorted(tuple(row.values()) for row in rows) == [(arm, report.id, 2) for arm in sorted(report.readings["p0"])]
    assert (report.intention, report.readings["p0"]["intention"].steered_turns) == ("Ask.", 2)
    assert log.intentions(ADA) == [live]
    assert sql("SELECT user_id FROM events WHERE position(payload, 'Ada') > 0") == [{"user_id": "ada"}]


def test_automatic_reflection_takes_a_live_pair_and_no_arm(log, agent):
    run(log, agent)
    for _ in range(log.runtime.profile.reflection.enough_turns):
        with log.turn(pair=ADA):
            log.decision("reply", {"strategy": "ask"})
    assert log.flush(60)

    assert log._reflector.automatic.look(datetime.now(UTC) + timedelta(days=2)) == [ADA]


def test_a_run_that_broke_off_goes_on_with_fresh_pairs_for_the_persona_it_was_in(log, agent):
    def breaking(pair, text):
        if len(agent.calls) == 5:
            raise KeyboardInterrupt
        agent(pair, text)

    with pytest.raises(KeyboardInterrupt):
        run(log, breaking, written(3, 2))
    again, told = Agent(log), []
    resumed = run(log, again, written(3, 2), progress=told.append)
    whole = run(log, Agent(log), written(3, 2))

    assert {persona for persona, _ in again.arms} == {"p1", "p2"}
    assert "1 of 3 personas are done" in told[0]
    assert (resumed.readings, resumed.effects) == (whole.readings, whole.effects)
    assert (resumed.run, whole.run) == (1, 2)


@pytest.mark.parametrize(("second", "played"), [(lambda reply: 1, {"p1"}), (lambda reply: 2, {"p0", "p1"})])
def test_a_run_that_broke_off_goes_on_only_with_the_same_function(log, agent, second, played):
    with pytest.raises(ZeroDivisionError):
        run(
            log,
            lambda pair, text: 1 / 0 if "p1" in pair[0] else agent(pair, text),
            written(2, 1),
            quantity=lambda reply: 1,
        )

    run(log, again := Agent(log), written(2, 1), quantity=second)

    assert {persona for persona, _ in again.arms} == played


def test_a_reference_that_moves_is_refused_unless_the_reset_restores_it(log, agent, sql):
    memory = []

    def remembering(pair, text):
        memory.append(text)
        agent(pair, text)

    with pytest.raises(ReferenceMoved, match="before the arm intention"):
        run(log, remembering, fingerprint=lambda: memory)
    assert sql("SELECT * FROM experiment_effects") == []
    report = run(log, remembering, fingerprint=lambda: memory, reset=memory.clear)

    assert report.frozen
    assert not noted(report, "not frozen")
    assert not run(log, remembering, reset=lambda pair: memory.clear()).frozen


def test_a_reference_that_moved_in_the_last_arm_or_during_a_break_is_refused(log, agent):
    with pytest.raises(ReferenceMoved, match="after the arms"):
        run(log, agent, fingerprint=lambda: len(agent.calls) < 2)
    with pytest.raises(ZeroDivisionError):
        run(log, lambda pair, text: 1 / 0 if "p1" in pair[0] else agent(pair, text), written(2, 1), fingerprint=str)
    with pytest.raises(ReferenceMoved, match="'p1'"):
        run(log, agent, written(2, 1), fingerprint=lambda: "another")


def test_personas_that_served_for_calibration_never_count_as_validation(log, agent):
    first, second = (run(log, agent, {"new": ["Unseen"]}, data_set="validation") for _ in range(2))
    run(log, agent, {"old": ["Seen"]})
    renamed = run(log, agent, {"renamed": ["Seen"]}, data_set="validation")

    assert (first.data_set, renamed.data_set) == ("validation", "calibration")
    assert not noted(first, "validation")
    assert noted(second, "run 2 of the same validation")
    assert noted(renamed, "served for calibration")


def test_a_coroutine_runs_and_a_function_measures_its_result(log, agent):
    async def run_turn(pair, text):
        await asyncio.sleep(0)
        return None if text.endswith("0") else agent(pair, text)

    report = run(log, run_turn, written(3, 2), quantity=lambda words: words)

    assert report.effect().effect == pytest.approx(10, abs=0.5)
    assert noted(report, "6 turns, these have a value and are counted: control 3, intention 3")


def test_a_pipeline_that_ignores_its_pair_or_its_steering_is_told_so(log):
    def unsteered(pair, _):
        with log.turn(pair=pair):
            log.decision("reply", {"tone": "warm"})

    with pytest.raises(NovabergError, match="under the pair that it is given"):
        run(log, lambda _, text: unsteered(ADA, text))
    report = run(log, unsteered, quantity=None)

    assert (report.verdict, report.effect().effect) == ("too little data", None)
    assert noted(report, "Steering never acted")
    assert noted(report, "1 of 1 personas are left out")


def test_a_wrong_call_is_refused_before_any_turn(log, agent):
    wrong = {
        "Did you mean 'ask'": {"intention": "strategy=aks"},
        "no intention 'abc'": {"intention": "abc"},
        "name the quantity": {"intention": Intention(text="Be kind.")},
        "A quantity is": {"quantity": "words"},
        "strength from": {"strength": 0.1},
        "2 points as 0.02": {"margin": 2},
        "above 0": {"margin": float("nan")},
        "no arm 'wieghts'": {"arms": ["wieghts"]},
        "must test the intention": {"arms": ["placebo"]},
        "plays no part": {"placebo": f"strategy={next(iter(STRATEGIES))}"},
        "validation": {"data_set": "test"},
        "two arguments": {"run_turn": lambda text: None},
        "takes no argument": {"fingerprint": lambda pair: 1},
        "returned None": {"fingerprint": lambda: None},
        "no such list": {"turns": {"ada": "Hello"}},
    }
    for message, options in wrong.items():
        with pytest.raises(UsageError, match=message):
            experiment(log, **{"run_turn": agent, "turns": written(), "intention": ASK, **options})
    with log.turn(pair=ADA), pytest.raises(UsageError, match="inside a turn"):
        run(log, agent)

    assert agent.calls == []
