"""The tombstone of an erased pair, which stops writers who read the pair's rows before the erasure."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256

from otel_novaberg.model.errors import NovabergError
from otel_novaberg.model.record import Pair
from otel_novaberg.store.store import Store

ENTITY = "erasure"
# A key of the tombstone's payload: when the erasure ended, or null while it runs. Release 0.1 wrote none.
ENDED = "ended"

_reading_since: ContextVar[datetime | None] = ContextVar("reading_since", default=None)


class PairErased(NovabergError):
    """The pair was erased while something was being derived from its rows, so that is not stored."""


@contextmanager
def deriving() -> Iterator[None]:
    """Note the time at which a read begins that a later write depends on. If nested, the outermost counts."""
    token = _reading_since.set(_reading_since.get() or datetime.now(UTC))
    try:
        yield
    finally:
        _reading_since.reset(token)


def check_not_erased(store: Store, pair: Pair) -> None:
    """Raise if an erasure of *pair* is under way, or has ended since the reading began."""
    for row in store.query("store/entity_state", entity_type=ENTITY, entity_id=pair_hash(pair)):
        ended = json.loads(row["payload"]).get(ENDED, row["time"].isoformat())
        if ended is None:
            raise PairErased("This pair is being erased, so nothing is stored.")
        if datetime.fromisoformat(ended) >= (_reading_since.get() or datetime.now(UTC)):
            raise PairErased("This pair was erased meanwhile, so nothing is stored.")


def erased_since(store: Store, time_ns: int) -> dict[str, int]:
    """Return the hash of each pair that was erased at or after *time_ns*, with the time of its last erasure."""
    return {row["pair_hash"]: row["erased_ns"] for row in store.query("erase/since", since_ns=time_ns)}


@lru_cache(maxsize=1024)
def pair_hash(pair: Pair) -> str:
    """Return the hash of *pair*, computed as in the view intake_to_raw_spans."""
    return text_hash(":".join(part.encode().hex().upper() for part in pair))


def text_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest().upper()
