"""A pair's overview: the coverage of its nodes, and its failures."""

from starlette.responses import Response

from otel_novaberg.spool.segments import backlog_bytes
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns import coverage, listing
from otel_novaberg.turns.attention import attention
from otel_novaberg.web.page.frame import Visit
from otel_novaberg.web.page.heat_map import heat_map

_LATEST_ROWS = 6


def show(visit: Visit) -> Response:
    panels = in_background(lambda: visit.panels("nodes", "losses", "newest_record", without_failures=True))
    retention = in_background(lambda: visit.rows("retention/by_art", days=0))
    reader = visit.turn_reader()
    needs = in_background(lambda: attention(reader, visit.runtime.profile))
    groups, latest, _ = listing.turn_page(reader, _LATEST_ROWS)
    has_fallbacks = any(group.verdict.nodes_with("fallback") for group in groups)
    return visit.render(
        "page/overview.html",
        counts=coverage.turn_counts(groups),
        covered=coverage.coverage(groups),
        paths=coverage.paths(groups),
        heat=heat_map(coverage.turns_by_day(groups), coverage.coverage_by_day(groups)),
        pending_turns=in_background(lambda: listing.with_troubles(reader, latest)),  # while the heat map is drawn
        fallbacks=visit.rows("panels/failures", only_fallbacks=True, limit=_LATEST_ROWS) if has_fallbacks else [],
        **panels.result(),
        needs=needs.result(),
        retention=retention.result(),
        backlog_bytes=backlog_bytes(visit.runtime.location.spool),
    )
