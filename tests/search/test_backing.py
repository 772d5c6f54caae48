"""Which of a reply's statements the rows bear out."""

import pytest

from benchmarks.questions import companion as history
from benchmarks.questions.companion import PAIR
from tests.support.calls import call

WARNINGS = sum("warnung" in turn.facts["verdict"] for turn in history.simulate(1, "a"))


@pytest.fixture(scope="module")
def answer(searcher):
    return searcher.search("Hat das Tribunal gewarnt?", PAIR)


@pytest.mark.parametrize(
    ("reply", "unbacked"),
    [
        (f"Ja, das Tribunal hat {WARNINGS} Mal gewarnt.", []),
        ("Ja, das Tribunal hat 99 Mal gewarnt.", ["count"]),
        (f"Es hat in {WARNINGS} von 257 Turns gewarnt.", []),
        ("Es hat 257 Mal gewarnt.", ["count"]),
        ("Das Tribunal hat eine Antwort abgelehnt.", ["value"]),
        ("Das Tribunal hat nie gewarnt.", ["value"]),
        ("Der Planner hat gewarnt.", ["node"]),
        ("Das Tribunal hat am 3.2. gewarnt.", ["time"]),
    ],
)
def test_each_kind_of_invention_is_noticed(searcher, answer, reply, unbacked):
    backing = searcher.check_reply(reply, answer)

    assert [statement.kind for statement in backing.unbacked] == unbacked
    assert (backing.share == 1) == (not unbacked)


def test_a_reply_with_nothing_to_check_has_no_share(searcher, answer):
    assert searcher.check_reply("Schön, dass du fragst.", answer).share is None


def test_nothing_is_backed_by_an_answer_that_does_not_know(searcher):
    unknown = searcher.search("Hat dein Anwalt etwas beanstandet?", PAIR)

    assert searcher.check_reply("Ja, es gab zwei Warnungen.", unknown).share == 0
    assert searcher.check_reply(unknown.text, unknown).share is None


@pytest.mark.parametrize(
    ("reply", "is_true"),
    [
        ("Am häufigsten bin ich im Ton empathisch.", True),
        ("Am häufigsten bin ich im Ton sachlich.", False),
        ("Am seltensten bin ich kreativ.", True),
        ("Am seltensten bin ich sachlich.", False),
        ("Ich war nur empathisch.", False),
    ],
)
def test_a_rank_is_held_against_the_groups(searcher, reply, is_true):
    tones = searcher.search({"group_by": "key.tone"}, PAIR)

    assert (not searcher.check_reply(reply, tones).unbacked) == is_true


@pytest.fixture(scope="module")
def refunds(probed):
    for endings in (("ok", "failed"), ("ok",)):
        with probed.turn(pair=("cy", "desk")):
            for ending in endings:
                call(probed, "issue_refund", ending)
    return probed.search({"where": [{"tool": "issue_refund"}], "language": "en"}, ("cy", "desk"))


@pytest.mark.parametrize(
    ("reply", "is_true"),
    [
        ("I made 3 calls to issue_refund.", True),
        ("I made 2 calls to issue_refund.", False),
        ("I called issue_refund in 2 turns.", True),
        ("I called issue_refund in 3 turns.", False),
        ("All my issue_refund calls succeeded.", False),
        ("Not all my issue_refund calls succeeded.", True),
        ("issue_refund has never run successfully.", False),
    ],
)
def test_calls_are_not_turns_and_some_are_not_all(searcher, refunds, reply, is_true):
    assert (not searcher.check_reply(reply, refunds).unbacked) == is_true
