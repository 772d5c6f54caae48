"""The thread that ships a log's spool to the store, and applies retention from time to time."""

import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.limits import KIB
from otel_novaberg.model.record import Kind
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool import segments
from otel_novaberg.spool.delivery import ShipperBusy, prune_local_files, ship_spool, shipping
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.shipper import Shipper
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.retention import apply_retention_if_due
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.traces.publisher import opened_tree
from otel_novaberg.traces.span import Span, line_of
from otel_novaberg.traces.tree import now_seconds

_UPKEEP_EVERY_SECONDS = 3600
_FEW_SEARCHES_BYTES = 64 * KIB


class SpanSource(Protocol):
    def spool_running_spans(self) -> None:
        """Spool what running spans have said since they were last spooled, such as a user who was named late."""


class StoreShipper(Shipper):
    def __init__(self, store: Store, settings: Settings, finish_erasures: Callable[[Store], None]) -> None:
        self.store = store
        self.span_sources: weakref.WeakSet[SpanSource] = weakref.WeakSet()
        self._finish_erasures = finish_erasures
        # An insert costs ClickHouse about the same for one row as for a thousand. A reader on this machine ships
        # first, so only those who read a server from elsewhere wait for this.
        self.every_seconds = 5 if store.location.server else 10
        self._retention_days = settings.retention_days
        self._upkeep_at = float("-inf")
        self._refused_ns = time.time_ns()
        self._stuck = False
        super().__init__(Spool(store.location.spool, settings.limits.spool_bytes))

    def submit_span(self, span: Span) -> None:
        """Spool another instrumentation's span. Whose it is may not be known yet, so a loss may concern any pair."""
        self.submit(lambda: line_of(span), None, span.start_ns)

    def holds_only_searches(self) -> bool:
        """Whether all that waits in the spool, from any process, is the spans of a few searches."""
        spool = self.store.location.spool
        self._spool_running_spans()
        if not self.spool.seal() or segments.waiting_profiles(spool):
            return False
        if segments.backlog_bytes(spool) > _FEW_SEARCHES_BYTES:
            return False
        try:
            lines = [line for segment in segments.segments_in(spool) for line in segment.read_bytes().splitlines()]
        except OSError:  # shipped in the meantime
            return False
        kinds = {(segments.parse_line(line) or {}).get("kind") for line in lines}
        return kinds == {Kind.SEARCH} and not _has_waiting_spans(self.store)

    def _ship_once(self, *, waited_for: bool) -> bool:
        self._spool_running_spans()
        # While nothing can be shipped, sealing at each pass would only make many small files.
        sealed = (waited_for or not self._stuck) and self.spool.seal()
        self._stuck = True
        self.spool.retry()
        self._run_upkeep()
        try:
            ship_spool(self.store, for_a_reader=waited_for, wait_seconds=1 if waited_for else 0)
        except ShipperBusy:
            return False
        self._stuck = False
        self.spool.measure()
        if waited_for and sealed:
            self._refused_ns = max(self._refused_ns, _last_refusal_ns(self.store.location.spool))
        return waited_for and sealed

    def _spool_running_spans(self) -> None:
        for source in list(self.span_sources):
            source.spool_running_spans()

    def _losses(self) -> object:
        return self.spool.dropped, self._refused_ns

    def _report_failure(self, error: Exception) -> None:
        what = "does not answer" if isinstance(error, StoreUnavailable) else "takes no records"
        report(f"The store {what}; records wait in the spool", error)

    def _disconnect(self) -> None:
        self.store.close()

    def _run_upkeep(self) -> None:
        """At the first pass and then each hour: finish erasures that broke off, and apply retention."""
        if time.monotonic() - self._upkeep_at < _UPKEEP_EVERY_SECONDS:
            return
        try:
            self._finish_erasures(self.store)
            prune_local_files(self.store, apply_retention_if_due(self.store, self._retention_days, datetime.now(UTC)))
        except StoreUnavailable:
            raise
        except Exception as error:  # say, a user who may insert but not delete
            report("Retention cannot be applied", error)
        self._upkeep_at = time.monotonic()


def _has_waiting_spans(store: Store) -> bool:
    if not store.location.span_tree.exists():
        return False
    with suppress(StoreUnavailable), shipping(store.location, 0), opened_tree(store) as tree:
        return tree.has_work(now_seconds(), with_held=True)
    return True


def _last_refusal_ns(spool: Path) -> int:
    """Return when the store last refused a row of this spool, whichever process shipped it; 0 for never."""
    times = [0]
    for path in segments.set_aside_in(spool):
        if path.name.startswith(Cause.REFUSED):
            with suppress(OSError):
                times.append(path.stat().st_mtime_ns)
    return max(times)
