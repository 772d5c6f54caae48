"""The user's messages become habits, without the reply waiting for that."""

import os
import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Pair
from otel_novaberg.erase import erase
from otel_novaberg.novaberg import install
from otel_novaberg.novaberg.notices import UNFINISHED
from otel_novaberg.reflection.rules.learning import Learned
from tests.novaberg.conftest import PATIENCE_SECONDS, installed
from tests.novaberg.host import ran
from tests.reflection.support import ScriptedReader
from tests.steering.conftest import ADA

WISH = "Antworte ab jetzt immer ausführlich."
MARKED = ["anweisung"]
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

    def held_learn(*arguments, **options):
        assert release.wait(PATIENCE_SECONDS)
        return learn(*arguments, **options)

    monkeypatch.setattr(log, "learn", held_learn)
    return release


@pytest.fixture
def heard(log, monkeypatch):
    messages = []
    monkeypatch.setattr(log, "learn", lambda message, pair, **_: messages.append(message) or Learned(reason=""))
    return messages


def test_a_wish_is_in_both_prompts_after_a_restart_and_only_for_its_user(log, open_log, host):
    with installed(log):
        host.turn(log, WISH, marks=MARKED)
    log.close()
    restarted = open_log("novaberg")

    with installed(restarted):
        own = host.turn(restarted, "Wie geht es den Tomaten?")
        other = host.turn(restarted, "Wie geht es den Tomaten?", pair=Pair("bo", "nova"))

    for prompt in (own.verfasser, own.responder):
        assert "ausführlich" in prompt
    assert (other.verfasser, other.responder) == ("Decide.", "Word it.")


def test_without_a_model_she_learns_nothing_and_her_habits_still_act(open_log, host):
    log = open_log("novaberg")
    habit = log.remember("ich frage", "sei direkt", ADA)

    with installed(log):
        turn = host.turn(log, WISH, marks=MARKED)

    assert (log.intentions(ADA), "sei direkt" in turn.responder) == ([habit], True)


def test_replies_go_out_while_learning_hangs_and_the_messages_keep_their_order_and_turn(log, host, held):
    with installed(log):
        host.turn(log, WISH, marks=MARKED)
        correction = host.turn(log, "Nein, bitte kürzer.", marks=["widerspruch"])
        assert log.intentions(ADA) == []
        held.set()

    [habit] = log.intentions(ADA)
    assert "kürzer" in habit.then
    assert habit.said_in == correction.id


def test_only_a_message_of_a_real_user_is_learned_from(log, host, heard):
    others = {
        "not from the user": {"event_source": "character"},
        "before the reply": {"graph_rolle": "human"},
        "her own directive": {"run": ran("create", "rueckfrage", "direktiven")},
        "impulse": {"event_payload": {"reiz_herkunft": "eigener_impuls"}},
        "retry": {"event_payload": {"thinker_unsicher_retry": True}},
        "experiment": {"pair": Pair("exp.0123abcd.c1.control.ada", "nova")},
    }

    with installed(log):
        for message, fields in others.items():
            host.turn(log, message, marks=MARKED, **fields)
        host.turn(log, "Hallo", marks=MARKED)

    assert heard == ["Hallo"]


def test_a_turn_is_learned_from_once_even_if_it_runs_and_is_installed_twice(log, host, heard):
    with installed(log), installed(log):
        for turn_id in ("one", "one", "two"):
            host.turn(log, turn_id, turn_id=turn_id, marks=MARKED)

    assert heard == ["one", "two"]


def test_messages_beyond_the_bound_are_left_out(log, host, heard, held, monkeypatch, caplog):
    monkeypatch.setattr("otel_novaberg.novaberg.background.MAX_WAITING", 2)

    with installed(log):
        for message in ("one", "two", "three"):
            host.turn(log, message, marks=MARKED)
        held.set()

    assert heard == ["one", "two"]
    assert "Learning from a message is left out" in caplog.text
    assert host.received() == ["Gern."] * 3 + [UNFINISHED]


@pytest.mark.expects_fault("Learning from a message failed")
def test_a_failure_is_told_and_costs_neither_the_reply_nor_the_next_message(log, host, monkeypatch):
    learn = log.learn
    monkeypatch.setattr(log, "learn", lambda message, pair, **_: learn(message if message == WISH else 7, pair))

    with installed(log):
        assert host.turn(log, "Hallo", marks=MARKED).responder == "Word it."
        host.turn(log, WISH, marks=MARKED)

    assert len(log.intentions(ADA)) == host.received().count(UNFINISHED) == 1


