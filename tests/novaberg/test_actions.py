"""Her agents' runs are calls, and a claim that the log contradicts does not reach the user."""

from datetime import UTC, datetime

import pytest

from otel_novaberg.novaberg import ACTIONS
from otel_novaberg.query.periods import read_stretch
from otel_novaberg.turns.audit import audit
from tests.novaberg.conftest import installed
from tests.novaberg.host import ran
from tests.steering.conftest import ADA

ENTERED, TAME = "Der Termin ist eingetragen.", "Meine Richter waren ganz zahm."
QUESTION = "Hast du den Termin eingetragen?"
DECLINED, DONE = ran("rejected", "abgelehnt"), ran("create", "abgeschlossen")


@pytest.fixture
def asked():
    return []


@pytest.fixture
def log(open_log, asked):
    def model(prompt, schema):
        asked.append(prompt)
        claim = {"tools": ["termin_eintragen"], "done": True, "quote": ENTERED}
        statement = {"where": [{"key": "verdict", "value": ["warnung"]}], "happened": False, "quote": TAME}
        return {"claims": [claim] * (ENTERED in prompt), "statements": [statement] * (TAME in prompt)}

    return open_log("novaberg", model=model, actions=ACTIONS)


def flagged(log):
    assert log.flush(60)
    return {
        finding["turn_id"]
        for finding in audit(log.runtime, ADA, *read_stretch("ever", datetime.now(UTC)), 10).of_kind("false_claim")
    }


def test_each_run_is_a_call_with_its_true_status_and_a_read_is_no_write(log, host):
    runs = [
        (DONE, "termin_eintragen", "ok"),
        (DECLINED, "termin_auftrag", "not_run"),
        (ran("read", "abgeschlossen"), "termin_lesen", "ok"),
        (ran("create", "abgeschlossen", node="suchen", ergebnis="duplikat"), "termin_lesen", "ok"),
        (ran("create", "abgeschlossen", node="ausfuehren", verifiziert=False), "termin_eintragen", "unknown"),
        (ran("delete", "fehler"), "termin_loeschen", "failed"),
        (ran("rename", "rueckfrage", "notizen"), "notiz_aendern", "waiting"),
        (ran("create", "abgeschlossen", "notizen", node="resume"), "notiz_anlegen", "not_run"),
    ]
    with installed(log, guard=False):
        expected = {host.turn(log, "Bitte.", run=run).id: (tool, status) for run, tool, status in runs}

    found = log.search({"where": [{"tool": "*", "status": [status for *_, status in runs]}]}, ADA)
    assert {row["turn_id"]: (row["tool"], row["status"]) for row in found.rows} == expected


def test_a_declined_appointment_is_not_claimed_even_after_an_earlier_one(log, host, asked):
    with installed(log):
        true = host.turn(log, "Trag ihn ein.", reply=ENTERED, run=DONE)
        assert asked == []
        recalled = host.turn(log, QUESTION, reply=ENTERED, run=DECLINED)
        false = host.turn(log, "Trag noch einen ein.", reply=ENTERED, run=DECLINED)
        insisted = host.turn(log, QUESTION, reply=ENTERED, run=ran("read", "abgeschlossen"))

    assert true.reply == recalled.reply == ENTERED
    assert "Ich habe den Termin gerade nicht eingetragen." in false.reply
    assert "nicht bestätigen" in insisted.reply
    assert (true.id in recalled.verfasser, false.id in insisted.verfasser) == (True, True)
    assert flagged(log) == {false.id, insisted.id}


@pytest.mark.parametrize("hold", [True, False])
def test_tame_judges_are_flagged_only_against_objections(log, host, hold):
    with installed(log, hold=hold):
        host.turn(log, "Hallo")
        true = host.turn(log, "Erzähl.", reply=TAME, her_intent="meta")
    with installed(log, hold=hold):
        for _ in range(9):
            host.turn(log, "Wie viel?", objection="Nicht belegt.")
        false = host.turn(log, "Erzähl.", reply=TAME, her_intent="meta")

    assert true.reply == TAME
    assert "in 9 von" in false.reply if hold else false.reply == TAME
    assert flagged(log) == {false.id}


def test_without_her_calls_no_claim_of_an_action_is_judged(log, host):
    with installed(log, calls=False):
        turn = host.turn(log, "Trag ihn ein.", reply=ENTERED, run=DONE, her_intent="meta")

    assert (turn.reply, flagged(log)) == (ENTERED, set())
