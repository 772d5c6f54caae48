"""Searches and pages on the demo's store, beside the last release. Each side has its own copy, engine and server."""

import argparse
import http.client
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks import released
from benchmarks.figures import print_table, ratios, spread, verdict

QUESTIONS = (
    "Hat das Tribunal etwas beanstandet?",
    "Welche Strategie nutzt du am häufigsten?",
    "Warum hast du das gesagt?",
    "Did anything go wrong in the last 7 days?",
    "Which emotion did you never show?",
    "How often did the planner run?",
)
SEARCH, IN_A_ROW, AFTER_A_TURN = "a search", "a search right after another", "a search right after a turn"
PAGES = {"the overview page": "/", "the repertoire page": "/repertoire", "the turns page": "/turns"}
TARGETS = {SEARCH: 3, IN_A_ROW: None, AFTER_A_TURN: None} | dict.fromkeys(PAGES, 2)


def ask(pipe: Connection, package: Path, store: Path) -> None:
    """For each case that comes through *pipe*, ask all questions and send back the mean time."""
    sys.path.insert(0, str(package))
    from otel_novaberg import connect

    with connect(store, "novaberg") as log:
        while case := pipe.recv():
            seconds = 0.0
            for question in QUESTIONS:
                if case == SEARCH:
                    log.flush(60)
                elif case == AFTER_A_TURN:
                    with log.turn(os.urandom(8).hex(), ("other", "nova")):
                        log.decision("router", {"action": "none"})
                started = time.perf_counter()
                status = log.search(question, ("demo", "nova")).status
                seconds += time.perf_counter() - started
                if status not in ("found", "none"):
                    raise SystemExit(f"{question!r} got no answer, but {status}.")
            log.flush(60)
            pipe.send(seconds / len(QUESTIONS))


@contextmanager
def side(package: Path, store: Path) -> Iterator[Callable[[str], float]]:
    """Play the demo with *package*, and yield the function that times one case."""
    command = [sys.executable, "-P", "-m", "otel_novaberg"]
    environment = os.environ | {"PYTHONPATH": str(package)}
    subprocess.run([*command, "demo", "--store", store], env=environment, check=True, capture_output=True)
    pipe, theirs = multiprocessing.Pipe()
    asker = multiprocessing.get_context("spawn").Process(target=ask, args=(theirs, package, store), daemon=True)
    asker.start()
    theirs.close()
    serve = [*command, "serve", "--store", store, "--port", "0"]
    with subprocess.Popen(serve, env=environment, stderr=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])

        def timed(case: str) -> float:
            if case not in PAGES:
                pipe.send(case)
                return pipe.recv()
            started, browser = time.perf_counter(), http.client.HTTPConnection("127.0.0.1", port)
            browser.request("GET", f"{PAGES[case]}?user=demo&character=nova")
            if b"demo-" not in (page := browser.getresponse().read()) and b"Top share" not in page:
                raise SystemExit(f"{case} does not show the demo.")
            return time.perf_counter() - started

        try:
            yield timed
        finally:
            server.terminate()
            pipe.send("")
            asker.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    now, before = defaultdict(list), defaultdict(list)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        ours = stack.enter_context(side(released.CHECKOUT, folder / "now"))
        theirs = stack.enter_context(side(released.extract(folder / "package"), folder / "before"))
        for number in range(-1, rounds):  # the first warms up
            for case in TARGETS:
                for seconds, timed in ((now, ours), (before, theirs)):
                    took = timed(case)
                    seconds[case] += [took] if number >= 0 else []
    rows = []
    for case, target in TARGETS.items():
        gain = ratios(before[case], now[case])
        milliseconds = (f"{statistics.median(seconds[case]) * 1000:,.0f}" for seconds in (now, before))
        judged = f"at least {target}: {verdict(statistics.median(gain) >= target)}" if target else ""
        rows.append((case, *milliseconds, spread(gain, 1), judged))
    print_table(("what", "now, ms", f"{released.VERSION}, ms", "times faster", "target"), rows)


if __name__ == "__main__":
    main()
