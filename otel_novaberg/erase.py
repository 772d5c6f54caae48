"""Erases a pair, a turn or an entity from the store's disk and from its spools.

Each function returns once the bytes are gone. If one is interrupted, it can be run again. For a pair, the next process
does that by itself.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from filelock import BaseFileLock, Timeout

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.spool.delivery import WAIT_SECONDS, ShipperBusy, row_inserter, ship_spool, shipping
from otel_novaberg.spool.otlp_shipper import otlp_lock, otlp_spools
from otel_novaberg.spool.redact import may_be_of_pair, may_be_of_turn, move_spans, redact
from otel_novaberg.store import erasures, events
from otel_novaberg.store.connection import QueryFailed
from otel_novaberg.store.erasures import pair_hash, text_hash
from otel_novaberg.store.location import Location
from otel_novaberg.store.removal import ON_ALL_REPLICAS, ROWS_AT_ONCE
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.support.times import END_OF_TIME, unix_ns
from otel_novaberg.traces.publisher import opened_tree, publish
from otel_novaberg.traces.tree import SpanTree

# raw_spans comes last: as long as it holds a pair, an erasure that broke off can find the rest.
SPAN_TABLES = ("turn_facts", "raw_spans")
PAIR_TABLES = ("events", *SPAN_TABLES)

_TIME_COLUMNS = {"events": "time", "turn_facts": "started", "raw_spans": "time"}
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
    ship_spool(store)
    with _held(_erasure_lock(store, pair_hash(pair))):
        before = count_pair(store, pair)
        # From here on, the tombstone filters each batch that is shipped.
        events.revise(store, erasures.ENTITY, pair_hash(pair), {erasures.ENDED: None}, now)
        lines = _remove_pair(store, pair, END_OF_TIME)
        _note_ended(store, pair_hash(pair), now)
    _await_cleanup(store, PAIR_TABLES)
    return Erased(before=before, after=count_pair(store, pair), spool_lines=lines)


def finish_erasures(store: Store, wait_seconds: float = 0) -> None:
    """Finish each erasure that broke off. What its pair has recorded since stays.

    One that this machine is still working on is waited for at most *wait_seconds*.
    """
    unfinished = store.query("erase/unfinished")
    try:
        for tombstone in unfinished:
            hashed, began = tombstone["pair_hash"], tombstone["time"]
            with suppress(Timeout), _erasure_lock(store, hashed).acquire(timeout=wait_seconds):
                if tombstone in store.query("erase/unfinished"):
                    # The tombstone has no ids. If no row has them either, only the last step was left.
                    for row in store.query("erase/find_pair", pair_hash=hashed):
                        _remove_pair(store, Pair(**row), began)
                    _note_ended(store, hashed, began)
    except QueryFailed as error:  # say, a user who may only read
        report("An erasure that broke off cannot be finished from here", error)


def _remove_pair(store: Store, pair: Pair, until: datetime) -> int:
    """Remove what *pair* has up to a time, wherever it is. Return the number of lines taken out of the spools."""
    location = store.location
    turns = frozenset(row["turn_id"] for row in store.query("erase/own_turns", **pair._asdict()))
    is_erased = partial(may_be_of_pair, pair, turns, None if until == END_OF_TIME else unix_ns(until))
    with shipping(location):
        lines = redact(location.spool, is_erased)
    lines += _redact_otlp_spools(location, is_erased)
    Pauses(location.home).erase(lambda pause: pause.pair == pair if pause.pair else pause.turn_id in turns)
    _delete_turns(store, [row["turn_id"] for row in store.query("erase/unpaired_turns", **pair._asdict())], NO_PAIR)
    has_others = store.query("erase/other_character", **pair._asdict())
    with _all_waiting_spans(store) as tree:
        tree.revisit(owners=[pair_hash(pair)], user=pair.user_id)
        publish(store, tree, row_inserter(store), release=False, erasing=None if has_others else pair)
    for table in PAIR_TABLES:
        bounds = {"column": _TIME_COLUMNS[table], "until": END_OF_TIME if table == "events" else until}
        store.execute("erase/pair", table=table, pair_hash=pair_hash(pair), **bounds, settings=ON_ALL_REPLICAS)
    return lines


def _note_ended(store: Store, hashed_pair: str, began: datetime) -> None:
    events.revise(store, erasures.ENTITY, hashed_pair, {erasures.ENDED: datetime.now(UTC).isoformat()}, began)


def _erasure_lock(store: Store, hashed_pair: str) -> BaseFileLock:
    return store.location.lock(f"erasing-{hashed_pair[:16]}")


@contextmanager
def _all_waiting_spans(store: Store) -> Iterator[SpanTree]:
    """Open this machine's span tree, with the spool's spans moved into it, as only the tree knows their owners."""
    with shipping(store.location), opened_tree(store) as tree:
        move_spans(store.location.spool, tree.add)
        yield tree


def erase_turn(store: Store, turn_id: str, pair: Pair | None) -> None:
    """Remove what one turn has recorded so far. There is no tombstone, so later records of it are stored."""
    if not turn_id:
        raise UsageError("Name the turn to erase.")
    is_erased = partial(may_be_of_turn, turn_id, pair)
    # A running writer's segment stays after it was shipped, and would bring the turn back.
    with shipping(store.location):
        redact(store.location.spool, is_erased)
    with _all_waiting_spans(store) as tree:
        tree.forget_turn(turn_id, pair)
    _redact_otlp_spools(store.location, is_erased)
    Pauses(store.location.home).erase(
        lambda pause: (pause.turn_id, pause.pair or NO_PAIR) == (turn_id, pair or NO_PAIR)
    )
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
        "erase/events", entity_types=[entity_type], prefix_bytes=size, prefix_hash=hashed, settings=ON_ALL_REPLICAS
    )
    _await_cleanup(store, ["events"])


def _redact_otlp_spools(location: Location, is_erased: Callable[[bytes], bool]) -> int:
    lines = 0
    for spool in otlp_spools(location):
        with _held(otlp_lock(spool)):
            lines += redact(spool, is_erased)
    return lines


@contextmanager
def _held(lock: BaseFileLock) -> Iterator[None]:
    try:
        with lock.acquire(timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise ShipperBusy("Another process is still shipping or erasing, so this is not done. Try again.") from None


def _delete_turns(store: Store, turn_ids: Sequence[str], pair: Pair) -> None:
    for start in range(0, len(turn_ids), ROWS_AT_ONCE):
        hashes = [text_hash(turn_id) for turn_id in turn_ids[start : start + ROWS_AT_ONCE]]
        for table in SPAN_TABLES:
            store.execute(
                "erase/turns", table=table, pair_hash=pair_hash(pair), turn_hashes=hashes, settings=ON_ALL_REPLICAS
            )


def _await_cleanup(store: Store, tables: Sequence[str]) -> None:
    where: dict[str, Any] = {"database": store.connection.database, "tables": list(tables)}

    def replaced() -> set[str]:
        return {row["part"] for row in store.query("erase/replaced_parts", **where)}

    deadline = time.monotonic() + _CLEANUP_SECONDS
    # Wait only for the parts that are replaced now, as a busy store always has new ones.
    waiting = replaced()
    while waiting:
        if time.monotonic() > deadline:
            raise StoreUnavailable("The rows are deleted, but a running query still keeps their files. Erase again.")
        time.sleep(_POLL_SECONDS)
        waiting &= replaced()
