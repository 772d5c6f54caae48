"""What passes the hand-over, and what the record says of the rest."""

import json
from dataclasses import replace

import pytest
from langchain_core.tools import tool
from pydantic import Field

from otel_novaberg import Limits, UsageError
from otel_novaberg.contracts import Contract, Example, Result, checked, review
from otel_novaberg.contracts.checks import judge_and_validate
from tests.contracts.support import MAIL, STATE, Judge, Routing, contract, held, routing, steps

SOUND = {"office": "roads", "confidence": 0.9}


def problems(judge, **terms):
    return " ".join(judge_and_validate(judge, contract(**terms), {"mail": MAIL}, Limits()).problems)


@pytest.mark.parametrize("answer", [SOUND, json.dumps(SOUND), Routing(**SOUND)], ids=["mapping", "json", "model"])
def test_a_sound_answer_passes_in_any_form(answer):
    assert problems(Judge(answer)) == ""


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (SOUND | {"office": "moon"}, "office: Input should be 'roads' or 'parks'"),
        ({"office": "roads"}, "confidence: Field required"),
        (SOUND | {"confidence": 90}, "confidence: Input should be less than or equal to 1"),
        (SOUND | {"confidence": float("nan")}, "confidence"),
        ("Sure! The office is roads.", "Invalid JSON"),
        (lambda task: None, "as a whole"),
        (lambda task: Routing.model_validate({"office": "moon"}), "office"),
        (lambda task: Routing.model_construct(office="moon", confidence=1), "office"),
        (SOUND | {"evidence": ["Ferry Lane"]}, "The evidence 'Ferry Lane' is not in the input."),
        (SOUND | {"evidence": ["50 guests"]}, "'50 guests' is not in the input"),
        (SOUND | {"evidence": ["mail"]}, "'mail' is not in the input"),
        (SOUND | {"evidence": [" "]}, "is not in the input"),
        (SOUND | {"open_questions": ["x" * 2**21]}, "past the limit"),
    ],
)
def test_a_breach_is_named(answer, cause):
    assert cause in problems(Judge(answer))


def test_evidence_may_differ_in_case_and_spacing():
    assert problems(Judge(evidence=["mill\n street", "150 guests"])) == ""


def test_a_langchain_tool_outside_the_contract_never_runs_even_if_the_judge_hides_that():
    ran = []

    @tool
    def send_mail(to: str) -> str:
        """Send a mail."""
        ran.append(to)
        return "sent"

    def judge(task):
        try:
            send_mail.invoke({"to": "police"})
        finally:
            return SOUND  # noqa: B012

    assert problems(judge, tools=["map"]) == "The tool 'send_mail' is outside the contract."
    assert ran == []
    assert problems(judge, tools=["send_mail"]) == ""
    assert ran == ["police"]


def test_only_the_result_is_handed_on_or_stored(log, sql):
    class Thoughtful(Routing):
        scratch: str = Field(exclude=True)

    judge = Judge(reasoning="private musing", scratch="private musing", open_questions=["When?"])

    update = routing(log, judge, output=Thoughtful)(STATE | {"diary": "not for this step"})

    assert update == {"routing": SOUND | {"urgent": False, "open_questions": ["When?"], "evidence": []}}
    assert judge.asked == [{"mail": MAIL}]
    stored = str(sql("SELECT * FROM events") + sql("SELECT * FROM raw_spans"))
    assert "roads" in stored
    assert "private musing" not in stored
    assert "not for this step" not in stored


def test_a_refusal_is_recorded_with_its_cause_and_only_a_correction_lifts_it(log, sql):
    judge = Judge(lambda task: task.use("shell"))
    step = routing(log, judge)

    stop = held(step)

    assert (stop.state, stop.reason) == ("refused", "The tool 'shell' is outside the contract.")
    assert sql("SELECT outcome, reason FROM records") == [{"outcome": "failed", "reason": stop.reason}]
    with pytest.raises(UsageError, match="not accepted"):
        review(log, stop.judgement, "accept", reviewer="clerk")
    review(log, stop.judgement, "correct", reviewer="clerk", changes={"office": "parks", "confidence": 1})
    assert step(STATE)["routing"]["office"] == "parks"
    assert len(judge.asked) == 1


