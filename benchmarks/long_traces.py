"""What a span costs in a long trace beside short ones, in the host and in `serve`, and the host's memory meanwhile."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx
import psutil
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import Tracer

from benchmarks.figures import print_table, ratios, spread
from otel_novaberg import PipelineLog, connect

SHORT, LONG, OPEN_SPANS = 200, 20_000, 200_000
BATCH_SPANS = 512  # as the SDK's BatchSpanProcessor sends them
SHIP_EVERY_CALLS = 2000  # as a host does that makes 200 calls a second
AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "desk"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up"}

Shape = Callable[[Tracer, int], Iterator[None]]


def one_turn(tracer: Tracer, calls: int) -> Iterator[None]:
    with tracer.start_as_current_span("run", attributes=AGENT | {"user.id": "ada"}):
        for _ in range(calls):
            yield tracer.start_span("call", attributes=TOOL).end()


def a_batch_of_users(tracer: Tracer, calls: int) -> Iterator[None]:
    with tracer.start_as_current_span("batch"):
        for number in range(calls):
            with tracer.start_as_current_span("run", attributes=AGENT | {"user.id": f"user-{number % SHORT}"}):
                tracer.start_span("call", attributes=TOOL).end()
            yield


def tracer_with(processor: object) -> Tracer:
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(processor)
    return provider.get_tracer("shop")


def calls_in(shape: Shape, tracer: Tracer, size: int) -> Iterator[None]:
    """Make as many calls in traces of this size as the long trace has."""
    for _ in range(LONG // size):
        yield from shape(tracer, size)


def stored_calls(log: PipelineLog) -> int:
    assert log.flush(600)
    return log.runtime.store.connection.rows("SELECT count() AS calls FROM tool_calls WHERE user_id != ''")[0]["calls"]


def in_the_host(log: PipelineLog, shape: Shape, size: int) -> float:
    """Return the CPU time of all threads for each call, until all are stored."""
    tracer, before = tracer_with(log.span_processor()), stored_calls(log)
    began = time.process_time()
    for number, _ in enumerate(calls_in(shape, tracer, size), 1):
        if not number % SHIP_EVERY_CALLS:
            log.flush(600)
    log.flush(600)
    seconds = time.process_time() - began
    assert stored_calls(log) - before == LONG
    return seconds / LONG


@contextmanager
def serving(store: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    command = [sys.executable, "-m", "otel_novaberg", "serve", "--port", "0", "--store", store]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def through_serve(log: PipelineLog, client: httpx.Client, server: psutil.Process, shape: Shape, size: int) -> float:
    """Return the server's CPU time for each call. Any answer but 200 ends the benchmark."""
    exporter, before = InMemorySpanExporter(), stored_calls(log)
    list(calls_in(shape, tracer_with(SimpleSpanProcessor(exporter)), size))
    spans = exporter.get_finished_spans()
    began = sum(server.cpu_times()[:2])
    for start in range(0, len(spans), BATCH_SPANS):
        body = encode_spans(spans[start : start + BATCH_SPANS]).SerializeToString()
        client.post("/v1/traces", content=body, headers={"content-type": "application/x-protobuf"}).raise_for_status()
    seconds = sum(server.cpu_times()[:2]) - began
    assert stored_calls(log) - before == LONG
    return seconds / LONG


def memory_while_open(log: PipelineLog) -> list[float]:
    """Return the megabytes after a tenth of a trace, after all of it, and once it has ended and is stored."""
    sizes = []
    for number, _ in enumerate(one_turn(tracer_with(log.span_processor()), OPEN_SPANS), 1):
        if not number % SHIP_EVERY_CALLS:
            log.flush(600)
        if number in (OPEN_SPANS // 10, OPEN_SPANS):
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    assert stored_calls(log) == OPEN_SPANS
    return [*sizes, psutil.Process().memory_info().rss / 1e6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, rows = parser.parse_args().rounds, []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, connect(folder) as log:
        sizes = memory_while_open(log)
    print_table(
        ("MB after 20,000 spans", "after 200,000", "once the trace has ended"), [[f"{size:.0f}" for size in sizes]]
    )
    for shape in (one_turn, a_batch_of_users):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, connect(folder) as log:
            host = [[in_the_host(log, shape, size) for size in (SHORT, LONG)] for _ in range(rounds)]
            with serving(folder) as server:
                served = [[through_serve(log, *server, shape, size) for size in (SHORT, LONG)] for _ in range(rounds)]
        for way, times in (("the host", host), ("serve", served)):
            short, long = ([seconds * 1e6 for seconds in column] for column in zip(*times, strict=True))
            rows.append((way, shape.__name__.replace("_", " "), spread(short, 0), spread(ratios(long, short))))
    print_table(("CPU of", "the trace is", "µs a call in traces of 200", "in one of 20,000, times that"), rows)


if __name__ == "__main__":
    main()
