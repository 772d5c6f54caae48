"""Reads the rows that bear on a query, and joins them to their turns.

That takes two plain statements. Past `MAX_ROWS_HELD`, it reads the turns in several parts, so that a search over a long
period takes no more of the agent's memory than a short one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from otel_novaberg.model.record import TOOL, CallStatus, Kind, Outcome, Pair
from otel_novaberg.search import bounds
from otel_novaberg.search.language.spelling import pattern_for
from otel_novaberg.search.query import BY_KEY, Ask, Measure, Query, Unit
from otel_novaberg.store.connection import Row
from otel_novaberg.store.statements import joined
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.conditions import ANY, Condition, mark_sql, meets_sql, stored_keys, subject_sql
from otel_novaberg.turns.judge import Facts, StoredProfile, Verdict, judge
from otel_novaberg.turns.reader import TurnReader

# For rows that belong to no turn of the period.
_NO_TURN = judge(Facts(False, "", {}, (), 0, False), StoredProfile())


class TooMuch(Exception):
    """The period holds more than one search may read."""


class Plan(NamedTuple):
    """A query's conditions, followed by those that only fetch the rows which its answer needs."""

    conditions: Sequence[Condition]
    measured: int  # the index of the condition whose rows are measured and grouped
    grouping_key: int | None  # of the one for `group_by` a key
    requests: int | None  # of the one for what the model asked for, which shows a tool call that has no row
    whole_turns: bool  # turns are measured, and not rows

    @classmethod
    def of(cls, query: Query) -> Self:
        conditions, first = list(query.where), query.first

        def added(**fields: object) -> int:
            conditions.append(Condition.model_validate(fields))
            return len(conditions) - 1

        has_rows = bool(query.where) and not first.negated
        if query.group_by == "model" and not (has_rows and first.model):
            measured = added(model=ANY)
        elif (query.group_by == "tool" and not (has_rows and first.tool)) or (
            query.measure is Measure.CALLS and not (has_rows and (first.tool or first.model))
        ):
            measured = added(tool=ANY)
        elif has_rows or (query.where and query.measure is Measure.MATCHES and not query.group_by):
            measured = 0
        else:
            measured = added()
        by_key = query.group_by.startswith(BY_KEY)
        return cls(
            conditions,
            measured,
            added(key=query.grouping.key, side=query.grouping.side) if by_key else None,
            added(key=TOOL) if any(condition.tool for condition in conditions) else None,
            not has_rows and conditions[measured] == Condition() and (by_key or query.group_by in ("", "day")),
        )


@dataclass(slots=True)
class SearchedTurn:
    """A turn with its rows in order of time. One without rows may stand for many with the same verdict."""

    verdict: Verdict
    turns: int = 1
    turn_id: str = ""
    owner: Pair | None = None
    conversation: str = ""
    began_us: int = 0
    ended_us: int = 0
    rows: list[Row] = field(default_factory=list)


def searched_turns(reader: TurnReader, query: Query, plan: Plan, running: str) -> Iterator[list[SearchedTurn]]:
    """Yield all turns of the reader's period, in parts. A part holds each of its turns or conversations whole."""
    wanted, most = _parameters(query, plan), bounds.MAX_ROWS_HELD
    rows, groups = _read(reader, wanted, limit=most + 1)
    turns = sum(group["turns"] for _, group in groups)
    if len(rows) <= most and turns <= most:
        yield _joined(reader, rows, groups, running)
        return
    sparse = not wanted["with_conversation"]
    needed = len(rows) if len(rows) <= most else reader.query("search/count", **wanted)[0]["rows"]
    if (parts := math.ceil(max(needed, 1 if sparse else turns) / most)) > bounds.MAX_PARTS:
        raise TooMuch
    divided = "parts_of_conversations" if query.unit is Unit.CONVERSATION else "parts_of_turns"
    for part in range(parts):
        rows, groups = _read(reader, wanted | {divided: True, "parts": parts, "part": part, "sparse": sparse})
        yield _joined(reader, rows, groups, running)


def _read(reader: TurnReader, wanted: Row, limit: int = 0) -> tuple[list[Row], list[tuple[Verdict, Row]]]:
    groups = in_background(lambda: reader.judged("search/turns", **wanted, listed=limit or bounds.MAX_ROWS_READ))
    return reader.query("search/candidates", **wanted, limit=limit), groups.result()


def _parameters(query: Query, plan: Plan) -> Row:
    """Return the parameters of `search/candidates.sql`."""
    marks, wanted, both_sides = [], [], query.group_by == "side"
    for number, condition in enumerate(plan.conditions):
        patterns = {word: pattern_for(word, query.language) for word in condition.word}
        subject = subject_sql(condition, f"c{number}", both_sides)
        meets = meets_sql(condition, f"c{number}", patterns, both_sides)
        marks.append(mark_sql(condition, f"c{number}", patterns, both_sides))
        # A row that a named subject has, and that does not meet it, shows that the log could tell.
        wanted.append(subject if condition.names_something else joined(" AND ", [subject, meets]))
    first = query.first
    ranks_a_node = first.node and not (first.key or first.status) and query.ask in (Ask.MOST, Ask.LEAST, Ask.COURSE)
    keys = {key for condition in plan.conditions for key, _ in stored_keys(condition, both_sides)}
    needs_each_turn = query.unit is Unit.CONVERSATION or query.group_by == "day"
    return {
        "marks": joined(", ", marks, "[{}]"),
        "wanted": joined(" OR ", wanted),
        "keys": [] if ranks_a_node else sorted(keys),
        "all_choices": bool(ranks_a_node),
        "with_calls": query.group_by == "status"
        or any(c.tool or c.model or c.status or c.word for c in plan.conditions),
        "with_agent": query.group_by == "agent",
        "with_conversation": needs_each_turn or (plan.whole_turns and query.measure is Measure.DURATION),
        query.measure.value: True,
    }


def _joined(
    reader: TurnReader, rows: Sequence[Row], groups: Sequence[tuple[Verdict, Row]], running: str
) -> list[SearchedTurn]:
    superseded = reader.superseded_calls() if any(map(_leaves_a_call_open, rows)) else set()
    by_turn: defaultdict[tuple[Pair, str], dict[tuple[int, int], Row]] = defaultdict(dict)
    for row in rows:
        row["superseded"] = row["span_id"] in superseded
        by_turn[reader.owner_of(row), row["turn_id"]][row["time_us"], row["span_id"]] = row  # once, if it came twice

    def rows_of(owner: Pair, turn_id: str) -> list[Row]:
        return [row for _, row in sorted(by_turn.pop((owner, turn_id), {}).items())]

    turns = []
    for verdict, group in groups:
        others = group["turns"]
        for *details, turn_id in group["listed"]:
            owner = reader.pair or Pair(details.pop(0), details.pop(0))
            if details or (owner, turn_id) in by_turn or turn_id == running:
                conversation, began_us, ended_us = details or ("", 0, 0)
                turns.append(
                    SearchedTurn(verdict, 1, turn_id, owner, conversation, began_us, ended_us, rows_of(owner, turn_id))
                )
                others -= 1
        if others:
            turns.append(SearchedTurn(verdict, others))
    return turns + [
        SearchedTurn(_NO_TURN, 1, turn_id, owner, rows=rows_of(owner, turn_id)) for owner, turn_id in list(by_turn)
    ]


def _leaves_a_call_open(row: Row) -> bool:
    return bool(row["kind"] == Kind.TOOL) and (
        row["outcome"] == Outcome.INTERRUPTED or row["call_status"] == CallStatus.UNKNOWN
    )
