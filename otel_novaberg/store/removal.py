"""Takes single rows out of the store, because rows with another owner replace them."""

from collections.abc import Sequence
from typing import NamedTuple

from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection

ROWS_AT_ONCE = 1500  # a server takes 128 KiB in one parameter
ON_ALL_REPLICAS = {"mutations_sync": 2}


class RowKey(NamedTuple):
    """Identifies a row without its user's id, as the text of a mutation stays on disk."""

    identity: str  # as `removal/identity.sql` spells it
    time_ns: int


def identity_of(trace_id: str, span_id: str, hashed_pair: str) -> str:
    return f"{trace_id}{span_id}{hashed_pair[:16]}".upper()


def remove_rows(connection: Connection, rows: Sequence[RowKey]) -> None:
    """Delete at most `ROWS_AT_ONCE` rows.

    A sum cannot give a row back, so the facts of their turns are deleted too, and filled again from the other rows.
    The rows themselves go last: while they are there, a removal that broke off can be repeated.
    """
    cluster, times_us = connection.location.cluster, [row.time_ns // 1000 for row in rows]
    named = {"identities": [row.identity for row in rows], "first_us": min(times_us), "last_us": max(times_us)}
    if turns := [row["turn"] for row in connection.rows(*statements.prepared("removal/turns", cluster, named))]:
        for name in ("removal/delete_facts", "removal/refill_facts", "removal/delete_rows"):
            connection.raw(*statements.prepared(name, cluster, named | {"turns": turns}), ON_ALL_REPLICAS)
