"""Reports what retention keeps and deletes, and applies it on request. `store/retention.py` deletes."""

from dataclasses import dataclass
from datetime import UTC, datetime

from otel_novaberg.runtime import Runtime
from otel_novaberg.store.retention import apply_retention, retention_days


@dataclass(frozen=True, kw_only=True)
class RetentionReport:
    """Each mapping goes by art. Unless retention was applied, *after* is what would be kept."""

    days: int
    before: dict[str, int]
    due: dict[str, int]
    after: dict[str, int]
    oldest: dict[str, datetime]


def report_retention(runtime: Runtime, days: int | None, *, apply: bool) -> RetentionReport:
    """Count the records that are due after *days*, by default the setting. With *apply*, delete them and recount."""
    store = runtime.store
    days = days or runtime.settings.retention_days or retention_days(store)
    rows = store.query("retention", days=days)
    columns = ("records", "due", "kept", "oldest")
    before, due, after, oldest = ({row["art"]: row[column] for row in rows} for column in columns)
    if apply:
        apply_retention(store, days, datetime.now(UTC))
        after = dict.fromkeys(after, 0) | {row["art"]: row["records"] for row in store.query("retention", days=days)}
    return RetentionReport(days=days, before=before, due=due, after=after, oldest=oldest)
