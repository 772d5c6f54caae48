"""Takes records, spools them, and ships the spool to the store."""

import time
from datetime import UTC, datetime

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.record import Record, Stamp
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool.drain import ShipperBusy, drain, last_refusal_ns
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.shipper import SHIP_EVERY_SECONDS, Shipper
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.retention import apply_retention_if_due
from otel_novaberg.store.rows import to_line
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report

_RETENTION_EVERY_SECONDS = 3600


class StoreShipper(Shipper):
    """`submit` neither waits for the store nor raises."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self._retention_days = settings.retention_days
        self._retention_at = float("-inf")
        self._refused_ns = time.time_ns()
        self._stuck = False
        super().__init__(Spool(store.location.spool, settings.limits.spool_bytes))

    def submit(self, stamp: Stamp, record: Record) -> None:
        try:
            self.spool.append(to_line(stamp, record), record.pair, stamp.time_ns)
        except Exception as error:
            report("A record could not be spooled; it is counted as lost", error)
            self.spool.count_loss(Cause.FAULT, record.pair, stamp.time_ns)
        self.start()

    def _round(self, *, waited_for: bool) -> bool:
        # While nothing can be shipped, sealing each time would only scatter the spool.
        sealed = (waited_for or not self._stuck) and self.spool.seal()
        self._stuck = True
        self.spool.retry()
        self._apply_retention()
        try:
            drain(self.store, with_live=waited_for, wait_seconds=SHIP_EVERY_SECONDS if waited_for else 0)
        except ShipperBusy:
            return False
        self._stuck = False
        self.spool.measure()
        if waited_for and sealed:
            self._refused_ns = max(self._refused_ns, last_refusal_ns(self.store.location.spool))
        return waited_for and sealed

    def _losses(self) -> object:
        return self.spool.dropped, self._refused_ns

    def _report_failure(self, error: Exception) -> None:
        what = "does not answer" if isinstance(error, StoreUnavailable) else "takes no records"
        report(f"The store {what}; records wait in the spool", error)

    def _disconnect(self) -> None:
        self.store.close()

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
