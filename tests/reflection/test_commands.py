from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg.reflection.rules import diagnosis
from tests.reflection.support import ADA, BOB, MOSTLY_WARM, TOML, record, repeated, stated, steered_turn

AS_ADA = ("--user", "ada", "--character", "bot")


def test_an_intention_is_formed_shown_stopped_and_resumed(log, cli):
    ids = record(log, repeated(MOSTLY_WARM))
    assert log.flush(60)

    assert "1 new intention" in cli("reflect").out
    [listed] = cli("intentions", "--json").json
    assert "1 rule, 100% with more than one piece of evidence." in cli("intentions").out
    assert cli("intentions", "stop", listed["id"]).code == 0
    assert cli("reflect", "--json").json["formed"] == cli("intentions", "--json").json == log.intentions(ADA) == []
    assert cli("intentions", "--all", "--json").json[0]["status"] == "stopped"
    assert cli("intentions", "resume", listed["id"], "--json").json["strength"] == listed["strength"]

    shown = cli("intentions", "show", listed["id"], "--json").json
    assert [past["change"] for past in shown["history"]] == ["formed", "stopped", "resumed"]
    assert ids[-2] in cli("intentions", "show", listed["id"]).out


def test_a_wider_rule_is_stopped_for_the_pair_named_or_else_for_all(log, cli):
    rule = stated(log, "it is late", "be brief")

    cli("intentions", "stop", rule.id, *AS_ADA)
    assert (log.intentions(ADA), log.intentions(BOB)) == ([], [rule])

    cli("intentions", "resume", rule.id, *AS_ADA)
    assert "for everyone" in cli("intentions", "stop", rule.id).out
    assert log.intentions(ADA) == log.intentions(BOB) == []


def test_the_project_is_that_of_the_pairs_last_turn(open_log, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("OTEL_SERVICE_NAME", "shop")
        log = open_log(TOML)
    rule = log.remember("a customer waits", "say so", scope="project")
    record(log, ["warm"])
    assert log.flush(60)

    assert [found["id"] for found in cli("intentions", "--json").json] == [rule.id]
    assert cli("intentions", "--project", "clinic", "--json").json == []


def test_an_empty_store_has_empty_answers(cli):
    assert cli("intentions", "--json").json == cli("topics", "--json").json["topics"] == []
    assert cli("intentions", "diagnose", "--json").json == {"examined": [], "symptoms": []}
    assert cli("reflect", *AS_ADA, "--json").json["status"] == "not_enough_data"


def test_a_wrong_call_exits_2(log, cli):
    for pair in (ADA, BOB):
        stated(log, "it is late", "be brief", pair)

    for arguments in ((), ("show",), ("show", "nothing"), ("list", "x"), ("import", "missing.md")):
        ran = cli("intentions", *arguments)
        assert (ran.code, ran.out, ran.err[:6]) == (2, "", "Error:"), arguments


@pytest.fixture
def diagnose(cli):
    def kinds(*about):
        return {found["kind"] for found in cli("intentions", "diagnose", *about, *AS_ADA, "--json").json["symptoms"]}

    return kinds


def test_sound_rules_have_no_symptom(log, diagnose):
    stated(log, "I ask for code", "leave out the preamble", ADA)
    stated(log, "I ask for a recipe", "give the amounts in grams", ADA)

    assert diagnose() == diagnose("preamble") == set()
    assert diagnose("emojis") == {"not_stored"}


@pytest.mark.parametrize(
    ("when", "then", "pair", "kinds"),
    [
        ("I ask for code", "use type hints", ADA, {"alike"}),
        ("I ask for some code", "never leave out the preamble", ADA, set()),
        ("I ask for code", "explain it first", None, {"alike"}),
        ("I ask for code", "leave out the preamble", None, {"doubled"}),
        ("I ask for code", "explain it first", BOB, set()),
    ],
)
def test_rules_are_compared_within_reach(log, diagnose, when, then, pair, kinds):
    rule = stated(log, "I ask for code", "leave out the preamble", ADA)
    stated(log, when, then, pair)

    assert diagnose(rule.id) == kinds


def test_the_model_compares_habits_whose_words_differ(open_log):
    def model(prompt, schema):
        return {"conflicts": [{"kind": kind, "one": one.id, "other": other.id}] if kind else []}

    log = open_log(TOML, model=model)
    one, other = stated(log, "du mit mir sprichst", "duzen", ADA), stated(log, "du mich ansprichst", "siezen", ADA)

    for kind in ("doubled", "contradicted", "alike", None):
        found = diagnosis.diagnose(log.runtime, ADA, log.runtime.project, None, datetime.now(UTC))
        assert [symptom.kind for symptom in found.symptoms] == ([kind] if kind else [])


def test_a_rule_that_is_long_stopped_or_old(log, diagnose):
    long = stated(log, "I ask for a plan", "be thorough, " * 30, ADA)
    stopped = stated(log, "it rains", "say so", ADA)
    log.feedback(ADA, "Stop that", stopped)
    old = stated(log, "it is late", "be brief", ADA, now=datetime.now(UTC) - timedelta(days=31))

    assert [diagnose(rule.id) for rule in (long, stopped, old)] == [{"wall_of_text"}, {"inactive"}, {"stale"}]

    steered_turn(log)
    assert log.flush(60)
    assert diagnose(old.id) == set()


def test_rules_that_do_not_fit_the_prompt_block_are_named(log, diagnose):
    for when in ("north", "south", "east", "west"):
        stated(log, when, "think it over, " * 14, ADA)
    assert diagnose() == set()

    stated(log, "above", "think it over, " * 14, ADA)
    assert diagnose() == {"wall_of_text"}


def test_another_pairs_rule_is_told_of_but_not_shown(log, cli, diagnose):
    stated(log, "I speak of my divorce", "be gentle", BOB)
    stated(log, "it is late", "be brief")

    assert diagnose("divorce") == diagnose("late") == {"other_scope"}
    assert "gentle" not in cli("intentions", "diagnose", "divorce", *AS_ADA).out
