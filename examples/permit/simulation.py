"""Simulated applications, each with the facts that its wording was made from."""

from dataclasses import dataclass
from random import Random
from typing import Any

PLACES = {
    "roads": ("Mill Street", "Ferry Lane", "Station Road"),
    "parks": ("Orchard Park",),
    "markets": ("Corn Market",),
}
BUS_STREETS = ("Station Road",)
CROWD = 150  # from this many guests on, an event needs stewards

_OCCASIONS = ("a neighbours' party", "a children's fair", "a summer concert", "a book swap", "a long table dinner")
_VAGUE_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Application:
    mail: str
    site_plan: str
    truth: dict[str, dict[str, Any]]  # the right result of each step that a model judges

    @property
    def state(self) -> dict[str, Any]:
        """The state that a flawless chain would reach."""
        return {"mail": self.mail, "site_plan": self.site_plan, **self.truth}


def applications(count: int, seed: int) -> list[Application]:
    random = Random(seed)
    return [_application(random) for _ in range(count)]


def _application(random: Random) -> Application:
    office = random.choice(("roads", "roads", "parks", "markets"))
    place, guests = random.choice(PLACES[office]), random.randrange(20, 300)
    insured, grill = random.random() < 0.8, random.random() < 0.4
    where = f"probably somewhere around {place}" if random.random() < _VAGUE_SHARE else f"at {place}"
    hedge = "maybe " if random.random() < _VAGUE_SHARE else ""
    mail = (
        f"Hello, we would like to hold {random.choice(_OCCASIONS)} {where} on {random.randrange(1, 29)} June. "
        f"We expect {hedge}{guests} guests.{' We are insured.' if insured else ''}"
    )
    kind = "Rough sketch" if random.random() < _VAGUE_SHARE else "Plan"
    site_plan = f"{kind} of {place}: {random.randrange(2, 30)} tables{' and a grill' if grill else ''}."
    consult = ["police"] + ["transit"] * (place in BUS_STREETS) + ["fire_brigade"] * grill
    conditions = ["clean_up"] + ["stewards"] * (guests >= CROWD)
    conditions += ["bus_diversion"] * (place in BUS_STREETS) + ["fire_lane"] * grill
    truth: dict[str, dict[str, Any]] = {
        "responsibility": {"office": office},
        "completeness": {"guests": guests, "complete": insured},
        "consultation": {"consult": consult},
        "conditions": {"conditions": conditions},
    }
    return Application(mail=mail, site_plan=site_plan, truth=truth)
