"""The six contracts of the permit."""

from typing import Literal

from pydantic import Field

from examples.permit import model
from examples.permit.simulation import applications
from otel_novaberg.contracts import Contract, Example, Result


class Responsibility(Result):
    office: Literal["roads", "parks", "markets"]


class Completeness(Result):
    guests: int = Field(ge=1)
    complete: bool


class Consultation(Result):
    consult: list[Literal["police", "transit", "fire_brigade"]]


class Conditions(Result):
    conditions: list[Literal["clean_up", "stewards", "bus_diversion", "fire_lane"]]


class Fee(Result):
    euros: int = Field(ge=0)


class Notice(Result):
    text: str


_EVAL_CASES = applications(600, seed=1)


def _measured(name: str, output: type[Result], prompt: str, tools: tuple[str, ...] = ()) -> Contract:
    return Contract(
        name=name,
        version="1",
        output=output,
        prompt=prompt,
        model=model.NAME,
        tools=tools,
        examples=[Example(input=case.state, expected=case.truth[name]) for case in _EVAL_CASES],
        target_error=0.05,
        sample_rate=0.1,
    )


RESPONSIBILITY = _measured("responsibility", Responsibility, "Which office looks after the place in this mail?")
COMPLETENESS = _measured("completeness", Completeness, "How many guests come? Is the event insured? Ask what is open.")
CONSULTATION = _measured("consultation", Consultation, "Who must be heard on this site plan?", ("bus_routes",))
CONDITIONS = _measured("conditions", Conditions, "Which conditions do the crowd and those consulted call for?")
FEE = Contract(name="fee", version="1", output=Fee, model=None, sample_rate=0)
NOTICE = Contract(name="notice", version="1", output=Notice, prompt="Draft the notice.", model=model.NAME, approvals=1)
