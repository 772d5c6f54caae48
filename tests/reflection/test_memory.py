from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from otel_novaberg import UsageError
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.messages import PHRASES, exact_feedback
from tests.reflection.support import ADA, BOB, MOSTLY_WARM, TOML, ScriptedReader, record, repeated, stated, steered_turn

CODE = ("I ask for code", "leave out the preamble")
LATE = ("it is late", "keep the answer short")


def strengths(log, pair=ADA):
    return [rule.strength for rule in log.intentions(pair)]


def changes(log, rule):
    return [past.change for past in repository.history(log.runtime.store, rule)]


@pytest.fixture
def open_project(open_log, monkeypatch):
    def opened(name):
        monkeypatch.setenv("OTEL_SERVICE_NAME", name)
        return open_log(TOML)

    return opened


def test_a_repeat_updates_the_rule_up_to_the_cap(log):
    course = [log.remember("When I ask for CODE,", "leave out the preamble.", ADA).strength]
    course += [log.remember(*CODE, ADA).strength for _ in range(6)]

    assert course == [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.95]
    assert [rule.standing for rule in log.intentions(ADA)] == ["matter of course"]


def test_a_turn_that_runs_twice_counts_once(log):
    for _ in range(2):
        with log.turn("t-1", ADA):
            rule = log.remember(*CODE)
    for _ in range(2):
        with log.turn("t-2", ADA):
            log.feedback("Mach weiter!", intention=rule)

    assert (rule.evidence, strengths(log)) == (("t-1",), [0.6])


def test_a_contradiction_replaces_the_rule_and_the_history_stays(log):
    log.remember(*CODE, ADA)
    log.remember(*CODE, ADA)

    rule = log.remember(CODE[0], "explain it first", ADA, add=False)

    assert log.intentions(ADA) == [rule]
    assert (rule.text, rule.strength) == ("When I ask for code: explain it first", 0.5)
    assert changes(log, rule) == ["stated", "repeated", "replaced"]


def test_a_secret_is_refused(log, sql):
    keys = ("use password=hunter2", "send sk-" + "a1" * 12, "open postgres://ada:s3cret@db/x")
    told = (
        "nimm das Passwort Sommer2024!",
        "meine PIN ist 4711",
        "my password is sunflower",
        "use 4111 1111 1111 1111",
    )
    for secret in keys + told:
        with pytest.raises(UsageError, match="not stored") as refusal:
            log.remember("I log in", secret, ADA)
        assert secret not in str(refusal.value)

    assert sql("SELECT 1 FROM intentions") == []
    assert log.remember("I ask for a password", "refuse", ADA).active
    assert log.remember("I forget my password", "send me to the reset page, within 10 minutes", ADA).active


def test_nothing_leaks_across_scopes(open_project):
    shop, clinic = open_project("shop"), open_project("clinic")
    shop.remember("a", "for ada", ADA)
    shop.remember("b", "for the shop", scope="project")
    shop.remember("c", "for all", scope="global")

    def seen(log, pair):
        return {rule.then for rule in log.intentions(pair)}

    assert seen(shop, ADA) == {"for ada", "for the shop", "for all"}
    assert seen(shop, BOB) == {"for the shop", "for all"}
    assert seen(clinic, BOB) == seen(clinic, ("ada", "another bot")) == {"for all"}


def test_a_habit_that_is_to_replace_others_stops_a_wider_one_for_its_pair_alone(log):
    log.remember(*CODE, scope="global")
    log.remember(CODE[0], "explain it first", ADA, add=False)

    assert [[rule.then for rule in log.intentions(pair)] for pair in (ADA, BOB)] == [["explain it first"], [CODE[1]]]


def test_feedback_on_a_wider_rule_stays_with_its_pair_and_its_project(open_project):
    shop, clinic = open_project("shop"), open_project("clinic")
    rule = shop.remember(*CODE, scope="project")

    shop.feedback(ADA, "Mach weiter!", rule)
    assert (strengths(shop), strengths(shop, BOB), strengths(clinic)) == ([0.6], [0.5], [])

    shop.feedback(ADA, "Stop that", rule)
    assert (strengths(shop), strengths(shop, BOB)) == ([], [0.5])


def test_another_pairs_rule_cannot_be_named(log):
    rule = stated(log, *CODE, BOB)

    with pytest.raises(UsageError, match="no intention"):
        log.feedback(ADA, "Mach das nicht mehr", rule.id)


