"""`POST /v1/traces`. A request is acknowledged only once its rows are in the store."""

import gzip
import io
import json
import time
import zlib

import anyio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from otel_novaberg.files.otlp import Decoded, rows_of_json
from otel_novaberg.files.otlp_protobuf import rows_of_protobuf
from otel_novaberg.model.errors import StoreError, UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.store import profiles
from otel_novaberg.store.rows import to_line
from otel_novaberg.support.faults import report
from otel_novaberg.web import otlp_replies
from otel_novaberg.web.otlp_replies import JSON, PROTOBUF

# Each request in work may hold many times its size in memory.
_IN_WORK_AT_ONCE = 4
# A sender gives up after 10 seconds by default, which must leave time for its next attempt.
_RETRY_AFTER_SECONDS = 2
_ANSWER_SECONDS = 60


class _TooLarge(UsageError):
    def __init__(self, limit_bytes: int) -> None:
        super().__init__(f"A request may hold {limit_bytes:,} bytes after decompression. Send smaller batches.")


class Receiver:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._limit_bytes = runtime.settings.limits.request_bytes
        self._in_work = anyio.Semaphore(_IN_WORK_AT_ONCE)
        self._profile_is_known = False

    async def export(self, request: Request) -> Response:
        media_type = otlp_replies.media_type(request)
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if media_type not in (JSON, PROTOBUF):
            return otlp_replies.failure(request, 415, f"The Content-Type must be {PROTOBUF} or {JSON}.")
        if encoding not in ("", "identity", "gzip"):
            return otlp_replies.failure(request, 415, "The Content-Encoding must be gzip, or absent.")
        try:
            with anyio.fail_after(_ANSWER_SECONDS):
                body = await self._body(request)
                async with self._in_work:
                    decoded = await anyio.to_thread.run_sync(
                        self._take, body, media_type, encoding, abandon_on_cancel=True
                    )
        except UsageError as error:
            return otlp_replies.failure(request, 413 if isinstance(error, _TooLarge) else 400, str(error))
        except ClientDisconnect:
            return otlp_replies.failure(request, 400, "The body ends early.")
        except (StoreError, OSError) as error:
            report("The store takes no spans; senders are asked to try again", error)
            refusal = otlp_replies.failure(request, 503, "The store takes nothing now. Send these spans again.")
            refusal.headers["Retry-After"] = str(_RETRY_AFTER_SECONDS)
            return refusal
        return otlp_replies.success(request, decoded)

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._limit_bytes:
                raise _TooLarge(self._limit_bytes)
        return bytes(body)

    def _take(self, body: bytes, media_type: str, encoding: str) -> Decoded:
        if encoding == "gzip":
            body = _inflated(body, self._limit_bytes)
        builder = self._runtime.recorder.builder
        decoded = rows_of_json(_parsed(body), builder) if media_type == JSON else rows_of_protobuf(body, builder)
        if decoded.rejected:
            report("A span that came by OTLP was rejected and counted", UsageError(decoded.rejected[0]))
        if lines := [to_line(*row) for row in decoded.rows] + _loss_lines(decoded, body):
            self._register_profile()
            self._runtime.store.insert_rows(b"".join(lines))
        return decoded

    def _register_profile(self) -> None:
        if not self._profile_is_known:
            profiles.register(self._runtime.store, self._runtime.profile.definition)
            profiles.note_last_used(self._runtime.location, self._runtime.profile)
            self._profile_is_known = True


def _inflated(body: bytes, limit_bytes: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(body)) as file:
            inflated = file.read(limit_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"The body is no whole gzip stream: {error}.") from None
    if len(inflated) > limit_bytes:
        raise _TooLarge(limit_bytes)
    return inflated


def _parsed(body: bytes) -> dict[str, object]:
    try:
        document: dict[str, object] = json.loads(body)
    except ValueError as error:
        raise UsageError(f"The body is no JSON: {error}.") from None
    except RecursionError:
        raise UsageError("The body is nested too deeply.") from None
    return document


def _loss_lines(decoded: Decoded, body: bytes) -> list[bytes]:
    """Return one loss for each pair with rejected spans. Its ids derive from the request, which may come again."""
    times: dict[Pair | None, list[int]] = {}
    for gap in decoded.gaps:
        times.setdefault(gap.pair, []).append(gap.time_ns or time.time_ns())
    request_id = digest(body.decode("latin-1"), size=16) if times else ""
    losses = (
        Loss(cause=Cause.REFUSED, pair=pair, first_ns=min(found), last_ns=max(found), records=len(found))
        for pair, found in times.items()
    )
    return [loss.line(f"{request_id}:{number}") for number, loss in enumerate(losses)]
