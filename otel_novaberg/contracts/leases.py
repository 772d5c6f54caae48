"""Lets one process at a time work on a case, a step or a contract, among all machines that share a store.

As for the rule `once`, that needs no transaction: write a lease, read all leases, and go on only if no other is there.
Of two that meet, each has written before it reads, so at most one goes on.

A lease must not outlast a crash. So its holder renews it, and whoever has watched one stay unrenewed ends it. No two
clocks are compared. A machine's own processes queue at its file lock, which is all that an embedded store needs.
"""

import math
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from otel_novaberg.model.errors import StoreError, StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.store import events
from otel_novaberg.store.location import write_private
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import start_thread

WAIT_SECONDS = 120
LAPSE_SECONDS = 60  # a holder trusts its lease for half as long, which leaves its last write time to arrive

_ENDED = 2**32 - 1  # the last revision of a lease; those before count its renewals


@contextmanager
def leased(store: Store, kind: str, name: str) -> Iterator["Lease"]:
    """Wait until no process of any machine works on *name*, and keep the others waiting. It is not reentrant."""
    deadline = time.monotonic() + WAIT_SECONDS
    with events.lock(store, kind, name):
        lease = Lease(store, kind, name)
        try:
            if store.location.server:
                lease.take(deadline)
            yield lease
        finally:
            with suppress(StoreError):  # it then lapses
                lease.end()


class Lease:
    def __init__(self, store: Store, kind: str, name: str) -> None:
        self._store, self._kind, self._prefix = store, kind, digest(kind, name, size=16)
        self._note = store.location.home / "locks" / f"{self._prefix}.lease"
        # We hold the file lock, so a lease that is noted beside it was left by a crash, and need not lapse first.
        self._id = self._note.read_text() if self._note.exists() else None
        self._trusted_until, self._renewals = math.inf, 0
        self._ended = threading.Event()

    def take(self, deadline: float) -> None:
        self.end()
        while not self._try():
            self.end()
            self._await_others(deadline)
        start_thread("lease", self._keep_renewing)

    def check(self) -> None:
        """Raise if the lease may have lapsed, as after a stall or an outage."""
        if time.monotonic() > self._trusted_until:
            raise StoreUnavailable(f"Another machine may have taken over this {self._kind} meanwhile. Try again.")

    def end(self, *changes: events.Event) -> None:
        """End the lease, and store *changes* in the same insert."""
        self._ended.set()
        if changes:
            self.check()
        events.append(self._store, *changes, *([_event(self._id, _ENDED)] if self._id else []))
        self._note.unlink(missing_ok=True)
        self._id = None

    def _try(self) -> bool:
        self._id, self._ended = f"{self._prefix}/{os.urandom(8).hex()}", threading.Event()
        self._trusted_until = time.monotonic() + LAPSE_SECONDS / 2
        write_private(self._note, self._id.encode())
        events.append(self._store, _event(self._id, 0))
        return all(lease_id == self._id for lease_id, _ in self._open_leases())

    def _await_others(self, deadline: float) -> None:
        first_seen: dict[tuple[str, int], float] = {}
        while time.monotonic() < deadline:
            time.sleep(random.SystemRandom().uniform(0, 0.2))  # of two that have met, both have stepped back
            asked = time.monotonic()
            if not (others := self._open_leases()):
                return
            lapsed = [one for one in others if asked - first_seen.setdefault(one, time.monotonic()) > LAPSE_SECONDS]
            events.append(self._store, *(_event(lease_id, _ENDED) for lease_id, _ in lapsed))
        raise StoreUnavailable(f"Another machine is still changing this {self._kind}.")

    def _keep_renewing(self) -> None:
        while not self._ended.wait(LAPSE_SECONDS / 10):
            with suppress(StoreError):
                self._renew()

    def _renew(self) -> None:
        if lease_id := self._id:
            began, self._renewals = time.monotonic(), self._renewals + 1
            events.append(self._store, _event(lease_id, self._renewals))
            self.check()  # a renewal that came too late brings no trust back
            self._trusted_until = began + LAPSE_SECONDS / 2

    def _open_leases(self) -> list[tuple[str, int]]:
        rows = self._store.query("contracts/leases", prefix=self._prefix, ended=_ENDED)
        return [(row["entity_id"], row["renewals"]) for row in rows]


def _event(lease_id: str, revision: int) -> events.Event:
    return events.Event("lease", lease_id, revision, datetime.now(UTC), {})
