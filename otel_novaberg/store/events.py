"""Stores state that must not be lost, such as rules and judgements, as revisions of entities.

Unlike a span, an event is written at once and can be read on return. A failure raises.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from filelock import Timeout
from pydantic import TypeAdapter

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.store import erasures
from otel_novaberg.store.connection import Row
from otel_novaberg.store.removal import ON_ALL_REPLICAS
from otel_novaberg.store.store import Store

_LOCK_SECONDS = 120
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Event:
    """One revision of an entity. Writing the same one again changes nothing but its time."""

    entity_type: str
    entity_id: str
    revision: int
    time: datetime
    payload: Mapping[str, Any]
    pair: Pair | None = None

    def as_value(self, shape: TypeAdapter[_Value]) -> _Value:
        """Return the payload as a dataclass, which may also have the fields `id`, `pair`, `revision` and `updated`."""
        columns = {"pair": self.pair, "revision": self.revision, "updated": self.time}
        return shape.validate_python({"id": self.entity_id, **self.payload, **columns})


def append(store: Store, *events: Event) -> None:
    """Write *events*, unless a pair of theirs has been erased since the writer began to read.

    An erasure puts up its tombstone and then deletes, and a writer inserts and then looks for one. So on any
    machine, one of the two removes what came in between.
    """
    pairs, rows = {event.pair for event in events if event.pair}, list(map(_as_row, events))
    for pair in pairs:
        erasures.check_not_erased(store, pair)
    if rows:
        store.insert("events", "\n".join(map(json.dumps, rows)).encode())
    try:
        for pair in pairs:
            erasures.check_not_erased(store, pair)
    except erasures.PairErased:
        store.execute("erase/late_events", event_ids=[row["event_id"] for row in rows], settings=ON_ALL_REPLICAS)
        raise


def query(store: Store, name: str, **parameters: Any) -> list[Event]:
    """Run a named query whose rows are events."""
    return [from_row(row) for row in store.query(name, **parameters)]


def latest(store: Store, entity_type: str, entity_id: str) -> Event | None:
    return next(iter(query(store, "store/entity_state", entity_type=entity_type, entity_id=entity_id)), None)


def history(store: Store, entity_type: str, entity_id: str) -> list[Event]:
    return query(store, "store/entity_history", entity_type=entity_type, entity_id=entity_id)


def revise(store: Store, entity_type: str, entity_id: str, payload: Mapping[str, Any], time: datetime) -> None:
    """Write the next revision of an entity that belongs to no pair."""
    with lock(store, entity_type, entity_id):
        last = latest(store, entity_type, entity_id)
        revision = last.revision + 1 if last else 0
        append(store, Event(entity_type, entity_id, revision, time, payload))


@contextmanager
def lock(store: Store, entity_type: str, entity_id: str) -> Iterator[None]:
    """Hold this machine's lock on an entity, for reading, deciding and writing. It is not reentrant."""
    file_lock = store.location.lock(f"{entity_type}-{digest(entity_id)}")
    try:
        file_lock.acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise StoreUnavailable(f"Another process is still changing this {entity_type}.") from None
    try:
        with erasures.deriving():
            yield
    finally:
        file_lock.release()


def from_row(row: Row) -> Event:
    return Event(
        entity_type=row["entity_type"],
        entity_id=row["entity_id"],
        revision=row["revision"],
        time=row["time"],
        payload=json.loads(row["payload"]),
        pair=Pair(row["user_id"], row["character_id"]) if row["user_id"] else None,
    )


def _as_row(event: Event) -> Row:
    # A lone surrogate has no UTF-8, and ClickHouse reads no JSON that spells one.
    payload = json.dumps(event.payload, ensure_ascii=False, allow_nan=False).encode(errors="replace").decode()
    user_id, character_id = event.pair or NO_PAIR
    return {
        "entity_type": event.entity_type,
        "entity_id": event.entity_id,
        "revision": event.revision,
        "event_id": digest(event.entity_type, event.entity_id, str(event.revision), payload, size=16),
        "time": f"{event.time.astimezone(UTC):%F %T.%f}",
        "user_id": user_id,
        "character_id": character_id,
        "payload": payload,
    }
