"""The OTLP endpoint that the standard `OTEL_*` variables name, reached through OpenTelemetry's own exporters."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_novaberg.model.errors import NovabergError, needs_extra
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.support.faults import report

_DEFAULT_PROTOCOL = "http/protobuf"
# For each protocol, the module of its exporter and the logger that it complains to.
_EXPORTERS = {
    "http/protobuf": ("opentelemetry.exporter.otlp.proto.http.trace_exporter",) * 2,
    "grpc": (
        "opentelemetry.exporter.otlp.proto.grpc.trace_exporter",
        "opentelemetry.exporter.otlp.proto.grpc.exporter",
    ),
}
# These statuses blame the spans. After any other failure, even a wrong token, a later attempt may succeed.
_REFUSALS = ("400", "413", "StatusCode.INVALID_ARGUMENT")

_sending = threading.local()


class NotDelivered(NovabergError):
    """The endpoint did not take the spans. It may later."""


class Refused(NovabergError):
    """The endpoint will never take these spans."""


@dataclass(frozen=True, kw_only=True)
class Target:
    protocol: str
    # Headers are part of it, as they may name the tenant whose spans these are.
    fingerprint: str


def target_in(environ: Mapping[str, str]) -> Target | None:
    """Return where spans are to go. The default endpoint is used only where OTLP is asked for by name."""

    def option(name: str) -> str:
        return (
            environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")
        ).strip()

    named = environ.get("OTEL_TRACES_EXPORTER", "").lower().replace(",", " ").split()
    if not ("otlp" in named if named else option("ENDPOINT")):
        return None
    protocol = option("PROTOCOL").lower() or _DEFAULT_PROTOCOL
    if protocol not in _EXPORTERS:
        report(f"The OTLP protocol {protocol!r} is not offered; {_DEFAULT_PROTOCOL} is used instead")
        protocol = _DEFAULT_PROTOCOL
    return Target(protocol=protocol, fingerprint=digest(protocol, option("ENDPOINT"), option("HEADERS")))


class Endpoint:
    """Sends spans, and raises `Refused` or `NotDelivered`. Making one reads the variables and opens no connection."""

    def __init__(self, protocol: str) -> None:
        module, logger = _EXPORTERS[protocol]
        with needs_extra("otlp"):
            self._new_exporter = import_module(module).OTLPSpanExporter
        # Our filter goes first, as the exporter's own filter swallows a complaint that repeats the last.
        if _capture_our_complaints not in (filters := logging.getLogger(logger).filters):
            filters.insert(0, _capture_our_complaints)
        # A forked child must neither use nor close its parent's connection, so it keeps that exporter untouched.
        self._by_process: dict[int, SpanExporter] = {os.getpid(): self._new_exporter()}

    def send(self, spans: Sequence[ReadableSpan]) -> None:
        if os.getpid() not in self._by_process:
            self._by_process[os.getpid()] = self._new_exporter()
        complaints: list[logging.LogRecord] = []
        _sending.complaints = complaints
        try:
            if self._by_process[os.getpid()].export(spans) is SpanExportResult.SUCCESS:
                return
        finally:
            _sending.complaints = None
        # An exporter tells why it failed only to its logger.
        details = [str(argument) for complaint in complaints for argument in complaint.args or ()]
        error = Refused if any(word in _REFUSALS for word in details) else NotDelivered
        raise error(complaints[0].getMessage() if complaints else "")

    def close(self) -> None:
        if exporter := self._by_process.pop(os.getpid(), None):
            exporter.shutdown()


def _capture_our_complaints(record: logging.LogRecord) -> bool:
    """Collect our exporter's warnings, so that we log a failure once. Those of the host's own exporters pass."""
    complaints = getattr(_sending, "complaints", None)
    if complaints is None or record.levelno < logging.WARNING:
        return True
    complaints.append(record)
    return False
