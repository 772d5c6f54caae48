"""`case`, `review` and `erase --case`."""

import getpass

import pytest

from otel_novaberg.contracts import checked, review
from tests.contracts.support import STATE, Judge, as_sure_as_told, contract, examples, held, routing, steps


def test_a_reviewer_finds_reads_and_corrects_a_judgement(as_on_a_server, log, cli):
    step = routing(log, Judge(evidence=["Mill Street"]), approvals=2)
    waiting = held(step).judgement

    assert [one["id"] for one in cli("review", "--json").json["queue"]] == [waiting]
    assert waiting in cli("review").out
    assert all(part in cli("review", waiting).out for part in (STATE["mail"], "roads", '["Mill Street"]'))

    assert "second person" in cli("review", "c-1", "--correct", "office=parks", "--correct", "urgent=True").out
    done = cli("review", waiting, "--accept", "--reviewer", "second clerk", "--json").json

    assert [(one["name"], one["source"]) for one in done["reviews"]] == [
        (getpass.getuser(), "login"),
        ("second clerk", "typed"),
    ]
    assert step(STATE)["routing"].items() >= {"office": "parks", "urgent": True}.items()
    assert "Nothing waits" in cli("review").out


def test_a_case_shows_what_is_stale_and_its_compensation_is_closed(log, cli):
    step = checked(log, contract(), Judge(), reads=["mail"], act=lambda action: None, undo="Withdraw [b]it[/b].")
    step(STATE)
    step(STATE | {"mail": "Another."})

    (listed,) = cli("case", "--json").json
    (owed,) = cli("review", "--json").json["compensations"]

    assert (listed["case_id"], listed["stale"], listed["open_compensations"]) == ("c-1", 1, 1)
    assert "c-1" in cli("case").out
    assert all(part in cli("case", "c-1").out for part in ("stale", "Its input changed.", "Withdraw [b]it[/b]."))
    assert cli("review", owed["id"], "--done").code == 0
    assert cli("review", "--json").json["compensations"] == []


def test_a_wrong_call_gets_advice_and_changes_nothing(log, cli):
    held(routing(log, approvals=1))

    for arguments, code, advice in (
        (["case", "c-9"], 1, "no case 'c-9'"),
        (["review", "c-9", "--accept"], 1, "no judgement or case"),
        (["review", "c-1", "--done"], 1, "no compensation"),
        (["review", "--accept"], 2, "needs an ID"),
        (["review", "c-1", "--accept", "--reject"], 2, "only one of"),
        (["review", "c-1", "--correct", "office"], 2, "FIELD=VALUE"),
        (["review", "c-1", "--correct", "urgent=perhaps"], 2, "true or false"),
        (["review", "--export"], 2, "needs --contract"),
        (["review", "--contract", "ruoting"], 2, "routing"),
        (["erase", "--case", "c-1"], 1, "Nothing was erased"),
    ):
        ran = cli(*arguments)
        assert (ran.code, advice in ran.err) == (code, True), ran
    assert [(step["state"], step["reviews"]) for step in steps(log)] == [("waiting", [])]


def test_an_empty_store_has_empty_answers(cli):
    assert cli("case", "--json").json == cli("review", "--report", "--json").json == []
    assert cli("review", "--json").json == {"queue": [], "queue_sizes": {}, "compensations": []}


def judge_and_review(log, step, plan):
    for number, (confidence, verdict) in enumerate(plan):
        state = {"case_id": f"{step.contract.version}-{number}", "mail": str(confidence)}
        (step if confidence >= 0.8 else lambda state: held(step, state))(state)
        if verdict:
            changes = {"office": "parks"} if verdict == "correct" else None
            review(log, steps(log, state["case_id"])[0]["id"], verdict, reviewer="clerk", changes=changes)


def test_each_version_has_its_figures_and_only_its_sample_may_set_a_threshold(log, cli, tmp_path):
    plans = {
        1: [(0.9, "accept"), (0.96, "correct"), (0.95, None), (0.6, "reject"), (0.6, None)],
        0: [(0.9, "correct"), (0.6, "accept")],
    }
    for rate, plan in plans.items():
        known = examples(110, 0.8) + examples(20, 0.75, "parks")
        step = routing(log, as_sure_as_told, version=f"rate{rate}", model="m", examples=known, sample_rate=rate)
        step.calibrate()
        judge_and_review(log, step, plan)

    sampled, unsampled = cli("review", "--report", "--json").json

    figures = ("automatic_share", "correction_rate", "automatic_error_rate")
    assert [sampled[name] for name in figures] == pytest.approx([3 / 5, 2 / 3, 1 / 2])
    assert [(band["band"], band["reviewed"], band["correct_share"]) for band in sampled["bands"]] == [
        (0.6, 1, 0),
        (0.9, 2, 0.5),
    ]
    # Somebody looked at an automatic result because it seemed wrong. That says nothing of the others.
    assert [unsampled[name] for name in figures] == [0.5, 0.5, None]
    assert [band["band"] for band in unsampled["bands"]] == [0.6]
    assert "Automatic share 60%" in cli("review", "--report").out

    (path := tmp_path / "routing.jsonl").write_text(cli("review", "--export", "--contract", "routing").out)
    following = routing(log, as_sure_as_told, version=3, model="m", examples=path)
    everything = following.calibrate().levels[0]

    assert len(following.contract.eval_set) == 5
    assert (everything.examples, everything.errors) == (3, 2)


def test_erasing_removes_one_case_of_one_pair_from_every_table(log, cli, sql):
    for town, case in (("north", "c-1"), ("north", "c-10"), ("south", "c-1")):
        with log.turn(case, (town, "desk")):
            waiting = held(routing(log, approvals=1), STATE | {"case_id": case})
            review(log, waiting.judgement, "accept", reviewer="clerk")
    assert cli("erase", "--case", "c-1", "--yes").code == 2  # two pairs have it

    erased = cli("erase", "--case", "c-1", "--user", "north", "--character", "desk", "--yes", "--json").json

    assert erased == {"case": "c-1", "judgements": 1, "reviews": 1, "compensations": 0}
    in_events = "SELECT user_id, JSONExtractString(payload, 'case') FROM events WHERE entity_type = 'judgement'"
    for query in (in_events, "SELECT user_id, turn_id FROM raw_spans", "SELECT user_id, turn_id FROM turn_facts"):
        assert {tuple(row.values()) for row in sql(query)} == {("north", "c-10"), ("south", "c-1")}
