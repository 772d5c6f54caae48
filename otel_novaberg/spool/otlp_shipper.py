"""Ships spans to an OTLP endpoint. They wait in a spool of their own, as no queue in memory outlives a kill."""

import os
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock, Timeout
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from otel_novaberg.model.limits import MIB
from otel_novaberg.model.record import Kind
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool import segments
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.otlp_endpoint import Endpoint, Refused, target_in
from otel_novaberg.spool.otlp_lines import line_of, pair_of, span_of
from otel_novaberg.spool.segments import segments_in
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.location import Location, file_lock, locate, write_private
from otel_novaberg.support.faults import never_raises, report

OTLP_FOLDER = "otlp"
# A proxy takes 1 MiB by default, and gRPC 4 MiB.
_BATCH_BYTES = MIB // 2
# Enough to single out a few bad spans in a batch. An endpoint that refuses all must not get a request for each.
_MAX_SPLITS = 32


def otlp_processor(settings: Settings, shipper: StoreShipper | None) -> SpanProcessor | None:
    """Return None where OTLP is not asked for, or cannot be had, and the store takes the spans."""
    if target := target_in(os.environ):
        folder = locate(settings).home / OTLP_FOLDER / target.fingerprint
        try:
            return OtlpProcessor(_Sender(folder, Endpoint(target.protocol), settings.limits.spool_bytes))
        except Exception as error:
            report("No span can be sent by OTLP", error)
    return None if shipper else _Nowhere()


class _Nowhere(SpanProcessor):
    def __init__(self) -> None:
        self._lost = False

    def on_end(self, span: ReadableSpan) -> None:
        report("Records go nowhere, as there is neither a store nor OTLP. Set OTEL_EXPORTER_OTLP_ENDPOINT")
        self._lost = True

    def force_flush(self, timeout_millis: int = 0) -> bool:
        return not self._lost


class OtlpProcessor(SpanProcessor):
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

    def close(self, timeout_seconds: float) -> None:
        self._sender.close(timeout_seconds)


class _Sender(Shipper):
    def __init__(self, folder: Path, endpoint: Endpoint, limit_bytes: int) -> None:
        self._folder = folder
        self._endpoint = endpoint
        super().__init__(Spool(folder, limit_bytes))

    def close(self, timeout_seconds: float = EXIT_SECONDS) -> bool:
        if not (sent := super().close(timeout_seconds) or not segments_in(self._folder)):
            report(f"Not all spans were sent by OTLP; they wait in {self._folder} for a later process")
        return sent

    def _round(self, *, waited_for: bool) -> bool:
        sealed = self.spool.seal()
        try:
            _ship_segments(self._folder, self._endpoint, self.spool)
        except Timeout:
            return False
        self.spool.measure()
        return sealed

    def _report_failure(self, error: Exception) -> None:
        report(f"The OTLP endpoint takes no spans; they wait in {self._folder}", error)

    def _disconnect(self) -> None:
        self._endpoint.close()


def otlp_lock(folder: Path) -> BaseFileLock:
    return file_lock(folder / "ship.lock")


def _ship_segments(folder: Path, endpoint: Endpoint, spool: Spool) -> None:
    """Send the sealed segments of all processes. Raises `filelock.Timeout` while another process does."""
    if not segments.segments_in(folder):
        return
    with otlp_lock(folder).acquire(timeout=0):
        sealed = filter(segments.is_sealed, segments.segments_in(folder))
        for segment in sorted(sealed, key=lambda path: path.stat().st_mtime_ns):
            _ship(segment, endpoint, spool)


def _ship(segment: Path, endpoint: Endpoint, spool: Spool) -> None:
    data = segment.read_bytes()
    for start, end in _batches(data):
        try:
            _send([span_of(line) for line in data[start:end].split(b"\n") if line], endpoint, spool)
        except Exception:
            # What was sent must not be sent again. The newer time also lets the other segments go first.
            if start:
                write_private(segment, data[start:])
            segment.touch()
            raise
    segments.remove(segment)


def _batches(data: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BATCH_BYTES) + 1 or len(data)
        yield start, end
        start = end


def _send(read: list[ReadableSpan | None], endpoint: Endpoint, spool: Spool) -> None:
    spans = [span for span in read if span]
    for span in _send_all_but_refused(spans, endpoint):
        if span.name != Kind.LOSS:  # counting a refused count would never end
            spool.count_loss(Cause.REFUSED, pair_of(span), span.start_time or time.time_ns())
    for _ in range(len(read) - len(spans)):
        report("A span in the OTLP spool is torn; it is counted as lost")
        spool.count_loss(Cause.TORN, None, time.time_ns())


def _send_all_but_refused(spans: list[ReadableSpan], endpoint: Endpoint) -> list[ReadableSpan]:
    """Return the spans that the endpoint refuses. It refuses a request as a whole, so that is halved and sent again."""
    refused: list[ReadableSpan] = []
    waiting, splits = [spans] if spans else [], 0
    while waiting:
        batch = waiting.pop()
        try:
            endpoint.send(batch)
        except Refused as error:
            if (middle := len(batch) // 2) and splits < _MAX_SPLITS:
                waiting += [batch[middle:], batch[:middle]]
                splits += 1
            else:
                report("The OTLP endpoint refuses spans; they are dropped and counted", error)
                refused += batch
    return refused


def otlp_spools(location: Location) -> list[Path]:
    """Return the spools that this machine keeps beside the store's own: one for each OTLP endpoint."""
    return sorted(folder for folder in (location.home / OTLP_FOLDER).glob("*") if folder.is_dir())
