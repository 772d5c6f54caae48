"""What the package and each extra take on disk, without bytecode, from the files of the installed distributions."""

import tomllib
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.figures import print_table

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def needed(requirements: Iterable[str]) -> set[str]:
    """Return the names of all distributions that *requirements* bring."""
    seen, waiting = set(), [(line, "") for line in requirements]
    while waiting:
        line, of_extra = waiting.pop()
        required = Requirement(line)
        if required.marker and not required.marker.evaluate({"extra": of_extra}):
            continue
        name = canonicalize_name(required.name)
        for extra in {"", *required.extras} - {extra for other, extra in seen if other == name}:
            seen.add((name, extra))
            lines = EXTRAS.get(extra) if name == PROJECT["name"] else distribution(name).requires
            waiting += [(each, extra) for each in lines or ()]
    return {name for name, _ in seen} - {PROJECT["name"]}


def megabytes(names: Iterable[str]) -> str:
    return f"{sum(file.size or 0 for name in names for file in distribution(name).files) / 1e6:,.0f}"


if __name__ == "__main__":
    core = needed(PROJECT["dependencies"])
    added = ((extra, megabytes(needed(lines) - core)) for extra, lines in EXTRAS.items())
    print_table(("extra", "MB added"), [("none", megabytes(core)), *added])
