"""The stored form of a judgement, with its reviews and outward actions. These fields are the payload of its events."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from otel_novaberg.contracts.contract import Result
from otel_novaberg.contracts.values import Json
from otel_novaberg.model.record import Pair

UNCONFIRMED = (
    "The correction is not confirmed yet: the contract's Python validators check it when the case runs again. "
    "If they refuse it, it returns to the queue."
)
_ACTION_IN_DOUBT = "Run the case again to learn whether its action still stands or needs a compensation."


class State(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    WAITING = "waiting"
    REFUSED = "refused"  # it broke its contract, and waits for a person to correct or reject it
    REJECTED = "rejected"
    STALE = "stale"


class Gate(StrEnum):
    """What the hand-over did with the result as the judge gave it."""

    AUTOMATIC = "automatic"
    HELD = "held"
    REFUSED = "refused"


class ReviewAction(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    REJECT = "reject"


@dataclass(frozen=True, kw_only=True)
class Signature:
    name: str
    source: str  # where the name came from: `api`, `login` or `typed`
    time: datetime
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Review:
    verdict: ReviewAction
    by: Signature
    corrected: Json | None = None


@dataclass(frozen=True, kw_only=True)
class Compensation:
    what: str
    why: str
    opened: datetime
    done: Signature | None = None


@dataclass(frozen=True, kw_only=True)
class Act:
    """One outward action. Until it is *done*, it may or may not have happened."""

    key: str
    result_digest: str
    undo: str
    time: datetime
    done: bool = False
    compensation: Compensation | None = None
    cancelled: Compensation | None = None  # one that was open until the action stood again


@dataclass(frozen=True, kw_only=True)
class Judgement:
    id: str  # from pair, case, step, contract version and input
    case: str
    pair: Pair | None
    step: str
    writes: str
    contract: str
    version: str
    fingerprint: str
    schema: Json
    reviewers: tuple[str, ...]
    approvals: int
    time: datetime
    input: Json
    input_cut: bool
    input_digest: str
    proposed: Json
    result: Json
    tools: tuple[str, ...]
    confidence: float | None
    threshold: float | None
    sampled: bool
    gate: Gate
    reason: str
    standing: State  # its state apart from being stale; it returns to this if the same input comes again
    stale_because: str = ""
    place: int = 0  # its position in the case, from 1
    basis: tuple[tuple[str, str], ...] = ()  # each path that it read of another step's result, with that part's digest
    reviews: tuple[Review, ...] = ()
    acts: tuple[Act, ...] = ()
    awaits_run: bool = False  # a review has let it pass, or changed it, and the case has not been run since
    unconfirmed: bool = False  # its correction has yet to pass the validators of the output's class
    id_source: str = ""  # of its pair
    revision: int = -1  # of the event that it was read from

    @property
    def state(self) -> State:
        return State.STALE if self.stale_because else self.standing

    @property
    def passed(self) -> bool:
        return self.state in (State.ACCEPTED, State.CORRECTED)

    @property
    def queued(self) -> bool:
        """Whether it is in the review queue: it waits, was refused, or was sampled and has no review yet."""
        return self.state in (State.WAITING, State.REFUSED) or (self.passed and self.sampled and not self.reviews)

    @property
    def explanation(self) -> str:
        """Why it is in its state."""
        if self.stale_because:
            return f"{self.stale_because} {_ACTION_IN_DOUBT}" if self.open_act else self.stale_because
        return f"{self.reason} {UNCONFIRMED}" if self.awaits_validators else self.reason

    @property
    def awaits_validators(self) -> bool:
        return self.unconfirmed and self.state in (State.CORRECTED, State.WAITING)

    @property
    def correct(self) -> bool | None:
        """Whether people found the judge's result right. None until they have said so."""
        if not self.reviews or self.standing in (State.WAITING, State.REFUSED):
            return None
        return self.standing is not State.REJECTED and judged_fields(self.proposed) == judged_fields(self.result)

    @property
    def open_act(self) -> Act | None:
        """The action that was taken for the present result, if it needs no compensation."""
        return next((act for act in self.acts if act.compensation is None), None)


def judged_fields(result: Json) -> Json:
    """Return the fields that make a result right or wrong: its own, or its open questions if it has none."""
    return own_fields(result) or {"open_questions": result.get("open_questions", [])}


def own_fields(result: Json) -> Json:
    """Return what was judged, without confidence, open questions and evidence."""
    return {name: value for name, value in result.items() if name not in Result.model_fields}
