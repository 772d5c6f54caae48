"""Runs the checks of `doctor`. It needs no working store, and creates none."""

import os
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from otel_novaberg.maintenance import recording_checks, store_checks
from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.model.errors import StoreError
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.location import Location
from otel_novaberg.support.faults import describe

_SKIPPED = Check(Status.SKIPPED, "This needs a working store.")
_MARKER_FILES = (".dockerenv", "run/.containerenv")
_MARKER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST")
_IN_MEMORY = ("tmpfs", "ramfs")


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
        "volume": _guarded(lambda: check_volume(location, Path("/"))),
    }


def _guarded(check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (StoreError, OSError) as error:
        message = str(error) if isinstance(error, StoreError) else describe(error)
        return Check(Status.PROBLEM, message, "Mend what this message names, and run doctor again.")


def check_volume(location: Location, root: Path) -> Check:
    """Check that the store's folder survives when a container is replaced. *root* is that of the file system."""
    if not (any((root / name).exists() for name in _MARKER_FILES) or any(map(os.environ.get, _MARKER_VARIABLES))):
        return Check(Status.OK, "This is no container.")
    point, kind = _mount_of(location.home.resolve(), (root / "proc/self/mounts").read_text(errors="replace"))
    if point != Path("/") and kind not in _IN_MEMORY:
        return Check(Status.OK, f"{location.home} lies on the volume {point}.")
    what, variable = ("spool", "NOVABERG_SPOOL") if location.server else ("store", "NOVABERG_STORE")
    return Check(
        Status.WARNING,
        f"The {what} in {location.home} lies on no volume, so it goes when this container is replaced.",
        f"Mount a volume, say at /data, and set {variable}=/data/novaberg.",
    )


def _mount_of(folder: Path, mounts: str) -> tuple[Path, str]:
    """Return the mount point and the kind of file system. Of two mounts at one point, the later hides the earlier."""
    kinds = {Path("/"): ""}
    for line in mounts.splitlines():
        _, point, kind, *_ = line.split()
        kinds[Path(re.sub(r"\\(\d{3})", lambda octal: chr(int(octal[1], 8)), point))] = kind
    return next((point, kinds[point]) for point in (folder, *folder.parents) if point in kinds)
