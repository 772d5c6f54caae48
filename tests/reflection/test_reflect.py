import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from examples import detector
from otel_novaberg import Pair, UsageError, fingerprint
from otel_novaberg.demo import Companion, play_history
from otel_novaberg.model.experiment_arms import Arm, DataSet, arm_pair
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.reflection.rules.intention import corroborated_share
from tests.reflection.support import ADA, BOB, EVEN, MOSTLY_WARM, START, TOML, record, repeated, steered_turn
from tests.spool.support import wait_until


def test_a_recurring_pattern_gives_exactly_one_intention(log, sql):
    tones = repeated(MOSTLY_WARM)
    ids = record(log, tones)
    record(log, repeated(EVEN), pair=BOB)

    first, second = log.reflect(ADA), log.reflect(ADA)

    [rule] = log.intentions(ADA)
    assert first.formed == [rule]
    assert list(rule.evidence) == [turn_id for turn_id, tone in zip(ids, tones, strict=True) if tone == "warm"]
    assert (rule.dimension, rule.strength, rule.evidence_count, rule.turns_analysed) == ("tone", 0.8, 40, 50)
    assert second.formed == second.changed == log.reflect(BOB).formed == log.intentions(BOB) == []
    assert sql("SELECT id, active, evidence_count FROM intentions") == [
        {"id": rule.id, "active": True, "evidence_count": 40}
    ]
    assert [note.kind for note in first.notes] == ["no_core"]


def test_a_one_off_gives_none(log):
    record(log, repeated(EVEN, 49))
    record(log, ["warm"], user=["rude"], objection="The dosage is wrong.")

    assert (log.reflect(ADA).status, log.intentions(ADA), log.topics(ADA)) == ("reflected", [], [])


def test_a_short_history_is_not_enough_data(log):
    assert log.reflect(ADA).status == "not_enough_data"
    record(log, ["warm"] * 10)

    assert (log.reflect(ADA).status, log.intentions(ADA)) == ("not_enough_data", [])


def test_recalling_a_rule_does_not_confirm_it(log):
    record(log, repeated(MOSTLY_WARM))
    [rule] = log.reflect(ADA).formed

    for _ in range(2):
        assert rule.text in steered_turn(log)
        log.reflect(ADA)

    assert [(found.id, found.strength) for found in log.intentions(ADA)] == [(rule.id, rule.strength)]


def test_threads_and_processes_form_one_intention_between_them(log, store, sql):
    record(log, repeated(MOSTLY_WARM))
    assert log.flush(60)
    command = [sys.executable, "-m", "otel_novaberg", "reflect", "--json", "--store", store, "--profile", TOML]

    with ThreadPoolExecutor(6) as pool:
        processes = [pool.submit(subprocess.check_output, command) for _ in range(2)]
        threads = [pool.submit(log.reflect, ADA) for _ in range(4)]

    formed = [*(json.loads(ran.result())["formed"] for ran in processes), *(ran.result().formed for ran in threads)]
    assert sum(map(len, formed)) == len(sql("SELECT 1 FROM events WHERE entity_type = 'intention'")) == 1


def test_evidence_makes_sense_after_retention(log, cli):
    for number in range(30):
        with log.turn(f"old-{number}", ADA, at=START - timedelta(days=30, minutes=-number)):
            log.decision("reply", {"tone": "warm"})
    [rule] = log.reflect(ADA).formed

    assert cli("retention", "--days", 1, "--apply").code == 0

    assert log.reflect(ADA).turns == 0
    last = cli("intentions", "show", rule.id, "--json").json["references"][-1]
    assert (last["turn_id"], last["seen"]) == ("old-29", "agent: warm")


def test_the_same_opening_is_found_with_no_chat_text_stored(log, sql):
    for number, tone in enumerate(repeated(EVEN)):
        with log.turn(pair=ADA):
            log.decision("reply", {"tone": tone, **fingerprint("What a marvellous question" + "!" * 9 * number)})

    assert [rule.reason for rule in log.reflect(ADA).formed] == ["50 of 50 answers began with the same words."]
    assert "marvellous" not in str(sql("SELECT * FROM raw_spans") + sql("SELECT * FROM events"))


