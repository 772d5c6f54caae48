"""The query. All that a search can do is one of these, whether a program, a model or an exact form wrote it.

The tool's schema is derived from this type, so a field's description is what a model reads.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from otel_novaberg.query.conditions import ANY, MAX_CONDITIONS, Condition, fault_in_order
from otel_novaberg.query.names import Names
from otel_novaberg.support.text import encodable

GROUPS = ("tool", "model", "agent", "node", "side", "status", "day")
BY_KEY = "key."  # a group of this form is by the values of a key
NO_GROUP = "none"


class Ask(StrEnum):
    """What an answer shows beside its counts."""

    COUNT = "count"
    LATEST = "latest"
    FIRST = "first"
    NEVER = "never"
    WHY = "why"
    INTENTIONS = "intentions"


class Unit(StrEnum):
    TURN = "turn"
    CONVERSATION = "conversation"


class Measure(StrEnum):
    MATCHES = "matches"
    CALLS = "calls"
    DURATION = "duration"
    TOKENS = "tokens"
    CONFIDENCE = "confidence"


class Scope(StrEnum):
    ALL = "all"
    CONVERSATION = "conversation"
    PREVIOUS_CONVERSATION = "previous_conversation"
    EARLIER_CONVERSATIONS = "earlier_conversations"
    FIRST_CONVERSATION = "first_conversation"


class NotUnderstood(Exception):
    """A question is no query. *cause* names a sentence in `sentences.toml`, which may quote the *word*."""

    def __init__(self, cause: str, word: str = "", *, detail: str = "", language: str | None = None) -> None:
        super().__init__(cause, word)
        self.cause, self.word, self.detail, self.language = cause, word, detail, language


class Query(BaseModel):
    """No field names a pair, as that comes from the host."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    where: tuple[Condition, ...] = Field(
        default=(), max_length=MAX_CONDITIONS, description="All must hold in one unit. Each is about one thing."
    )
    unit: Unit = Unit.TURN
    measure: Measure = Field(default=Measure.MATCHES, description="matches counts units. Others are of where[0].")
    group_by: str = NO_GROUP
    scope: Scope = Scope.ALL
    period: str = Field(
        default="", description="Such as last week, since 2026-03-01, A to B, this turn, last 5 turns or conversations."
    )
    turn_id: str = ""
    kind: Ask = Field(
        default=Ask.COUNT, description="never: unused values or tools. why: steps and reasons. intentions: your rules."
    )
    language: Literal["de", "en"] | None = None
    question: str = Field(default="", description="Only in place of where.")

    @model_validator(mode="before")
    @classmethod
    def _without_unset(cls, given: Any) -> Any:
        """Drop the empty fields, as a strict schema makes a model fill in each. Take one condition as a list."""
        fields = {name: value for name, value in given.items() if value not in (None, "")}
        return fields | {"where": [fields["where"]]} if isinstance(fields.get("where"), Mapping) else fields

    @field_validator("where")
    @classmethod
    def _without_blank_conditions(cls, where: tuple[Condition, ...]) -> tuple[Condition, ...]:
        return () if set(where) == {Condition()} else where

    @property
    def first(self) -> Condition:
        return self.where[0] if self.where else Condition()

    @property
    def grouping(self) -> Condition | None:
        """The key by whose values it groups. It has the side and the node of a condition on that key."""
        if not self.group_by.startswith(BY_KEY):
            return None
        key = self.group_by.removeprefix(BY_KEY)
        own = next((condition for condition in self.where if condition.key == (key,)), Condition())
        return Condition(key=(key,), side=own.side, node=own.node)

    @property
    def counted_calls(self) -> str | None:
        """What the measure `calls` counts: the calls of a `model`, the runs of a `node`, or else those of a `tool`."""
        first = Condition() if self.first.negated else self.first
        if self.measure is not Measure.CALLS:
            return None
        if first.model or self.group_by == "model":
            return "model"
        return "node" if first.node and not (first.tool or first.key or self.group_by == "tool") else "tool"

    @property
    def has_an_order(self) -> bool:
        return any(condition.before is not None or condition.after is not None for condition in self.where)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def completed(self) -> Self:
        """Return the query with the condition that its kind, measure or grouping implies."""
        where = list(self.where)
        if fault := fault_in_order(where):
            raise NotUnderstood("bad_field", "where", detail=fault)
        if self.kind is Ask.NEVER and (len(where) > 1 or self.first.word or self.first.negated):
            raise NotUnderstood("bad_field", "kind", detail="never takes one condition, without word and not")
        if self.measure is Measure.TOKENS and self.group_by == "tool":
            raise NotUnderstood("bad_field", "group_by", detail="a tool has no tokens")
        if self.measure is not Measure.MATCHES and self.unit is Unit.CONVERSATION and self.grouping:
            raise NotUnderstood("bad_field", "unit", detail="a measure is split by a key only in turns")
        if self.kind is Ask.NEVER and not where and self.grouping:
            where = [self.grouping]
        elif self.group_by in ("tool", "model") or self.measure is Measure.CALLS or self.kind is Ask.NEVER:
            # "Failed" or "by the agent billing", with nothing else named, is said of the calls that are counted.
            first, *others = where or [Condition()]
            if not (first.key or first.value or first.tool or first.model or first.node or first.negated):
                where = [first.but(**{"model" if self.group_by == "model" else "tool": (ANY,)}), *others]
        is_of_the_last_turn = self.kind is Ask.WHY and self.unit is Unit.TURN and not (where or self.turn_id)
        return self.but(where=tuple(where), period=self.period or "last turn" * is_of_the_last_turn)

    def resolved(self, names: Names) -> Self:
        """Return the query with each name as the log spells it, or refuse one that it does not have."""
        groups = [NO_GROUP, *GROUPS, *(BY_KEY + key for key in names.values)]
        [group_by] = names.spelled("group_by", [self.group_by], groups)
        return self.but(where=tuple(map(names.resolved, self.where)), group_by=group_by)


def query_of(given: object, max_chars: int) -> Query:
    """Return the checked query. *given* is a question, a model's arguments, or those arguments as JSON text."""
    if isinstance(given, str) and given.lstrip().startswith("{") and len(given) <= 4 * max_chars:
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    fields = {str(name): value for name, value in given.items()} if isinstance(given, Mapping) else {"question": given}
    if sum(len(value) for value in fields.values() if isinstance(value, str)) > max_chars:
        raise NotUnderstood("too_long", detail=str(max_chars))
    try:
        query = Query.model_validate({name: _encodable(value) for name, value in fields.items()})
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(map(str, mistake["loc"][:3]))
        if mistake["type"] == "extra_forbidden":
            raise NotUnderstood("no_field", place) from None
        raise NotUnderstood("bad_field", place, detail=mistake["msg"].removeprefix("Value error, ")) from None
    names = (part for condition in query.where for part in vars(condition).values() if type(part) is tuple)
    if sum(len(name) for part in names for name in part) > max_chars:
        raise NotUnderstood("too_long", detail=str(max_chars))
    return query


def _encodable(value: object) -> object:
    return encodable(value) if isinstance(value, str) else value
