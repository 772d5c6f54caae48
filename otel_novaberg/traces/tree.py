"""Keeps the recent spans of other instrumentations in an SQLite file, with the rows that each has in the store.

Each statement takes or gives a page of spans as one JSON text. A call for each span would wait for the interpreter's
lock each time, which a busy host holds for milliseconds.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from otel_novaberg.store.removal import ROWS_AT_ONCE, RowKey
from otel_novaberg.traces.span import Span

# How long a span is kept for those that come after it: if it lies at or above an agent's work, and if it does not.
KEEP_WORK_SECONDS = 7 * 86_400
KEEP_OTHERS_SECONDS = 86_400
ARRIVED = 0  # as `due`: the span has come, or has come again

_PAGE_SPANS = 500
_UNSENT_PAGE_SPANS = 2000

_SCHEMA = """
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    BEGIN;
    CREATE TABLE IF NOT EXISTS spans (
        number INTEGER PRIMARY KEY,
        trace_id TEXT, span_id TEXT, parent_id TEXT, end_ns INTEGER, body TEXT,
        arrived INTEGER, expires INTEGER,
        due INTEGER,                 -- when it is to be looked at again
        is_held INTEGER DEFAULT 0,   -- its rows wait for their owner
        owner TEXT,                  -- the hash of its pair
        stored TEXT DEFAULT '[]',    -- its rows, as the store has them once `unsent` is sent
        unsent TEXT,
        is_update INTEGER DEFAULT 0, -- `unsent` replaces earlier rows
        UNIQUE (trace_id, span_id)
    );
    CREATE INDEX IF NOT EXISTS by_parent ON spans (trace_id, parent_id);
    CREATE INDEX IF NOT EXISTS by_expiry ON spans (expires);
    CREATE INDEX IF NOT EXISTS by_due ON spans (due) WHERE due IS NOT NULL;
    CREATE INDEX IF NOT EXISTS with_unsent ON spans (number) WHERE unsent IS NOT NULL;
    CREATE TABLE IF NOT EXISTS outdated (identity TEXT, time_ns INTEGER);
    CREATE TEMP TABLE walk (place INTEGER PRIMARY KEY, number INTEGER, depth INTEGER);
    COMMIT;
"""
_AS_ENTRY = """
    '[' || spans.number || ',' || body || ',' || arrived || ',' || ifnull(due, 'null') || ',' || stored || ','
    || (unsent IS NOT NULL AND is_update)
"""
_NUMBERS = "(SELECT value FROM json_each(:numbers))"

# A child must not inherit one of SQLite's own locks from a thread that was in the middle of a statement.
_in_sqlite = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_in_sqlite.acquire, after_in_parent=_in_sqlite.release, after_in_child=_in_sqlite.release
    )


class StoredRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Enough of a row to find it in the store, and to tell whether it has changed."""

    key: RowKey
    digest: str  # of all but its `call_id`
    call_id: str


class Entry(msgspec.Struct, array_like=True):
    number: int
    span: Span
    arrived: int
    due: int | None
    stored: list[StoredRow]
    has_unsent_update: int
    place: int = 0  # in a walk
    depth: int = 0


class SpanUpdate(msgspec.Struct, array_like=True):
    """What a visit has found out about a span."""

    number: int
    expires: int
    due: int | None
    is_held: bool
    owner: str | None
    stored: list[StoredRow]
    unsent: str | None  # None keeps what is there
    is_update: bool
    body: Span | None  # None keeps what is there


