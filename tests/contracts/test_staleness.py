"""A change reaches what is built on it, and nothing else."""

import pytest

from otel_novaberg.contracts import Result, checked, close_compensation, read_case, review
from tests.contracts.support import STATE, Judge, contract, held, routing, states, steps


class Note(Result):
    text: str


def note(log, name, reads, version=1, **options):
    terms = contract(name=name, output=Note, version=version)
    return checked(log, terms, lambda task: {"text": str(task.input), "confidence": 1}, reads=reads, **options)


def run(chain, state=STATE):
    for step in chain:
        state = state | step(state)
    return state


def compensations(log):
    return read_case(log, "c-1")["compensations"]


@pytest.fixture
def sent():
    return []


@pytest.fixture
def chain(log, sent):
    return [
        routing(log),
        note(log, "letter", ["routing.office"], act=sent.append, undo="Withdraw the letter."),
        note(log, "filing", ["letter"]),
        note(log, "deadline", ["routing.urgent"]),
        note(log, "receipt", ["mail"]),
    ]


def test_a_correction_makes_stale_what_is_built_on_it_and_only_that(log, chain, sent):
    before = run(chain)
    run(chain, STATE | {"case_id": "c-2"})

    review(log, steps(log)[0]["id"], "correct", reviewer="clerk", changes={"office": "parks"})

    assert [state for _, state in states(log)] == ["corrected", "stale", "stale", "accepted", "accepted"]
    assert {state for _, state in states(log, "c-2")} == {"accepted"}
    assert held(chain[1], before).state == "stale"  # as from a checkpoint that still has the old result

    assert "parks" in run(chain)["filing"]["text"]
    assert states(log)[5:] == [("letter", "accepted"), ("filing", "accepted")]
    assert [action.case for action in sent] == ["c-1", "c-2", "c-1"]


def test_a_compensation_stays_open_until_it_is_done(log, chain, sent):
    run(chain[:2])
    review(log, steps(log)[0]["id"], "accept", reviewer="clerk")
    assert compensations(log) == []

    review(log, steps(log)[0]["id"], "correct", reviewer="clerk", changes={"office": "parks"})
    run(chain[:2])

    (owed,) = compensations(log)
    assert (owed["id"], owed["state"], owed["what"]) == (sent[0].key, "open", "Withdraw the letter.")
    close_compensation(log, owed["id"], by="clerk")
    close_compensation(log, owed["id"], by="latecomer")
    assert [(one["state"], one["done"]["name"]) for one in compensations(log)] == [("done", "clerk")]


def test_a_rejection_takes_the_ground_from_later_steps(log, chain):
    run(chain)

    review(log, steps(log)[1]["id"], "reject", reviewer="clerk")

    assert [state for _, state in states(log)] == ["accepted", "rejected", "stale", "accepted", "accepted"]
    assert [one["why"] for one in compensations(log)] == ["It was rejected."]


def test_a_corrected_step_takes_back_its_action_and_acts_anew(log, chain, sent):
    run(chain[:2])

    review(log, steps(log)[1]["id"], "correct", reviewer="clerk", changes={"text": "Better."})
    run(chain[:2])

    assert [one["id"] for one in compensations(log)] == [sent[0].key]
    assert sent[1].key != sent[0].key
    assert sent[1].result["text"] == "Better."


def test_a_new_judgement_with_the_same_result_leaves_later_steps_alone(log, chain, sent):
    run(chain[:3])

    run(chain[:3], STATE | {"mail": "Again: Mill Street."})

    assert [state for _, state in states(log)] == ["stale", "accepted", "accepted", "accepted"]
    assert (len(sent), compensations(log)) == (1, [])


def test_a_new_version_with_the_same_result_sends_no_second_letter(log, sent):
    for version in (1, 2):
        note(log, "letter", ["mail"], version, act=sent.append, undo="Withdraw it.")(STATE)

    assert states(log) == [("letter", "stale"), ("letter", "accepted")]
    assert (len(sent), compensations(log)) == (1, [])


def test_an_input_that_comes_back_gets_its_old_result_and_acts_again_only_if_that_was_undone(log, sent):
    judge = Judge()
    step = checked(log, contract(), judge, reads=["mail"], act=sent.append, undo="Withdraw it.")

    for mail in ("first", "second", "first"):
        step(STATE | {"mail": mail})

    assert len(judge.asked) == 2
    assert [(one["input"]["mail"], one["state"]) for one in steps(log)] == [("second", "stale"), ("first", "accepted")]
    assert (len(sent), [one["id"] for one in compensations(log)]) == (2, [sent[1].key])

    close_compensation(log, sent[0].key, by="clerk")  # who had withdrawn the first letter in the meantime
    step(STATE | {"mail": "first"})
    assert len({action.key for action in sent}) == 3


@pytest.mark.parametrize(("verdict", "changes", "owed"), [("correct", {"office": "parks"}, 0), ("reject", None, 1)])
def test_a_step_that_gets_the_same_input_again_neither_repeats_nor_takes_back_its_action(
    log, sent, verdict, changes, owed
):
    fee = checked(log, contract(name="fee"), Judge(), reads=["routing.office"])
    chain = [routing(log), fee, note(log, "letter", ["fee.office"], act=sent.append, undo="Withdraw it.")]
    run(chain)

    review(log, steps(log)[0]["id"], verdict, reviewer="clerk", changes=changes)
    assert len(compensations(log)) == owed

    review(log, steps(log)[0]["id"], "correct", reviewer="clerk", changes={"office": "parks", "urgent": True})
    run(chain)
    assert (len(sent), compensations(log)) == (1, [])


def test_an_action_is_compensated_once_a_step_in_between_gives_another_result(log, chain, sent):
    chain = [*chain[:3], note(log, "copy", ["filing"], act=sent.append, undo="Withdraw the copy.")]
    run(chain)
    review(log, steps(log)[0]["id"], "correct", reviewer="clerk", changes={"office": "parks"})
    assert "whether its action still stands" in steps(log)[3]["reason"]

    run(chain[:3])

    assert [one["what"] for one in compensations(log)] == ["Withdraw the letter.", "Withdraw the copy."]


def test_steps_in_a_loop_do_not_make_each_other_stale_for_ever(log):
    draft, critique = note(log, "draft", ["critique"]), note(log, "critique", ["draft"])

    run([draft, critique, draft, critique], STATE | {"critique": None})

    assert [state for _, state in states(log)] == ["stale", "stale", "accepted", "accepted"]
