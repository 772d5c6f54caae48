"""The threshold, the eval set that it comes from, and the sample above it."""

import json
from random import Random

import pytest
from scipy.stats import beta

from otel_novaberg import UsageError
from otel_novaberg.contracts import Example, review
from otel_novaberg.contracts.contract import read_examples
from otel_novaberg.contracts.gate import is_sampled
from otel_novaberg.contracts.threshold import GRID, RISK, Score, calibrated, error_bound
from tests.contracts.support import Judge, as_sure_as_told, contract, examples, held, routing, steps

SURE_FROM_08 = examples(150, 0.8) + examples(40, 0.75, "parks")
LINE = '{"input": {"mail": "Köln"}, "expected": {"office": "roads"}}'


def case(confidence):
    return {"case_id": f"c-{confidence}", "mail": str(confidence)}


@pytest.mark.parametrize(("errors", "count"), [(0, 1), (0, 104), (8, 424), (50, 60), (400, 20_000)])
def test_the_bound_is_clopper_pearson_with_the_risk_shared_over_the_grid(errors, count):
    assert error_bound(errors, count) == pytest.approx(beta.ppf(1 - RISK / len(GRID), errors + 1, count - errors))


def test_a_judge_just_over_the_target_rarely_gets_a_threshold_and_a_good_one_mostly_does():
    random = Random(1)

    def share_with_a_threshold(error_rate, sets):
        drawn_sets = (
            [Score(random.uniform(0.4, 1), random.random() >= error_rate) for _ in range(300)] for _ in range(sets)
        )
        return sum(calibrated(scores, 0.1).threshold is not None for scores in drawn_sets) / sets

    assert share_with_a_threshold(0.101, 200) <= RISK
    assert share_with_a_threshold(0.02, 20) >= 0.9


@pytest.mark.parametrize("errors_in_50", [0, 1])
def test_the_number_of_examples_needed_would_be_enough(errors_in_50):
    def scores(count):
        return [Score(0.9, place % 50 < 50 - errors_in_50) for place in range(count)]

    needed = calibrated(scores(50), 0.05).examples_needed

    assert calibrated(scores(needed), 0.05).threshold is not None
    assert calibrated(scores(needed * 3 // 4), 0.05).threshold is None


def test_the_threshold_goes_as_low_as_the_examples_and_no_lower():
    sure = [Score(0.96, True)] * 200

    assert calibrated(sure, 0.05).threshold == 0.95
    assert calibrated(sure + [Score(0.65, True)] * 20, 0.05).threshold == 0.6
    assert calibrated(sure + [Score(0.65, False)] * 20, 0.05).threshold == 0.95


def test_more_examples_are_not_asked_of_a_judge_that_is_too_often_wrong():
    found = calibrated([Score(0.99, place % 5 > 0) for place in range(500)], 0.05)

    assert (found.threshold, found.examples_needed) == (None, None)
    assert "will not help" in str(found)


def test_results_pass_from_the_lowest_threshold_that_the_examples_bear_out(log):
    judge = Judge(as_sure_as_told)
    step = routing(log, judge, model="m", examples=SURE_FROM_08)
    assert "calibrate()" in held(step, case(0.99)).reason

    assert step.calibrate().threshold == 0.8
    assert step(case(0.8))["routing"]["office"] == "roads"
    assert held(step, case(0.79)).reason == "Confidence 0.79 is below the threshold of 0.8."

    judge.asked.clear()
    assert routing(log, judge, model="m", examples=SURE_FROM_08).calibrate().threshold == 0.8
    assert judge.asked == []


def test_with_too_few_random_examples_a_person_sees_every_result(log, cli):
    chosen_by_hand = examples(500, 1.0, sampled=False)
    one_repeated = examples(500, 1.0, id="same")
    step = routing(log, as_sure_as_told, model="m", examples=examples(19, 1.0) + chosen_by_hand + one_repeated)

    assert step.calibrate().threshold is None
    assert "at least 104 randomly sampled examples to show, and there are 20." in held(step, case(1.0)).reason
    assert cli("review", "--report", "--json").json[0]["examples_needed"] == 104


def test_a_sampled_result_is_queued_without_holding_its_case(log):
    routing(log, sample_rate=1)(case(1))
    routing(log, sample_rate=0, version=2)(case(2))

    (sampled,), (other,) = steps(log, "c-1"), steps(log, "c-2")

    assert (sampled["state"], sampled["queued"]) == ("accepted", True)
    assert (other["state"], other["queued"]) == ("accepted", False)
    assert not review(log, sampled["id"], "accept", reviewer="clerk")["queued"]


def test_the_sample_has_its_rate_and_follows_its_seed():
    def sample(seed):
        terms = contract(sample_rate=0.1, seed=seed)
        return {number for number in range(5000) if is_sampled(terms, str(number))}

    assert 430 < len(sample(1)) < 570
    assert sample(1) == sample(1) != sample(2)


@pytest.mark.parametrize(
    "saved",
    [
        f"{LINE}\n{LINE}".encode(),
        f"{LINE}\r\n\r\n{LINE}\r\n".encode("utf-8-sig"),
        f"{LINE}\r\n{LINE}\r\n".encode("utf-16"),
        json.dumps([json.loads(LINE)] * 2, indent=2).encode(),
    ],
    ids=["plain", "notepad", "powershell", "array"],
)
def test_an_eval_set_is_read_as_people_save_it(tmp_path, saved):
    (path := tmp_path / "examples.jsonl").write_bytes(saved)

    assert read_examples(path) == [Example(input={"mail": "Köln"}, expected={"office": "roads"})] * 2


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (f"{LINE}\n{LINE[:-5]}".encode(), "line 2"),
        (f"{LINE}\n{LINE.replace('expected', 'expect')}".encode(), "example 2: Unknown key 'expect'"),
        (b'{"input": {"mail": "x"}}', "'expected' is missing"),
        (b'{"input": {}, "expected": {"office": "roads"}, "sampled": "false"}', "true or false"),
    ],
)
def test_a_broken_eval_set_names_the_place_and_the_cause(tmp_path, saved, cause):
    (path := tmp_path / "examples.jsonl").write_bytes(saved)

    with pytest.raises(UsageError, match=cause):
        read_examples(path)
