from grafana_foundation_sdk.builders import barchart
from grafana_foundation_sdk.builders.dashboard import FieldColor, Row
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import VisibilityMode, VizOrientation

from otel_novaberg.model.profile_tables import ReflectionSettings
from tools.dashboards.frame import Query, dashboard, link_to, variable
from tools.dashboards.panels import SHARE, Column, legend, lines, listed, mapped, over, properties, series_query, table
from tools.dashboards.sql import grafana_sql

_WINDOW = "Over the last 50 turns. Idle, fallback and copied values do not count."


def build() -> model.Dashboard:
    dimension = variable("dimension", grafana_sql("panels/dimensions")).include_all(True)
    return dashboard(
        "Repertoire",
        "How one-sided the agent's choices are, and which values it never uses.",
        [
            table(
                "All dimensions",
                "panels/dominance",
                Column("dimension", "Dimension", link=link_to("repertoire", "dimension")),
                *(Column("variety", "Variety wanted"), Column("turns", "Turns"), Column("top_value", "Top value")),
                Column("top_share", "Top share", unit=SHARE, gauge=True),
                Column("never_used_share", "Never used", unit=SHARE, gauge=True),
                *(listed("never_used", "Values never used"), mapped("unchosen", "Not counted")),
            )
            .description(_WINDOW)
            .height(14)
            .span(24),
            # The row repeats, so that even with All each query sees one value.
            Row("$dimension").repeat("dimension"),
            lines(
                "Top share and never-used values",
                series_query("panels/dominance_trend", "time", "top_share", "never_used_share"),
                *(Column("top_share", "Top share"), Column("never_used_share", "Never used")),
                mark=ReflectionSettings().dominance_share,
            )
            .description(f"After each of the period's last 500 turns. {_WINDOW}")
            .override_by_name("never_used_share", properties({"custom.lineStyle": {"fill": "dash", "dash": [10, 6]}}))
            .unit(SHARE)
            .height(12),
            _distribution(),
        ],
        dimension.current(model.VariableOption(text="All", value="$__all")),
    )


def _distribution() -> barchart.Panel:
    query = Query(grafana_sql("panels/distribution", ["value", "agent", "user"]))
    return (
        over(barchart.Panel(), "Agent and user", query, Column("agent", "Agent"), Column("user", "User"))
        .description(f"Turns with each value. {_WINDOW}")
        .x_field("value")
        .orientation(VizOrientation.HORIZONTAL)
        .show_value(VisibilityMode.ALWAYS)  # or a zero would not be seen
        .color_scheme(FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend())
        .min(0)
        .height(12)
        .span(12)
    )
