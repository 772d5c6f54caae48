"""Ships spans to an OTLP endpoint. They wait in a spool of their own, as no queue in memory outlives a kill."""

import os
import time
from collections import deque
from pathlib import Path

from filelock import BaseFileLock, Timeout
from opentelemetry.sdk.trace import ReadableSpan

from otel_novaberg.model.limits import MIB
from otel_novaberg.model.record import Kind
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool import segments
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.spool.otlp_endpoint import Endpoint, NotDelivered, Refused, target_in
from otel_novaberg.spool.otlp_lines import pair_of, span_of
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper, send_or_bisect
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.location import Location, file_lock, locate, write_private
from otel_novaberg.support.faults import report

OTLP_FOLDER = "otlp"

# A proxy takes 1 MiB by default, and gRPC 4 MiB.
_BATCH_BYTES = MIB // 2
# After these, the endpoint counts as failing and the rest waits. It is enough to single out a span of any batch.
_MAX_REFUSALS_IN_A_ROW = 32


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


class OtlpShipper(Shipper):
    """A span leaves the spool only when the endpoint has taken it, or has refused it alone."""

    def __init__(self, folder: Path, endpoint: Endpoint, limit_bytes: int) -> None:
        self._folder = folder
        self._endpoint = endpoint
        self._refusals: list[Refused] = []  # since the endpoint last took something
        super().__init__(Spool(folder, limit_bytes))
        self.start()

    def close(self, timeout_seconds: float = EXIT_SECONDS) -> bool:
        if not (sent := super().close(timeout_seconds) or not segments.segments_in(self._folder)):
            report(f"Not all spans were sent by OTLP; they wait in {self._folder} for a later process")
        return sent

    def _ship_once(self, *, waited_for: bool) -> bool:
        complete, self._refusals = self.spool.seal(), []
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
        with segment.open("rb") as file:
            waiting = deque(
                list(filter(bytes.strip, lines)) for lines in iter(lambda: file.readlines(_BATCH_BYTES), [])
            )
        try:
            for refused in send_or_bisect(waiting, self._accepts):
                self._count_as_refused(1, _spans_in([refused]), self._refusals[-1])
        except Exception:
            # What was sent must not be sent again. The newer time also lets the other segments go first.
            if len(rest := b"".join(map(b"".join, waiting))) < segment.stat().st_size:
                write_private(segment, rest)
            segment.touch()
            raise
        segments.remove(segment)

    def _accepts(self, lines: list[bytes]) -> bool:
        if len(self._refusals) >= _MAX_REFUSALS_IN_A_ROW:
            raise NotDelivered(str(self._refusals[-1]))
        if spans := _spans_in(lines):
            try:
                reply = self._endpoint.send(spans)
            except Refused as error:
                self._refusals.append(error)
                return False
            self._refusals.clear()
            self._count_as_refused(reply.rejected_spans, spans, Refused(reply.error_message))
        for _ in range(len(lines) - len(spans)):
            report("A span in the OTLP spool is torn; it is counted as lost")
            self.spool.count_loss(Cause.TORN, None, time.time_ns())
        return True

    def _count_as_refused(self, count: int, among: list[ReadableSpan], error: Refused) -> None:
        """Count some spans as lost. A partial success does not say which, so the loss covers all that it may be."""
        if count <= 0:
            return
        report("The OTLP endpoint refuses spans; they are dropped and counted", error)
        # A loss that counts a refused loss would be refused in turn, for ever.
        if spans := [span for span in among if span.name != Kind.LOSS]:
            pairs, times = set(map(pair_of, spans)), [span.start_time or 0 for span in spans]
            pair, count = pairs.pop() if len(pairs) == 1 else None, min(count, len(spans))
            self.spool.add_loss(
                Loss(cause=Cause.REFUSED, pair=pair, first_ns=min(times), last_ns=max(times), records=count)
            )


def _spans_in(lines: list[bytes]) -> list[ReadableSpan]:
    return [span for span in map(span_of, lines) if span]
