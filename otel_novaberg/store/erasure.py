"""Removes rows from the store's disk. Each function returns once their bytes are gone, and may be repeated."""

import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import sha256

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.store import events
from otel_novaberg.store.store import Store

TOMBSTONE = "erasure"
# raw_spans comes last: as long as it holds a pair, an erasure that broke off can find the rest.
SPAN_TABLES = ("turn_facts", "raw_spans")
PAIR_TABLES = ("events", *SPAN_TABLES)

_ON_ALL_REPLICAS = {"mutations_sync": 2}
_TURNS_AT_ONCE = 1500  # a server takes 128 KiB in one parameter
_CLEANUP_SECONDS = 120
_POLL_SECONDS = 0.1


def count_pair(store: Store, pair: Pair) -> dict[str, int]:
    """Return how many `spans`, `turns` and `events` of *pair* the store holds."""
    return store.query("erase_count", **pair._asdict())[0]


def bar_pair(store: Store, pair: Pair, now: datetime) -> None:
    """Write the tombstone. From then on, the store takes no record of *pair* that is dated before *now*."""
    events.revise(store, TOMBSTONE, _pair_hash(pair), {}, now)


def turns_of(store: Store, pair: Pair) -> frozenset[str]:
    return frozenset(row["turn_id"] for row in store.query("erase_own_turns", **pair._asdict()))


def erase_pair(store: Store, pair: Pair) -> None:
    """Remove the rows and events of *pair*, and the rows without a pair that lie in its turns."""
    shared = [row["turn_id"] for row in store.query("erase_unpaired_turns", **pair._asdict())]
    _delete_turns(store, shared, NO_PAIR)
    for table in PAIR_TABLES:
        store.execute("erase_pair", table=table, pair_hash=_pair_hash(pair), settings=_ON_ALL_REPLICAS)
    _await_cleanup(store, PAIR_TABLES)


def erase_turn(store: Store, turn_id: str, pair: Pair | None) -> None:
    """Remove one turn's rows. Take it out of the spool first: no tombstone keeps a late row of it out."""
    if not turn_id:
        raise UsageError("Name the turn to erase.")
    _delete_turns(store, [turn_id], pair or NO_PAIR)
    _await_cleanup(store, SPAN_TABLES)


def erase_events(store: Store, entity_types: Iterable[str], entity_id_prefix: str) -> None:
    """Remove every revision of the entities of these types whose id starts with the prefix."""
    if not entity_id_prefix:
        raise UsageError("Name the entity to erase.")
    store.execute(
        "erase_events",
        entity_types=list(entity_types),
        prefix_bytes=len(entity_id_prefix.encode()),
        prefix_hash=_hash(entity_id_prefix),
        settings=_ON_ALL_REPLICAS,
    )
    _await_cleanup(store, ["events"])


def _delete_turns(store: Store, turn_ids: Sequence[str], pair: Pair) -> None:
    for start in range(0, len(turn_ids), _TURNS_AT_ONCE):
        hashes = [_hash(turn_id) for turn_id in turn_ids[start : start + _TURNS_AT_ONCE]]
        for table in SPAN_TABLES:
            store.execute(
                "erase_turns", table=table, pair_hash=_pair_hash(pair), turn_hashes=hashes, settings=_ON_ALL_REPLICAS
            )


def _await_cleanup(store: Store, tables: Sequence[str]) -> None:
    def replaced() -> set[str]:
        return {row["part"] for row in store.query("erase_replaced_parts", tables=list(tables))}

    deadline = time.monotonic() + _CLEANUP_SECONDS
    # Only those of this moment: a busy store always has some.
    waiting = replaced()
    while waiting:
        if time.monotonic() > deadline:
            raise StoreUnavailable("The rows are deleted, but a running query still keeps their files. Erase again.")
        time.sleep(_POLL_SECONDS)
        waiting &= replaced()


def _pair_hash(pair: Pair) -> str:
    """As the view intake_to_raw_spans computes it."""
    return _hash(":".join(half.encode().hex().upper() for half in pair))


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest().upper()
