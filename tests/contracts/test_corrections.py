"""A correction is checked by the contract's type, also in a process that has only the store."""

from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from otel_novaberg import UsageError
from otel_novaberg.contracts import Result, review
from tests.contracts.support import STATE, Judge, Strict, held, routing, steps


class Stall(BaseModel):
    opens: date
    tables: int = 1


class Permit(Result):
    day: date | None = Field(ge=date(2027, 1, 1))
    guests: int = Field(ge=1)
    metres: float
    fee: Decimal = Field(ge=0, decimal_places=2)
    stalls: list[Stall]


PERMIT = {"day": "2027-06-12", "guests": 150, "metres": 2.5, "fee": "25.00", "stalls": [], "confidence": 1}


def test_a_correction_that_is_ambiguous_or_breaks_the_type_is_refused_with_its_cause(log, open_log, cli):
    step = routing(log, Judge(PERMIT), output=Permit, approvals=1)
    waiting = held(step).judgement

    for change, cause in (
        ("day=5.1.2027", "which number is the day"),
        ("guests=1.000", "ambiguous"),
        ("metres=1,250", "ambiguous"),
        ("fee=1.000", "ambiguous"),
        ("metres=NaN", "takes a number"),
    ):
        ran = cli("review", waiting, "--correct", change)
        assert (ran.code, cause in " ".join(ran.err.split())) == (2, True), ran
    reviewers = open_log()
    for changes, cause in (
        ({"day": "2027-02-30"}, "year-month-day"),
        ({"day": "1830297600"}, "year-month-day"),
        ({"day": "2026-12-31"}, "2027-01-01"),
        ({"guests": 1.0}, "integer"),
        ({"guests": 0}, "minimum"),
        ({"fee": "-1"}, "greater than or equal to 0"),
        ({"fee": "0.125"}, "2 decimal places"),
        ({"stalls": [{"opens": "5.1.2027"}]}, "stalls.0.opens"),
        ({"stalls": [{"opens": "2027-01-05", "tabels": 2}]}, "tabels"),
    ):
        with pytest.raises(UsageError, match=cause):
            review(reviewers, waiting, "correct", reviewer="clerk", changes=changes)
    assert steps(log)[0]["reviews"] == []

    saved = cli("review", waiting, "--correct", "day=2027-01-05", "--correct", "guests=1000", "--correct", "fee=9.50")

    assert "Saved: guests is 1000" in saved.out
    assert "not confirmed" not in saved.out
    assert step(STATE)["routing"].items() >= {"day": "2027-01-05", "guests": 1000, "fee": "9.50"}.items()


def test_a_correction_is_not_confirmed_until_the_python_validators_have_passed_it(log, open_log):
    step, reviewers = routing(log, Judge(urgent=True), output=Strict, approvals=1), open_log()
    waiting = held(step).judgement
    with pytest.raises(UsageError, match="no urgent desk"):
        review(log, waiting, "correct", reviewer="clerk", changes={"office": "parks"})

    saved = review(reviewers, waiting, "correct", reviewer="clerk", changes={"office": "parks"})

    assert (saved["unconfirmed"], "not confirmed" in saved["reason"]) == (True, True)
    assert "no urgent desk" in held(step).reason
    assert [(one["state"], one["queued"], one["result"]["office"]) for one in steps(log)] == [
        ("refused", True, "parks")
    ]
    assert review(reviewers, waiting, "correct", reviewer="clerk", changes={"urgent": False})["unconfirmed"]
    assert step(STATE)["routing"]["office"] == "parks"
    assert not steps(log)[0]["unconfirmed"]


def test_the_correction_rate_counts_every_correction(log, cli):
    step = routing(log, approvals=2)
    first, second, third = (held(step, STATE | {"case_id": name}).judgement for name in "abc")
    review(log, first, "correct", reviewer="clerk", changes={"office": "parks"})
    review(log, second, "correct", reviewer="clerk", changes={"open_questions": ["When?"]})
    for judgement, reviewer in ((second, "deputy"), (third, "clerk"), (third, "deputy")):
        review(log, judgement, "accept", reviewer=reviewer)

    (version,) = cli("review", "--report", "--json").json

    assert (version["corrected"], version["reviewed"], version["status"]) == (2, 3, None)
