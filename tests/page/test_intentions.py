"""Intentions on the page: their trial, stopping one, and that all lists of them agree."""

from otel_novaberg import Pair
from tests.dashboards.grafana import Grafana
from tests.page.conftest import visitor_of
from tests.page.history import ON_TRIAL
from tests.reflection.support import record, support

ADA = Pair("ada", "nova")


def test_a_trial_is_shown_in_words_and_as_a_plot_with_the_score_that_fell(visit, history_log):
    [rule] = [rule for rule in history_log.intentions(ON_TRIAL) if rule.trial]

    page = visit("/intention", ON_TRIAL, id=rule.id)

    assert page.figures["Trial"] == "works"
    assert "the score thumb fell" in page.text
    assert "95% interval" in page.text
    assert page.root.find(".//polygon") is not None


def test_a_rules_page_agrees_with_its_history(open_log):
    log, ada = open_log(support(window=10, rare_window=10, min_turns=5)), Pair("ada", "bot")
    record(log, ["warm"] * 9 + ["plain"])
    [rule] = log.reflect(ada).formed
    visit = visitor_of(log)
    assert "What was last seen" not in visit("/intention", ada, id=rule.id).text
    record(log, ["warm"] * 10)
    [later] = log.reflect(ada).changed

    active = visit("/intention", ada, id=rule.id).text
    log.feedback(ada, "Stop that", rule)
    stopped = visit("/intention", ada, id=rule.id).text

    assert f"Why it formed: {rule.reason} What was last seen: {later.reason}" in active
    assert "Where it acts: in the prompt block" in active
    assert "Where it acts: nowhere, as it is stopped." in stopped


def test_an_effect_names_its_rule_and_direction(visit):
    effects = visit("/intentions", ("demo", "nova")).root.find(".//*[@id='effects']")

    assert "strategy=impuls" in "".join(effects.itertext())


def test_page_grafana_command_and_prompt_agree_on_wider_habits(log, cli):
    with log.turn(pair=ADA):
        log.decision("perzeption")
    stopped, _, _, reworded = (log.remember(when, "global", scope="global") for when in ("aaa", "bbb", "ccc", "ddd"))
    log.remember("bbb", "own", ADA, add=False)
    for rule in (stopped, reworded):
        log.feedback(ADA, "Mach das nicht mehr", intention=rule)
    log.remember("ddd", "new", scope="global", add=False)

    listed = {rule["id"]: rule["status"] for rule in cli("intentions", "--all", "--json").json}
    panel = Grafana(log.runtime.store).open("intentions").panel("intentions", "Intentions")

    assert {row["intention"]: row["status"] for row in panel} == listed
    assert (
        sorted(row[1] for row in visitor_of(log)("/intentions").table("strength-over-time"))
        == ["active"] * 3 + ["stopped"] * 2
    )
    assert log.steering(ADA).prompt_block().count("\n- ") == 3
