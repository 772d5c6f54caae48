"""What a search returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any

from otel_novaberg.model.record import Pair
from otel_novaberg.search.query import Query
from otel_novaberg.search.wording import Wording


class Status(StrEnum):
    FOUND = "found"
    NONE = "none"  # it was recorded, and it did not happen
    NOT_RECORDED = "not_recorded"
    NOT_UNDERSTOOD = "not_understood"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A search's result. *text* has the headline, the rows, the notes and the reading. Counts cover the period."""

    status: Status
    text: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    headline: str
    notes: Sequence[str] = ()
    reading: str
    language: str
    turns: int = 0  # or conversations, if that is the query's unit, in which the log could tell
    matches: int = 0  # those of them in which it happened
    value: float | None = None  # the query's measure
    groups: Mapping[str, float] = field(default_factory=dict)  # that measure, by group
    calls: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by the tool or model named, and by status
    total_rows: int = 0
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # turns, by key and value
    never_used: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    complete: bool = False  # all of the period was searched, and nothing of it is missing, lost or cut
    can_ask: Sequence[str] = ()  # questions that can be answered, where this one was declined
    pair: Pair | None = field(repr=False)
    query: Query | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return self.text

    def prompt_block(self) -> str:
        """Return the evidence for the prompt of the node that decides what is said."""
        say, knows = Wording(self.language), self.status in (Status.FOUND, Status.NONE)
        return "\n".join((say("block_heading"), say("block_found" if knows else "block_unknown"), self.text))

    def as_dict(self) -> dict[str, Any]:
        """Return the answer as plain JSON values."""
        return {part.name: _plain(getattr(self, part.name)) for part in fields(self) if part.repr}


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return value.value if isinstance(value, Status) else value
