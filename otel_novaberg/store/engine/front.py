"""The part of ClickHouse's HTTP protocol that clickhouse-connect uses, served from chDB on a unix socket."""

import json
import os
import re
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.parser import BytesParser
from email.policy import HTTP
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from otel_novaberg.store.engine import ENGINE_HEADER, release
from otel_novaberg.store.engine.sessions import Sessions

_ERROR_CODE = re.compile(r"Code: (\d+)")
_UNKNOWN_EXCEPTION = "1002"
_FINISH_SECONDS = 10


class Front(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, socket_path: str, connect: Callable[[], Any], exit_if_store_removed: Callable[[], None]) -> None:
        super().__init__(socket_path, _Handler)
        self.exit_if_store_removed = exit_if_store_removed
        self.id = os.urandom(8).hex()
        self.status = json.dumps({"release": release(), "pid": os.getpid(), "id": self.id}).encode()
        self.asked_to_stop = threading.Event()
        self._sessions = Sessions(connect)
        self._changed = threading.Condition()  # guards the fields below
        self._clients = 0
        self._queries = 0
        self._finishing = False
        self._last_left = time.monotonic()

    def idle_seconds(self) -> float:
        with self._changed:
            return 0 if self._clients else time.monotonic() - self._last_left

    def finish(self) -> None:
        """Take no more queries, and give the running ones time to end."""
        with self._changed:
            self._finishing = True
            if not self._changed.wait_for(lambda: not self._queries, _FINISH_SECONDS):
                os._exit(0)
        self._sessions.close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with self._changed:
            self._clients += 1
        try:
            with suppress(ConnectionError):
                super().finish_request(request, client_address)
        finally:
            with self._changed:
                self._clients -= 1
                self._last_left = time.monotonic()

    def run(self, options: dict[str, str], body: bytes) -> bytes:
        with self._changed:
            if self._finishing:
                raise ConnectionAbortedError
            self._queries += 1
        try:
            self.exit_if_store_removed()
            return self._sessions.run(options, body)
        finally:
            # What went into a folder that was removed meanwhile must not be acknowledged.
            self.exit_if_store_removed()
            with self._changed:
                self._queries -= 1
                self._changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Front

    def do_GET(self) -> None:
        self._reply(HTTPStatus.OK, self.server.status)

    def do_DELETE(self) -> None:
        self.server.asked_to_stop.set()
        self._reply(HTTPStatus.OK, b"")

    def do_POST(self) -> None:
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError  # the client died; half a batch must not be stored
        if self.headers.get(ENGINE_HEADER, self.server.id) != self.server.id:
            raise ConnectionAbortedError
        if self.headers.get_content_type() == "multipart/form-data":
            options |= _form_fields(self.headers["Content-Type"], body)
            body = b""
        try:
            result = self.server.run(options, options.get("query", "").encode() + body)
        except ConnectionAbortedError:
            raise
        except Exception as error:
            # Where ClickHouse quotes the bytes of a broken row, its message is not valid text.
            message = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
            code = _ERROR_CODE.search(message)
            if not code:
                message = f"Code: {_UNKNOWN_EXCEPTION}. DB::Exception: {message}"
            self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, message.encode(), code[1] if code else _UNKNOWN_EXCEPTION)
        else:
            self._reply(HTTPStatus.OK, result)

    def log_message(self, format: str, *args: Any) -> None:
        """Log no requests: they hold ids and questions."""

    def _reply(self, status: HTTPStatus, body: bytes, error_code: str | None = None) -> None:
        self.send_response(status)
        if error_code:
            self.send_header("X-ClickHouse-Exception-Code", error_code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _form_fields(content_type: str, body: bytes) -> dict[str, str]:
    """Return the fields of a multipart form, in which the client sends long parameters."""
    form: Any = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    return {
        part.get_param("name", header="content-disposition"): part.get_payload(decode=True).decode()
        for part in form.iter_parts()
    }
