"""Runs the benchmarks of docs/performance.md, each in a process of its own."""

import subprocess
import sys

for name in ("overhead", "queries", "import_speed"):
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
