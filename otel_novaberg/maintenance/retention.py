"""Reports what retention keeps and deletes, applies it on request, and puts it off after an import."""

from datetime import UTC, datetime, timedelta

from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.delivery import prune_local_files
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.retention import APPLY_EVERY, apply_retention, retention_days
from otel_novaberg.store.store import Store

# A log looks once an hour, so it gets its turn between two delays, however often something is imported.
_BETWEEN_DELAYS = APPLY_EVERY + timedelta(hours=2)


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


def put_off_retention(store: Store, now: datetime) -> datetime:
    """Move the next daily deletion to a day from *now*, and return its time.

    Otherwise the first `serve` or `search` would delete the expired rows of an import before it had shown them.
    """
    last = events.latest(store, "retention", "forensic")
    if last and last.payload.get("put_off") and now - last.time < _BETWEEN_DELAYS:
        return max(now, last.time + APPLY_EVERY)
    events.revise(store, "retention", "forensic", {"days": retention_days(store), "put_off": True}, now)
    return now + APPLY_EVERY
