"""Asks each question of both layouts in turn, round after round, in stores of two sizes."""

import argparse
import math
import statistics
import tempfile
import time
import tracemalloc
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.figures import print_table, ratios, spread, verdict
from benchmarks.queries import history
from benchmarks.queries.questions import COVERAGE, OF_A_PAIR, OF_ALL_USERS, Asking, Questions
from otel_novaberg import PipelineLog, connect

OURS, COLLECTOR, OURS_SMALL = "ours", "collector", "ours, a tenth of the spans"

Seconds = dict[tuple[str, str], list[float]]


def agree(ours: object, theirs: object) -> bool:
    """A turn across midnight counts on its first day for us, and on both in the Collector's query."""
    if isinstance(ours, int) and isinstance(theirs, int):
        return ours > 0 and math.isclose(ours, theirs, rel_tol=0.002)
    return bool(ours) and ours == theirs


def measure(large: PipelineLog, small: PipelineLog, questions: Questions, rounds: int) -> Seconds:
    seconds: Seconds = defaultdict(list)
    for number in range(-1, rounds):  # the first warms up
        here, there = Asking(large, number), Asking(small, number)
        for question, (ours, theirs) in questions.items():
            answers = {}
            for side, ask, asking in ((OURS, ours, here), (COLLECTOR, theirs, here), (OURS_SMALL, ours, there)):
                started = time.perf_counter()
                answers[side] = ask(asking)
                seconds[question, side] += [time.perf_counter() - started] if number >= 0 else []
            if not agree(answers[OURS], answers[COLLECTOR]):
                raise SystemExit(f"The layouts do not give the same answer to {question!r}: {answers}")
    return seconds


def report(seconds: Seconds, log: PipelineLog) -> None:
    rows, gains = [], []
    for question in OF_A_PAIR:
        ours, theirs = seconds[question, OURS], seconds[question, COLLECTOR]
        gain, growth = ratios(theirs, ours), ratios(ours, seconds[question, OURS_SMALL])
        gains.append(statistics.median(gain))
        flat = "" if question == COVERAGE else f": {verdict(statistics.median(growth) <= 2)}"
        milliseconds = (f"{statistics.median(side) * 1000:,.0f}" for side in (ours, theirs))
        rows.append((question, *milliseconds, f"{spread(gain, 1)}: {verdict(gains[-1] >= 1)}", spread(growth) + flat))
    headers = ("question", "ours, ms", "Collector's, ms", "times faster (1 or more)", "beside a tenth (2 or less)")
    print_table(headers, rows)
    tables = {row["table"]: row for row in log.runtime.store.connection.rows(history.sql("bytes"))}
    collector = tables.pop("collector")
    our_bytes, spans = sum(table["bytes"] for table in tables.values()), collector["rows"]
    print(
        f"Bytes on disk for a span: {our_bytes / spans:.1f} in all our tables, {collector['bytes'] / spans:.1f} in "
        f"the Collector's. Smaller: {verdict(our_bytes < collector['bytes'])}.\n"
    )


def report_all_users(seconds: Seconds, large: PipelineLog, small: PipelineLog) -> None:
    rows = []
    for question, (ask, _) in OF_ALL_USERS.items():
        ours, theirs = seconds[question, OURS], seconds[question, COLLECTOR]
        peaks = []
        for asking in (Asking(large, 0), Asking(small, 0)):
            tracemalloc.start()
            ask(asking)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        gain = ratios(theirs, ours)
        milliseconds = (f"{statistics.median(side) * 1000:,.0f}" for side in (ours, theirs))
        judged = f"{spread(gain, 1)}: {verdict(statistics.median(gain) >= 3)}"
        rows.append((question, *milliseconds, judged, f"{peaks[0] / peaks[1]:.2f}"))
    headers = ("question", "ours, ms", "Collector's, ms", "times faster (3 or more)", "Python's memory beside a tenth")
    print_table(headers, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="A folder in which the stores stay, for another run on that day.")
    given = parser.parse_args()
    for pairs in (1000, 1):
        with ExitStack() as stack:
            folder = given.keep or Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            logs = []
            for spans in (given.spans, given.spans // 10):
                store = folder / f"{spans}-{pairs}"
                is_new = not store.exists()
                logs.append(stack.enter_context(connect(store, "novaberg", timezone="UTC")))
                if is_new:
                    history.fill(logs[-1], spans, pairs)
            print(f"{given.spans:,} simulated spans; pairs: {pairs:,}\n")
            report(measure(*logs, OF_A_PAIR, given.rounds), logs[0])
            if pairs > 1:
                report_all_users(measure(*logs, OF_ALL_USERS, given.rounds), *logs)


if __name__ == "__main__":
    main()
