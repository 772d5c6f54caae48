from grafana_foundation_sdk.builders import statushistory
from grafana_foundation_sdk.builders.dashboard import FieldColor
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import VisibilityMode

from tools.dashboards.frame import dashboard
from tools.dashboards.panels import (
    NODE,
    SHARE,
    TIME,
    TURN,
    Column,
    daily_bars,
    legend,
    listed,
    over,
    series_query,
    stat,
    steps,
    table,
)

_TOTAL, _BY_NODE = "node IS NULL", "node IS NOT NULL"
_BACKLOG = (
    "The spool lies on the agent's machine, where Grafana cannot see it; the page and `otel-novaberg doctor` show its "
    "size. Here a backlog looks like an agent that is idle: the newest record grows old."
)


def build() -> model.Dashboard:
    return dashboard(
        "Overview",
        "Does every node write, and what went wrong.",
        [
            stat("Turns", "panels/turn_counts", "turns"),
            stat("Coverage", "panels/coverage", "coverage", where=_TOTAL)
            .description("The share of the nodes expected on each turn's path that have a row.")
            .unit(SHARE)
            .thresholds(steps("red", (1, "text"))),
            stat("Turns with a gap", "panels/turn_counts", "incomplete").thresholds(steps("text", (1, "red"))),
            stat("Failures", "panels/nodes", "failures", where=_TOTAL).thresholds(steps("text", (1, "red"))),
            stat("Fallbacks", "panels/nodes", "fallbacks", where=_TOTAL).thresholds(steps("text", (1, "orange"))),
            stat("Age of the newest record", "panels/newest_record", "age_seconds").unit("s").description(_BACKLOG),
            _heat_map(),
            daily_bars("Turns by day", series_query("panels/turns_by_day", "day", "turns"), Column("turns", "Turns")),
            table(
                "Paths",
                "panels/paths",
                *(Column("path", "Path"), Column("turns", "Turns"), Column("share", "Share", unit=SHARE, gauge=True)),
            ),
            table(
                "Latest turns",
                "panels/turns",
                *(TURN, TIME, Column("path", "Path"), listed("missing", "Missing"), listed("failed", "Failed")),
            ).height(12),
            table(
                "Coverage by node",
                "panels/coverage",
                *(NODE, Column("recorded", "Recorded"), Column("missing", "Missing")),
                *(Column("not_on_path", "Not on the path"), Column("coverage", "Coverage", unit=SHARE, gauge=True)),
                where=_BY_NODE,
            ).height(12),
            table(
                "Failures and fallbacks by node",
                "panels/nodes",
                *(NODE, Column("failures", "Failures"), Column("fallbacks", "Fallbacks")),
                where=f"{_BY_NODE} AND failures + fallbacks > 0",
            ).span(8),
            table(
                "Latest failures and fallbacks",
                "panels/failures",
                *(TURN, TIME, NODE, Column("outcome", "Outcome"), Column("cause", "Cause", prose=True)),
            ).span(16),
            table(
                "Node latency",
                "panels/nodes",
                *(NODE, Column("timed", "Runs"), Column("median_ms", "Median", unit="ms")),
                Column("p95_ms", "95th percentile", unit="ms", gauge=True),
                where=f"{_BY_NODE} AND timed > 0",
            ),
            table(
                "Tokens",
                "panels/nodes",
                *(NODE, Column("tokens_in", "Input"), Column("tokens_out", "Output")),
                Column("tokens", "Both", gauge=True),
                where=f"{_BY_NODE} AND tokens IS NOT NULL",
            ),
            table(
                "Losses",
                "panels/losses",
                *(Column("cause", "Cause"), Column("records", "Records"), Column("last", "Last")),
            ).description("A record that was `cut` is shorter, but kept."),
            table(
                "Retention by art",
                "retention/by_art",
                *(Column("art", "Art"), Column("records", "Records"), Column("due", "Due to expire")),
                *(Column("oldest", "Oldest"), Column("retention_days", "Days kept")),
            ).description("The whole store: every pair, all time. `turn_roh` is kept for good."),
        ],
    )


def _heat_map() -> statushistory.Panel:
    shades = {
        "1": model.ValueMappingResult(text="all", color="blue", index=0),
        "0": model.ValueMappingResult(text="missing", color="red", index=1),
        "-1": model.ValueMappingResult(text="off path", color="#80808033", index=2),
        "-2": model.ValueMappingResult(text="open", color="#80808080", index=3),
    }
    query = series_query("panels/coverage_by_day", "day", "node", "shade")
    return (
        over(statushistory.Panel(), "Coverage by node and day", query)
        .description("Blue: recorded wherever expected. Orange: in part. Red: missing. Grey: not on the path.")
        .display_name("${__field.labels.node}")
        .unit(SHARE)
        .mappings([model.ValueMap(shades)])
        .thresholds(steps("orange"))
        .color_scheme(FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .show_value(VisibilityMode.AUTO)
        .legend(legend().show_legend(False))
        .height(12)
        .span(24)
    )
