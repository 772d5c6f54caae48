"""Stands in for a language model. It reads by rule, is less sure of vague wording, and slips more when less sure."""

import json
import re
from random import Random
from typing import Any

from examples.permit.simulation import BUS_STREETS, CROWD, PLACES
from otel_novaberg.contracts import Task

NAME = "scripted-1"

_VAGUE = {"responsibility": "probably", "completeness": "maybe", "consultation": "Rough sketch"}

Answer = dict[str, Any]


def answer(task: Task) -> Answer:
    """A real judge would send `task.contract.prompt` and `task.input` to `task.contract.model`."""
    right, slip = _READERS[task.contract.name](task)
    wording = json.dumps(task.input, sort_keys=True)
    random = Random(task.contract.name + wording)
    vague = task.contract.name in _VAGUE and _VAGUE[task.contract.name] in wording
    confidence = round(random.uniform(0.5, 0.69) if vague else random.uniform(0.9, 0.99), 2)
    slips = random.random() < (1 - confidence if vague else (1 - confidence) / 5)
    thought = "No later step ever sees this."
    return right | (slip if slips else {}) | {"confidence": confidence, "reasoning": thought}


def _responsibility(task: Task) -> tuple[Answer, Answer]:
    mail = task.input["mail"]
    office, place = next((office, place) for office in PLACES for place in PLACES[office] if place in mail)
    return {"office": office, "evidence": [place]}, {"office": "parks" if office == "roads" else "roads"}


def _completeness(task: Task) -> tuple[Answer, Answer]:
    mail = task.input["mail"]
    passage, insured = re.findall(r"\d+ guests", mail)[0], "We are insured" in mail
    right = {
        "guests": int(passage.split()[0]),
        "complete": insured,
        "evidence": [passage] + ["We are insured"] * insured,
        "open_questions": [] if insured else ["Is the event insured?"],
    }
    return right, {"complete": not insured}


def _consultation(task: Task) -> tuple[Answer, Answer]:
    plan = task.input["site_plan"]
    task.use("bus_routes")
    streets, grills = [street for street in BUS_STREETS if street in plan], re.findall("a grill", plan)
    consult = ["police"] + ["transit"] * bool(streets) + ["fire_brigade"] * bool(grills)
    return {"consult": consult, "evidence": streets + grills or [plan]}, {"consult": consult[:-1]}


def _conditions(task: Task) -> tuple[Answer, Answer]:
    guests, consulted = task.input["completeness"]["guests"], task.input["consultation"]["consult"]
    conditions = ["clean_up"] + ["stewards"] * (guests >= CROWD)
    conditions += ["bus_diversion"] * ("transit" in consulted) + ["fire_lane"] * ("fire_brigade" in consulted)
    return {"conditions": conditions, "evidence": [str(guests), *consulted]}, {"conditions": conditions[:-1]}


def _notice(task: Task) -> tuple[Answer, Answer]:
    given = task.input
    conditions = ", ".join(given["conditions"]["conditions"]).replace("_", " ") or "none"
    text = (
        f"The {given['responsibility']['office']} office permits your event. Conditions: {conditions}. "
        f"The fee is {given['fee']['euros']} euros."
    )
    questions = given["completeness"]["open_questions"]
    return {"text": " ".join([text, *(f"Please tell us: {question}" for question in questions)])}, {}


_READERS = {
    "responsibility": _responsibility,
    "completeness": _completeness,
    "consultation": _consultation,
    "conditions": _conditions,
    "notice": _notice,
}
