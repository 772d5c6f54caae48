"""What the search costs the agent: memory as a pair's log grows, and the tool's schema in each call of a model."""

import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.figures import print_table, verdict
from otel_novaberg import Limits, connect

TURNS = (2_000, 20_000, 200_000)
QUESTIONS = ("Hat das Tribunal etwas beanstandet?", "Which tools did you use?", "Warum hast du das gesagt?")
TARGET_MB = 60

_SPANS_A_TURN = 36
_CHARS_A_TOKEN = 4


def fill(store: str, turns: int) -> None:
    from benchmarks.queries import history

    with connect(store, "novaberg") as log:
        history.fill(log, turns * _SPANS_A_TURN, 1, with_collector=False)


def searched(store: str) -> tuple[float, float]:
    """Return the MB that searches add to a new process's peak, their import included, and the slowest one's seconds."""
    with connect(store, "novaberg", limits=Limits(search_seconds=120)) as log:
        log.flush(60)
        before, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
        for question in QUESTIONS:
            started = time.perf_counter()
            if (answer := log.search(question, ("user-0", "nova"))).status != "found":
                raise SystemExit(f"{question!r} got no answer: {answer.text}")
            seconds.append(time.perf_counter() - started)
        return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024, max(seconds)


def main() -> None:
    rows = []
    # A process that is forked or started from a large one would inherit its peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for turns in TURNS:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as store:
                fresh.submit(fill, store, turns).result()
                megabytes, seconds = fresh.submit(searched, store).result()
            rows.append((f"{turns:,}", f"{megabytes:.0f}", f"{seconds:.2f}", verdict(megabytes < TARGET_MB)))
    print_table(("turns", "memory added, MB", "the slowest search, s", f"under {TARGET_MB} MB"), rows)
    with connect("none", "langgraph") as log:
        tokens = len(json.dumps(log.search_schema())) / _CHARS_A_TOKEN
    print(f"The tool's schema and description, before any names: {tokens:.0f} tokens of {_CHARS_A_TOKEN} characters.")


if __name__ == "__main__":
    main()
