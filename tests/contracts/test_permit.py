"""The permit example, from a mail to the notice. The model is scripted and the cases are simulated."""

import json
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

import pytest

from examples.permit import contracts, model
from examples.permit.__main__ import main
from examples.permit.cases import CLEAR
from examples.permit.office import PROFILE, Office
from examples.permit.simulation import applications
from otel_novaberg import Limits
from otel_novaberg.contracts import read_case, review
from otel_novaberg.contracts.checks import judge_and_validate
from otel_novaberg.contracts.gate import decide, register
from tests.contracts.support import held, states, steps

CHAIN = ["responsibility", "completeness", "consultation", "conditions", "fee", "notice"]


@pytest.fixture(scope="module")
def store(engine):
    """The program has calibrated the contracts and played its three cases. Each test goes on with a case of its own."""
    with engine.empty_store() as address:
        main(["--store", address])
        yield address


@pytest.fixture
def office(open_log):
    log = open_log(PROFILE)
    return Office(log, log.runtime.location.home / "outbox")


def letters(outbox, kind):
    return {path: (path.read_text(), path.stat().st_mtime_ns) for path in outbox.glob(f"{kind}-*")}


def test_a_clear_case_needs_only_the_signature(office):
    assert states(office.log, "clear") == [*((step, "accepted") for step in CHAIN[:-1]), ("notice", "waiting")]
    assert letters(office.outbox, "notice") == {}

    review(office.log, "clear", "accept", reviewer="head of office")

    assert office.run("clear", **CLEAR) is None
    assert [len(step["reviews"]) for step in steps(office.log, "clear")] == [0, 0, 0, 0, 0, 1]
    ((notice, _),) = letters(office.outbox, "notice").values()
    assert "The roads office permits your event. Conditions: clean up. The fee is 50 euros." in notice


def test_an_open_question_is_handed_on_and_holds_nothing(office):
    stop = office.run("uninsured", **CLEAR | {"mail": CLEAR["mail"].removesuffix(" We are insured.")})

    assert stop.step == "notice"
    assert "Please tell us: Is the event insured?" in steps(office.log, "uninsured")[-1]["result"]["text"]


@pytest.fixture
def run(store, tmp_path):
    command, pipes = [sys.executable, "-m", "tests.contracts.clerk", store, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdin=pipes, stdout=pipes, text=True) as clerks:

        def exit_codes(*fatal_points):
            print(json.dumps(fatal_points), file=clerks.stdin, flush=True)
            return json.loads(clerks.stdout.readline())

        yield exit_codes


def test_a_killed_case_resumes_without_a_second_model_call_or_letter(office, run, tmp_path):
    assert run("before completeness") == [-signal.SIGKILL]
    assert states(office.log, "killed") == [("responsibility", "accepted")]
    assert run("after the letter") == [-signal.SIGKILL]
    sent = letters(tmp_path / "outbox", "request")

    assert run("never", "never") == [0, 0]

    assert (tmp_path / "diary").read_text().split() == [step for step in CHAIN if step != "fee"]
    assert len(sent) == 1
    assert letters(tmp_path / "outbox", "request") == sent


def test_a_new_site_plan_is_judged_again_and_the_request_is_compensated(office):
    assert (
        states(office.log, "new-plan")
        == [
            ("responsibility", "accepted"),  # it reads the mail alone
            *((step, "stale") for step in CHAIN[1:]),
            *((step, "accepted") for step in CHAIN[1:-1]),
            ("notice", "waiting"),
        ]
    )
    (owed,) = read_case(office.log, "new-plan")["compensations"]
    assert (owed["step"], owed["state"]) == ("consultation", "open")
    requests = {path.stem: text for path, (text, _) in letters(office.outbox, "request").items() if "Ferry" in text}
    assert "grill" not in requests.pop(f"request-{owed['id']}")
    (second_request,) = requests.values()
    assert "fire_brigade" in second_request
    assert read_case(office.log, "clear")["compensations"] == []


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


def test_the_program_goes_on_after_a_review_and_leaves_the_rest_as_it_is(store, cli):
    def shown(case):
        found = cli("case", case, "--json").json
        return [(step["step"], step["state"]) for step in found["steps"]], found["compensations"]

    new_plan = shown("new-plan")
    assert shown("unsure") == ([("responsibility", "waiting")], [])

    assert cli("review", "unsure", "--accept").code == 0
    main(["--store", store])

    assert shown("unsure")[0][-1] == ("notice", "waiting")
    assert shown("new-plan") == new_plan


def test_the_search_answers_about_judgements_like_any_other_record(cli):
    stale, chain, unknown = (
        cli("search", question, "--json").json
        for question in ("stale", '{"kind": "why", "turn_id": "new-plan"}', "Was the mayor there?")
    )

    assert {row["turn_id"] for row in stale["rows"]} == {row["turn_id"] for row in chain["rows"]} == {"new-plan"}
    assert (unknown["status"], unknown["rows"]) == ("not_understood", [])
