"""Checks what a reply says about the agent's own log, such as how often a node chose a value. A search checks each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from otel_novaberg.model.record import Pair
from otel_novaberg.query.conditions import Condition
from otel_novaberg.query.names import Names
from otel_novaberg.search import tool_schema
from otel_novaberg.search.answer import Status
from otel_novaberg.search.query import Measure, Query
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.support.language_model import object_schema

INSTRUCTIONS = """\
Under `statements`, list each statement on what the assistant itself did or did not do{except_claims}. Offers, \
plans and what it says that it does not know are none. For each, `quote` is its exact words, `where` has \
the conditions on a turn that it is about, `happened` is false if it says that this did not happen, and `count` is \
how often it says that it happened, if it says so. That a task was done, such as a refund, means a call whose status \
is ok. The period that the user asked about is applied for you. If these fields cannot say all of a statement, as with \
"most often" or "the last time", leave `where` empty."""
EXCEPT_CLAIMS = ", unless a claim says all of it"
UNASKED = """ Here the user asked about no period, so `period` is the one that the statement names, such as "today" or \
"last 7 days", or else empty."""

_MAX_SEARCHES = 8


class LogStatement(BaseModel):
    quote: str = Field(min_length=1)
    where: tuple[Condition, ...] = ()
    happened: bool
    count: int | None = None
    period: str = ""


class Finding(NamedTuple):
    quote: str
    is_true: bool | None  # None if the log cannot tell
    fact: str = ""  # what the log says on that matter


def schema_of(names: Names, *, with_period: bool = False) -> dict[str, Any]:
    where = tool_schema.parameters(names)["properties"]["where"]
    count = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    text, flag = {"type": "string"}, {"type": "boolean"}
    period = {"period": text} if with_period else {}
    return object_schema(quote=text, where=where, happened=flag, count=count, **period)


def findings(
    statements: Sequence[LogStatement], asked: Query, searcher: Searcher, pair: Pair | None
) -> Iterator[Finding]:
    """Judge each statement in the period and the scope that were *asked*."""
    within = {"scope": asked.scope, "turn_id": asked.turn_id, "unit": asked.unit}
    for number, statement in enumerate(statements):
        if number >= _MAX_SEARCHES or not statement.where:
            yield Finding(statement.quote, None)
            continue
        first = statement.where[0]
        measure = Measure.CALLS if (first.tool or first.model) and not first.negated else Measure.MATCHES
        query = Query(where=statement.where, measure=measure).but(period=asked.period or statement.period, **within)
        found = searcher.answer(query, pair=pair)
        may_mean_turns = statement.count == found.matches != found.value
        can_tell = found.status in (Status.FOUND, Status.NONE) and not may_mean_turns
        is_true = (found.status is Status.FOUND) == statement.happened and statement.count in (None, found.value)
        yield Finding(statement.quote, is_true if can_tell else None, found.headline)
