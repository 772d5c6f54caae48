import random
from collections import Counter
from dataclasses import replace

import pytest

from otel_novaberg import Dimension, Finding, UsageError, fingerprint
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.reflection.detectors import variety
from otel_novaberg.support.significance import Count, binomial_tail, fisher_greater
from tests.reflection.support import EVEN, MOSTLY_WARM, SUPPORT, Life, facts, repeated, support

NEVER_DIRECT = ("warm", "plain", "playful", "formal")


def with_share(warm, turns=100):
    return ["warm"] * warm + repeated(EVEN[1:], turns - warm)


@pytest.mark.parametrize(("warm", "strength"), [(41, 0.3), (45, 0.3), (60, 0.5), (70, 0.65), (80, 0.8), (100, 0.9)])
def test_strength_starts_on_the_line(warm, strength):
    [rule] = Life(support(window=100)).reflect(facts(with_share(warm)))

    assert (rule.strength, rule.dominant, rule.evidence_count) == (strength, "warm", warm)


def test_exactly_forty_percent_is_no_dominance():
    assert Life().reflect(facts(with_share(20, 50))) == []


def test_an_intention_aims_at_breadth_and_promotes_nothing_forbidden():
    [rule] = Life().reflect(facts(repeated(["warm"])))

    assert set(rule.promotes) == {"plain", "direct", "playful", "formal"}
    assert rule.text.startswith("When it fits, I want to vary my tone")
    assert "warm" not in rule.text


def test_three_even_values_pass_the_threshold_often_and_the_test_rarely():
    dimension, dice = Dimension(values=("a", "b", "c")), random.Random(1)
    windows = [Counter(dice.choices(dimension.values, k=50)) for _ in range(2000)]
    even = variety.tally(facts(repeated(dimension.values)), "tone", dimension)

    passing = sum(max(counts.values()) > 20 for counts in windows)
    tallies = [replace(even, agent=counts) for counts in windows]
    found = sum(variety.dominant_value(tally, dimension, SUPPORT.reflection) is not None for tally in tallies)

    assert 0.34 < passing / 2000 < 0.42
    assert 0 < found / 2000 < 0.05


def test_a_review_that_mostly_says_ok_is_no_finding():
    assert Life().reflect(facts(repeated(["ok"]), dimension="verdict")) == []


def test_a_value_that_only_the_user_shows_gives_a_counter_intention():
    [rule] = Life().reflect(facts(repeated(NEVER_DIRECT), user=EVEN))

    assert (rule.promotes, rule.strength, rule.dominant) == (("direct",), 0.5, None)
    assert rule.reason == "The user's tone was direct in 10 of 50 turns, mine never."


@pytest.mark.parametrize(("shown", "rules"), [(0, 0), (1, 0), (4, 0), (5, 0), (8, 1)])
def test_the_user_must_have_shown_the_value_more_often_than_chance_explains(shown, rules):
    user = ["direct"] * shown + repeated(NEVER_DIRECT, 50 - shown)

    assert len(Life().reflect(facts(repeated(NEVER_DIRECT), user=user))) == rules


def test_never_used_needs_a_full_window():
    assert Life().reflect(facts(repeated(NEVER_DIRECT, 49), user=EVEN)) == []


def test_dominance_and_a_never_used_value_are_one_pattern():
    [rule] = Life().reflect(facts(repeated(MOSTLY_WARM), user=("direct", "warm")))

    assert (rule.dominant, rule.promotes[0], rule.strength) == ("warm", "direct", 0.8)


@pytest.mark.parametrize(("fitted", "rules"), [(14, 0), (15, 1)])
def test_without_a_user_half_the_value_must_have_fitted(fitted, rules):
    turns = [
        replace(turn, offered={"tone": EVEN, "tone.fitting": EVEN if number < fitted else NEVER_DIRECT})
        for number, turn in enumerate(facts(repeated(NEVER_DIRECT)))
    ]

    assert [rule.promotes for rule in Life().reflect(turns)] == [("direct",)] * rules


def test_choosing_the_only_value_on_offer_is_no_dominance():
    assert Life().reflect(facts(repeated(["warm"]), offered={"tone": ["warm"]})) == []


@pytest.mark.parametrize(("users", "found"), [(29, True), (8, False)])
def test_a_rare_value_is_found_over_the_longer_window(users, found):
    agent = repeated(NEVER_DIRECT, 178) + ["direct"] * 2
    user = ["direct"] * users + repeated(NEVER_DIRECT, 180 - users)

    rules = Life().reflect(facts(agent, user))

    assert [(rule.promotes, rule.turns_analysed) for rule in rules] == [(("direct",), 180)] * found


