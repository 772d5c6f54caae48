"""What reviews show of a threshold, and what follows from it."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.thresholds import first_verdict
from otel_novaberg.contracts import erase_case, gate, review
from otel_novaberg.contracts.safety import Checks, Safety
from tests.contracts.support import as_sure_as_told, examples, held, routing, steps
from tests.page.conftest import client_of


def verdicts(error_rate, **reviewer):
    return [first_verdict(seed, error_rate, 400, **reviewer)[0] for seed in range(100)]


def test_in_simulation_a_bad_threshold_is_seldom_safe_and_a_good_one_is_within_400_reviews():
    assert verdicts(0.051).count(Safety.SAFE) <= 5
    assert verdicts(0.051, skips_wrong=0.8).count(Safety.SAFE) <= 5
    assert verdicts(0.049).count(Safety.NOT_SAFE) <= 5
    assert verdicts(0.01).count(Safety.SAFE) >= 95


def test_hand_picked_errors_can_show_a_threshold_unsafe_but_one_early_error_does_not():
    def status(automatic, wrong, sample_right):
        sample = {"sample_right": sample_right, "sample_wrong": 0, "sample_skipped": 0}
        return Checks(target_error=0.05, automatic=automatic, automatic_wrong=wrong, **sample).status()

    assert status(40, 9, 3) == status(40, 10, 3) == "not safe"
    assert status(3, 1, 0) == status(2000, 105, 200) == "too few checks"
    assert status(2000, 9, 200) == "safe"


def calibrated(log, **terms):
    step = routing(log, as_sure_as_told, model="m", examples=examples(110, 0.9), target_error=0.05, **terms)
    step.calibrate()
    return step


def case(number, confidence=0.9):
    return {"case_id": f"c-{number}", "mail": str(confidence)}


def decide(log, number, verdict):
    review(log, steps(log, f"c-{number}")[-1]["id"], verdict, reviewer="clerk")


def test_an_unsafe_threshold_passes_nothing_more_in_any_process_until_a_new_version(log, open_log, cli):
    step, elsewhere = calibrated(log), calibrated(open_log())
    for state in (case(0), case(1), case(2), case(3), case(3, 0.95)):
        step(state)
    decide(log, 0, "reject")
    assert elsewhere(case(4))

    for number in (1, 2, 3, 4):
        decide(log, number, "reject")

    (version,) = cli("review", "--report", "--json").json
    assert (version["status"], version["error_interval"][0] > 0.05) == ("not safe", True)
    for shown in (cli("review", "--report").out, client_of(log).get("/contracts").text):
        assert "Threshold: not safe." in shown
        assert version["status_reason"] in " ".join(shown.split())
        assert "bounds the error rate" not in shown
    with ThreadPoolExecutor() as pool:  # each waits for the store to clear its disk
        list(pool.map(partial(erase_case, log), ("c-0", "c-1")))
    assert "unsafe" in held(elsewhere, case(5)).reason
    assert held(step, case(3)).state == "waiting"  # an input that comes back
    assert calibrated(log, version=2)(case(5))


def test_a_step_stops_a_threshold_that_the_reviewers_process_did_not(log, monkeypatch):
    step = calibrated(log)
    with monkeypatch.context() as patch:
        patch.setattr(gate, "stop_if_unsafe", lambda *_: None)
        for number in range(4):
            step(case(number))
            decide(log, number, "reject")

    assert held(calibrated(log), case(4)).state == "waiting"


def test_the_sample_counts_what_was_skipped_but_not_what_is_still_to_come(log, cli):
    step = calibrated(log, sample_rate=1)
    for state in (case(0), case(1), case(2), case(3), case(1, 0.95)):
        step(state)

    decide(log, 2, "accept")

    (version,) = cli("review", "--report", "--json").json
    counts = [version[f"sample_{name}"] for name in ("right", "wrong", "skipped", "stale")]
    assert (version["status"], counts) == ("too few checks", [1, 0, 1, 1])
