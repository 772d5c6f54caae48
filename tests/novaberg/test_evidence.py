"""A question about Nova gets the log's rows, and her final reply is checked against them."""

import pytest

from otel_novaberg import UsageError
from otel_novaberg.novaberg import install
from otel_novaberg.novaberg.steering import steer, steered_prompt
from tests.novaberg.conftest import installed
from tests.reflection.support import stated
from tests.steering.conftest import ADA
from tests.support.claims import read_objections

EVIDENCE = "[SELBSTAUSKUNFT]"
RESOLVED = "Was hast du dir vorgenommen?"
OBJECTED = "Hat das Tribunal etwas beanstandet?"


@pytest.fixture
def log(open_log):
    return open_log("novaberg", model=read_objections)


@pytest.fixture
def checks(log, sql):
    """The recorded backed share, by turn."""

    def recorded():
        assert log.flush(60)
        rows = sql("SELECT turn_id, choice['backed_share'] AS share FROM spans WHERE step = 'backing'")
        return {row["turn_id"]: row["share"] for row in rows}

    return recorded


def test_the_evidence_goes_to_the_node_that_decides_what_is_said(log, host):
    stated(log, "ich Kaffee bestelle", "mit Hafermilch", ADA)

    with installed(log):
        talk = host.turn(log, RESOLVED)
        task = host.turn(log, RESOLVED, is_task=True)

    assert "Hafermilch" in talk.verfasser.partition(EVIDENCE)[2]
    assert EVIDENCE not in talk.responder
    assert "Hafermilch" in task.responder.partition(EVIDENCE)[2]


def test_the_final_reply_is_checked_in_its_own_turn(log, host, checks):
    host.turn(log, "Wie viel darf ich nehmen?", objection="Die Menge ist nicht belegt.")

    with installed(log):
        true = host.turn(log, OBJECTED, reply="Das Tribunal hat 1 Mal etwas beanstandet.")
        false = host.turn(log, OBJECTED, reply="Das Tribunal hat 99 Mal etwas beanstandet.")

    shares = checks()
    assert shares.keys() == {true.id, false.id}
    assert float(shares[true.id]) == 1 > float(shares[false.id])


def test_other_questions_and_impulses_get_no_evidence_and_no_check(log, host, checks):
    with installed(log):
        turns = [
            host.turn(log, "Wann ist mein Termin?"),
            host.turn(log, "", event_source="character", eigener_gedanke=OBJECTED),
        ]

    assert {(turn.verfasser, turn.responder) for turn in turns} == {("Decide.", "Word it.")}
    assert checks() == {}


@pytest.mark.parametrize("steers_first", [True, False])
def test_steer_and_lines_written_by_hand_double_no_block(log, host, checks, steers_first):
    stated(log, "ich Kaffee bestelle", "mit Hafermilch", ADA)

    def by_hand(state, prompt):
        prompt = steered_prompt(log.steering(), prompt)
        return prompt if state.get("antwort_inhalt") else f"{prompt}\n\n{log.search(RESOLVED).prompt_block()}"

    host.own_lines = by_hand
    if steers_first:
        steer(log)
    with installed(log):
        if not steers_first:
            steer(log)
        talk, task = host.turn(log, RESOLVED), host.turn(log, RESOLVED, is_task=True)

    for prompt in (talk.verfasser, task.responder):
        assert (prompt.partition(EVIDENCE)[0].count("Hafermilch"), prompt.count(EVIDENCE)) == (1, 1)
    assert checks().keys() == {talk.id, task.id}


@pytest.mark.expects_fault("cannot be given the log's evidence")
def test_a_failing_search_leaves_the_prompt_with_its_intentions(log, host, checks, monkeypatch):
    stated(log, "ich Kaffee bestelle", "mit Hafermilch", ADA)
    monkeypatch.setattr(log, "search", lambda *_: 1 / 0)

    with installed(log):
        turn = host.turn(log, RESOLVED)

    assert "Hafermilch" in turn.verfasser
    assert EVIDENCE not in turn.verfasser
    assert checks() == {}


def test_the_host_is_as_it_was_after_undo_and_after_a_refusal(log, host):
    def names():
        return {name: dict(vars(module)) for name, module in host.modules.items()}

    before = names()
    with installed(log, **dict.fromkeys(("calls", "evidence", "guard", "learning", "steering", "character"), False)):
        assert names() == before
    with installed(log, topics_as="recherche"):
        assert names() != before
    assert names() == before

    del host.modules["graph.base"].dispatch
    before = names()
    with pytest.raises(UsageError, match=r"graph\.base\.dispatch cannot be found"):
        install(log)
    assert names() == before
