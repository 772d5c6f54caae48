"""Sends the same spans by OTLP. They wait in a spool of their own, since no queue in memory outlives a kill."""

import os
import weakref
from pathlib import Path

from filelock import Timeout
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor

from otel_novaberg.model.settings import Settings
from otel_novaberg.spool.otlp_drain import drain
from otel_novaberg.spool.otlp_lines import line_of, pair_of
from otel_novaberg.spool.otlp_target import Endpoint, target_in
from otel_novaberg.spool.segments import segments_in
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store.location import locate
from otel_novaberg.support.faults import never_raises, report

OTLP_FOLDER = "otlp"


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
            drain(self._folder, self._endpoint, self.spool)
        except Timeout:
            return False
        self.spool.measure()
        return sealed

    def _report_failure(self, error: Exception) -> None:
        report(f"The OTLP endpoint takes no spans; they wait in {self._folder}", error)

    def _disconnect(self) -> None:
        self._endpoint.close()
