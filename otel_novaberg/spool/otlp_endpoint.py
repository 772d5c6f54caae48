"""The OTLP endpoint that the standard `OTEL_*` variables name, reached through OpenTelemetry's own exporters."""

import logging
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import entry_points
from typing import Any, NamedTuple

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from otel_novaberg.model.errors import NovabergError, needs_extra
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.support.faults import report

_DEFAULT_PROTOCOL = "http/protobuf"
# For each protocol, the logger that its exporter complains to.
_LOGGERS = {
    "http/protobuf": "opentelemetry.exporter.otlp.proto.http.trace_exporter",
    "grpc": "opentelemetry.exporter.otlp.proto.grpc.exporter",
}
# These statuses blame the spans. After any other failure, even a wrong token, a later attempt may succeed.
_REFUSALS = ("400", "413", "StatusCode.INVALID_ARGUMENT")

_sending = threading.local()  # the `complaints` and the `reply` of the request that this thread is sending


class NotDelivered(NovabergError):
    """The endpoint did not take the spans. It may later."""


class Refused(NovabergError):
    """The endpoint will never take these spans."""


class Reply(NamedTuple):
    """What an endpoint's answer says, and OpenTelemetry's exporters do not pass on."""

    rejected_spans: int = 0  # in a partial success
    error_message: str = ""
    is_redirect: bool = False


class Target(NamedTuple):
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
    if protocol not in _LOGGERS:
        report(f"The OTLP protocol {protocol!r} is not offered; {_DEFAULT_PROTOCOL} is used instead")
        protocol = _DEFAULT_PROTOCOL
    return Target(protocol=protocol, fingerprint=digest(protocol, option("ENDPOINT"), option("HEADERS")))


class Endpoint:
    """Sends spans, and raises `Refused` or `NotDelivered`. Making one reads the variables and opens no connection."""

    def __init__(self, protocol: str) -> None:
        self._new_exporter = _grpc_exporter if protocol == "grpc" else _http_exporter
        # Our filter goes first, as the exporter's own filter swallows a complaint that repeats the last.
        if _capture_our_complaints not in (filters := logging.getLogger(_LOGGERS[protocol]).filters):
            filters.insert(0, _capture_our_complaints)
        # A forked child must neither use nor close its parent's connection, so it keeps that exporter untouched.
        with needs_extra("otlp"):
            self._by_process = {os.getpid(): self._new_exporter()}

    def send(self, spans: Sequence[ReadableSpan]) -> Reply:
        if os.getpid() not in self._by_process:
            self._by_process[os.getpid()] = self._new_exporter()
        complaints: list[logging.LogRecord] = []
        _sending.complaints, _sending.reply = complaints, Reply()
        try:
            if self._by_process[os.getpid()].export(spans) is SpanExportResult.SUCCESS:
                reply: Reply = _sending.reply
                if reply.is_redirect:  # the exporter takes it for a success
                    raise NotDelivered("It redirects to another address.")
                return reply
        finally:
            _sending.complaints = None
        # An exporter tells why it failed only to its logger.
        details = [str(argument) for complaint in complaints for argument in complaint.args or ()]
        error = Refused if any(word in _REFUSALS for word in details) else NotDelivered
        raise error(complaints[0].getMessage() if complaints else "")

    def close(self) -> None:
        if exporter := self._by_process.pop(os.getpid(), None):
            exporter.shutdown()


def _http_exporter() -> SpanExporter:
    """Return an exporter whose session keeps the reply."""
    import requests
    from google.protobuf.message import DecodeError
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    def keep_reply(response: requests.Response, **_: object) -> None:
        if _sending.reply.is_redirect:  # older exporters follow it with a GET, which delivers nothing
            return
        _sending.reply = Reply(is_redirect=300 <= response.status_code < 400)
        if response.status_code < 300:
            with suppress(DecodeError):  # some endpoints answer a success in JSON
                _keep_partial_success(ExportTraceServiceResponse.FromString(response.content))

    # An exporter that is given a session no longer asks the credential provider for one.
    variables = (f"OTEL_PYTHON_EXPORTER_OTLP_HTTP_{signal}CREDENTIAL_PROVIDER" for signal in ("", "TRACES_"))
    name = next(filter(None, map(os.environ.get, variables)), None)
    session = (
        entry_points(group="opentelemetry_otlp_credential_provider")[name].load()() if name else requests.Session()
    )
    session.hooks["response"].append(keep_reply)
    return OTLPSpanExporter(session=session)


def _grpc_exporter() -> SpanExporter:
    """Return an exporter whose stub keeps the reply. It makes a new stub whenever it reconnects."""
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

    class Exporter(OTLPSpanExporter):
        def __setattr__(self, name: str, value: Any) -> None:
            if export := getattr(value, "Export", None):
                value.Export = lambda **request: _keep_partial_success(export(**request))
            super().__setattr__(name, value)

    return Exporter()


def _keep_partial_success(response: Any) -> None:
    _sending.reply = Reply(response.partial_success.rejected_spans, response.partial_success.error_message)


def _capture_our_complaints(record: logging.LogRecord) -> bool:
    """Collect our exporter's warnings, so that we log a failure once. Those of the host's own exporters pass."""
    complaints = getattr(_sending, "complaints", None)
    if complaints is None or record.levelno < logging.WARNING:
        return True
    complaints.append(record)
    return False