class SpanTree:
    """The spans of one store on this machine. The caller holds the ship lock, so SQLite takes none of its own."""

    def __init__(self, path: Path | None) -> None:
        """Open the file at *path*, or without one a tree in memory."""
        if path:
            path.touch(mode=0o600)
        with _in_sqlite:
            address = f"{path.as_uri()}?nolock=1" if path else ":memory:"
            self._database = sqlite3.connect(address, uri=True, isolation_level=None)
            try:
                self._database.executescript(_SCHEMA)
            except BaseException:
                self._database.close()
                raise

    def close(self) -> None:
        with _in_sqlite:
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._run("BEGIN")
        try:
            yield
            self._run("COMMIT")
        finally:
            if self._database.in_transaction:
                self._run("ROLLBACK")

    def add(self, spans: Iterable[Span]) -> None:
        """Take spans, in the order in which they were spooled. One that has ended replaces what it said as it ran."""
        newest: dict[tuple[str, str], Span] = {}
        for span in spans:
            known = newest.setdefault((span.trace_id, span.span_id), span)
            if span.end_ns is not None or known.end_ns is None:
                newest[span.trace_id, span.span_id] = span
        self._run(
            f"""
            INSERT INTO spans (trace_id, span_id, parent_id, end_ns, body, arrived, expires, due)
            SELECT
                json_extract(value, '$.trace_id'), json_extract(value, '$.span_id'), json_extract(value, '$.parent_id'),
                json_extract(value, '$.end_ns'), value, :now, :now + {KEEP_OTHERS_SECONDS}, {ARRIVED}
            FROM json_each(:spans) WHERE true
            ON CONFLICT (trace_id, span_id) DO UPDATE
            SET parent_id = excluded.parent_id, end_ns = excluded.end_ns, body = excluded.body, due = {ARRIVED}
            WHERE excluded.end_ns IS NOT NULL OR (end_ns IS NULL AND body != excluded.body)
            """,
            spans=list(newest.values()),
            now=now_seconds(),
        )

    def has_work(self, now: int, *, with_held: bool) -> bool:
        """Whether a span is due, or a row is still to be stored or deleted."""
        return bool(
            self._value(
                """
                SELECT EXISTS (SELECT 1 FROM spans WHERE due <= :now)
                    OR (:with_held AND EXISTS (SELECT 1 FROM spans WHERE due IS NOT NULL AND is_held))
                    OR EXISTS (SELECT 1 FROM spans WHERE unsent IS NOT NULL) OR EXISTS (SELECT 1 FROM outdated)
                """,
                now=now,
                with_held=with_held,
            )
        )

    def due_with_ancestors(self, now: int) -> list[Entry]:
        """Return a page of the spans that are due, and all spans above them."""
        return self._entries(
            f"""
            WITH RECURSIVE line (number) AS (
                SELECT * FROM (SELECT number FROM spans WHERE due <= :now ORDER BY due LIMIT {_PAGE_SPANS})
                UNION
                SELECT parent.number FROM line CROSS JOIN spans AS child USING (number)
                CROSS JOIN spans AS parent ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_id
            )
            SELECT group_concat({_AS_ENTRY} || ']') FROM line CROSS JOIN spans USING (number)
            """,
            now=now,
        )

    def larger_than(self, size: int, numbers: Sequence[int]) -> set[int]:
        """Return those of some spans that have more than *size* spans below them."""
        found = self._value(
            """
            SELECT json_group_array(top.value) FROM json_each(:numbers) AS top
            WHERE :size < (
                WITH RECURSIVE below (trace_id, span_id) AS (
                    SELECT trace_id, span_id FROM spans WHERE number = top.value
                    UNION ALL
                    SELECT child.trace_id, child.span_id FROM below
                    CROSS JOIN spans AS child ON child.trace_id = below.trace_id AND child.parent_id = below.span_id
                    LIMIT :size + 1
                )
                SELECT count(*) FROM below
            )
            """,
            numbers=numbers,
            size=size,
        )
        return set(msgspec.json.decode(found))

    def begin_walk(self, numbers: Sequence[int]) -> int:
        """Prepare a walk through some spans and all below them. Return when the earliest of these began."""
        self._run("DELETE FROM walk")
        self._run(
            f"""
            WITH RECURSIVE below (top, number, trace_id, span_id, end_ns, depth) AS (
                SELECT number, number, trace_id, span_id, end_ns, 0 FROM spans WHERE number IN {_NUMBERS}
                UNION ALL
                SELECT top, child.number, child.trace_id, child.span_id, child.end_ns, depth + 1 FROM below
                CROSS JOIN spans AS child ON child.trace_id = below.trace_id AND child.parent_id = below.span_id
                WHERE child.number != top
                ORDER BY 6 DESC, 5, 4
            )
            INSERT INTO walk (number, depth) SELECT number, depth FROM below
            """,
            numbers=numbers,
        )
        return int(
            self._value("SELECT min(json_extract(body, '$.start_ns')) FROM walk CROSS JOIN spans USING (number)")
        )

    def walk(self) -> Iterator[list[Entry]]:
        """Yield the walk in pages: each span before its children, and those in the order in which they ended."""
        place = 0
        while page := self._entries(
            f"""
            SELECT group_concat({_AS_ENTRY} || ',' || place || ',' || depth || ']')
            FROM walk CROSS JOIN spans USING (number) WHERE place > :after AND place <= :after + {_PAGE_SPANS}
            """,
            after=place,
        ):
            place += _PAGE_SPANS
            yield sorted(page, key=lambda entry: entry.place)

    def walk_has_several_instrumentations(self) -> bool:
        """Whether the model calls of the walk were seen by more than one instrumentation."""
        seen_by = "json_extract(body, '$.seen_by')"
        return bool(self._value(f"SELECT count(DISTINCT {seen_by}) > 1 FROM walk CROSS JOIN spans USING (number)"))

    def apply(self, changes: Sequence[SpanUpdate], outdated: Sequence[RowKey]) -> None:
        """Save what visits have found, and note the *outdated* rows for deletion."""
        columns = ("number", "expires", "due", "is_held", "owner", "stored", "unsent", "is_update", "body")
        self._run(
            f"""
            INSERT INTO spans ({", ".join(columns)}) SELECT {_items(len(columns))} FROM json_each(:changes) WHERE true
            ON CONFLICT (number) DO UPDATE SET
                expires = max(expires, excluded.expires), due = excluded.due, is_held = excluded.is_held,
                owner = excluded.owner, stored = excluded.stored, body = ifnull(excluded.body, body),
                unsent = nullif(ifnull(excluded.unsent, unsent), ''),
                is_update = CASE WHEN excluded.unsent IS NULL THEN is_update ELSE excluded.is_update END
            """,
            changes=changes,
        )
        if outdated:
            self._run(f"INSERT INTO outdated SELECT {_items(2)} FROM json_each(:rows)", rows=outdated)

    def keep(self, dues: Sequence[tuple[int, int | None]], expires: int) -> None:
        """Keep some spans at least until *expires*. Each comes with when it is due, or with None to leave that."""
        self._run(
            f"""
            INSERT INTO spans (number, due) SELECT {_items(2)} FROM json_each(:dues) WHERE true
            ON CONFLICT (number) DO UPDATE SET expires = max(expires, :expires), due = ifnull(excluded.due, due)
            """,
            dues=dues,
            expires=expires,
        )

    def release_held(self, now: int) -> None:
        self._run("UPDATE spans SET due = :now WHERE due > :now AND is_held", now=now)

    def revisit(self, *, owners: Sequence[str], user: str | None = None) -> None:
        """Make the spans due that belong to the pairs with these hashes, or that may name *user*."""
        self._run(
            "UPDATE spans SET due = :now WHERE owner IN (SELECT value FROM json_each(:owners)) OR instr(body, :user)",
            now=now_seconds(),
            owners=owners,
            user=user and msgspec.json.encode(user).decode(),
        )

    def outdated(self) -> Iterator[list[RowKey]]:
        """Yield pages of rows to delete from the store. A page counts as deleted once the next is asked for."""
        page = f"FROM outdated WHERE rowid IN (SELECT rowid FROM outdated ORDER BY rowid LIMIT {ROWS_AT_ONCE})"
        while keys := self._value(f"SELECT group_concat(json_array(identity, time_ns)) {page}"):
            yield msgspec.json.decode(f"[{keys}]", type=list[RowKey])
            self._run(f"DELETE {page}")

    def unsent(self) -> Iterator[tuple[bytes, bytes]]:
        """Yield pages of rows to store: new ones, and updates. A page counts as sent once the next is asked for."""
        page = f"SELECT number FROM spans WHERE unsent IS NOT NULL ORDER BY number LIMIT {_UNSENT_PAGE_SPANS}"
        while any(
            lines := self._run(
                f"""
                SELECT
                    group_concat(CASE WHEN NOT is_update THEN unsent END, ''),
                    group_concat(CASE WHEN is_update THEN unsent END, '')
                FROM spans WHERE number IN ({page})
                """
            )[0]
        ):
            yield (lines[0] or "").encode(), (lines[1] or "").encode()
            self._run(f"UPDATE spans SET unsent = NULL WHERE number IN ({page})")

    def forget_expired(self, now: int) -> None:
        self._run("DELETE FROM spans WHERE expires < :now AND due IS NULL AND unsent IS NULL", now=now)

    def forget_ended_before(self, time_ns: int) -> None:
        self._run("DELETE FROM spans WHERE end_ns < :time_ns AND due IS NULL AND unsent IS NULL", time_ns=time_ns)

    def forget_turn(self, turn_id: str, pair: tuple[str, str] | None) -> None:
        """Delete the spans of a turn that the host has named itself."""
        self._run(
            """
            DELETE FROM spans
            WHERE json_extract(body, '$.given.turn_id') = :turn_id AND json_extract(body, '$.given.pair[0]') IS :user
                AND json_extract(body, '$.given.pair[1]') IS :character
            """,
            turn_id=turn_id,
            user=pair and pair[0],
            character=pair and pair[1],
        )

    def _entries(self, sql: str, **values: object) -> list[Entry]:
        return msgspec.json.decode(f"[{self._value(sql, **values) or ''}]", type=list[Entry])

    def _value(self, sql: str, **values: object) -> Any:
        return self._run(sql, **values)[0][0]

    def _run(self, sql: str, **values: object) -> list[Any]:
        """Run a statement. A list is bound as JSON text."""
        bound = {
            name: msgspec.json.encode(value).decode() if isinstance(value, list) else value
            for name, value in values.items()
        }
        with _in_sqlite:
            return self._database.execute(sql, bound).fetchall()


def now_seconds() -> int:
    """Return the time as the tree has it. A whole number is the same in SQLite, in JSON and in Python."""
    return int(time.time())


def _items(count: int) -> str:
    return ", ".join(f"json_extract(value, '$[{place}]')" for place in range(count))
