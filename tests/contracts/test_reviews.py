"""What a person's verdict does, and who may give one."""

import pytest

from otel_novaberg import NovabergError, UsageError
from otel_novaberg.contracts import read_case, review
from tests.contracts.support import STATE, Judge, held, routing, states, steps


def test_a_demanded_person_sees_even_a_certain_result(log):
    step = routing(log, Judge(confidence=1), approvals=1, reviewers=["Clerk"])
    waiting = held(step).judgement

    with pytest.raises(UsageError, match="does not review this contract"):
        review(log, waiting, "accept", reviewer="visitor")
    assert held(step).state == "waiting"

    review(log, waiting, "accept", reviewer="clerk", note="Seen.")
    assert step(STATE)["routing"]["office"] == "roads"
    assert [(one["name"], one["source"], one["note"]) for one in steps(log)[0]["reviews"]] == [
        ("clerk", "api", "Seen.")
    ]


def test_two_approvals_take_two_people_on_the_same_result(log):
    step = routing(log, approvals=2)
    waiting = held(step).judgement
    review(log, waiting, "accept", reviewer="first clerk")

    with pytest.raises(UsageError, match="second, different person"):
        review(log, waiting, "accept", reviewer=" First  Clerk")
    review(log, waiting, "correct", reviewer="second clerk", changes={"office": "parks"})
    assert held(step).state == "waiting"

    review(log, waiting, "accept", reviewer="first clerk")
    assert step(STATE)["routing"]["office"] == "parks"


def test_a_rejection_stops_the_case_until_the_input_changes(log):
    judge = Judge()
    step = routing(log, judge)
    step(STATE)

    review(log, steps(log)[0]["id"], "reject", reviewer="clerk")

    assert held(step).state == "rejected"
    assert len(judge.asked) == 1
    assert step(STATE | {"mail": "A better mail."})["routing"]["office"] == "roads"
    with pytest.raises(UsageError, match="stale"):
        review(log, steps(log)[0]["id"], "accept", reviewer="clerk")


def test_a_wrong_review_changes_nothing(log):
    waiting = held(routing(log, approvals=1)).judgement
    before = steps(log)

    for verdict, options, cause in (
        ("correct", {"changes": {"office": "moon"}}, "breaks the schema"),
        ("correct", {"changes": {"ofice": "parks"}}, "no field 'ofice'"),
        ("correct", {"changes": {"office": "roads"}}, "changes nothing"),
        ("correct", {"changes": {"evidence": ["Ferry Lane"]}}, "not in the input"),
        ("accept", {"changes": {"office": "parks"}}, "Only a correction"),
        ("approve", {}, "accept"),
        ("accept", {"reviewer": " "}, "reviewer's name"),
    ):
        with pytest.raises(UsageError, match=cause):
            review(log, waiting, verdict, **{"reviewer": "clerk"} | options)

    assert steps(log) == before


def test_one_pair_neither_reuses_nor_reviews_the_judgements_of_another(log):
    judge = Judge()
    step = routing(log, judge, approvals=1)
    with log.turn("t-1", ("north", "desk")):
        northern = held(step).judgement

    with log.turn("t-2", ("south", "desk")):
        assert steps(log) == []
        assert held(step).judgement != northern
        with pytest.raises(NovabergError, match="no judgement"):
            review(log, northern, "accept", reviewer="clerk")

    assert len(judge.asked) == 2
    with pytest.raises(UsageError, match="Name the pair"):
        read_case(log, "c-1")


def test_a_review_of_an_old_revision_is_refused_but_a_repeated_one_is_not(log, cli):
    stop = held(routing(log, approvals=1))
    seen = steps(log)[0]["revision"]
    for _ in range(2):
        assert review(log, stop.judgement, "reject", reviewer="first", revision=seen)["revision"] == seen + 1

    with pytest.raises(UsageError, match="first rejected it"):
        review(log, stop.judgement, "correct", reviewer="second", changes={"office": "parks"}, revision=seen)
    assert cli("review", stop.judgement, "--correct", "office=parks", "--revision", seen).code == 2
    assert states(log) == [("routing", "rejected")]
