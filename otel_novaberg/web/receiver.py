"""Answers `POST /v1/traces`. A request is acknowledged only once its spans are on disk."""

import anyio
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from otel_novaberg.files.otlp import ParsedSpans
from otel_novaberg.files.otlp_request import RequestLoader, RequestTooLarge
from otel_novaberg.model.errors import StoreError, UsageError
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import report
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

TRACES_PATH = "/v1/traces"
JSON = "application/json"
PROTOBUF = "application/x-protobuf"

_REASONS_NAMED = 5
# Each request may hold many times its size in memory.
_CONCURRENT_REQUESTS = 4
# A sender gives up after 10 seconds by default, which must leave time for its next attempt.
_RETRY_AFTER_SECONDS = 2
_ANSWER_SECONDS = 60


class Receiver:
    def __init__(self, runtime: Runtime) -> None:
        self._loader = RequestLoader(runtime)
        self._limit_bytes = runtime.settings.limits.request_bytes
        self._slots = anyio.Semaphore(_CONCURRENT_REQUESTS)

    async def export(self, request: Request) -> Response:
        media_type = _media_type(request)
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if media_type not in (JSON, PROTOBUF):
            return failure_reply(request, 415, f"The Content-Type must be {PROTOBUF} or {JSON}.")
        if encoding not in ("", "identity", "gzip"):
            return failure_reply(request, 415, "The Content-Encoding must be gzip, or absent.")
        try:
            with anyio.fail_after(_ANSWER_SECONDS):
                body = await self._body(request)
                async with self._slots:
                    parsed = await anyio.to_thread.run_sync(
                        self._loader.load, body, media_type == JSON, encoding == "gzip", abandon_on_cancel=True
                    )
        except UsageError as error:
            return failure_reply(request, 413 if isinstance(error, RequestTooLarge) else 400, str(error))
        except ClientDisconnect:
            return failure_reply(request, 400, "The body ends early.")
        except (StoreError, OSError) as error:
            report("The store takes no spans; senders are asked to try again", error)
            refusal = failure_reply(request, 503, "The store takes nothing now. Send these spans again.")
            refusal.headers["Retry-After"] = str(_RETRY_AFTER_SECONDS)
            return refusal
        return _success_reply(request, parsed)

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._limit_bytes:
                raise RequestTooLarge(self._limit_bytes)
        return bytes(body)


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _success_reply(request: Request, parsed: ParsedSpans) -> Response:
    reply = ExportTraceServiceResponse()
    if parsed.rejected:
        reply.partial_success.rejected_spans = len(parsed.rejected)
        reply.partial_success.error_message = masked(encodable(" ".join(parsed.rejected[:_REASONS_NAMED])))
    elif parsed.has_nothing_for_us:
        # With no span rejected, this is OTLP's way to warn.
        reply.partial_success.error_message = (
            "No span is a GenAI or OpenInference span, or has an attribute novaberg.*."
        )
    return _reply(request, reply, 200)


def failure_reply(request: Request, status: int, message: str) -> Response:
    return _reply(request, Status(message=masked(encodable(message))), status)


def _reply(request: Request, message: Message, status: int) -> Response:
    """Encode *message* as the request was encoded, which OTLP/HTTP requires."""
    if _media_type(request) == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return Response(MessageToJson(message, indent=None), status, media_type=JSON)
