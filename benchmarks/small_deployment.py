"""What the engine's process costs when it is idle, and at one turn of the demo a second."""

import argparse
import tempfile
import time

import psutil

from benchmarks.figures import print_table, verdict
from otel_novaberg import connect
from otel_novaberg.demo import PAIR, Companion

TARGET_MS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, connect(folder, "novaberg") as log:
        companion = Companion(log, steered=False)
        companion.run_turn(PAIR, "Hallo")
        log.flush(60)
        [engine] = psutil.Process().children()

        def cpu_seconds() -> float:
            return sum(engine.cpu_times()[:2])

        before = cpu_seconds()
        time.sleep(seconds / 2)
        idle, before = (cpu_seconds() - before) / (seconds / 2), cpu_seconds()
        began = time.monotonic()
        for number in range(1, seconds + 1):
            companion.run_turn(PAIR, "Die Blätter der Tomaten werden gelb.")
            time.sleep(max(began + number - time.monotonic(), 0))
        log.flush(60)
        milliseconds = (cpu_seconds() - before) / seconds * 1000
        megabytes = engine.memory_info().rss / 1e6
    print_table(
        ("the engine's memory, MB", "its CPU when idle", "its CPU for a turn, ms", "target"),
        [
            (
                f"{megabytes:.0f}",
                f"{idle:.1%}",
                f"{milliseconds:.0f}",
                f"{TARGET_MS}: {verdict(milliseconds <= TARGET_MS)}",
            )
        ],
    )


if __name__ == "__main__":
    main()
