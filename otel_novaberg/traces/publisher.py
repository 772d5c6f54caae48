"""Brings the store up to date with the span tree. Any step may be repeated, so a kill in between does no harm."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from otel_novaberg.model.record import Kind, Pair, Record, Stamp
from otel_novaberg.store.erasures import erased_since
from otel_novaberg.store.removal import remove_rows
from otel_novaberg.store.rows import to_line
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.traces.tree import KEEP_WORK_SECONDS, SpanTree, now_seconds
from otel_novaberg.traces.walk import Walk

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def opened_tree(store: Store) -> Iterator[SpanTree]:
    """Open this machine's span tree. The caller holds the ship lock. A damaged one is counted as a loss, and goes."""
    path = store.location.span_tree
    try:
        with closing(SpanTree(path)) as tree:
            yield tree
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            report(f"The file {path} is damaged; the spans that waited in it are counted as a loss")
            store.insert_rows(_loss_until(path.stat().st_mtime_ns))
            path.unlink()
        raise OSError(f"{path.name}: {error}") from error


def publish(
    store: Store,
    tree: SpanTree,
    insert: Callable[[bytes], None],
    *,
    release: bool,
    insert_new: Callable[[bytes], None] | None = None,
    erasing: Pair | None = None,
) -> int:
    """Store the rows of the spans that are due, and return how many spans were left out as their pair is erased.

    With *release*, rows that wait for their owner are stored as things stand, and replaced if that changes.
    *insert_new* takes the rows that replace none, in place of *insert*.
    """
    now = now_seconds()
    walk = Walk(tree, partial(erased_since, store), now, release=release, erasing=erasing)
    if tree.has_work(now, with_held=release):
        walk.run()
        # Deletions come first, since the row that takes the place of an outdated one has the same ids.
        for outdated in tree.outdated():
            remove_rows(store.connection, outdated)
        for new, updates in tree.unsent():
            if new:
                (insert_new or insert)(new)
            if updates:
                insert(updates)
    tree.forget_expired(now)
    return walk.erased_spans


def prune_tree(store: Store, tree: SpanTree, expired_before_ns: int) -> None:
    """Take out of the tree what retention has deleted. What another machine has erased goes with the next `publish`."""
    tree.forget_ended_before(expired_before_ns)
    if erased := erased_since(store, (now_seconds() - KEEP_WORK_SECONDS) * 10**9):
        tree.revisit(owners=list(erased))


def _loss_until(time_ns: int) -> bytes:
    stamp = Stamp(trace_id=int.from_bytes(os.urandom(16)), span_id=int.from_bytes(os.urandom(8)), time_ns=time_ns)
    return to_line(stamp, Record(kind=Kind.LOSS, source="torn", lost=1))
