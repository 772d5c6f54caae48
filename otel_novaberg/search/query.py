"""The typed query. All that a search can do is one of these, whether a model wrote it or the rules read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from otel_novaberg.model.record import Side
from otel_novaberg.turns.conditions import Condition

Pick = tuple[str, str]  # a key and one of its values

GROUPS = ("tool", "model", "agent", "node", "side", "status", "day")
BY_KEY = "key."  # a group of this form is by the values of a key


class Ask(StrEnum):
    """The kinds of question."""

    HAPPENED = "happened"
    COUNT = "count"
    LATEST = "latest"
    FIRST = "first"
    MOST = "most"
    LEAST = "least"
    NEVER = "never"
    COURSE = "course"
    WHY = "why"
    INTENTIONS = "intentions"


class Unit(StrEnum):
    """Where the conditions must hold together."""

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
    FIRST_CONVERSATION = "first_conversation"


class NotUnderstood(Exception):
    """*cause* names a sentence of the language files, and *words* are those of the question that it concerns."""

    def __init__(self, cause: str, *words: str, detail: str = "", nearest: Sequence[str] = ()) -> None:
        super().__init__(cause, *words)
        self.cause = cause
        self.words = words
        self.detail = detail
        self.nearest = nearest  # the names that an unknown one may have been meant for


@dataclass(frozen=True, kw_only=True)
class Period:
    """With nothing set, it is the newest part of the log."""

    since: datetime | None = None
    until: datetime | None = None
    last_turns: int = 0
    skipped_turns: int = 0  # "the turn before last" skips one
    turn_id: str = ""
    whole_log: bool = False
    vague: bool = False  # "vorhin"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the rules add to a query that they have read from a question."""

    label: str = ""  # what the question's language calls the event
    either_side: bool = False  # the user's values will do, if only the user has any
    # The words may not have been meant as a topic, so finding none of them proves nothing.
    tentative: bool = False
    respelled: dict[str, str] = field(default_factory=dict)
    aside: str = ""


@dataclass(frozen=True, kw_only=True)
class Query:
    """A checked search: conditions, measure, grouping and period. Each name is spelled as the log spells it."""

    where: tuple[Condition, ...] = ()
    unit: Unit = Unit.TURN
    measure: Measure = Measure.MATCHES
    group_by: str = ""
    scope: Scope = Scope.ALL
    period: Period = Period()
    ask: Ask = Ask.HAPPENED
    language: str
    per_turn: str = "all"  # which of a turn's values count for the first condition: first, last or all
    reading: Reading | None = None

    @property
    def first(self) -> Condition:
        return self.where[0] if self.where else Condition()

    @property
    def grouping(self) -> Condition:
        """The key by whose values it groups. That is the user's where a condition asks for the user's."""
        key = self.group_by.removeprefix(BY_KEY)
        is_the_users = any(condition.key == (key,) and condition.side is Side.USER for condition in self.where)
        return Condition(key=(key,), side=Side.USER if is_the_users else None)

    @property
    def has_an_order(self) -> bool:
        return any(condition.before is not None or condition.after is not None for condition in self.where)
