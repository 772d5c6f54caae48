"""The alert rules, in the format of Grafana's file provisioning. Their labels name no pair."""

from datetime import timedelta

from grafana_foundation_sdk.builders import alerting, expr
from grafana_foundation_sdk.models.alerting import RelativeTimeRange
from grafana_foundation_sdk.models.common import DataSourceRef

from tools.dashboards.frame import PLUGIN, Query
from tools.dashboards.sql import grafana_sql

SILENT_TURNS = 5
FAILED_PERCENT = 20

_SOURCE_UID = "novaberg"  # as provisioning/datasources names it
_EXPRESSIONS = "__expr__"


def build() -> dict[str, object]:
    rules = [
        _rule(
            "novaberg-node-silent",
            "A node has gone silent",
            "panels/alert_silent_nodes",
            looks_back=timedelta(days=7),
            above=SILENT_TURNS - 1,
            summary="{{ $labels.node }} has no row in the last {{ $values.A.Value }} turns that expected it.",
        ),
        _rule(
            "novaberg-records-lost",
            "Records were lost",
            "panels/alert_lost_records",
            # A loss is dated when it happened, and reaches the store only after the outage that caused it.
            looks_back=timedelta(days=1),
            above=0,
            summary="{{ $values.A.Value }} records were lost within a day: {{ $labels.cause }}.",
        ),
        _rule(
            "novaberg-tool-failing",
            "A tool fails often",
            "panels/alert_failing_tools",
            looks_back=timedelta(hours=1),
            above=FAILED_PERCENT,
            summary="{{ $values.A.Value }}% of the calls of {{ $labels.tool }} failed within an hour.",
        ),
        _rule(
            "novaberg-false-claims",
            "A reply made a false claim",
            "panels/alert_false_claims",
            looks_back=timedelta(hours=1),
            above=0,
            summary="{{ $values.A.Value }} false claims within an hour, with the verdict {{ $labels.verdict }}.",
        ),
        _rule(
            "novaberg-calls-unsettled",
            "A call waits to be settled",
            "panels/alert_unsettled_calls",
            # Such a call blocks its subject until a person settles it, however long that takes.
            looks_back=timedelta(days=365),
            above=0,
            summary="{{ $values.A.Value }} calls of {{ $labels.tool }} are not settled. Run otel-novaberg audit.",
        ),
    ]
    group = {"orgId": 1, "name": "novaberg", "folder": "Novaberg", "interval": "5m", "rules": rules}
    return {"apiVersion": 1, "groups": [group]}


def _rule(uid: str, title: str, query: str, *, looks_back: timedelta, above: int, summary: str) -> dict[str, object]:
    rows = (
        alerting.Query("A")
        .datasource_uid(_SOURCE_UID)
        .relative_time_range(RelativeTimeRange(from_val=int(looks_back.total_seconds()), to=0))
        .model(Query(grafana_sql(query), source=DataSourceRef(type_val=PLUGIN, uid=_SOURCE_UID)))
    )
    evaluator = expr.ExprTypeThresholdConditionsEvaluator().type("gt").params([above])
    threshold = expr.TypeThreshold().ref_id("B").expression("A")
    threshold.conditions([expr.ExprTypeThresholdConditions().evaluator(evaluator)])
    return {
        "uid": uid,
        "title": title,
        "condition": "B",
        "data": [rows.build(), alerting.Query("B").datasource_uid(_EXPRESSIONS).model(threshold).build()],
        "for": "0s",
        "noDataState": "OK",
        "execErrState": "Error",
        "annotations": {"summary": summary},
    }
