"""Deletes forensic records once they have expired. Records of the art `turn_roh` never expire."""

from datetime import datetime, timedelta

from otel_novaberg.store import events
from otel_novaberg.store.removal import ON_ALL_REPLICAS
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import EPOCH, unix_ns

APPLY_EVERY = timedelta(days=1)


def retention_days(store: Store) -> int:
    days: int = store.query("retention/policy")[0]["days"]
    return days


def apply_retention(store: Store, days: int, now: datetime, *, wait: bool = True) -> None:
    """Make *days* the store's setting, and delete what is older."""
    cutoff = now - timedelta(days=days)
    found = cutoff > EPOCH and store.query("retention/any_expired", cutoff=cutoff)
    # The cutoff is stored first, so that a search never reports an expired period as one without records.
    events.revise(
        store, "retention", "forensic", {"days": days, "cutoff_us": unix_ns(cutoff) // 1000 if found else 0}, now
    )
    # On a cluster, the statement itself would wait minutes for a replica that is down.
    settings = ON_ALL_REPLICAS if wait else {"mutations_sync": 0, "distributed_ddl_task_timeout": 0}
    if found:
        for deletion in ("retention/delete_facts", "retention/delete_spans"):
            store.execute(deletion, cutoff=cutoff, settings=settings)


def apply_retention_if_due(store: Store, days: int | None, now: datetime) -> int:
    """Apply retention once a day, and at once if *days* changes the setting. Return the days that hold.

    The deletion runs on in ClickHouse.
    """
    policy = store.query("retention/policy")[0]
    days = days or int(policy["days"])
    if days != policy["days"] or policy["applied_at"] is None or now - policy["applied_at"] >= APPLY_EVERY:
        apply_retention(store, days, now, wait=False)
    return days