@pytest.mark.parametrize(
    ("dimension", "users", "agents"),
    [
        ("emotion", "verzweiflung", ("hoffnung", "neutral", "zufriedenheit", "neugierig")),
        ("vector", "absturz", ("plateau", "erholung", "stabilisierung")),
        ("dynamic", "hilfesuchend", ("vertrauen", "neutral", "dankbar")),
    ],
)
def test_despair_is_shown_and_never_mirrored(dimension, users, agents):
    life = Life(NOVABERG)

    assert life.reflect(facts(repeated(agents), [users], dimension)) == []
    assert users in life.notes("not_corrected")[0].text


@pytest.mark.parametrize("tones", [["warm"] * 29, ["warm"] * 20 + [None] * 30])
def test_too_few_turns_or_recorded_ones_are_not_enough_data(tones):
    life = Life()

    assert life.reflect(facts(tones)) == []
    assert life.notes("not_enough_data")


def replies(texts):
    turns = facts(repeated(EVEN, len(texts)))
    choices = ({key: [str(value)] for key, value in fingerprint(text).items()} for text in texts)
    return [replace(turn, choices=choice) for turn, choice in zip(turns, choices, strict=True)]


@pytest.mark.parametrize(
    ("reply", "wanted"),
    [
        (lambda n: "What a great question! " + "word " * n, ["begin in different ways"]),
        (lambda n: f"{n:03} is the answer here.", ["length to follow"]),
        (lambda n: f"{n} " + "word " * n, []),
    ],
)
def test_replies_that_keep_their_opening_or_length(reply, wanted):
    rules = Life().reflect(replies([reply(number) for number in range(50)]))

    assert len(rules) == len(wanted)
    assert all(words in rule.text for rule, words in zip(rules, wanted, strict=True))


def detecting(turns_named=3, **fields):
    def detector(turns):
        evidence = [turn.turn_id for turn in turns[:turns_named]]
        yield Finding(**{"pattern": "p", "text": "I want to.", "reason": "Because.", "evidence": evidence} | fields)

    return detector


def test_a_detectors_anecdote_is_no_finding():
    assert Life(detectors=[detecting(turns_named=1)]).reflect(facts(repeated(EVEN))) == []


@pytest.mark.parametrize(
    "fields",
    [
        {"evidence": ["made", "up", "ids"]},
        {"dimension": "tone", "promotes": ["rude"]},
        {"text": "Log in with password=hunter2"},
        {"text": " "},
        {"strength": float("nan")},
    ],
)
@pytest.mark.expects_fault("The detector detector failed .UsageError")
def test_a_detector_that_breaks_the_rules_spoils_no_other_finding(fields):
    life = Life(detectors=[detecting(**fields)])

    assert [rule.dimension for rule in life.reflect(facts(repeated(MOSTLY_WARM)))] == ["tone"]
    assert life.notes("detector_failed")


def test_a_detectors_rule_is_judged_only_where_that_detector_runs():
    life = Life(detectors=[detecting()])
    life.reflect(facts(repeated(EVEN)))

    life.detectors = []
    assert life.reflect(facts(repeated(EVEN))) == []

    life.detectors = [detecting(turns_named=0)]
    assert [rule.change for rule in life.reflect()] == ["weakened"]


def test_the_exact_tests_agree_with_scipy():
    stats = pytest.importorskip("scipy.stats")
    dice = random.Random(2)
    for _ in range(100):
        first, second = (Count(hits=dice.randint(0, n), turns=n) for n in (dice.randint(1, 200), dice.randint(1, 200)))
        table, chance = [[count.hits, count.turns - count.hits] for count in (first, second)], dice.random()

        assert fisher_greater(first, second) == pytest.approx(stats.fisher_exact(table, "greater").pvalue)
        assert binomial_tail(first.hits, first.turns, chance) == pytest.approx(
            stats.binom.sf(first.hits - 1, first.turns, chance)
        )


def test_the_profile_words_the_intention():
    [rule] = Life(support(wording={"breadth": "I could be {values}."})).reflect(facts(repeated(NEVER_DIRECT), EVEN))

    assert rule.text == "I could be direct."
    with pytest.raises(UsageError, match="placeholder"):
        support(wording={"breadth": "{values.__class__}"})
