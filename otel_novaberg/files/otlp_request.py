"""Stores the spans in the body of an OTLP request, which is JSON or protobuf, and perhaps packed with gzip."""

import gzip
import io
import json
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from otel_novaberg.files.loader import register_profile
from otel_novaberg.files.otlp import ParsedSpans, rows_of_json, rows_of_spans
from otel_novaberg.files.waiting_spans import take_over_waiting_spans
from otel_novaberg.integrations.genai.mapping import is_wanted
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Pair
from otel_novaberg.recording import Recorder
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.delivery import ship_spans
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.store.rows import to_line
from otel_novaberg.support.faults import report

_SCALARS = {
    "string_value": "stringValue",
    "bool_value": "boolValue",
    "int_value": "intValue",
    "double_value": "doubleValue",
}


class RequestTooLarge(UsageError):
    def __init__(self, limit_bytes: int) -> None:
        super().__init__(f"A request may hold {limit_bytes:,} bytes after decompression. Send smaller batches.")


class RequestLoader:
    """Stores the good spans of a request, and a loss for those that it rejects."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._profile_is_registered = False
        take_over_waiting_spans(runtime)
        if runtime.shipper:
            runtime.shipper.start()  # it stores the spans that have waited for their owner in vain

    def load(self, body: bytes, is_json: bool, is_gzip: bool) -> ParsedSpans:
        if is_gzip:
            body = _unpacked(body, self._runtime.settings.limits.request_bytes)
        recorder = self._runtime.recorder
        parsed = rows_of_json(_json_body(body), recorder) if is_json else rows_of_protobuf(body, recorder)
        if parsed.rejected:
            report("A span that came by OTLP was rejected and counted", UsageError(parsed.rejected[0]))
        store = self._runtime.store
        lines = [to_line(*row) for row in parsed.rows] + _loss_lines(parsed, body)
        if not (self._profile_is_registered or parsed.has_nothing_for_us) and (lines or parsed.spans):
            register_profile(store, self._runtime.profile)
            self._profile_is_registered = True
        if lines:
            store.insert_rows(b"".join(lines))
        if parsed.spans:
            ship_spans(store, parsed.spans)
        return parsed


def rows_of_protobuf(data: bytes, recorder: Recorder) -> ParsedSpans:
    """Read a request in protobuf. Its spans are converted to their JSON form, so that one reader checks both."""
    try:
        request = ExportTraceServiceRequest.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise UsageError("The body is no ExportTraceServiceRequest in protobuf.") from None
    return rows_of_spans(_spans_in(request), recorder)


def _spans_in(request: ExportTraceServiceRequest) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for group in request.resource_spans:
        service = next(
            (item.value.string_value for item in group.resource.attributes if item.key == "service.name"), ""
        )
        for scope in group.scope_spans:
            for span in scope.spans:
                converted = {
                    "name": span.name,
                    "traceId": span.trace_id.hex(),
                    "spanId": span.span_id.hex(),
                    "parentSpanId": span.parent_span_id.hex(),
                    "startTimeUnixNano": span.start_time_unix_nano,
                    "endTimeUnixNano": span.end_time_unix_nano,
                    "droppedAttributesCount": span.dropped_attributes_count,
                    "status": {"code": span.status.code, "message": span.status.message},
                    "events": [{"name": event.name, "attributes": _entries(event.attributes)} for event in span.events],
                }
                # Most spans of an application say nothing to us, and converting them would take most of the time.
                if any(is_wanted(entry.key) for entry in span.attributes):
                    converted["attributes"] = _entries(span.attributes)
                yield service, scope.scope.name, converted


def _entries(entries: Iterable[KeyValue]) -> list[dict[str, Any]]:
    return [{"key": entry.key, "value": _value(entry.value)} for entry in entries]


def _value(value: AnyValue) -> dict[str, Any]:
    """Convert a value to its JSON form. Nearly all are scalars, for which the library's converter is too slow."""
    name = value.WhichOneof("value")
    return {_SCALARS[name]: getattr(value, name)} if name in _SCALARS else MessageToDict(value)


def _unpacked(body: bytes, limit_bytes: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(body)) as file:
            unpacked = file.read(limit_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"The body is no whole gzip stream: {error}.") from None
    if len(unpacked) > limit_bytes:
        raise RequestTooLarge(limit_bytes)
    return unpacked


def _json_body(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError as error:
        raise UsageError(f"The body is no JSON: {error}.") from None
    except RecursionError:
        raise UsageError("The body is nested too deeply.") from None


def _loss_lines(parsed: ParsedSpans, body: bytes) -> list[bytes]:
    """Return one loss for each pair with rejected spans. Its ids derive from the request, which may come again."""
    times: dict[Pair | None, list[int]] = {}
    for pair, time_ns in parsed.gaps:
        times.setdefault(pair, []).append(time_ns or time.time_ns())
    request_id = digest(body.decode("latin-1"), size=16) if times else ""
    losses = (
        Loss(cause=Cause.REFUSED, pair=pair, first_ns=min(found), last_ns=max(found), records=len(found))
        for pair, found in times.items()
    )
    return [loss.line(f"{request_id}:{number}") for number, loss in enumerate(losses)]
