"""The kinds of panel, each over one named query."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.builders import timeseries
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model

from tools.dashboards.frame import SOURCE, Format, Query, link_to
from tools.dashboards.sql import grafana_sql

GAP = "–"
SHARE = "percentunit"

_Panel = TypeVar("_Panel")


@dataclass(frozen=True)
class Column:
    name: str
    title: str
    _: KW_ONLY
    unit: str | None = None
    spelled: str | None = None  # Grafana shows an array or a map as JSON; this SQL makes it text
    link: dict[str, str] | None = None
    gauge: bool = False
    prose: bool = False

    @property
    def sql(self) -> str:
        return f"{self.spelled} AS {self.name}" if self.spelled else self.name

    @property
    def properties(self) -> list[model.DynamicConfigValue]:
        given: dict[str, object] = {"displayName": self.title, "unit": self.unit, "links": self.link and [self.link]}
        if self.unit == SHARE:
            given |= {"min": 0, "max": 1, "decimals": 0}
        if self.gauge:
            given |= {"min": 0, "custom.cellOptions": {"type": "gauge", "mode": "basic", "valueDisplayMode": "text"}}
        if self.prose:
            given |= {"custom.minWidth": 320, "custom.inspect": True}
        return properties(given)


TIME = Column("time", "Time")
TURN = Column("turn_id", "Turn", link=link_to("turn", "turn"))
NODE = Column("node", "Node")


def listed(name: str, title: str) -> Column:
    return Column(name, title, spelled=f"arrayStringConcat(source.{name}, ', ')")


def mapped(name: str, title: str) -> Column:
    entries = f"arrayMap((key, value) -> concat(key, '=', value), mapKeys(source.{name}), mapValues(source.{name}))"
    return Column(name, title, spelled=f"arrayStringConcat({entries}, ', ')", prose=True)


def properties(given: dict[str, object]) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in given.items() if value is not None]


def steps(base: str, *above: tuple[float, str]) -> build.ThresholdsConfig:
    thresholds = [model.Threshold(None, base), *(model.Threshold(value, color) for value, color in above)]
    return build.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(thresholds)


def legend() -> options.VizLegendOptions:
    shown = options.VizLegendOptions().show_legend(True)
    return shown.display_mode(common.LegendDisplayMode.LIST).placement(common.LegendPlacement.BOTTOM)


def over(panel: _Panel, title: str, query: Query, *columns: Column) -> _Panel:
    builder: Any = panel  # the SDK's builders have these methods, but no common base
    builder.title(title).datasource(SOURCE).with_target(query).no_value(GAP)
    for column in columns:
        builder.override_by_name(column.name, column.properties)
    return panel


def stat(title: str, query: str, column: str, *, where: str = "") -> stats.Panel:
    return (
        over(stats.Panel(), title, Query(grafana_sql(query, [column], where=where)))
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]).fields("/.*/"))
        .graph_mode(common.BigValueGraphMode.NONE)
        .thresholds(steps("text"))
        .height(4)
        .span(4)
    )


def table(title: str, query: str, *columns: Column, where: str = "") -> tables.Panel:
    sql = grafana_sql(query, [column.sql for column in columns], where=where)
    return over(tables.Panel(), title, Query(sql), *columns).thresholds(steps("blue")).field_min_max(True).span(12)


def series_query(query: str, time: str, *columns: str, where: str = "") -> Query:
    """The plugin wants the time first, then any label, then numbers, and all in order of time."""
    return Query(grafana_sql(query, [time, *columns], where=where, in_order=True), Format.TIMESERIES)


def lines(title: str, query: Query, *columns: Column, mark: float) -> timeseries.Panel:
    """Values from 0 to 1 that hold until the next one, and a dashed line at *mark*."""
    return (
        over(timeseries.Panel(), title, query, *columns)
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .line_width(2)
        .min(0)
        .max(1)
        .legend(legend())
        .thresholds(steps("transparent", (mark, "text")))
        .thresholds_style(options.GraphThresholdsStyleConfig().mode(common.GraphThresholdsStyleMode.DASHED))
        .color_scheme(build.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .span(12)
    )


def daily_bars(title: str, query: Query, column: Column) -> timeseries.Panel:
    return (
        over(timeseries.Panel(), title, query, column)
        .draw_style(common.GraphDrawStyle.BARS)
        .bar_alignment(common.BarAlignment.AFTER)
        .fill_opacity(70)
        .min(0)
        .legend(legend().show_legend(False))
        .color_scheme(build.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("blue"))
        .span(12)
    )
