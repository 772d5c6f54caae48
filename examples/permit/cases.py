"""The three cases that the example plays."""

from examples.permit.office import PAIR, Office
from otel_novaberg.contracts import Held, read_case

CLEAR = {
    "mail": "Hello, we would like to hold a neighbours' party at Mill Street on 12 June. We expect 60 guests. "
    "We are insured.",
    "site_plan": "Plan of Mill Street: 8 tables.",
}
UNSURE = {
    "mail": "Hi! We're thinking of a book swap, probably by Orchard Park or in the lane behind it, on 19 June. "
    "We expect 40 guests.",
    "site_plan": "Plan of Orchard Park: 6 tables.",
}
FIRST_PLAN = {
    "mail": "Good morning, we would like to hold a summer concert at Ferry Lane on 26 June. We expect 180 guests. "
    "We are insured.",
    "site_plan": "Plan of Ferry Lane: 20 tables.",
}
NEW_PLAN = FIRST_PLAN | {"site_plan": "Plan of Ferry Lane: 20 tables and a grill."}


def play_new_plan(office: Office) -> Held | None:
    """The new site plan arrives once the request on the first has gone out."""
    if not _request_sent(office):
        held = office.run("new-plan", **FIRST_PLAN)
        if not _request_sent(office):
            return held
    return office.run("new-plan", **NEW_PLAN)


def play(office: Office) -> dict[str, Held | None]:
    """Take each case as far as it goes without a person."""
    return {
        "clear": office.run("clear", **CLEAR),
        "unsure": office.run("unsure", **UNSURE),
        "new-plan": play_new_plan(office),
    }


def _request_sent(office: Office) -> bool:
    return any(step["acted"] for step in read_case(office.log, "new-plan", PAIR)["steps"])
