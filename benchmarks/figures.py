"""How a benchmark reports: a median with its spread, beside its target."""

import statistics
from collections.abc import Iterable, Sequence


def spread(values: Iterable[float], digits: int = 2) -> str:
    """Return the median, and the first and third quartile."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"


def ratios(over: Sequence[float], under: Sequence[float]) -> list[float]:
    """One for each round, so that a slow moment of the machine hits both sides."""
    return [a / b for a, b in zip(over, under, strict=True)]


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for docs/measurements.md."""
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
