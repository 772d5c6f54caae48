"""A small contract, and a judge that does as it is told."""

from typing import Literal

from pydantic import model_validator

from otel_novaberg.contracts import Contract, Example, Held, Result, checked, read_case

MAIL = "Please close Mill Street for 150 guests."
STATE = {"case_id": "c-1", "mail": MAIL}


class Routing(Result):
    office: Literal["roads", "parks"]
    urgent: bool = False


class Strict(Routing):
    @model_validator(mode="after")
    def parks_take_their_time(self):
        if self.office == "parks" and self.urgent:
            raise ValueError("parks has no urgent desk")
        return self


class Judge:
    """Gives its answer, or what a function makes of the task, and keeps each input that it was asked about."""

    def __init__(self, answer=None, **fields):
        self.answer = {"office": "roads", "confidence": 0.9} | fields if answer is None else answer
        self.asked = []

    def __call__(self, task):
        self.asked.append(task.input)
        return self.answer(task) if callable(self.answer) else self.answer


def contract(**terms):
    """Without a model it needs no threshold, so a sound result passes."""
    return Contract(**{"name": "routing", "version": 1, "output": Routing, "model": None, "sample_rate": 0} | terms)


def routing(log, judge=None, **terms):
    return checked(log, contract(**terms), judge or Judge(), reads=["mail"])


def as_sure_as_told(task):
    """Reads its confidence from the mail."""
    return {"office": "roads", "confidence": float(task.input["mail"])}


def examples(count, confidence, office="roads", **more):
    return [Example(input={"mail": str(confidence)}, expected={"office": office}, **more)] * count


def held(step, state=STATE):
    try:
        handed_on = step(state)
    except Held as stop:
        return stop
    raise AssertionError(f"The step handed on {handed_on}")


def steps(log, case="c-1"):
    return read_case(log, case)["steps"]


def states(log, case="c-1"):
    return [(step["step"], step["state"]) for step in steps(log, case)]
