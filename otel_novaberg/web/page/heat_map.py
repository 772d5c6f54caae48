"""Lays out the coverage of each node on each day."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import counted
from otel_novaberg.web.page import formats

_DAYS = 31


class Cell(NamedTuple):
    kind: str  # its class in charts.css
    says: str
    missing: int = 0


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    days: list[date]
    turns: Mapping[date, int]
    cells: Mapping[tuple[str, date], Cell]
    earlier: date | None  # the last day with turns that is not shown


def heat_map(turns: Mapping[date, int], counts: Mapping[tuple[str, date], Row]) -> HeatMap | None:
    """Lay out the last days that have turns, and the days without any between them."""
    if not turns:
        return None
    last = max(turns)
    first = min(day for day in turns if (last - day).days < _DAYS)
    days = [first + timedelta(days) for days in range((last - first).days + 1)]
    names = {day: formats.day(day) for day in days}
    return HeatMap(
        days=days,
        turns=turns,
        cells={(node, day): _cell(f"{node}, {names[day]}", row) for (node, day), row in counts.items() if day >= first},
        earlier=max((day for day in turns if day < first), default=None),
    )


def _cell(where: str, row: Row) -> Cell:
    expected = counted(row["expected"], "turn")
    if missing := row["missing"]:
        return Cell("partial" if row["recorded"] else "silent", f"{where}: missing in {missing} of {expected}", missing)
    if row["expected"]:
        return Cell("whole", f"{where}: recorded in all {expected}")
    if row["pending"]:
        return Cell("pending", f"{where}: the turn is still open")
    if row["unknown"]:
        return Cell("pending", f"{where}: unknown, as the node that tells the path is silent")
    return Cell("off", f"{where}: not on the path")
