"""Which of a reply's statements the rows bear out."""

import pytest

from benchmarks.probe import history
from benchmarks.probe.history import PAIR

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
