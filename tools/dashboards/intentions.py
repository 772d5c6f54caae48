from grafana_foundation_sdk.models.dashboard import Dashboard

from otel_novaberg.reflection.rules.intention import RESTS_BELOW
from tools.dashboards.frame import dashboard
from tools.dashboards.panels import SHARE, TIME, TURN, Column, daily_bars, lines, series_query, stat, table


def build() -> Dashboard:
    return dashboard(
        "Intentions",
        "What the agent resolved, on which evidence, and to what effect.",
        [
            stat("Topics at the gate", "panels/topic_counts", "gated").span(6),
            stat("Topics filtered as known", "panels/topic_counts", "filter_rate").unit(SHARE).span(6),
            stat("Self-reports checked", "panels/backing", "reports", where="day IS NULL").span(6),
            stat("Self-reports backed by rows", "panels/backing", "backed_share", where="day IS NULL")
            .unit(SHARE)
            .span(6),
            lines(
                "Strength over time",
                series_query("panels/strength", "at", "intention", "rule", "strength"),
                mark=RESTS_BELOW,
            )
            .description("Below the dashed line, an intention rests.")
            .display_name("${__field.labels.rule}")
            .span_nulls(True)
            .span(24),
            table(
                "Intentions",
                "panels/intentions",
                *(Column("intention", "Id"), Column("text", "Intention", prose=True), Column("scope", "Scope")),
                *(Column("status", "Status"), Column("strength", "Strength"), Column("evidence_count", "Evidence")),
                *(Column("verdict", "Trial"), Column("effect", "Effect"), Column("low", "From"), Column("high", "To")),
                *(Column("trial_turns", "Turns"), Column("reason", "Reason", prose=True)),
            ).span(24),
            lines("Trials over time", series_query("panels/trials", "at", "rule", "effect", "low", "high"), mark=0)
            .description(
                "How much each rule raises the share of turns that go as it wants, with the bounds of its interval."
            )
            .min(-1)
            .span_nulls(True)
            .span(24),
            table(
                "Evidence",
                "panels/evidence",
                *(TURN, Column("at", "Time"), Column("seen", "Seen"), Column("stored", "Still stored")),
                Column("rule", "Intention", prose=True),
            )
            .filterable(True)
            .span(24),
            table(
                "Effects",
                "panels/effects",
                *(
                    TIME,
                    Column("name", "Experiment"),
                    Column("intention", "Intention", prose=True),
                    Column("quantity", "Quantity"),
                ),
                *(Column("arm", "Arm"), Column("against", "Against"), Column("effect", "Effect")),
                *(Column("low", "From"), Column("high", "To"), Column("direction", "Verdict")),
                *(Column("data_set", "Set"), Column("frozen", "Frozen")),
            )
            .description("With 95% intervals; a share runs from 0 to 1. Experiments run on pairs of their own.")
            .span(24),
            table(
                "Topics",
                "panels/topics",
                *(Column("subject", "Subject", prose=True), Column("salience", "Salience"), Column("status", "Status")),
            ),
            daily_bars(
                "Backed self-reports by day",
                series_query("panels/backing", "assumeNotNull(day) AS time", "backed_share", where="day IS NOT NULL"),
                Column("backed_share", "Backed", unit=SHARE),
            ),
        ],
    )
