"""Stands in for Grafana and its ClickHouse plugin: reads the committed JSON, and expands a query as they do."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from otel_novaberg.store.statements import resource_folder
from otel_novaberg.store.store import Store

FOLDER = resource_folder("dashboards")
DASHBOARDS = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted((FOLDER / "json").glob("*.json"))}
[ALERT_GROUP] = json.loads((FOLDER / "provisioning/alerting/novaberg.json").read_text("utf-8"))["groups"]
ALERTS = {rule["uid"]: rule for rule in ALERT_GROUP["rules"]}


def panels_of(name):
    return {panel["title"]: panel for panel in DASHBOARDS[name]["panels"] if panel["type"] != "row"}


@dataclass
class Grafana:
    store: Store
    looks_back: timedelta = timedelta(days=30)
    variables: dict = field(default_factory=lambda: {"__timezone": "Europe/Berlin"})
    remembered: dict | None = None  # the rows of each query, for a store that does not change

    def open(self, name, **chosen):
        """Fill a dashboard's variables in order: each with what was *chosen*, or else with its first option."""
        for variable in DASHBOARDS[name]["templating"]["list"]:
            if variable["type"] == "query":
                own = variable["name"]
                self.variables[own] = chosen[own] if own in chosen else next(iter(self.options(name, own)), "")
        return self

    def options(self, name, variable_name):
        [variable] = [found for found in DASHBOARDS[name]["templating"]["list"] if found["name"] == variable_name]
        return [value for row in self.rows(variable["query"]["rawSql"]) for value in row.values()]

    def panel(self, name, title):
        [target] = panels_of(name)[title]["targets"]
        return self.rows(target["rawSql"])

    def stat(self, name, title):
        [row] = self.panel(name, title)
        [value] = row.values()
        return value

    def firing(self, uid):
        """Return the label and the value of each instance of an alert rule that fires."""
        query, threshold = ALERTS[uid]["data"]
        [above] = threshold["model"]["conditions"][0]["evaluator"]["params"]
        asked = Grafana(self.store, timedelta(seconds=query["relativeTimeRange"]["from"]), variables={})
        return {
            label: value for label, value in map(dict.values, asked.rows(query["model"]["rawSql"])) if value > above
        }

    def rows(self, sql):
        """The browser fills in the variables, and then the plugin its macros."""
        sql = re.sub(r"\$\{(\w+):percentencode\}", lambda found: quote(self.variables[found[1]], safe=""), sql)
        known = {} if self.remembered is None else self.remembered
        if (asked := (sql, self.looks_back)) not in known:
            # Its user can only read.
            known[asked] = self.store.connection.rows(self._with_macros(sql), settings={"readonly": 1})
        return known[asked]

    def _with_macros(self, sql):
        now = datetime.now(UTC)
        for macro, moment in (("$__fromTime_ms", now - self.looks_back), ("$__toTime_ms", now)):
            sql = sql.replace(macro, f"fromUnixTimestamp64Milli({int(moment.timestamp() * 1000)})")
        assert not re.search(r"\$[\w{]", sql), "a variable without its quoting, or a macro that is not known here"
        return sql