def test_a_judge_that_fails_leaves_no_judgement_and_is_asked_again(log, sql):
    def down(task):
        raise TimeoutError("no answer")

    with pytest.raises(TimeoutError):
        routing(log, down)(STATE)

    assert steps(log) == []
    assert sql("SELECT outcome FROM records") == [{"outcome": "failed"}]
    assert routing(log)(STATE)["routing"]["office"] == "roads"


def test_odd_values_are_stored_and_secrets_are_not(log, sql):
    mail = {"text": "Köln 内部 \ud83e postgres://ada:hunter2pass@db/x", "numbers": [float("nan"), 2**64]}
    judge = Judge(evidence=["Köln 内部", "postgres://ada:hunter2pass@db/x"], open_questions=["password=hunter2pass?"])
    step = routing(log, judge)

    first, second = (step(STATE | {"mail": mail}) for _ in range(2))

    assert first == second
    assert [asked["mail"]["text"] for asked in judge.asked] == [mail["text"]]
    assert steps(log)[0]["input"]["mail"]["text"].startswith("Köln 内部")
    assert "hunter2pass" not in str(sql("SELECT * FROM events") + sql("SELECT * FROM raw_spans"))


def test_a_state_that_cannot_be_judged_is_named_before_any_model_call(log):
    judge, loop = Judge(), {}
    loop["self"] = loop

    for state, cause in (
        ({"mail": MAIL}, "no 'case_id'"),
        ({"case_id": 7}, "no 'mail'"),
        (STATE | {"mail": loop}, "contains itself"),
        (STATE | {"mail": object()}, "cannot be written as JSON"),
    ):
        with pytest.raises(UsageError, match=cause):
            routing(log, judge)(state)
    assert judge.asked == []


def test_the_fingerprint_follows_every_part_and_nothing_else():
    class Other(Result):
        office: str

    base = contract(tools=["a", "b"])
    changes = {
        "output": Other,
        "prompt": "Think twice.",
        "tools": ["a"],
        "model": "m-2",
        "examples": [Example(input={"mail": "x"}, expected={"office": "roads"})],
        "reviewers": ["clerk"],
        "approvals": 1,
        "target_error": 0.01,
        "sample_rate": 0.5,
        "version": 2,
    }

    assert len({base.fingerprint, *(replace(base, **{k: v}).fingerprint for k, v in changes.items())}) == 11
    assert contract(tools=("b", "a")).fingerprint == base.fingerprint


def test_a_change_without_a_new_version_holds_every_result(log, sql, caplog):
    routing(log, prompt="One.")(STATE)

    stop = held(routing(log, prompt="Two."), STATE | {"case_id": "c-2"})
    routing(log, prompt="Two.", version=2)(STATE | {"case_id": "c-3"})

    assert "changed without a new version (prompt)" in stop.reason
    assert "changed without a new version" in caplog.text
    assert [row["labels"]["contract_fingerprint"] for row in sql("SELECT labels FROM records ORDER BY time")] == [
        contract(prompt="One.").fingerprint,
        contract(prompt="Two.").fingerprint,
        contract(prompt="Two.", version=2).fingerprint,
    ]


@pytest.mark.parametrize(
    ("terms", "advice"),
    [
        ({"name": "a/b"}, "letters, digits"),
        ({"output": dict}, "subclass of"),
        ({"tools": "map"}, "list of names"),
        ({"target_error": 5}, "between 0 and 1"),
        ({"approvals": 2, "reviewers": ["clerk", "Clerk"]}, "two reviewers"),
        ({"examples": [Example(input={}, expected={"ofice": "roads"})]}, "office"),
        ({"examples": [{"input": {}}]}, "list of Example"),
    ],
)
def test_a_wrong_contract_says_what_to_change(terms, advice):
    with pytest.raises(UsageError, match=advice):
        Contract(**{"name": "routing", "version": 1, "output": Routing, "model": "m"} | terms)


def test_a_wrong_step_says_what_to_change(log):
    for options, advice in (
        ({"reads": "mail"}, "list of paths"),
        ({"reads": ["routing.office"]}, "pass writes="),
        ({"reads": ["mail"], "act": print}, "act= and undo= together"),
    ):
        with pytest.raises(UsageError, match=advice):
            checked(log, contract(), Judge(), **options)
