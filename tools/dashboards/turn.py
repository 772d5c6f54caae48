from grafana_foundation_sdk.builders.dashboard import Panel
from grafana_foundation_sdk.models.dashboard import Dashboard

from tools.dashboards.frame import Format, Query, dashboard, link_to, variable
from tools.dashboards.panels import NODE, TIME, Column, listed, mapped, over, table
from tools.dashboards.sql import grafana_sql


def build() -> Dashboard:
    to_turn = link_to("turn", "turn")
    waterfall = Query(grafana_sql("panels/turn_trace"), Format.TRACES)
    return dashboard(
        "Turn",
        "One turn across its graph runs.",
        [
            table(
                "Path and gaps",
                "panels/turn",
                *(TIME, Column("path", "Path"), Column("duration_ms", "Took", unit="ms"), Column("open", "Still open")),
                *(listed("missing", "Missing"), listed("not_on_path", "Not on the path")),
                *(Column("earlier", "Earlier turn", link=to_turn), Column("later", "Later turn", link=to_turn)),
            )
            .height(4)
            .span(24),
            over(Panel().type("traces"), "Waterfall", waterfall).height(22).span(24),
            table(
                "Choices and reasons",
                "panels/turn_spans",
                *(NODE, Column("step", "Step"), Column("art", "Art"), Column("round", "Round"), Column("side", "Side")),
                *(Column("outcome", "Outcome"), mapped("choice", "Choice"), mapped("unchosen", "Unchosen")),
                Column("reason", "Reason", prose=True),
                where="kind IN ('decision', 'log')",
            )
            .height(18)
            .span(24),
        ],
        variable("turn", grafana_sql("panels/turns", ["turn_id"])).allow_custom_value(True),
    )
