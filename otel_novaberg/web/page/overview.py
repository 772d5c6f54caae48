"""The overview: does every node write, and what went wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo

from starlette.responses import Response

from otel_novaberg.spool.segments import backlog_bytes
from otel_novaberg.store.connection import Row
from otel_novaberg.web.page.frame import Visit

_HEAT_MAP_DAYS = 31
_LATEST_ROWS = 6


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    days: list[date]
    turns: dict[date, int]
    cells: dict[tuple[str, date], Row]
    earlier: date | None  # the last day with turns that is not shown


def show(visit: Visit) -> Response:
    panels = visit.panels(
        *("coverage_by_day", "coverage", "turn_counts", "turns_by_day", "paths", "turns"),
        *("nodes", "failures", "losses", "newest_record"),
        limit=_LATEST_ROWS,
        offset=0,
        path="",
        troubled=False,
    )
    return visit.render(
        "page/overview.html",
        **panels,
        heat=heat_map(panels["turns_by_day"], panels["coverage_by_day"], visit.runtime.settings.zone),
        retention=visit.rows("retention", days=0),
        backlog_bytes=backlog_bytes(visit.runtime.location.spool),
    )


def heat_map(turns_by_day: Sequence[Row], coverage_by_day: Sequence[Row], zone: tzinfo) -> HeatMap | None:
    """Lay out the last days that have turns, and the days without any between them."""
    turns = {row["day"].astimezone(zone).date(): row["turns"] for row in turns_by_day}
    if not turns:
        return None
    last = max(turns)
    first = min(day for day in turns if (last - day).days < _HEAT_MAP_DAYS)
    return HeatMap(
        days=[first + timedelta(days) for days in range((last - first).days + 1)],
        turns=turns,
        cells={(row["node"], row["day"].astimezone(zone).date()): row for row in coverage_by_day},
        earlier=max((day for day in turns if day < first), default=None),
    )
