"""Bytes for each turn in the store, the spool and OTLP, and the rates at which spans go in. The data is simulated.

python -m benchmarks.sizing [--turns 1000] [--rounds 3]
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import urllib3
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from benchmarks.figures import print_table, ratios, spread
from otel_novaberg import connect
from otel_novaberg.demo import Companion, play_history
from otel_novaberg.files.otlp_request import rows_of_protobuf
from otel_novaberg.spool.emitter import SpanEmitter
from otel_novaberg.spool.otlp_lines import span_of
from otel_novaberg.store.rows import to_line
from otel_novaberg.web.server import serve

TABLES = ("raw_spans", "turn_facts")
SPANS_A_REQUEST = 512  # the SDKs' default batch
REQUESTS_A_ROUND = 10

_BYTES = "SELECT sum(bytes_on_disk) AS n FROM system.parts WHERE active AND database = 'novaberg' AND table = '{}'"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("OTEL_", "NOVABERG_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lines = _otlp_lines_of_a_history(Path(folder), arguments.turns)
        spans = list(map(span_of, lines))
        with connect(Path(folder, "store"), "novaberg") as log:
            decoded = rows_of_protobuf(encode_spans(spans).SerializeToString(), log.runtime.recorder)
            rows = [to_line(*row) for row in decoded.rows]
            assert len(rows) == len(spans)
            _print_sizes(log, spans, rows, lines, arguments.turns)
            _print_rates(log, spans, rows, arguments.rounds)


def _otlp_lines_of_a_history(folder: Path, turns: int) -> list[bytes]:
    lines: list[bytes] = []
    keeper = SimpleNamespace(submit=lambda line, *_: lines.append(line()))
    with connect(folder / "store", "novaberg") as log:
        log.runtime.recorder.emitter = SpanEmitter(log.runtime.shipper, keeper)
        play_history(Companion(log), turns=turns)
        assert log.runtime.shipper.flush(600)
    return lines


def _print_sizes(log, spans: list, rows: list[bytes], otlp_lines: list[bytes], turns: int) -> None:
    connection = log.runtime.store.connection
    sizes = {}
    for table in TABLES:
        connection.raw(f"OPTIMIZE TABLE {table} FINAL")
        sizes[f"store: `{table}`, merged"] = connection.rows(_BYTES.format(table))[0]["n"]
    sizes["spool"] = sum(map(len, rows))
    sizes["OTLP spool"] = sum(map(len, otlp_lines))
    sizes["OTLP protobuf, uncompressed"] = encode_spans(spans).ByteSize()
    print(f"{turns:,} simulated turns, {len(spans) / turns:.1f} spans each\n")
    print_table(
        ("where", "bytes a span", "bytes a turn"),
        ((where, f"{size / len(spans):,.0f}", f"{size / turns:,.0f}") for where, size in sizes.items()),
    )


def _print_rates(log, spans: list, rows: list[bytes], rounds: int) -> None:
    count = min(len(spans), SPANS_A_REQUEST * REQUESTS_A_ROUND)
    batches = [slice(start, min(start + SPANS_A_REQUEST, count)) for start in range(0, count, SPANS_A_REQUEST)]
    requests = [encode_spans(spans[batch]).SerializeToString() for batch in batches]
    inserts = [b"".join(rows[batch]) for batch in batches]
    urls: Queue[str] = Queue()
    options = {"on_listening": urls.put}
    threading.Thread(target=serve, args=(log.runtime, "127.0.0.1", 0), kwargs=options, daemon=True).start()
    url = f"{urls.get(timeout=60)}/v1/traces"

    def post(body: bytes) -> None:
        reply = urllib3.request("POST", url, body=body, headers={"Content-Type": "application/x-protobuf"}, timeout=90)
        assert (reply.status, reply.data) == (200, b"")

    copies = log.runtime.settings.limits.request_bytes // sum(map(len, requests))
    largest = b"".join(requests) * copies  # protobuf messages merge when they are joined
    direct, served, at_once = [], [], []
    for _ in range(max(rounds, 2)):
        direct.append(count / _seconds(log.runtime.store.insert_rows, inserts))
        served.append(count / _seconds(post, requests))
        at_once.append(count * copies / _seconds(post, [largest]))
    rates = {
        f"direct, {SPANS_A_REQUEST} spans an insert": direct,
        f"`/v1/traces`, {SPANS_A_REQUEST} spans a request": served,
        f"`/v1/traces`, {count * copies:,} spans in {len(largest) / 2**20:.0f} MiB": at_once,
    }
    print_table(
        ("way in", "spans a second", "share of direct"),
        ((way, spread(rate, 0), spread(ratios(rate, direct))) for way, rate in rates.items()),
    )


def _seconds(send: Callable[[bytes], None], bodies: list[bytes]) -> float:
    start = time.perf_counter()
    for body in bodies:
        send(body)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
