"""OTLP's protobuf form. Its spans are respelled as JSON has them, so that one reader judges both."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from otel_novaberg.files.otlp import Decoded, rows_of_spans
from otel_novaberg.model.attributes import PREFIX
from otel_novaberg.model.errors import UsageError
from otel_novaberg.recording.builder import RecordBuilder

_SCALARS = {
    "string_value": "stringValue",
    "bool_value": "boolValue",
    "int_value": "intValue",
    "double_value": "doubleValue",
}


def rows_of_protobuf(data: bytes, builder: RecordBuilder) -> Decoded:
    try:
        request = ExportTraceServiceRequest.FromString(data)
    except (DecodeError, UnicodeDecodeError):
        raise UsageError("The body is no ExportTraceServiceRequest in protobuf.") from None
    return rows_of_spans(_spans_in(request), builder)


def _spans_in(request: ExportTraceServiceRequest) -> Iterator[tuple[str, dict[str, Any]]]:
    for group in request.resource_spans:
        service = next(
            (item.value.string_value for item in group.resource.attributes if item.key == "service.name"), ""
        )
        for scope in group.scope_spans:
            for span in scope.spans:
                # Most spans of an application are not ours, and respelling them would take most of the time.
                if not any(entry.key.startswith(PREFIX) for entry in span.attributes):
                    yield service, {}
                    continue
                spelled = {
                    "name": span.name,
                    "traceId": span.trace_id.hex(),
                    "spanId": span.span_id.hex(),
                    "parentSpanId": span.parent_span_id.hex(),
                    "startTimeUnixNano": span.start_time_unix_nano,
                    "endTimeUnixNano": span.end_time_unix_nano,
                    "attributes": _entries(span.attributes),
                    "droppedAttributesCount": span.dropped_attributes_count,
                    "status": {"code": span.status.code, "message": span.status.message},
                }
                yield service, spelled


def _entries(entries: Iterable[KeyValue]) -> list[dict[str, Any]]:
    return [{"key": entry.key, "value": _value(entry.value)} for entry in entries]


def _value(value: AnyValue) -> dict[str, Any]:
    match value.WhichOneof("value"):
        case "array_value":
            return {"arrayValue": {"values": [_value(item) for item in value.array_value.values]}}
        case "kvlist_value":
            return {"kvlistValue": {"values": _entries(value.kvlist_value.values)}}
        case "bytes_value":
            return {"bytesValue": b64encode(value.bytes_value).decode()}
        case str(name) if name in _SCALARS:
            return {_SCALARS[name]: getattr(value, name)}
    return {}