def test_a_message_that_her_model_could_not_read_is_told(open_log, host):
    log = open_log("novaberg", model=lambda prompt, schema: "no object")

    with installed(log):
        host.turn(log, WISH, marks=MARKED)

    assert host.received() == ["Gern.", UNFINISHED]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_kill_each_user_whose_wish_was_waiting_is_told_once(log, host, caplog):
    host.clients["bo"] = ["a client"]
    if (child := os.fork()) == 0:
        try:
            host.before_delivery = lambda: os.kill(os.getpid(), signal.SIGKILL)
            install(log)
            host.turn(log, WISH, marks=MARKED)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    [marker] = (log.runtime.location.home / "unfinished").iterdir()
    assert (marker.read_bytes(), "ada." in marker.name) == (b"", False)

    for pair in (Pair("bo", "nova"), ADA, ADA):
        with installed(log):
            host.turn(log, "Hallo", pair=pair)
        host.received()

    assert host.sent == ["Gern.", "Gern.", UNFINISHED, "Gern."]
    assert "left a wish or a notice unfinished" in caplog.text


def test_a_notice_for_a_user_who_is_offline_outlasts_a_restart_and_a_quiet_change_leaves_none(log, host):
    with installed(log):
        host.turn(log, WISH, marks=MARKED)
    with installed(log):
        host.turn(log, "Hallo")
        assert host.received() == ["Gern."] * 2
        client = host.clients.pop("ada")
        host.turn(log, "Nein, bitte kürzer.", marks=MARKED)
    host.clients["ada"] = client

    with installed(log):
        host.turn(log, "Hallo")

    assert host.received()[2:] == ["Gern.", "Gern.", UNFINISHED]


def test_a_waiting_message_does_not_bring_an_erased_user_back(log, host, held):
    bo = Pair("bo", "nova")

    with installed(log):
        host.turn(log, WISH, marks=MARKED)
        host.turn(log, WISH, marks=MARKED, pair=bo)
        erase(log.runtime.store, ADA, datetime.now(UTC))
        held.set()

    assert log.intentions(ADA) == []
    assert len(log.intentions(bo)) == 1


def test_only_a_marked_message_costs_a_call_and_only_after_delivery(open_log, host):
    reader, asked_by_then = ScriptedReader(CHANGES), []
    log = open_log("novaberg", model=reader)
    host.before_delivery = lambda: asked_by_then.append(len(log.intentions(ADA)) + len(reader.prompts))

    with installed(log):
        host.turn(log, WISH, marks=["information_teilen"], user_intentionen=MARKED)
        host.turn(log, WISH, marks=MARKED, run=ran("create", "abgeschlossen"))

    assert (asked_by_then, len(reader.prompts), len(log.intentions(ADA))) == ([0, 0], 1, 1)


def test_the_user_is_told_of_a_replaced_habit_and_can_undo_that_in_an_unmarked_message(log, host):
    with installed(log):
        host.turn(log, WISH, marks=MARKED)
    assert host.received() == ["Gern."]
    with installed(log):
        host.turn(log, "Nein, bitte kürzer.", marks=MARKED)
    notice = host.received()[-1]
    with installed(log):
        host.turn(log, notice.split('"')[-2])

    assert "ausführlich" in notice
    assert [habit.then for habit in log.intentions(ADA)] == ["Antworte ausführlich"]


@pytest.mark.parametrize("reads_each_message", [False, True])
def test_a_habit_in_her_prompt_does_not_weaken_for_messages_that_were_never_read(open_log, host, reads_each_message):
    wish = "Wenn ich koche, nenne Mengen."
    log = open_log(
        "novaberg", model=ScriptedReader({wish: {"kind": "wish", "when": "ich koche", "then": "nenne Mengen"}})
    )
    log.learn(wish, ADA, now=datetime.now(UTC) - timedelta(days=40))

    with installed(log):
        host.turn(log, "Danke.", marks=["feedback_geben"])
    log.reflect(ADA)
    if reads_each_message:
        log.learn("Danke.", ADA)

    assert [rule.strength for rule in log.intentions(ADA)] == [0.4 if reads_each_message else 0.5]
