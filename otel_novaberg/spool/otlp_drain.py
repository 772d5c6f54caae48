"""Empties an OTLP spool into its endpoint. A segment goes only when the endpoint has all of it."""

import time
from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock
from opentelemetry.sdk.trace import ReadableSpan

from otel_novaberg.model.limits import MIB
from otel_novaberg.model.record import Kind
from otel_novaberg.spool import segments
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.otlp_lines import pair_of, span_of
from otel_novaberg.spool.otlp_target import Endpoint, Refused
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.location import file_lock, write_private
from otel_novaberg.support.faults import report

# A proxy takes 1 MiB by default, and gRPC 4 MiB.
_BATCH_BYTES = MIB // 2
# Enough to single out a few bad spans in a batch. An endpoint that refuses all must not get a request for each.
_MAX_SPLITS = 32


def otlp_lock(folder: Path) -> BaseFileLock:
    return file_lock(folder / "ship.lock")


def drain(folder: Path, endpoint: Endpoint, spool: Spool) -> None:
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
