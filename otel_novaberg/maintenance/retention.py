"""Reports what retention keeps and deletes, and applies it on request. `store/retention.py` deletes."""

from datetime import UTC, datetime

from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.delivery import prune_local_files
from otel_novaberg.store.connection import Row
from otel_novaberg.store.retention import apply_retention, retention_days


def report_retention(runtime: Runtime, days: int | None, *, apply: bool) -> tuple[Row, dict[str, datetime]]:
    """Return the counts by art that are `before`, `due` and `after` a deletion, and the time of each art's oldest.

    *days* is by default the setting. Only with *apply* is anything deleted, and `after` is then a recount.
    """
    store = runtime.store
    days = days or runtime.settings.retention_days or retention_days(store)
    rows = store.query("retention/by_art", days=days)
    columns = ("records", "due", "kept", "oldest")
    before, due, after, oldest = ({row["art"]: row[column] for row in rows} for column in columns)
    if apply:
        apply_retention(store, days, datetime.now(UTC))
        prune_local_files(store, days)
        after = dict.fromkeys(after, 0) | {
            row["art"]: row["records"] for row in store.query("retention/by_art", days=days)
        }
    return {"days": days, "applied": apply, "before": before, "due": due, "after": after}, oldest
