"""Erases a pair, a turn or an entity from the store's disk and from its spools.

Each function returns once the bytes are gone. If one is interrupted, it can be run again.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from filelock import BaseFileLock, Timeout

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.spool.otlp_shipper import otlp_lock, otlp_spools
from otel_novaberg.spool.redact import may_be_of_pair, may_be_of_turn, redact
from otel_novaberg.spool.store_shipper import WAIT_SECONDS, ShipperBusy, ship_lock, ship_spool
from otel_novaberg.store import erasures, events
from otel_novaberg.store.erasures import pair_hash, text_hash
from otel_novaberg.store.location import Location
from otel_novaberg.store.store import Store

# raw_spans comes last: as long as it holds a pair, an erasure that broke off can find the rest.
SPAN_TABLES = ("turn_facts", "raw_spans")
PAIR_TABLES = ("events", *SPAN_TABLES)

_ON_ALL_REPLICAS = {"mutations_sync": 2}
_TURNS_AT_ONCE = 1500  # a server takes 128 KiB in one parameter
_CLEANUP_SECONDS = 120
_POLL_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class Erased:
    before: dict[str, int]
    after: dict[str, int]  # a recount; not zero if the pair has recorded since
    spool_lines: int


def erase(store: Store, pair: Pair, now: datetime) -> Erased:
    """Remove the rows and events of *pair*, and the rows without a pair that lie in its turns.

    A tombstone then keeps out every record of the pair that is dated before *now*, and all that a writer
    derives from what it read before the erasure ended.
    """
    location = store.location
    ship_spool(store)
    # No batch is shipped while this lock is held, and the tombstone filters each later one.
    with _shipping_paused(ship_lock(location)):
        before = count_pair(store, pair)
        turns = frozenset(row["turn_id"] for row in store.query("erase/own_turns", **pair._asdict()))
        is_erased = partial(may_be_of_pair, pair, turns)
        events.revise(store, erasures.ENTITY, pair_hash(pair), {erasures.ENDED: None}, now)
        lines = redact(location.spool, is_erased)
    lines += _redact_otlp_spools(location, is_erased)
    Pauses(location.home).erase(pair)
    _erase_waiting_spans(location, pair)
    unpaired = [row["turn_id"] for row in store.query("erase/unpaired_turns", **pair._asdict())]
    _delete_turns(store, unpaired, NO_PAIR)
    for table in PAIR_TABLES:
        store.execute("erase/pair", table=table, pair_hash=pair_hash(pair), settings=_ON_ALL_REPLICAS)
    events.revise(store, erasures.ENTITY, pair_hash(pair), {erasures.ENDED: datetime.now(UTC).isoformat()}, now)
    _await_cleanup(store, PAIR_TABLES)
    return Erased(before=before, after=count_pair(store, pair), spool_lines=lines)


def erase_turn(store: Store, turn_id: str, pair: Pair | None) -> None:
    """Remove what one turn has recorded so far. There is no tombstone, so later records of it are stored."""
    if not turn_id:
        raise UsageError("Name the turn to erase.")
    is_erased = partial(may_be_of_turn, turn_id, pair)
    # A running writer's segment stays after it was shipped, and would bring the turn back.
    with _shipping_paused(ship_lock(store.location)):
        redact(store.location.spool, is_erased)
    _redact_otlp_spools(store.location, is_erased)
    _delete_turns(store, [turn_id], pair or NO_PAIR)
    _await_cleanup(store, SPAN_TABLES)


def count_pair(store: Store, pair: Pair) -> dict[str, int]:
    """Return how many `spans`, `turns` and `events` of *pair* the store holds."""
    return store.query("erase/count", **pair._asdict())[0]


def erase_events(store: Store, entity_type: str, id_prefix: str) -> None:
    """Remove every revision of the entities of this type whose id starts with *id_prefix*."""
    if not id_prefix:
        raise UsageError("Name the entity to erase.")
    size, hashed = len(id_prefix.encode()), text_hash(id_prefix)
    store.execute(
        "erase/events", entity_types=[entity_type], prefix_bytes=size, prefix_hash=hashed, settings=_ON_ALL_REPLICAS
    )
    _await_cleanup(store, ["events"])


def _erase_waiting_spans(location: Location, pair: Pair) -> None:
    """Remove the traces that name the pair's user. A running server still has those of other characters in memory."""
    for path in location.waiting_spans.glob("*.json"):
        with suppress(FileNotFoundError):
            if any(pair.user_id == (step["user"] or step["conversation"]) for step in json.loads(path.read_bytes())):
                path.unlink()


def _redact_otlp_spools(location: Location, is_erased: Callable[[bytes], bool]) -> int:
    lines = 0
    for spool in otlp_spools(location):
        with _shipping_paused(otlp_lock(spool)):
            lines += redact(spool, is_erased)
    return lines


@contextmanager
def _shipping_paused(lock: BaseFileLock) -> Iterator[None]:
    try:
        with lock.acquire(timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise ShipperBusy(
            "Another process is still shipping the spool, so the erasure is not done. Try again."
        ) from None


def _delete_turns(store: Store, turn_ids: Sequence[str], pair: Pair) -> None:
    for start in range(0, len(turn_ids), _TURNS_AT_ONCE):
        hashes = [text_hash(turn_id) for turn_id in turn_ids[start : start + _TURNS_AT_ONCE]]
        for table in SPAN_TABLES:
            store.execute(
                "erase/turns", table=table, pair_hash=pair_hash(pair), turn_hashes=hashes, settings=_ON_ALL_REPLICAS
            )


def _await_cleanup(store: Store, tables: Sequence[str]) -> None:
    def replaced() -> set[str]:
        return {row["part"] for row in store.query("erase/replaced_parts", tables=list(tables))}

    deadline = time.monotonic() + _CLEANUP_SECONDS
    # Wait only for the parts that are replaced now, as a busy store always has new ones.
    waiting = replaced()
    while waiting:
        if time.monotonic() > deadline:
            raise StoreUnavailable("The rows are deleted, but a running query still keeps their files. Erase again.")
        time.sleep(_POLL_SECONDS)
        waiting &= replaced()
