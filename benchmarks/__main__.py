"""Runs the benchmarks of docs/measurements.md, each in a process of its own."""

import subprocess
import sys
import time

SPEED = (
    "overhead",
    "long_traces",
    "crowd",
    "small_deployment",
    "reading",
    "search_cost",
    "guard.costs",
    "guard.kills",
    "queries",
    "import_speed",
    "sizing",
    "install_size",
)
ACCURACY = ("guard.reading", "questions", "wishes", "language", "comparisons", "trials", "thresholds")

TAKE_TAU = ("guard.reading", "questions")  # these get the option --tau FILE

failed = []
for name in (*SPEED, *ACCURACY):
    print(f"## {name}\n", flush=True)
    began = time.monotonic()
    if subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}", *(sys.argv[1:] if name in TAKE_TAU else ())], check=False
    ).returncode:
        failed.append(name)
    print(f"That took {time.monotonic() - began:.0f} s.\n", flush=True)
sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)
