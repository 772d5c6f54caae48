"""The overview: does every node write, and what went wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from starlette.responses import Response

from otel_novaberg.spool.segments import backlog_bytes
from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns import coverage, listing
from otel_novaberg.web.page.frame import Visit

_HEAT_MAP_DAYS = 31
_LATEST_ROWS = 6


@dataclass(frozen=True, kw_only=True)
class HeatMap:
    days: list[date]
    turns: Mapping[date, int]
    cells: Mapping[tuple[str, date], Row]
    earlier: date | None  # the last day with turns that is not shown


def show(visit: Visit) -> Response:
    panels = in_background(lambda: visit.panels("nodes", "failures", "losses", "newest_record", limit=_LATEST_ROWS))
    retention = in_background(lambda: visit.rows("retention/by_art", days=0))
    reader = visit.turn_reader()
    groups, latest, _ = listing.turn_page(reader, _LATEST_ROWS)
    return visit.render(
        "page/overview.html",
        counts=coverage.turn_counts(groups),
        covered=coverage.coverage(groups),
        paths=coverage.paths(groups),
        heat=heat_map(coverage.turns_by_day(groups), coverage.coverage_by_day(groups)),
        pending_turns=in_background(lambda: listing.with_troubles(reader, latest)),  # while the heat map is drawn
        **panels.result(),
        retention=retention.result(),
        backlog_bytes=backlog_bytes(visit.runtime.location.spool),
    )


def heat_map(turns: Mapping[date, int], cells: Mapping[tuple[str, date], Row]) -> HeatMap | None:
    """Lay out the last days that have turns, and the days without any between them."""
    if not turns:
        return None
    last = max(turns)
    first = min(day for day in turns if (last - day).days < _HEAT_MAP_DAYS)
    return HeatMap(
        days=[first + timedelta(days) for days in range((last - first).days + 1)],
        turns=turns,
        cells=cells,
        earlier=max((day for day in turns if day < first), default=None),
    )
