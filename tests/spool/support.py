"""A way to the test's store that fails on demand, and spools made by hand."""

import json
import os
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
import urllib3

from otel_novaberg.model.settings import Settings
from otel_novaberg.spool.segments import LiveSegment
from otel_novaberg.store.location import locate

PAIR = ("ada", "nova")
PATIENCE = 60  # seconds; only a failing test waits this long


class FlakyStore(ThreadingHTTPServer):
    """Its mode is `up`, `down`, `stalled` (accepts, never answers), `full`, or `mute` (stores, loses the reply)."""

    daemon_threads = True

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), _Handler)
        parts = urlsplit(address)
        login, at, host = parts.netloc.rpartition("@")
        self.upstream = f"{parts.scheme}://{host}"
        self.address = f"http://{login}{at}127.0.0.1:{self.server_port}{parts.path}"
        self.mode = "up"
        self.failures = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.server.mode == "stalled":
            time.sleep(0.02)
        mode = self.server.mode
        if mode != "down" and b"INSERT INTO" not in body[:20]:
            mode = "up"
        if mode == "full":
            self._reply(500, {"X-ClickHouse-Exception-Code": "243"}, b"Code: 243. DB::Exception: Cannot reserve 1 MiB")
        elif mode != "down":
            url = self.server.upstream + self.path
            answer = urllib3.request(
                "POST", url, body=body, headers=dict(self.headers), decode_content=False, timeout=60
            )
            if mode == "up":
                kept = {name: value for name, value in answer.headers.items() if name.startswith(("X-", "Content-E"))}
                self._reply(answer.status, kept, answer.data)
        self.server.failures += mode != "up"

    def _reply(self, status, headers, body):
        with suppress(OSError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body), "Connection": "close"}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def flaky(store, open_log, monkeypatch):
    """Ends before the test's logs are closed, so that none of them waits for a stalled store."""
    monkeypatch.setattr("otel_novaberg.spool.shipper._RETRY_FOR_A_WAITER_SECONDS", 0.01)
    with FlakyStore(store) as server:
        yield server
        server.mode = "down"
        server.shutdown()


def location_of(address):
    return locate(Settings.load(store=address))


def row(number, pair=PAIR, **fields):
    """A line of the spool."""
    base = {"time_ns": time.time_ns(), "trace_id": os.urandom(16).hex(), "span_id": f"{number + 1:016x}"}
    owner = {"user_id": pair[0], "character_id": pair[1]} if pair else {}
    record = {"turn_id": "t", "kind": "decision", "art": "switch", "node": "n", "choice": {"number": number}}
    return json.dumps(base | owner | record | fields, separators=(",", ":")).encode() + b"\n"


def leave_segment(spool, *lines):
    """As a process does that has ended."""
    segment = LiveSegment(spool)
    segment.append(b"".join(lines))
    segment.seal()


def decide(log, numbers, pair=PAIR):
    for number in numbers:
        log.decision("n", {"number": number}, turn_id="t", pair=pair)


def numbers_in(sql, *address):
    return sorted(int(found["n"]) for found in sql("SELECT choice['number'] AS n FROM records", *address))


def losses_in(sql, *address):
    rows = sql("SELECT cause, sum(records) AS n FROM losses GROUP BY cause", *address)
    return {found["cause"]: found["n"] for found in rows}


def agent(code, store):
    """Start a process that runs *code* with `log` and `decide` at hand."""
    prelude = f"""
        from otel_novaberg import connect
        log = connect(sys.argv[1], "langgraph")
        def decide(numbers):
            for number in numbers:
                log.decision("n", {{"number": number}}, turn_id="t", pair={PAIR})
    """
    return script(textwrap.dedent(prelude) + textwrap.dedent(code), store)


def script(code, store):
    command = [sys.executable, "-c", f"import os, sys\n{textwrap.dedent(code)}", store]
    return subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finished(process, seconds=2 * PATIENCE):
    """Return what the process printed, and what it warned of."""
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out, err


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
