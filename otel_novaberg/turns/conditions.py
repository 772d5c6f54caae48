"""A condition on what a turn did. The search, the page's filters and `compare` all read it in this one way."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from otel_novaberg.model.record import USER_KEY_PREFIX, CallStatus, Kind, Outcome, Side, as_text
from otel_novaberg.store.statements import Fragment, fragment, joined

ANY = "*"
CONFIDENCE, DURATION = "confidence", "duration"  # keys that `min` and `max` bound, though no node chooses them
RAN = (CallStatus.OK.value, CallStatus.FAILED.value)
STATUSES = tuple(dict.fromkeys(map(str, (*CallStatus, *Outcome))))
MAX_CONDITIONS = 6
MEETS = 2  # the mark of a row that meets a condition

_MAX_NAMES = 200


def _as_names(given: object) -> object:
    items = given if isinstance(given, list | tuple) else [given]
    texts = (as_text(item) if isinstance(item, str | int | float) else item for item in items if item not in (None, ""))
    return tuple(text.encode(errors="replace").decode() if isinstance(text, str) else text for text in texts)


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names), Field(max_length=_MAX_NAMES)]


class Condition(BaseModel):
    """One row must meet all that is set. Of several names in a field any will do, but each `word` must occur."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, allow_inf_nan=False)

    tool: Names = ()
    model: Names = ()
    agent: Names = ()
    node: Names = ()
    key: Names = ()
    value: Names = ()
    side: Side | None = None
    status: Names = ()
    word: Annotated[Names, Field(max_length=4)] = ()
    min: float | None = None
    max: float | None = None
    negated: bool = Field(default=False, validation_alias="not", serialization_alias="not")
    before: int | None = None  # the index of another condition
    after: int | None = None
    label: str = ""
    score: str = ""

    @model_validator(mode="before")
    @classmethod
    def _without_unset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        unset = {
            name for name, value in given.items() if value in (None, "", []) or (value is False and name != "value")
        }
        return {name: value for name, value in given.items() if name not in unset}

    @model_validator(mode="after")
    def _fields_fit_together(self) -> Self:
        if unknown := [status for status in self.status if status not in STATUSES]:
            raise ValueError(f"{unknown[0][:40]!r} is no status; use one of {', '.join(STATUSES)}")
        if sum(map(bool, (self.tool, self.model, self.choice_keys, self.label, self.score))) > 1:
            raise ValueError("tool, model, key, label and score each need a condition of their own")
        if self.value and (self.tool or self.model or self.key != self.choice_keys):
            raise ValueError("value goes with the key of a choice; a tool's arguments and result are not recorded")
        if self.is_bounded and not (self.key or self.score):
            raise ValueError("min and max need a key, such as duration or confidence")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self

    @property
    def choice_keys(self) -> tuple[str, ...]:
        return tuple(key for key in self.key if key not in (CONFIDENCE, DURATION))

    @property
    def is_bounded(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def bounds(self) -> dict[str, float]:
        most = sys.float_info.max
        return {"low": -most if self.min is None else self.min, "high": most if self.max is None else self.max}

    @property
    def names_something(self) -> bool:
        """Whether it names whose rows it is about. Otherwise it is about any row, as a word or a status is."""
        return bool(self.tool or self.model or self.agent or self.node or self.choice_keys or self.label)

    @property
    def statuses(self) -> tuple[str, ...]:
        """A tool with no status is one that ran."""
        return self.status or (RAN if self.tool else ())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def stored_keys(condition: Condition, both_sides: bool = False) -> list[tuple[str, str]]:
    """Return each stored key that *condition* means, with the side of its row, or "" for either.

    A user's value lies on the user's row, or as `user.<key>` on the agent's.
    """
    side = "" if both_sides and not condition.side else (condition.side or Side.AGENT).value
    prefixed = [(USER_KEY_PREFIX + key, Side.AGENT.value) for key in condition.choice_keys if side != Side.AGENT]
    return [(key, side) for key in condition.choice_keys] + prefixed


def subject_sql(condition: Condition, prefix: str, both_sides: bool = False) -> Fragment:
    """Return the test for the rows that *condition* is about, whether or not they meet it."""
    return fragment(
        "conditions/subject",
        f"{prefix}_subject",
        kinds=[kind.value for kind in _kinds(condition)],
        any_decision=not (condition.names_something or condition.status or condition.word),
        tools=[] if ANY in condition.tool else list(condition.tool),
        agents=list(condition.agent),
        nodes=list(condition.node),
        keys=[key for key, _ in stored_keys(condition, both_sides)],
        label=condition.label,
    )


def meets_sql(
    condition: Condition, prefix: str, patterns: Mapping[str, str] = {}, both_sides: bool = False
) -> Fragment:
    """Return the test that one of those rows must pass. *patterns* has a regular expression for each word."""
    bounds, keys = condition.bounds, stored_keys(condition, both_sides)
    tests = [
        fragment(
            "conditions/column",
            f"{prefix}_column",
            models=[] if ANY in condition.model else list(condition.model),
            side="" if keys or not condition.side else condition.side.value,
            label=condition.label,
            values=list(condition.value) if condition.label else [],
            confidence=CONFIDENCE in condition.key,
            duration=DURATION in condition.key,
            **bounds,
        )
    ]
    if statuses := list(condition.statuses):
        ended_well = [Outcome.DECIDED.value, Outcome.IDLE.value] if CallStatus.OK in statuses else []
        tests.append(
            fragment("conditions/ending", f"{prefix}_ending", statuses=statuses, outcomes=statuses + ended_well)
        )
    if keys:
        wanted = {"values": list(condition.value), "bounded": condition.is_bounded, **bounds}
        any_key = (
            fragment("conditions/choice", f"{prefix}_key{number}", key=key, side=side, **wanted)
            for number, (key, side) in enumerate(keys)
        )
        tests.append(joined(" OR ", list(any_key)))
    for number, word in enumerate(condition.word):
        pattern = patterns.get(word) or f"(?i){re.escape(word)}"
        tests.append(fragment("conditions/word", f"{prefix}_word{number}", pattern=pattern, in_content=not keys))
    return joined(" AND ", tests)


def mark_sql(condition: Condition, prefix: str, patterns: Mapping[str, str] = {}, both_sides: bool = False) -> Fragment:
    """Return a row's mark: 0 if *condition* is not about it, 1 if it is, and 2 if the row meets it."""
    meets = joined("", [meets_sql(condition, prefix, patterns, both_sides)], "(1 + {})")
    return joined(" * ", [subject_sql(condition, prefix, both_sides), meets])


def _kinds(condition: Condition) -> list[Kind]:
    if condition.tool or condition.model:
        return [Kind.TOOL if condition.tool else Kind.MODEL]
    if condition.node or condition.key or not (condition.status or condition.word or condition.label):
        return [Kind.DECISION, Kind.LOG]
    frames = [] if condition.agent else [Kind.RUN, Kind.TURN]
    return [Kind.DECISION, Kind.LOG, Kind.TOOL, Kind.MODEL, *frames]


def fault_in_order(conditions: Sequence[Condition]) -> str | None:
    """Return what is wrong with `before` and `after` in *conditions*, if anything is."""
    ordered = {number for number, condition in enumerate(conditions) if not (condition.negated or condition.score)}
    for number, condition in enumerate(conditions):
        if {condition.before, condition.after} - {None} - (ordered - {number}):
            return "`before` and `after` hold the index, from 0, of another condition that has no `not` and no score"
    return None
