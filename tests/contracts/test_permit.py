"""The permit example, from a mail to the notice. The model is scripted and the cases are simulated."""

import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from examples.permit import contracts, model
from examples.permit.__main__ import main
from examples.permit.cases import CLEAR, FIRST_PLAN, NEW_PLAN
from examples.permit.simulation import applications
from otel_novaberg import Limits
from otel_novaberg.contracts import read_case, review
from otel_novaberg.contracts.checks import judge_and_validate
from otel_novaberg.contracts.gate import decide, register
from tests.contracts.support import held, states, steps

CHAIN = ["responsibility", "completeness", "consultation", "conditions", "fee", "notice"]

# Runs the clear case, notes each model call and letter in a diary, and is killed at the given point.
CLERK = """
import os, signal, sys
from pathlib import Path

from examples.permit import cases, model, office
from otel_novaberg import connect

store, folder, fatal = sys.argv[1], Path(sys.argv[2]), sys.argv[3]

def reached(point):
    if point == fatal:
        os.kill(os.getpid(), signal.SIGKILL)

def note(line):
    with (folder / "diary").open("a") as diary:
        print(line, file=diary)

def judge(task):
    reached(f"before {task.contract.name}")
    note(task.contract.name)
    return model.answer(task)

class Mortal(office.Office):
    def send_request(self, action):
        super().send_request(action)
        reached("after the letter")

with connect(store, office.PROFILE) as log:
    print(Mortal(log, folder / "outbox", judge).run("clear", **cases.CLEAR).step)
"""


def letters(outbox, kind):
    return {path: (path.read_text(), path.stat().st_mtime_ns) for path in outbox.glob(f"{kind}-*")}


def test_a_clear_case_needs_only_the_signature(office):
    stop = office.run("clear", **CLEAR)

    assert states(office.log, "clear") == [*((step, "accepted") for step in CHAIN[:-1]), ("notice", "waiting")]
    assert letters(office.outbox, "notice") == {}

    review(office.log, stop.judgement, "accept", reviewer="head of office")

    assert office.run("clear", **CLEAR) is None
    assert [len(step["reviews"]) for step in steps(office.log, "clear")] == [0, 0, 0, 0, 0, 1]
    ((notice, _),) = letters(office.outbox, "notice").values()
    assert "The roads office permits your event. Conditions: clean up. The fee is 50 euros." in notice


def test_an_open_question_is_handed_on_and_holds_nothing(office):
    stop = office.run("uninsured", **CLEAR | {"mail": CLEAR["mail"].removesuffix(" We are insured.")})

    assert stop.step == "notice"
    assert "Please tell us: Is the event insured?" in steps(office.log, "uninsured")[-1]["result"]["text"]


def test_a_killed_case_resumes_without_a_second_model_call_or_letter(office, store, tmp_path):
    def clerk(fatal):
        command = [sys.executable, "-c", CLERK, store, tmp_path, fatal]
        return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)

    def killed(fatal):
        with clerk(fatal) as process:
            return process.wait() == -signal.SIGKILL

    assert killed("before completeness")
    assert states(office.log, "clear") == [("responsibility", "accepted")]
    assert killed("after the letter")
    sent = letters(office.outbox, "request")

    with clerk("never") as one, clerk("never") as other:
        assert [one.stdout.read(), other.stdout.read()] == ["notice\n"] * 2

    assert (tmp_path / "diary").read_text().split() == [step for step in CHAIN if step != "fee"]
    assert len(sent) == 1
    assert letters(office.outbox, "request") == sent


def test_a_new_site_plan_is_judged_again_and_the_request_is_compensated(office):
    office.run("fair", **FIRST_PLAN)
    (first_request,) = letters(office.outbox, "request")
    assert read_case(office.log, "fair")["compensations"] == []

    office.run("fair", **NEW_PLAN)

    assert (
        states(office.log, "fair")
        == [
            ("responsibility", "accepted"),  # it reads the mail alone
            *((step, "stale") for step in CHAIN[1:]),
            *((step, "accepted") for step in CHAIN[1:-1]),
            ("notice", "waiting"),
        ]
    )
    (owed,) = read_case(office.log, "fair")["compensations"]
    assert (owed["step"], owed["state"], f"request-{owed['id']}") == ("consultation", "open", first_request.stem)
    (second_request,) = letters(office.outbox, "request").keys() - {first_request}
    assert "fire_brigade" in second_request.read_text()


def test_automatic_results_of_fresh_cases_stay_under_the_target(office):
    """The store would take minutes for them all. So they meet the gate directly, and a few also go through the step."""
    fresh = applications(1000, seed=2)
    for step in office.steps[:4]:
        contract, registration = step.contract, register(office.log.runtime.store, step.contract)
        right, states_by_gate = defaultdict(list), defaultdict(list)
        for number, case in enumerate(fresh):
            state = case.state | {"case_id": f"{contract.name}-{number}"}
            found = judge_and_validate(model.answer, contract, step._input(state, "The state"), Limits())
            passage, _ = decide(contract, registration, found)
            right[passage].append(case.truth[contract.name].items() <= found.result.items())
            states_by_gate[passage].append(state)

        assert len(right["automatic"]) > len(fresh) / 2
        assert 1 - mean(right["automatic"]) < contract.target_error
        assert all(step(state) for state in states_by_gate["automatic"][:2])
        if contract is not contracts.CONDITIONS:  # which is sound at any confidence
            assert 1 - mean(right["automatic"] + right["held"]) > contract.target_error
            assert held(step, states_by_gate["held"][0]).state == "waiting"


def test_the_program_plays_three_cases_and_goes_on_after_a_review(store, cli):
    def shown(case):
        found = cli("case", case, "--json").json
        return [(step["step"], step["state"]) for step in found["steps"]], len(found["compensations"])

    main(["--store", store])

    assert shown("clear") == ([*((step, "accepted") for step in CHAIN[:-1]), ("notice", "waiting")], 0)
    assert shown("unsure") == ([("responsibility", "waiting")], 0)
    new_plan = shown("new-plan")
    assert ("consultation", "stale") in new_plan[0]
    assert new_plan[1] == 1

    assert cli("review", "unsure", "--accept").code == 0
    main(["--store", store])

    assert shown("unsure")[0][-1] == ("notice", "waiting")
    assert shown("new-plan") == new_plan


def test_the_search_answers_about_judgements_like_any_other_record(cli, store):
    main(["--store", store])

    stale, chain, unknown = (
        cli("search", question, "--json").json
        for question in ("stale", '{"kind": "why", "turn_id": "new-plan"}', "Was the mayor there?")
    )

    assert {row["turn_id"] for row in stale["rows"]} == {row["turn_id"] for row in chain["rows"]} == {"new-plan"}
    assert (unknown["status"], unknown["rows"]) == ("not_understood", [])
