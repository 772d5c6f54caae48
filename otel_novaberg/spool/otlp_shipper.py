"""Ships spans to an OTLP endpoint. They wait in a spool of their own, as no queue in memory outlives a kill."""

import os
import time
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
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper, send_or_bisect
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.location import Location, file_lock, locate, write_private
from otel_novaberg.support.faults import never_raises, report

OTLP_FOLDER = "otlp"

# A proxy takes 1 MiB by default, and gRPC 4 MiB.
_BATCH_BYTES = MIB // 2
# Enough to single out a few bad spans in a batch. An endpoint that refuses all must not get a request for each.
_MAX_SPLITS = 32


def otlp_shipper(settings: Settings) -> "OtlpShipper | None":
    """Return a running shipper, or None if the `OTEL_*` variables ask for no OTLP or it cannot be set up."""
    if target := target_in(os.environ):
        folder = locate(settings).home / OTLP_FOLDER / target.fingerprint
        try:
            return OtlpShipper(folder, Endpoint(target.protocol), settings.limits.spool_bytes)
        except Exception as error:
            report("No span can be sent by OTLP", error)
    return None


def otlp_spools(location: Location) -> list[Path]:
    """Return the spools that this machine keeps beside the store's own: one for each OTLP endpoint."""
    return sorted(folder for folder in (location.home / OTLP_FOLDER).glob("*") if folder.is_dir())


def otlp_lock(folder: Path) -> BaseFileLock:
    """Return the lock that a process must hold to read or delete the segments of an OTLP spool."""
    return file_lock(folder / "ship.lock")


class OtlpShipper(Shipper, SpanProcessor):
    """Spools each span as it ends. A segment is removed only when the endpoint has all of it."""

    def __init__(self, folder: Path, endpoint: Endpoint, limit_bytes: int) -> None:
        self._folder = folder
        self._endpoint = endpoint
        self._last_refusal: Refused | None = None
        super().__init__(Spool(folder, limit_bytes))
        self.start()

    @never_raises
    def on_end(self, span: ReadableSpan) -> None:
        self.spool.append(line_of(span), pair_of(span), span.start_time or 0)
        self.start()

    def close(self, timeout_seconds: float = EXIT_SECONDS) -> bool:
        if not (sent := super().close(timeout_seconds) or not segments.segments_in(self._folder)):
            report(f"Not all spans were sent by OTLP; they wait in {self._folder} for a later process")
        return sent

    def _ship_once(self, *, waited_for: bool) -> bool:
        complete = self.spool.seal()
        if segments.segments_in(self._folder):
            try:
                with otlp_lock(self._folder).acquire(timeout=0):
                    sealed = filter(segments.is_sealed, segments.segments_in(self._folder))
                    for segment in sorted(sealed, key=lambda path: path.stat().st_mtime_ns):
                        self._ship_segment(segment)
            except Timeout:  # another process is shipping
                return False
        self.spool.measure()
        return complete

    def _report_failure(self, error: Exception) -> None:
        report(f"The OTLP endpoint takes no spans; they wait in {self._folder}", error)

    def _disconnect(self) -> None:
        self._endpoint.close()

    def _ship_segment(self, segment: Path) -> None:
        data, start = segment.read_bytes(), 0
        while start < len(data):
            end = data.find(b"\n", start + _BATCH_BYTES) + 1 or len(data)
            try:
                self._send([line for line in data[start:end].split(b"\n") if line])
            except Exception:
                # What was sent must not be sent again. The newer time also lets the other segments go first.
                if start:
                    write_private(segment, data[start:])
                segment.touch()
                raise
            start = end
        segments.remove(segment)

    def _send(self, lines: list[bytes]) -> None:
        spans = [span for span in map(span_of, lines) if span]
        for span in send_or_bisect(spans, self._accepts, _MAX_SPLITS):
            report("The OTLP endpoint refuses spans; they are dropped and counted", self._last_refusal)
            if span.name != Kind.LOSS:  # a loss that counts a refused loss would be refused in turn, for ever
                self.spool.count_loss(Cause.REFUSED, pair_of(span), span.start_time or time.time_ns())
        for _ in range(len(lines) - len(spans)):
            report("A span in the OTLP spool is torn; it is counted as lost")
            self.spool.count_loss(Cause.TORN, None, time.time_ns())

    def _accepts(self, spans: list[ReadableSpan]) -> bool:
        try:
            self._endpoint.send(spans)
        except Refused as error:
            self._last_refusal = error
            return False
        return True
