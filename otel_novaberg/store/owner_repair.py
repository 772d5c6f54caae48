"""Migrates the rows of format 2 whose owner was taken from another span of their trace, where other rows prove that.

The spans that named a user were not stored, so the right user is never known. A call that contradicts its own agent's
row becomes nobody's. The right character is known wherever the agents' own rows are there.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from otel_novaberg.model.record import NO_PAIR, Kind, Pair
from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection, Row
from otel_novaberg.store.removal import ROWS_AT_ONCE, RowKey, remove_rows

FIRST_SCHEMA_WITHOUT_GUESSES = 15

_TRACES_AT_ONCE = 1000


def repair_owners(connection: Connection) -> None:
    """Give such rows their right owner. Each is copied before it is deleted, so this may be repeated after a crash."""
    cluster = connection.location.cluster
    traces = [row["trace"] for row in connection.rows(*statements.prepared("repair/traces", cluster, {}))]
    for first in range(0, len(traces), _TRACES_AT_ONCE):
        wanted = {"traces": traces[first : first + _TRACES_AT_ONCE]}
        rows = connection.rows(*statements.prepared("repair/rows", cluster, wanted))
        moves = [move for _, trace in groupby(rows, itemgetter("trace")) for move in _moves(list(trace))]
        for start in range(0, len(moves), ROWS_AT_ONCE // 5):  # an id may be long
            _move(connection, moves[start : start + ROWS_AT_ONCE // 5])


def _moves(rows: Sequence[Row]) -> Iterator[tuple[Row, Pair]]:
    by_id = {row["span_id"]: row for row in rows}
    agents = [row for row in rows if row["kind"] == Kind.DECISION and row["agent"]]
    names = {agent["agent"] for agent in agents}
    for row in rows:
        line = [row]
        while (parent := by_id.get(line[-1]["parent_span_id"])) and len(line) <= len(rows):
            line.append(parent)
        outermost = next((above for above in reversed(line) if above["agent"]), None)
        if _has_a_siblings_user(line, rows):
            yield row, NO_PAIR
        elif outermost and outermost["agent"] != row["character_id"] in names and _is_outermost(outermost, agents):
            yield row, Pair(row["user_id"], outermost["agent"])


def _has_a_siblings_user(line: Sequence[Row], rows: Sequence[Row]) -> bool:
    """Whether a call has another user than the agent right above it, and that user's own agent ran beside that."""
    call, agent = line[0], line[1] if len(line) > 1 else None
    if not agent or call["kind"] not in (Kind.TOOL, Kind.MODEL) or agent["kind"] != Kind.DECISION:
        return False
    return call["user_id"] != agent["user_id"] and any(
        (other["kind"], other["user_id"]) == (Kind.DECISION, call["user_id"]) and other not in line for other in rows
    )


def _is_outermost(row: Row, agents: Sequence[Row]) -> bool:
    """Whether no other agent can lie above *row*, by way of spans that were not stored: none ran all that time."""
    return not any(
        agent["agent"] != row["agent"] and agent["start_ns"] <= row["start_ns"] and row["end_ns"] <= agent["end_ns"]
        for agent in agents
    )


def _move(connection: Connection, moves: Sequence[tuple[Row, Pair]]) -> None:
    keys = [RowKey(row["identity"], row["start_ns"]) for row, _ in moves]
    values = {
        "identities": [key.identity for key in keys],
        "users": [pair.user_id for _, pair in moves],
        "characters": [pair.character_id for _, pair in moves],
        "first_us": min(key.time_ns for key in keys) // 1000,
        "last_us": max(key.time_ns for key in keys) // 1000,
    }
    connection.raw(*statements.prepared("repair/copy", connection.location.cluster, values))
    remove_rows(connection, keys)
