"""The repertoire: how one-sided the agent's choices are, and which values it never uses."""

from starlette.responses import Response

from otel_novaberg.store.reports import DEFAULT_WINDOW
from otel_novaberg.web.page.charts import TimeAxis
from otel_novaberg.web.page.frame import Visit

DOMINANCE_LINE = 0.4


def show(visit: Visit) -> Response:
    panels = visit.panels("dominance_trend", "dominance", "distribution", dimension="")
    moments = [row["time"] for row in panels["dominance_trend"]]
    axis = TimeAxis.over(moments, visit.runtime.settings.zone) if moments else None
    return visit.render("page/repertoire.html", **panels, axis=axis, line=DOMINANCE_LINE, window=DEFAULT_WINDOW)
