"""Replies as OTLP/HTTP specifies them, in the encoding of the request."""

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.requests import Request
from starlette.responses import Response

from otel_novaberg.files.otlp import Decoded
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

TRACES_PATH = "/v1/traces"
JSON = "application/json"
PROTOBUF = "application/x-protobuf"

_REASONS_NAMED = 5


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def success(request: Request, decoded: Decoded) -> Response:
    reply = ExportTraceServiceResponse()
    if decoded.rejected:
        reply.partial_success.rejected_spans = len(decoded.rejected)
        reply.partial_success.error_message = _sayable(" ".join(decoded.rejected[:_REASONS_NAMED]))
    elif decoded.ignored and not decoded.rows:
        # With no span rejected, this is OTLP's way to warn.
        reply.partial_success.error_message = "No span has an attribute novaberg.*, so none was stored."
    return _encoded(request, reply, 200)


def failure(request: Request, status: int, message: str) -> Response:
    return _encoded(request, Status(message=_sayable(message)), status)


def _sayable(message: str) -> str:
    return masked(encodable(message))


def _encoded(request: Request, message: Message, status: int) -> Response:
    if media_type(request) == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return Response(MessageToJson(message, indent=None), status, media_type=JSON)
