"""The last release, taken from git history, for benchmarks that set today's code beside it."""

import subprocess
from pathlib import Path

VERSION, COMMIT = "0.2.0", "65641c4"
CHECKOUT = Path(__file__).resolve().parents[1]


def extract(folder: Path) -> Path:
    """Put the release's package into *folder*, and return the path from which it is imported."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT, "otel_novaberg", "queries"], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder
