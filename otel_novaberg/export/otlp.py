"""Sends the same spans by OTLP. They wait in a spool of their own, since no queue in memory outlives a kill."""

import atexit
import os
import threading
import time
import weakref
from pathlib import Path

from filelock import Timeout
from opentelemetry import context
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from otel_novaberg.export.delivery import EXIT_SECONDS, SHIP_EVERY_SECONDS, Delivery
from otel_novaberg.export.otlp_lines import line_of, pair_of
from otel_novaberg.export.otlp_shipping import drain
from otel_novaberg.export.otlp_target import Endpoint, target_in
from otel_novaberg.export.segments import segments_in
from otel_novaberg.export.spool import Spool
from otel_novaberg.model.faults import never_raises, report
from otel_novaberg.model.settings import Settings
from otel_novaberg.store.location import locate

OTLP_FOLDER = "otlp"

_LONGEST_PAUSE_SECONDS = 16
_RETRY_FOR_A_WAITER_SECONDS = 0.2

_senders: weakref.WeakSet["_Sender"] = weakref.WeakSet()


def otlp_processor(settings: Settings, delivery: Delivery | None) -> SpanProcessor | None:
    """Return None where OTLP is not asked for, or cannot be had, and the store takes the spans."""
    if target := target_in(os.environ):
        folder = locate(settings).home / OTLP_FOLDER / target.fingerprint
        try:
            return _OtlpProcessor(_Sender(folder, Endpoint(target.protocol), settings.limits.spool_bytes))
        except Exception as error:
            report("No span can be sent by OTLP", error)
    return None if delivery else _Nowhere()


class _Nowhere(SpanProcessor):
    def __init__(self) -> None:
        self._lost = False

    def on_end(self, span: ReadableSpan) -> None:
        report("Records go nowhere, as there is neither a store nor OTLP. Set OTEL_EXPORTER_OTLP_ENDPOINT")
        self._lost = True

    def force_flush(self, timeout_millis: int = 0) -> bool:
        return not self._lost


class _OtlpProcessor(SpanProcessor):
    def __init__(self, sender: "_Sender") -> None:
        self._sender = sender
        weakref.finalize(self, sender.retire).atexit = False
        sender.start()

    @never_raises
    def on_end(self, span: ReadableSpan) -> None:
        self._sender.spool.append(line_of(span), pair_of(span), span.start_time or 0)
        self._sender.start()

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return self._sender.flush(timeout_millis / 1000)

    def shutdown(self) -> None:
        self._sender.close(EXIT_SECONDS)


class _Sender:
    """The thread that ships the spool. Safe in threads and after a fork."""

    def __init__(self, folder: Path, endpoint: Endpoint, limit_bytes: int) -> None:
        self.spool = Spool(folder, limit_bytes)
        self._folder = folder
        self._endpoint = endpoint
        self._retired = False
        self.start_afresh()
        _senders.add(self)

    def start_afresh(self) -> None:
        self._changed = threading.Condition()  # guards the fields below
        self._thread: threading.Thread | None = None
        self._asked = self._served = self._waiters = self._failures = self._lost_told = 0

    def start(self) -> None:
        if self._thread:
            return
        with self._changed:
            if self._thread is None and (self._waiters or not self._retired):
                self._thread = threading.Thread(target=self._run, name="otel-novaberg-otlp", daemon=True)
                try:
                    self._thread.start()
                except RuntimeError as error:
                    self._thread = None
                    report("No thread can be started; spans wait in the OTLP spool for a later process", error)

    def flush(self, timeout_seconds: float) -> bool:
        """True if the endpoint has all that is spooled, and none was dropped since the last flush in time."""
        with self._changed:
            if not self._catch_up(timeout_seconds, patient=True):
                return False
            lost, self._lost_told = self._lost_told, self.spool.dropped
            return lost == self._lost_told

    def close(self, timeout_seconds: float) -> None:
        with self._changed:
            sent = self._retired or not segments_in(self._folder) or self._catch_up(timeout_seconds, patient=False)
            self.retire()
        if not sent:
            report(f"Not all spans were sent by OTLP; they wait in {self._folder} for a later process")
        if not self.spool.seal():
            report(f"Spans for OTLP that the disk did not take are lost when this process ends: {self.spool.held:,}")

    def retire(self) -> None:
        with self._changed:
            self._retired = True
            self._changed.notify_all()

    def _catch_up(self, timeout_seconds: float, *, patient: bool) -> bool:
        self._asked += 1
        ticket, failures = self._asked, self._failures
        self._waiters += 1
        try:
            self.start()
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._served >= ticket or not self._thread or (not patient and self._failures > failures),
                timeout_seconds,
            )
        finally:
            self._waiters -= 1
        return self._served >= ticket

    def _run(self) -> None:
        # The host may trace its HTTP calls; ours are none of them.
        context.attach(context.set_value(_SUPPRESS_INSTRUMENTATION_KEY, True))
        pause: float = SHIP_EVERY_SECONDS
        while True:
            ticket = self._asked
            complete = self._round()
            pause = SHIP_EVERY_SECONDS if complete else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            with self._changed:
                self._served = ticket if complete else self._served
                self._changed.notify_all()
                if self._asked == ticket and (self._waiters or not self._retired):
                    self._changed.wait(_RETRY_FOR_A_WAITER_SECONDS if self._waiters and not complete else pause)
                if self._retired and not self._waiters:
                    self._endpoint.close()
                    self._thread = None
                    break
        self.spool.seal()

    def _round(self) -> bool:
        try:
            complete = self.spool.seal()
            drain(self._folder, self._endpoint, self.spool)
            self.spool.measure()
        except Timeout:
            return False
        except Exception as error:
            report(f"The OTLP endpoint takes no spans; they wait in {self._folder}", error)
            self._failures += 1
            return False
        return complete


@atexit.register
def _close_all() -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for sender in list(_senders):
        sender.close(max(deadline - time.monotonic(), 0))


def _after_fork() -> None:
    for sender in _senders:
        sender.spool.after_fork()
        sender.start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
