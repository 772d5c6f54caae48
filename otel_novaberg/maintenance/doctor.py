"""Runs each check that can be run. It creates no store, and needs none."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from otel_novaberg.maintenance import recording_checks, store_checks, volume
from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.model.errors import StoreError
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import describe

_SKIPPED = Check(Status.SKIPPED, "This needs a working store.")


def examine(runtime: Runtime, now: datetime) -> dict[str, Check]:
    location = runtime.location

    def in_store(check: Callable[[], Check]) -> Check:
        return _guarded(check) if working else _SKIPPED

    if runtime.settings.has_store:
        store = _guarded(lambda: store_checks.reachable(location))
        working = store.status is not Status.PROBLEM
    else:
        store, working = Check(Status.OK, "The store is set to 'none'; spans leave by OTLP alone."), False
    schema = in_store(lambda: store_checks.schema(runtime.store))
    working = working and schema.status is not Status.PROBLEM
    limit_bytes = runtime.settings.limits.spool_bytes
    return {
        "store": store,
        "schema": schema,
        # It ships what waits, so it comes before those that read rows.
        "spool": _guarded(lambda: store_checks.spool(location, runtime.store if working else None, limit_bytes, now)),
        "losses": in_store(lambda: recording_checks.losses(runtime.store, now)),
        "silent_nodes": in_store(lambda: recording_checks.silent_nodes(runtime.store)),
        "profile_paths": in_store(lambda: recording_checks.profile_paths(runtime.store, runtime.profile)),
        "pairs": in_store(lambda: recording_checks.pairs(runtime.store, runtime.profile)),
        "volume": _guarded(lambda: volume.check(location, Path("/"))),
    }


def _guarded(check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (StoreError, OSError) as error:
        said = str(error) if isinstance(error, StoreError) else describe(error)
        return Check(Status.PROBLEM, said, "Mend what this message names, and run doctor again.")
