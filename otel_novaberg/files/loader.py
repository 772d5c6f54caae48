"""Puts rows into the store in batches, and counts what was new. One batch is stored while the next is read."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from otel_novaberg.files.incoming import Incoming
from otel_novaberg.files.overlap import Overlap
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.record import Pair
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import EPOCH

BATCH_BYTES = 12 * MIB

_MINUTE_US = 60_000_000
# A server takes 128 KiB in one parameter.
_IDS_IN_A_QUERY = 7_000
_PAIRS_IN_A_QUERY = 50


@dataclass(kw_only=True, slots=True)
class Landed:
    imported: int = 0
    duplicates: int = 0
    erased: int = 0
    due: int = 0


class Loader:
    """Read `landed` only after `finish`."""

    def __init__(self, store: Store, *, due_before: datetime) -> None:
        self.landed = Landed()
        self._store = store
        self._due_before_us = (due_before - EPOCH) // timedelta(microseconds=1)
        self._overlap = Overlap()
        self._batch: list[Incoming] = []
        self._batch_bytes = 0
        self._worker = ThreadPoolExecutor(1, "otel-novaberg-import")
        self._storing: Future[None] | None = None

    def add(self, row: Incoming) -> None:
        self._batch.append(row)
        self._batch_bytes += len(row.line)
        if self._batch_bytes >= BATCH_BYTES:
            self._hand_over()

    def finish(self) -> None:
        """Store what is left, and wait for it."""
        try:
            self._hand_over()
            self._wait()
        finally:
            self._worker.shutdown()

    def _hand_over(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        self._wait()
        if batch:
            self._storing = self._worker.submit(self._load, batch)

    def _wait(self) -> None:
        storing, self._storing = self._storing, None
        if storing:
            storing.result()

    def _load(self, batch: list[Incoming]) -> None:
        state = self._store.query("import_state")[0]
        allowed = self._not_erased(batch) if state["has_erasures"] else batch
        by_identity = {row.identity: row for row in allowed}
        for identity in self._stored(allowed):
            by_identity.pop(identity, None)
        if state["has_bridged"]:
            for identity in self._bridged(list(by_identity.values())):
                by_identity.pop(identity, None)
        new = by_identity.values()
        if new:
            self._store.insert_rows(b"".join([row.line for row in new]))
        self.landed.imported += len(new)
        self.landed.duplicates += len(allowed) - len(new)
        self.landed.erased += len(batch) - len(allowed)
        self.landed.due += len([row for row in new if row.time_us < self._due_before_us and row.expires])

    def _not_erased(self, batch: list[Incoming]) -> list[Incoming]:
        erased_us = erasures(self._store, list({row.pair for row in batch if row.pair}))
        return [row for row in batch if not row.pair or row.time_us > erased_us.get(row.pair, 0)]

    def _stored(self, rows: Sequence[Incoming]) -> list[str]:
        """Return identities that the store has, among them all that it has of *rows*."""
        if not rows:
            return []
        times = [row.time_us for row in rows]
        # The same row may be there with a time that another tool has shortened.
        period: dict[str, Any] = {"from_us": min(times) - _MINUTE_US, "to_us": max(times) + _MINUTE_US}
        limit = 2 * len(rows) + _IDS_IN_A_QUERY
        found = self._store.query("import_stored_in_period", limit=limit, **period)[0]["identities"].split()
        if len(found) < limit:
            return list(found)
        return [
            row["identity"]
            for span_ids in _joined([row.identity[:16] for row in rows])
            for row in self._store.query("import_stored_among", span_ids=span_ids, **period)
        ]

    def _bridged(self, rows: Sequence[Incoming]) -> set[str]:
        keys = list({row.entry_key for row in rows if row.entry_key})
        bridged = (
            (row["entry_key"], row["span_id"], row["time_us"])
            for entry_keys in _joined(keys)
            for row in self._store.query("import_bridged", entry_keys=entry_keys)
        )
        return self._overlap.twins(rows, bridged)


def erasures(store: Store, pairs: Sequence[Pair]) -> dict[Pair, int]:
    """Return when each of *pairs* was last erased, if it ever was, in Unix microseconds."""
    found = {}
    for start in range(0, len(pairs), _PAIRS_IN_A_QUERY):
        users, characters = zip(*pairs[start : start + _PAIRS_IN_A_QUERY], strict=True)
        for row in store.query("import_erasures", users=list(users), characters=list(characters)):
            found[Pair(row["user_id"], row["character_id"])] = row["erased_us"]
    return found


def _joined(ids: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(ids), _IDS_IN_A_QUERY):
        yield " ".join(ids[start : start + _IDS_IN_A_QUERY])
