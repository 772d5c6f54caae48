"""A condition on what a turn did. A field's description is what a model reads in the search tool's schema."""

import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from otel_novaberg.model.record import CallStatus, Outcome, Side, as_text
from otel_novaberg.support.text import encodable

ANY = "*"
CONFIDENCE, DURATION = "confidence", "duration"  # keys that `min` and `max` bound, though no node chooses them
RAN = (CallStatus.OK.value, CallStatus.FAILED.value)
STATUSES = tuple(dict.fromkeys(map(str, (*CallStatus, *Outcome))))
MAX_CONDITIONS = 6

_MAX_NAMES = 200


def _as_texts(given: object) -> object:
    items = given if isinstance(given, list | tuple) else [given]
    texts = (as_text(item) if isinstance(item, str | int | float) else item for item in items if item not in (None, ""))
    return tuple(encodable(text) if isinstance(text, str) else text for text in texts)


Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts), Field(max_length=_MAX_NAMES)]


class Condition(BaseModel):
    """One row must meet all that is set. Of several names in a field any will do."""

    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True, allow_inf_nan=False)

    tool: Texts = Field(default=(), description="* is any. With no status, the calls that ran, well or not.")
    about: Texts = Field(default=(), description="The tool's subject, such as an order's id.")
    model: Texts = ()
    agent: Texts = ()
    node: Texts = ()
    key: Texts = Field(default=(), description="What a node chose.")
    value: Texts = ()
    side: Side | None = Field(default=None, description="user: the value that you perceived in the user.")
    status: Texts = Field(default=(), description="not_run: rejected or blocked.")
    word: Texts = Field(default=(), max_length=8, description="Any of these whole words in a reason or an error.")
    min: float | None = Field(default=None, description="Of the key. duration is in ms.")
    max: float | None = None
    negated: bool = Field(default=False, validation_alias="not", serialization_alias="not", description="No such row.")
    before: int | None = Field(default=None, description="Index from 0 of another condition.")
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
        # A strict schema makes a model name a side, and the agent's is the default.
        return {
            name: value for name, value in given.items() if name not in unset and (name, value) != ("side", "agent")
        }

    @field_validator("status")
    @classmethod
    def _in_lower_case(cls, statuses: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(str.lower, statuses))

    @model_validator(mode="after")
    def _fields_fit_together(self) -> Self:
        if unknown := [status for status in self.status if status not in STATUSES]:
            raise ValueError(f"{unknown[0][:40]!r} is no status; use one of {', '.join(STATUSES)}")
        if sum(map(bool, (self.tool, self.model, self.choice_keys, self.label, self.score))) > 1:
            raise ValueError("tool, model, key, label and score each need a condition of their own")
        if self.about and not self.tool:
            raise ValueError("about goes with a tool, or with the tool *")
        if self.score and (self.node or self.agent or self.status or self.word or self.key or self.side):
            raise ValueError("a score needs a condition of its own")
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
    def is_empty(self) -> bool:
        return self.but(negated=False) == Condition()

    @property
    def is_bounded(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def bounds(self) -> dict[str, float]:
        most = sys.float_info.max
        return {"low": -most if self.min is None else self.min, "high": most if self.max is None else self.max}

    @property
    def asks_for_a_value(self) -> bool:
        return bool((self.choice_keys or self.label or self.score) and (self.value or self.is_bounded))

    @property
    def statuses(self) -> tuple[str, ...]:
        """The statuses that meet the condition. For a tool with none given, they are those of a call that ran."""
        return self.status or (RAN if self.tool else ())

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def fault_in_order(conditions: Sequence[Condition]) -> str | None:
    """Return what is wrong with `before` and `after` in *conditions*, if anything is."""
    ordered = {number for number, condition in enumerate(conditions) if not (condition.negated or condition.score)}
    for number, condition in enumerate(conditions):
        if {condition.before, condition.after} - {None} - (ordered - {number}):
            return "`before` and `after` hold the index, from 0, of another condition that has no `not` and no score"
    return None
