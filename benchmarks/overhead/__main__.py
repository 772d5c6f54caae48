"""Runs each tracer in turn, round after round, and subtracts the same graph without a tracer."""

import argparse
import multiprocessing
import os
import socket
import statistics
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from benchmarks import released
from benchmarks.figures import print_table, ratios, spread, verdict
from benchmarks.overhead import tool_calls
from benchmarks.overhead.pipeline import NODES
from benchmarks.overhead.worker import Round, serve

SMALL, LARGE = 20_000, 2_000_000
RUNS_A_ROUND = 150  # under the 2,048 spans that the SDK's queue holds, so that no peer gains by dropping some
AGENT_RUNS_A_ROUND = 60
OURS, OURS_LARGE, OURS_DOWN = "otel-novaberg", "otel-novaberg, 2 MB state", "otel-novaberg, store down"
RELEASED = f"otel-novaberg {released.VERSION}"
NONE, NONE_LARGE, BARE, CHEAPEST = "none", "none, 2 MB state", "one bare span", "OpenLLMetry, content off"
PEERS = {BARE: "bare_span", CHEAPEST: "openllmetry", "OpenInference": "openinference", "Langfuse": "langfuse"}
TARGETS = [
    (OURS, RELEASED, 1.05),
    (OURS, CHEAPEST, 0.5),
    (OURS, BARE, 1.5),
    (OURS_LARGE, OURS, 1.2),
    (OURS_DOWN, OURS, 1.2),
]

received: Counter[str] = Counter()


class Sink(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        received[self.path.split("/")[1]] += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def measure(
    setups: dict[str, tuple[str, str, int | None]], rounds: int, runs: int
) -> tuple[dict[str, list[Round]], float]:
    """Return each set-up's rounds, and the CPU seconds of the engine process in those of ours."""
    context = multiprocessing.get_context("spawn")
    pipes, workers = {}, {}
    for name, setup in setups.items():
        pipes[name], theirs = context.Pipe()
        workers[name] = context.Process(target=serve, args=(theirs, *setup), daemon=True)
        workers[name].start()
    results: dict[str, list[Round]] = {name: [] for name in setups}
    engine_seconds = 0.0
    for number in range(-1, rounds):  # the first warms up
        for name, pipe in pipes.items():
            engines = psutil.Process(workers[name].pid).children() if name == OURS and number >= 0 else []
            engine_seconds -= sum(sum(engine.cpu_times()[:2]) for engine in engines)
            pipe.send(runs)
            result = pipe.recv()
            engine_seconds += sum(sum(engine.cpu_times()[:2]) for engine in engines)
            results[name] += [result] if number >= 0 else []
    for name, pipe in pipes.items():
        pipe.send(0)
        workers[name].join()
    return results, engine_seconds


def report(results: dict[str, list[Round]], engine_seconds: float) -> None:
    nodes = RUNS_A_ROUND * len(NODES)
    added, megabytes = {}, {}
    for name in results.keys() - {NONE, NONE_LARGE}:
        plain = results[NONE_LARGE if name == OURS_LARGE else NONE]
        pairs = zip(results[name], plain, strict=True)
        added[name] = [(traced.cpu_seconds - bare.cpu_seconds) / nodes * 1e6 for traced, bare in pairs]
        megabytes[name] = (results[name][-1].resident_bytes - plain[-1].resident_bytes) / 1e6
    print_table(
        ("tracer", "CPU added to a node, µs", "memory added, MB"),
        [(name, spread(added[name], 0), f"{megabytes[name]:.1f}") for name in results if name in added],
    )
    targets = TARGETS + [(OURS, peer, None) for peer in PEERS if peer in added and peer not in (BARE, CHEAPEST)]
    rows = []
    for name, beside, most in targets:
        found = ratios(added[name], added[beside])
        judged = f"at most {most}: {verdict(statistics.median(found) <= most)}" if most else ""
        rows.append((name, beside, spread(found), judged))
    print_table(("what", "beside", "ratio", "target"), rows)
    heavy = results[OURS][-1].heavy_modules
    print(f"Memory under 60 MB, with no chDB or pandas loaded: {verdict(megabytes[OURS] < 60 and not heavy)}.")
    plain_us = statistics.median(result.cpu_seconds for result in results[NONE]) / nodes * 1e6
    engine_us = engine_seconds / len(results[OURS]) / nodes * 1e6
    print(f"A node alone takes {plain_us:.0f} µs. Storing it takes the engine process {engine_us:.0f} µs.\n")


def report_agent(results: dict[str, list[Round]]) -> None:
    """The bare callback makes as many spans as we do, so the ratio of a turn is also that of a span."""
    added = {
        name: [
            (traced.cpu_seconds - plain.cpu_seconds) / AGENT_RUNS_A_ROUND * 1e6
            for traced, plain in zip(rounds, results[NONE], strict=True)
        ]
        for name, rounds in results.items()
    }
    rows = [(OURS, spread(added[OURS], 0), "", "")]
    for name, most in ((CHEAPEST, 0.5), (BARE, 1.3)):
        found = ratios(added[OURS], added[name])
        judged = f"at most {most}: {verdict(statistics.median(found) <= most)}"
        rows.append((name, spread(added[name], 0), spread(found), judged))
    print_table(("tracer", "CPU added to an agent's turn, µs", "ours beside it", "target"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25)
    rounds = parser.parse_args().rounds
    sink = ThreadingHTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(("OTEL_", "NOVABERG_", "LANGSMITH_", "LANGFUSE_"))]:
            del os.environ[name]
        os.environ["NOVABERG_SPOOL"] = folder
        setups = {
            NONE: ("nothing", "", SMALL),
            OURS: ("novaberg", f"{folder}/small", SMALL),
            RELEASED: ("novaberg_released", f"{folder}/released", SMALL),
            OURS_DOWN: ("novaberg_store_down", f"http://127.0.0.1:{refusing.getsockname()[1]}", SMALL),
            NONE_LARGE: ("nothing", "", LARGE),
            OURS_LARGE: ("novaberg", f"{folder}/large", LARGE),
        } | {name: (peer, f"http://127.0.0.1:{sink.server_port}/{peer}", SMALL) for name, peer in PEERS.items()}
        results = measure(setups, rounds, RUNS_A_ROUND)
        setups = {NONE: ("nothing", "", None), OURS: ("novaberg_for_an_agent", f"{folder}/agent", None)} | {
            name: (*setups[name][:2], None) for name in (BARE, CHEAPEST)
        }
        of_the_agent, _ = measure(setups, rounds, AGENT_RUNS_A_ROUND)
    if silent := [peer for peer in PEERS.values() if not received[peer]]:
        raise SystemExit(f"These sent nothing, so their figures would mean nothing: {silent}")
    report(*results)
    report_agent(of_the_agent)
    tool_calls.report(rounds)


if __name__ == "__main__":
    main()
