"""A question, once it is understood. All that a search can do is one of these."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from otel_novaberg.model.record import Side

Pick = tuple[str, str]  # a key and one of its values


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


class NotUnderstood(Exception):
    """*cause* names a sentence of the language files, and *words* are those of the question that it concerns."""

    def __init__(self, cause: str, *words: str) -> None:
        super().__init__(cause, *words)
        self.cause = cause
        self.words = words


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
class Subject:
    """Which rows are meant. Within a field any one suffices, except that all *words* must occur."""

    nodes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    picks: tuple[Pick, ...] = ()
    outcomes: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    side: Side | None = None
    negated: bool = False  # the turns in which it did not happen
    witness: str = ""
    label: str = ""  # what the question's language calls the event

    @property
    def names_a_decision(self) -> bool:
        return bool(self.nodes or self.keys or self.outcomes)


@dataclass(frozen=True, kw_only=True)
class Query:
    ask: Ask
    subject: Subject
    period: Period
    language: str
    per_turn: str = "all"  # which of a turn's values count: first, last or all
    on_offer: tuple[Pick, ...] = ()
    either_side: bool = False  # the user's values will do, if only the user has any
    # The words may not have been meant as a topic, so finding none of them proves nothing.
    tentative: bool = False
    respelled: dict[str, str] = field(default_factory=dict)
    aside: str = ""
