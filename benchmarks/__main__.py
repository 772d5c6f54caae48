"""Runs the benchmarks of docs/performance.md and docs/accuracy.md, each in a process of its own."""

import subprocess
import sys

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
)
ACCURACY = ("guard.reading", "questions", "wishes", "language", "comparisons", "trials", "thresholds")

for name in (*SPEED, *ACCURACY):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