def test_imported_history_shows_29_against_2_in_180_turns(cli, tmp_path):
    others = ("empathisch", "sachlich", "kreativ")
    users = ["direkt" if number % 6 == 0 and number else others[number % 3] for number in range(180)]
    novas = [*repeated(others, 178), "direkt", "direkt"]
    rows = [
        {
            "id": number,
            "erstellt_am": (START + timedelta(minutes=number)).isoformat(),
            "turn_id": f"i-{number}",
            "quelle": "character",
            "node": "dispatcher",
            "art": "turn_roh",
            "user_id": "ada",
            "character_id": "nova",
            "inhalt": {"user_emotion": {"tone": user}, "nova_emotion": {"tone": nova}},
        }
        for number, (user, nova) in enumerate(zip(users, novas, strict=True))
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("import", tmp_path / "log.jsonl").code == 0

    [rule] = cli("reflect", "--json").json["formed"]

    assert rule["reason"] == "Bei tone zeigte der Nutzer direkt in 29 von 180 Turns, ich in 2."
    assert (rule["promotes"], rule["evidence"][0]) == (["direkt"], "i-6")


def test_the_demo_pipeline_forms_intentions_that_its_profile_allows(open_log, sql):
    log = open_log("novaberg")
    play_history(Companion(log), turns=50)

    formed = log.reflect(("demo", "nova")).formed

    turn_ids = {row["turn_id"] for row in sql("SELECT turn_id FROM turns")}
    assert "strategy" in {rule.dimension for rule in formed}
    assert corroborated_share(formed) == 1
    for rule in formed:
        assert set(rule.evidence) <= turn_ids
        assert not rule.promotes or set(rule.promotes).isdisjoint(NOVABERG.dimensions[rule.dimension].never_promote)


@pytest.mark.parametrize(("reply", "evidence"), [("turned_away", [8]), ("taken_up", [])])
def test_the_example_detector_reads_the_hosts_labels(open_log, reply, evidence):
    log = open_log(detectors=[detector.turns_away_other_people])
    detector.converse(log, reply)

    assert [rule.evidence_count for rule in log.reflect(detector.PAIR).formed] == evidence


def test_a_cycle_is_due_after_fifty_turns_or_a_day_and_never_for_an_arm(log):
    arm, now = arm_pair("0123abcd", DataSet.CALIBRATION, 1, Arm.CONTROL, "eva", "bot"), START + timedelta(hours=23)
    for pair, turns in ((ADA, 50), (BOB, 35), (arm, 50)):
        record(log, ["warm"] * turns, pair=pair)
    assert log.flush(60)
    look = log._reflector.automatic.look

    assert [look(now), look(now), look(datetime.now(UTC)), look(now + timedelta(days=9))] == [[ADA], [], [BOB], []]
    assert [len(log.intentions(pair)) for pair in (ADA, BOB, arm)] == [1, 1, 0]


def test_it_reflects_by_itself_once_switched_on(open_log, monkeypatch):
    monkeypatch.setattr("otel_novaberg.reflection.scheduler.LOOK_EVERY_SECONDS", 0.1)
    before = set(threading.enumerate())

    def reflecting():
        return [thread for thread in set(threading.enumerate()) - before if thread.name == "otel-novaberg-reflection"]

    off = open_log(TOML, detectors=[detector.turns_away_other_people])
    record(off, repeated(MOSTLY_WARM))
    assert off.flush(60)
    assert (off.intentions(ADA), reflecting()) == ([], [])

    open_log(TOML, reflection={"automatic": True})

    assert len(reflecting()) == 1
    wait_until(lambda: off.intentions(ADA))
    assert len(off.intentions(ADA)) == 1


def test_a_wrong_call_is_a_usage_error(log):
    for call in (
        lambda: log.reflect(),
        lambda: log.reflect(Pair("ada", "")),
        lambda: log.reflect(ADA, now=datetime(2026, 1, 1)),  # noqa: DTZ001
        lambda: log.feedback(ADA, None),
        lambda: log.feedback(ADA, "Mach weiter!", intention="nothing"),
        lambda: log.remember("x", "y", ADA, scope="global"),
        lambda: log.remember("x", "y", scope="team"),
        lambda: log.remember(" ", "y", ADA),
        lambda: log.remember("x", "y" * 10_001, ADA),
        lambda: log.undo_shift(ADA),
    ):
        with pytest.raises(UsageError):
            call()