@pytest.mark.parametrize(
    ("message", "status", "at_once", "after_a_cycle"),
    [
        ("Mach weiter!", "applied", [0.6], [0.6]),
        ("Mach das nicht mehr", "applied", [], []),
        ("Das war gut", "pending", [0.5], [0.6]),
        ("That wasn't good", "pending", [0.5], [0.4]),
    ],
)
def test_feedback_goes_to_the_only_rule_that_acted(log, message, status, at_once, after_a_cycle):
    stated(log, *CODE, ADA)
    steered_turn(log)

    with log.turn(pair=ADA):
        result = log.feedback(message)

    assert (result.status, strengths(log)) == (status, at_once)
    assert bool(log.steering(ADA).prompt_block()) == bool(at_once)
    for _ in range(2):
        log.reflect(ADA)
        assert strengths(log) == after_a_cycle


def test_a_message_that_is_no_exact_phrase_changes_nothing(log):
    habit = stated(log, *CODE, ADA)
    steered_turn(log)

    with log.turn(pair=ADA):
        for message in ("Wie spät ist es?", "Stop the timer", "Stop that?", "Don't stop that"):
            assert log.feedback(message).status == "unchanged"
    log.reflect(ADA)

    assert (log.intentions(ADA), bool(log.steering(ADA).prompt_block())) == ([habit], True)


@pytest.mark.parametrize(
    ("habits", "choice", "why"),
    [([], {}, "No rules"), ([CODE, LATE], {}, "2 rules"), ([CODE], {"kind": "task"}, "task")],
)
def test_feedback_with_no_clear_addressee_changes_nothing_and_says_why(log, habits, choice, why):
    for habit in habits:
        stated(log, *habit, ADA)
    steered_turn(log, **choice)

    result = log.feedback(ADA, "Mach das nicht mehr")

    assert (result.changed, strengths(log)) == (False, [0.5] * len(habits))
    assert why in result.reason


def test_the_model_reads_what_is_no_exact_phrase_and_names_the_rule(open_log):
    model = ScriptedReader(
        {
            "Stop with the short answers": {"kind": "stop", "rule": "short"},
            "Stop using emojis": {"kind": "stop", "then": "Stop using emojis"},
            "Always use emojis": {"kind": "wish", "then": "use emojis"},
        }
    )
    log = open_log(TOML, model=model)
    code, late = stated(log, *CODE, ADA), stated(log, *LATE, ADA)

    assert log.feedback(ADA, "Keep it up", code).changed
    assert model.prompts == []
    assert log.feedback(ADA, "Stop with the short answers").intention.id == late.id

    steered_turn(log)
    assert not any(log.feedback(ADA, text).changed for text in ("Stop using emojis", "Always use emojis", "Stop it"))
    assert [rule.id for rule in log.intentions(ADA)] == [code.id]


def test_the_manual_prints_the_phrases_and_each_is_read_without_a_model(log):
    manual = (Path(__file__).parents[2] / "docs" / "memory.md").read_text("utf-8")
    rule = stated(log, *CODE, ADA)

    for kind, phrases in PHRASES.items():
        assert f"| {kind} | " + ", ".join(f'"{phrase}"' for phrase in phrases) + " |" in manual
        assert {exact_feedback(f"{phrase.upper()}!") for phrase in phrases} == {kind}
        assert log.feedback(ADA, phrases[-1], rule).said == kind


def test_what_the_user_stopped_does_not_come_back_from_the_same_evidence(log, open_log):
    record(log, repeated(MOSTLY_WARM))
    [rule] = log.reflect(ADA).formed
    log.feedback(ADA, "Mach das nicht mehr", intention=rule.id)
    record(log, ["warm"] * 5)

    restarted = open_log(TOML)

    assert restarted.reflect(ADA).formed == restarted.intentions(ADA) == []
    assert restarted.feedback(ADA, "Mach weiter!", rule).intention.active


def test_a_habit_fades_with_disuse_and_holds_while_it_acts(log):
    today = datetime.now(UTC)
    for pair in (ADA, BOB):
        stated(log, *CODE, pair, now=today - timedelta(days=100))
    steered_turn(log, BOB)

    for pair in (ADA, ADA, BOB):
        log.reflect(pair)

    assert [(rule.strength, rule.status) for rule in log.intentions(ADA, inactive=True)] == [(0.3, "active")]
    assert (strengths(log), strengths(log, BOB)) == ([0.3], [0.5])
