"""Runs the benchmarks of docs/performance.md and docs/search.md, each in a process of its own."""

import subprocess
import sys

for name in ("overhead", "reading", "queries", "import_speed", "probe"):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
