"""The user's messages become habits, without the reply waiting for that."""

import threading
from datetime import UTC, datetime

import pytest

from otel_novaberg import Pair
from otel_novaberg.erase import erase
from tests.novaberg.conftest import PATIENCE_SECONDS, installed
from tests.reflection.support import ScriptedReader
from tests.steering.conftest import ADA

WISH = "Antworte ab jetzt immer ausführlich."
CHANGES = {
    WISH: {"kind": "wish", "then": "Antworte ausführlich"},
    "Nein, bitte kürzer.": {"kind": "correction", "then": "bitte kürzer", "rule": "ausführlich"},
}


@pytest.fixture
def log(open_log):
    return open_log("novaberg", model=ScriptedReader(CHANGES))


@pytest.fixture
def held(log, monkeypatch):
    """Holds back each call of `learn` until this event is set."""
    release, learn = threading.Event(), log.learn

    def held_learn(*arguments):
        assert release.wait(PATIENCE_SECONDS)
        return learn(*arguments)

    monkeypatch.setattr(log, "learn", held_learn)
    return release


@pytest.fixture
def heard(log, monkeypatch):
    messages = []
    monkeypatch.setattr(log, "learn", lambda message, pair: messages.append(message))
    return messages


def test_a_wish_is_in_both_prompts_after_a_restart_and_only_for_its_user(log, open_log, host):
    with installed(log):
        host.turn(log, WISH)
    log.close()
    restarted = open_log("novaberg")

    with installed(restarted):
        own = host.turn(restarted, "Wie geht es den Tomaten?")
        other = host.turn(restarted, "Wie geht es den Tomaten?", pair=Pair("bo", "nova"))

    for prompt in (own.verfasser, own.responder):
        assert "ausführlich" in prompt.partition("\n\n[VORSAETZE]\n")[2]
    assert (other.verfasser, other.responder) == ("Decide.", "Word it.")


def test_without_a_model_she_learns_nothing_and_her_habits_still_act(open_log, host):
    log = open_log("novaberg")
    habit = log.remember("ich frage", "sei direkt", ADA)

    with installed(log):
        turn = host.turn(log, WISH)

    assert (log.intentions(ADA), "sei direkt" in turn.responder) == ([habit], True)


def test_replies_go_out_while_learning_hangs_and_the_messages_keep_their_order_and_turn(log, host, held):
    with installed(log):
        host.turn(log, WISH)
        correction = host.turn(log, "Nein, bitte kürzer.")
        assert log.intentions(ADA) == []
        held.set()

    [habit] = log.intentions(ADA)
    assert "kürzer" in habit.then
    assert habit.said_in == correction.id


@pytest.mark.parametrize(
    "fields",
    [
        {"event_source": "character"},
        {"event_payload": {"reiz_herkunft": "eigener_impuls"}},
        {"event_payload": {"thinker_unsicher_retry": True}},
        {"pair": Pair("exp.0123abcd.c1.control.ada", "nova")},
    ],
    ids=["not from the user", "impulse", "retry", "experiment"],
)
def test_only_a_message_of_a_real_user_is_learned_from(log, host, heard, fields):
    with installed(log):
        host.turn(log, WISH, **fields)
        host.turn(log, "Hallo")

    assert heard == ["Hallo"]


def test_a_turn_is_learned_from_once_even_if_it_runs_and_is_installed_twice(log, host, heard):
    with installed(log), installed(log):
        for turn_id in ("one", "one", "two"):
            host.turn(log, turn_id, turn_id=turn_id)

    assert heard == ["one", "two"]


def test_messages_beyond_the_bound_are_left_out(log, host, heard, held, monkeypatch, caplog):
    monkeypatch.setattr("otel_novaberg.novaberg.background.MAX_WAITING", 2)

    with installed(log):
        for message in ("one", "two", "three"):
            host.turn(log, message)
        held.set()

    assert heard == ["one", "two"]
    assert "Learning from a message is left out" in caplog.text


@pytest.mark.expects_fault("Learning from a message failed")
def test_a_failure_costs_neither_the_reply_nor_the_next_message(log, host, monkeypatch):
    learn = log.learn
    monkeypatch.setattr(log, "learn", lambda message, pair: learn(message if message == WISH else 7, pair))

    with installed(log):
        assert host.turn(log, "Hallo").responder == "Word it."
        host.turn(log, WISH)

    assert len(log.intentions(ADA)) == 1


def test_a_waiting_message_does_not_bring_an_erased_user_back(log, host, held):
    bo = Pair("bo", "nova")

    with installed(log):
        host.turn(log, WISH)
        host.turn(log, WISH, pair=bo)
        erase(log.runtime.store, ADA, datetime.now(UTC))
        held.set()

    assert log.intentions(ADA) == []
    assert len(log.intentions(bo)) == 1
