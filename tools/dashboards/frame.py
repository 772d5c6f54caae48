"""What the dashboards share: the data source, the variables and the links between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.runtime import UnknownDataquery
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.common import DataSourceRef

from tools.dashboards.sql import grafana_sql

PLUGIN = "grafana-clickhouse-datasource"
SOURCE = DataSourceRef(type_val=PLUGIN, uid="${ds}")

_TAG = "novaberg"


class Format(IntEnum):
    """The plugin's numbers for the shapes of a result."""

    TIMESERIES = 0
    TABLE = 1
    TRACES = 3


@dataclass(frozen=True)
class Query(Builder[Dataquery]):
    """The SDK has no builder for the ClickHouse plugin."""

    sql: str
    format: Format = Format.TABLE
    source: DataSourceRef = SOURCE

    def build(self) -> Dataquery:
        shape = {"format": self.format.value, "queryType": self.format.name.lower()}
        return UnknownDataquery(
            {"refId": "A", "datasource": self.source, "editorType": "sql", "rawSql": self.sql, **shape}
        )


def variable(name: str, sql: str) -> build.QueryVariable:
    return (
        build.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query({"editorType": "sql", "rawSql": sql})
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def link_to(name: str, variable_name: str, pair: str = "${pair:queryparam}") -> dict[str, str]:
    """A link from a table's cell to the dashboard *name*, which gets the cell's value as a variable."""
    kept = f"${{ds:queryparam}}&{pair}&${{__url_time_range}}"
    url = f"/d/{_TAG}-{name}?{kept}&var-{variable_name}=${{__value.raw:percentencode}}"
    return {"title": f"Open this {variable_name}", "url": url}


def dashboard(
    title: str,
    description: str,
    panels: Iterable[Builder[model.Panel] | build.Row],
    *variables: build.QueryVariable,
    of_a_pair: bool = True,
) -> model.Dashboard:
    zone = variable("zone", grafana_sql("panels/zone")).hide(model.VariableHide.HIDE_VARIABLE)
    others = build.DashboardLink("Novaberg").type(model.DashboardLinkType.DASHBOARDS).tags([_TAG])
    others.build().placement = None  # the SDK's default would hide the links in a menu
    builder = (
        build.Dashboard(f"Novaberg {title}")
        .uid(f"{_TAG}-{title.lower()}")
        .description(description)
        .tags([_TAG])
        .time("now-30d", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .variables(
            [
                build.DatasourceVariable("ds").label("Data source").type(PLUGIN),
                zone.current(model.VariableOption(text="UTC", value="UTC")),
                *([variable("pair", grafana_sql("panels/pair_options"))] if of_a_pair else []),
                *variables,
            ]
        )
    )
    for number, panel in enumerate(panels, 1):
        panel.build().id_val = number
        if isinstance(panel, build.Row):
            builder.with_row(panel)
        else:
            builder.with_panel(panel)
    return builder.build()
