"""The repertoire: how one-sided the agent's choices are, and which values it never uses."""

from starlette.responses import Response

from otel_novaberg.turns.dominance import DEFAULT_WINDOW, repertoire
from otel_novaberg.web.page.charts import TimeAxis
from otel_novaberg.web.page.frame import QUERY_SETTINGS, Visit


def show(visit: Visit) -> Response:
    found = repertoire(visit.runtime.store, visit.pair, visit.period.since, visit.period.until, QUERY_SETTINGS)
    moments = [point["time"] for trend in found.trends.values() for point in (trend[0], trend[-1])]
    return visit.render(
        "page/repertoire.html",
        dominance=found.dimensions,
        trends=found.trends,
        last_turn=found.time,
        axis=TimeAxis.over(moments, visit.runtime.settings.zone) if moments else None,
        line=visit.runtime.current_profile().reflection.dominance_share,
        window=DEFAULT_WINDOW,
    )
