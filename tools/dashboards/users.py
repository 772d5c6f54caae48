from grafana_foundation_sdk.models.dashboard import Dashboard

from tools.dashboards.frame import dashboard
from tools.dashboards.panels import SHARE, Column, daily_bars, series_query, table

_BY_DAY = (("turns", "Turns"), ("failed_turns", "Turns with a failure"), ("failed_calls", "Failed calls"))
_CALLS = (
    *(
        Column("calls", "Calls"),
        Column("failed", "Failed"),
        Column("failure_rate", "Failure rate", unit=SHARE, gauge=True),
    ),
    *(Column("median_ms", "Median time", unit="ms"), Column("p95_ms", "Slowest 5%", unit="ms")),
)


def build() -> Dashboard:
    return dashboard(
        "Users",
        "All users at once: their turns, calls, failures and scores.",
        [
            *(
                daily_bars(
                    f"{title} by day",
                    series_query("activity/days", "toDateTime(day, 'UTC') AS time", name),
                    Column(name, title),
                ).span(8)
                for name, title in _BY_DAY
            ),
            table(
                "Tools",
                "activity/calls",
                *(Column("name", "Tool"), *_CALLS, Column("not_run", "Never ran"), Column("waiting", "Waiting")),
                Column("unknown", "End unknown"),
                where="called = 'tool'",
            ).span(24),
            table(
                "Models",
                "activity/calls",
                *(
                    Column("name", "Model"),
                    *_CALLS,
                    Column("tokens_in", "Tokens in"),
                    Column("tokens_cached", "Cached"),
                    Column("tokens_out", "Tokens out"),
                ),
                where="called = 'model'",
            ).span(24),
            table(
                "Failures by cause",
                "activity/failures",
                *(Column("what", "Kind"), Column("name", "What failed"), Column("cause", "Cause", prose=True)),
                *(
                    Column("failures", "Failures"),
                    Column("turns", "Turns"),
                    Column("users", "Users"),
                    Column("first", "First"),
                    Column("last", "Last"),
                ),
            ).span(24),
            table(
                "Scores", "activity/scores", Column("name", "Score"), Column("scores", "Given"), Column("mean", "Mean")
            ),
        ],
        of_a_pair=False,
    )
