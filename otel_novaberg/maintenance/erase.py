"""Erases a pair, or a turn, from everything that a store and its spools hold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from filelock import BaseFileLock, Timeout

from otel_novaberg.maintenance.spools import otlp_spools
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.spool.otlp_shipper import otlp_lock
from otel_novaberg.spool.redact import may_be_of_pair, may_be_of_turn, redact
from otel_novaberg.spool.store_shipper import WAIT_SECONDS, ShipperBusy, ship_lock, ship_spool
from otel_novaberg.store import erasure
from otel_novaberg.store.location import Location
from otel_novaberg.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Erased:
    before: dict[str, int]
    after: dict[str, int]  # a recount; not zero if the pair has recorded since
    spool_lines: int


def erase(store: Store, pair: Pair, now: datetime) -> Erased:
    """If this breaks off, run it again."""
    location = store.location
    ship_spool(store)
    # No batch is on its way while this lock is held, and each later one meets the tombstone.
    with _holding(ship_lock(location)):
        before = erasure.count_pair(store, pair)
        goes = partial(may_be_of_pair, pair, erasure.turns_of(store, pair))
        erasure.bar_pair(store, pair, now)
        lines = redact(location.spool, goes)
    lines += _blank_for_otlp(location, goes)
    Pauses(location.home).erase(pair)
    erasure.erase_pair(store, pair)
    return Erased(before=before, after=erasure.count_pair(store, pair), spool_lines=lines)


def erase_turn(store: Store, turn_id: str, pair: Pair | None) -> None:
    """Remove what one turn has recorded so far. It gets no tombstone."""
    goes = partial(may_be_of_turn, turn_id, pair)
    # A running writer's segment stays after it was shipped, and would bring the turn back.
    with _holding(ship_lock(store.location)):
        redact(store.location.spool, goes)
    _blank_for_otlp(store.location, goes)
    erasure.erase_turn(store, turn_id, pair)


def _blank_for_otlp(location: Location, goes: Callable[[bytes], bool]) -> int:
    lines = 0
    for spool in otlp_spools(location):
        with _holding(otlp_lock(spool)):
            lines += redact(spool, goes)
    return lines


@contextmanager
def _holding(lock: BaseFileLock) -> Iterator[None]:
    try:
        with lock.acquire(timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise ShipperBusy(
            "Another process is still shipping the spool, so the erasure is not done. Try again."
        ) from None
