"""Erases a pair from everything that a store and its spools hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from filelock import BaseFileLock, Timeout

from otel_novaberg.export.blanking import blank_pair
from otel_novaberg.export.shipping import WAIT_SECONDS, ShipperBusy, drain, ship_lock
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.store import erasure
from otel_novaberg.store.location import file_lock
from otel_novaberg.store.store import Store
from otel_novaberg.upkeep.spools import otlp_spools


@dataclass(frozen=True, kw_only=True)
class Erased:
    before: dict[str, int]
    after: dict[str, int]  # a recount; not zero if the pair has recorded since
    spool_lines: int


def erase(store: Store, pair: Pair, now: datetime) -> Erased:
    """If this breaks off, run it again."""
    location = store.location
    drain(store)
    # No batch is on its way while this lock is held, and each later one meets the tombstone.
    with _holding(ship_lock(location)):
        before = erasure.count_pair(store, pair)
        turn_ids = erasure.turns_of(store, pair)
        erasure.bar_pair(store, pair, now)
        lines = blank_pair(location.spool, pair, turn_ids)
    for spool in otlp_spools(location):
        with _holding(file_lock(spool / "ship.lock")):
            lines += blank_pair(spool, pair, turn_ids)
    Pauses(location.home).erase(pair)
    erasure.erase_pair(store, pair)
    return Erased(before=before, after=erasure.count_pair(store, pair), spool_lines=lines)


@contextmanager
def _holding(lock: BaseFileLock) -> Iterator[None]:
    try:
        with lock.acquire(timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise ShipperBusy(
            "Another process is still shipping the spool, so the erasure is not done. Try again."
        ) from None
