"""Takes records, spools them, and ships the spool from a background thread."""

import atexit
import os
import threading
import time
import weakref
from datetime import UTC, datetime

from opentelemetry import context
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY

from otel_novaberg.export.losses import Cause
from otel_novaberg.export.shipping import ShipperBusy, drain, last_refusal_ns
from otel_novaberg.export.spool import Spool
from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.faults import report
from otel_novaberg.model.record import Record, Stamp
from otel_novaberg.model.rows import to_line
from otel_novaberg.model.settings import Settings
from otel_novaberg.store.retention import apply_retention_if_due
from otel_novaberg.store.store import Store

# What is not shipped by then stays in the spool, for any later process.
EXIT_SECONDS = 3
SHIP_EVERY_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 16
_RETRY_FOR_A_WAITER_SECONDS = 0.2
_RETENTION_EVERY_SECONDS = 3600

_deliveries: weakref.WeakSet["Delivery"] = weakref.WeakSet()


class Delivery:
    """`submit` neither waits for the store nor raises. Safe in threads and after a fork."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.spool = Spool(store.location.spool, settings.limits.spool_bytes)
        self._retention_days = settings.retention_days
        self._retention_at = float("-inf")
        self._retired = False
        self._start_afresh()
        _deliveries.add(self)

    def _start_afresh(self) -> None:
        self._changed = threading.Condition()  # guards the fields below
        self._thread: threading.Thread | None = None
        self._asked = self._served = self._waiters = self._failures = 0
        self._refused_ns = time.time_ns()
        self._told = (0, self._refused_ns)  # the drops, and the last refusal, that a flush has reported

    def start(self) -> None:
        """Start shipping, unless that runs already."""
        with self._changed:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="otel-novaberg-shipper", daemon=True)
                try:
                    self._thread.start()
                except RuntimeError as error:
                    self._thread = None
                    report("No thread can be started; records stay in the spool for a later process", error)

    def submit(self, stamp: Stamp, record: Record) -> None:
        try:
            self.spool.append(to_line(stamp, record), record.pair, stamp.time_ns)
        except Exception as error:
            report("A record could not be spooled; it is counted as lost", error)
            self.spool.count_loss(Cause.FAULT, record.pair, stamp.time_ns)
        if self._thread is None and not self._retired:
            self.start()

    def catch_up(self, timeout_seconds: float, *, patient: bool = True) -> bool:
        """Wait until all that any process has spooled can be queried. An impatient caller gives up at a failure."""
        with self._changed:
            self._asked += 1
            ticket, failures = self._asked, self._failures
            self._waiters += 1
            self.start()
            self._changed.notify_all()
            try:
                self._changed.wait_for(
                    lambda: self._served >= ticket or not self._thread or (not patient and self._failures > failures),
                    min(timeout_seconds, threading.TIMEOUT_MAX),
                )
            finally:
                self._waiters -= 1
            return self._served >= ticket

    def flush(self, timeout_seconds: float) -> bool:
        """Like `catch_up`, but also False if a record was dropped or refused since the last flush that caught up."""
        if not self.catch_up(timeout_seconds):
            return False
        with self._changed:
            told, self._told = self._told, (self.spool.dropped, self._refused_ns)
            return told == self._told

    def close(self, timeout_seconds: float = EXIT_SECONDS) -> None:
        if not self._retired and self._thread is not None:
            self.catch_up(timeout_seconds, patient=False)
        self.retire()
        if not self.spool.seal():
            report(f"Records that the disk did not take are lost when this process ends: {self.spool.held:,}")

    def retire(self) -> None:
        """Let the thread end, without waiting. Later records are still spooled."""
        with self._changed:
            self._retired = True
            self._changed.notify_all()

    def _run(self) -> None:
        # The host may trace its HTTP calls; ours are none of them.
        context.attach(context.set_value(_SUPPRESS_INSTRUMENTATION_KEY, True))
        pause: float = SHIP_EVERY_SECONDS
        shipped = True
        while True:
            with self._changed:
                ticket, waited_for = self._asked, self._waiters > 0
            try:
                # While nothing can be shipped, sealing each time would only scatter the spool.
                self._round(ticket, seal=shipped or waited_for, waited_for=waited_for)
                shipped, pause = True, SHIP_EVERY_SECONDS
            except ShipperBusy:
                shipped, pause = False, SHIP_EVERY_SECONDS
            except Exception as error:
                shipped, pause = False, min(2 * pause, _LONGEST_PAUSE_SECONDS)
                self._note_failure(error)
            with self._changed:
                if self._asked == ticket and not (self._retired and not self._waiters):
                    unserved = self._waiters and self._served < ticket
                    self._changed.wait(_RETRY_FOR_A_WAITER_SECONDS if unserved else pause)
                if self._retired and not self._waiters:
                    self._thread = None
                    break
        self.spool.seal()
        self.store.close()

    def _round(self, ticket: int, *, seal: bool, waited_for: bool) -> None:
        complete = seal and self.spool.seal()
        self.spool.retry()
        self._apply_retention()
        drain(self.store, with_live=waited_for, wait_seconds=SHIP_EVERY_SECONDS if waited_for else 0)
        self.spool.measure()
        if waited_for and complete:
            refused_ns = last_refusal_ns(self.store.location.spool)
            with self._changed:
                self._refused_ns = max(self._refused_ns, refused_ns)
                self._served = ticket
                self._changed.notify_all()

    def _note_failure(self, error: Exception) -> None:
        what = "does not answer" if isinstance(error, StoreUnavailable) else "takes no records"
        report(f"The store {what}; records wait in the spool", error)
        with self._changed:
            self._failures += 1
            self._changed.notify_all()

    def _apply_retention(self) -> None:
        if time.monotonic() - self._retention_at < _RETENTION_EVERY_SECONDS:
            return
        try:
            apply_retention_if_due(self.store, self._retention_days, datetime.now(UTC))
        except StoreUnavailable:
            raise
        except Exception as error:  # say, a user who may insert but not delete
            report("Retention cannot be applied", error)
        self._retention_at = time.monotonic()


@atexit.register
def _close_all() -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for delivery in list(_deliveries):
        delivery.close(max(deadline - time.monotonic(), 0))


def _after_fork() -> None:
    for delivery in _deliveries:
        delivery.spool.after_fork()
        delivery._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
