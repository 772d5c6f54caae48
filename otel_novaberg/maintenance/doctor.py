"""The checks of `doctor`, on the store, the spool and what is recorded. They need no working store and create none."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from otel_novaberg.erase import finish_erasures
from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.maintenance.recording_checks import check_pairs, check_profile_paths, check_silent_nodes
from otel_novaberg.model.errors import FULL_DISK, StoreError
from otel_novaberg.model.limits import KIB, MIB
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool import segments
from otel_novaberg.spool.delivery import ship_spool
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.otlp_shipper import otlp_spools
from otel_novaberg.spool.segments import SET_ASIDE_FOLDER
from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection, Row
from otel_novaberg.store.engine import DATA_FOLDER, LOG_FILE, RUN_FOLDER
from otel_novaberg.store.location import Location
from otel_novaberg.store.schema import StoreTooNew, wanted_schema
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import describe

_MARKER_FILES = (".dockerenv", "run/.containerenv")
_MARKER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST")
_IN_MEMORY = ("tmpfs", "ramfs")
_LITTLE_ROOM_BYTES = 200 * MIB
_SHIP_SECONDS = 10
_OVERDUE_SECONDS = 60
_CREATES = re.compile(r"^CREATE [A-Z ]+ (\w+)", re.MULTILINE)
_RECENT_LOSS = timedelta(days=7)
_CLOCK_SKEW = timedelta(minutes=10)
_CUT = "cut"
_REMEDIES = {
    Cause.SPOOL_FULL: "Keep the store reachable, or raise NOVABERG_LIMITS__SPOOL_BYTES.",
    Cause.DISK_FULL: "Make room on the spool's disk.",
    Cause.TORN: "A kill or a power cut tore lines; they are in {set_aside}.",
    Cause.REFUSED: "Rows refused from the spool are in {set_aside}; for others, see their sender's log.",
    Cause.FAULT: "See the agent's log, under the logger otel_novaberg.",
    _CUT: "Cut records keep their choice. To keep more, raise NOVABERG_LIMITS__RECORD_BYTES.",
}


def examine(runtime: Runtime, now: datetime) -> dict[str, Check]:
    """Run every check, and return the results by name."""
    location = runtime.location

    def in_store(check: Callable[[], Check]) -> Check:
        return _run_check(check) if working else Check(Status.SKIPPED, "This needs a working store.")

    if runtime.settings.has_store:
        store = _run_check(lambda: _check_store(location))
        working = store.status is not Status.PROBLEM
    else:
        store, working = Check(Status.OK, "The store is set to 'none'; spans leave by OTLP alone."), False
    schema = in_store(lambda: _check_schema(runtime.store))
    working = working and schema.status is not Status.PROBLEM
    limit_bytes = runtime.settings.limits.spool_bytes
    return {
        "store": store,
        "schema": schema,
        # It ships what waits, so it comes before those that read rows.
        "spool": _run_check(lambda: _check_spool(location, runtime.store if working else None, limit_bytes, now)),
        "losses": in_store(lambda: _check_losses(runtime.store, now)),
        "silent_nodes": in_store(lambda: check_silent_nodes(runtime.store)),
        "profile_paths": in_store(lambda: check_profile_paths(runtime.store, runtime.profile)),
        "pairs": in_store(lambda: check_pairs(runtime.store, runtime.profile)),
        "clock": in_store(lambda: _check_clock(runtime.store, now)),
        "erasures": in_store(lambda: _check_erasures(runtime.store)),
        "volume": _run_check(lambda: check_volume(location, Path("/"))),
    }


def _run_check(check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (StoreError, OSError) as error:
        message = str(error) if isinstance(error, StoreError) else describe(error)
        return Check(Status.PROBLEM, message, "Mend what this message names, and run doctor again.")


def _check_erasures(store: Store) -> Check:
    """Finish the erasures that broke off, as any command does, and check that none is left."""
    finish_erasures(store, wait_seconds=_SHIP_SECONDS)
    if unfinished := len(store.query("erase/unfinished")):
        found = f"Erasures that have not ended: {unfinished}. Those pairs may still have rows, and can get no rules."
        return Check(Status.PROBLEM, found, "Unless `erase` is running, run doctor as a user who may delete rows.")
    return Check(Status.OK, "Each erasure has ended.")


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


def _check_store(location: Location) -> Check:
    if not location.exists:
        advice = "Pass the --store, or set the NOVABERG_STORE, that your agent records to."
        return Check(Status.PROBLEM, f"There is no store at {location}.", advice)
    if foreign_files := _files_of_others(location):
        found = f"{foreign_files[0]} belongs to another user than the store does, which keeps the store's own user out."
        return Check(Status.PROBLEM, found, f"As root, run: chown -R {location.spool.stat().st_uid} {location.home}")
    try:
        with closing(Connection(location)) as connection:
            sql = statements.named("doctor/version", None)
            version = connection.raw(sql, in_database=False).decode().strip()
    except StoreError as error:
        advice = "Check that the server runs, and the URL's host, port, user and password."
        if not location.server:
            advice = f"See {location.home / LOG_FILE}, and check the disk's room and the folder's owner."
        return Check(Status.PROBLEM, str(error), f"{advice} Records wait in the spool meanwhile.")
    found = f"{location} answers (ClickHouse {version})."
    if not location.server and (free := shutil.disk_usage(location.home).free) < _LITTLE_ROOM_BYTES:
        advice = "Make room, or while there is some, shorten the period: `otel-novaberg retention --days N --apply`."
        return Check(
            Status.WARNING, f"{found} Its disk has only {_size(free)} free.", advice if free > MIB else FULL_DISK
        )
    return Check(Status.OK, found)


def _files_of_others(location: Location) -> list[Path]:
    """Return the first of the store's files that is not its owner's, if there is one."""
    if not location.spool.is_dir():
        return []
    owner = location.spool.stat().st_uid
    for name in (RUN_FOLDER, "locks", "spool", DATA_FOLDER):
        for path in chain([location.home / name], (location.home / name).rglob("*")):
            with suppress(FileNotFoundError):
                if path.lstat().st_uid != owner:
                    return [path]
    return []


def _check_clock(store: Store, now: datetime) -> Check:
    [row] = store.query("doctor/future", since=now + _CLOCK_SKEW)
    if not row["records"]:
        return Check(Status.OK, "No record is dated in the future.")
    found = f"Records dated in the future, up to {row['last']:%F %H:%M} UTC: {row['records']:,}."
    return Check(
        Status.WARNING, found, "A clock is ahead, or was. A search finds these records once their time has come.", [row]
    )


def _check_schema(store: Store) -> Check:
    try:
        present = {row["name"] for row in store.query("doctor/tables")}
    except StoreTooNew as error:
        return Check(Status.PROBLEM, str(error), "Install the release that last opened this store, or a later one.")
    files = [*statements.files_in("migrations"), *statements.files_in("views")]
    wanted = [name for path in files for name in _CREATES.findall(statements.render(path, None))]
    if missing := [name for name in wanted if name not in present]:
        advice = "Run TRUNCATE TABLE schema_migrations in its database. The next start makes what is missing."
        return Check(Status.PROBLEM, f"The store lacks {', '.join(missing)}.", advice, [{"missing": missing}])
    found = f"Version {wanted_schema().version}, with all {len(wanted)} tables and views."
    # A server may keep these system tables from this user.
    with suppress(StoreError):
        if troubles := store.query("doctor/troubles"):
            listed = " ".join(f"In {row['table']}, {row['trouble']}." for row in troubles)
            advice = (
                "Retention and erase do not reach those rows. See ClickHouse's system.mutations and detached_parts."
            )
            return Check(Status.WARNING, f"{found} {listed}", advice, troubles)
    return Check(Status.OK, found)


def _check_spool(location: Location, store: Store | None, limit_bytes: int, now: datetime) -> Check:
    """Ship what waits, as any command does, and check what is left."""
    waiting = segments.backlog_bytes(location.spool)
    obstacle = "" if store else "the store does not work"
    try:
        if store:
            ship_spool(store, wait_seconds=_SHIP_SECONDS)
    except StoreError as error:
        obstacle = str(error).rstrip(".")
    own, *others = details = [_backlog(folder, now) for folder in (location.spool, *otlp_spools(location))]
    if location.spool.is_dir() and not os.access(location.spool, os.W_OK):
        advice = "Give the folder to the user that the agent runs as, on a file system that can be written."
        return Check(Status.PROBLEM, f"The spool {location.spool} cannot be written.", advice, details)
    if obstacle and own["bytes"]:
        found = f"{_size(own['bytes'])} of at most {_size(limit_bytes)} wait in {location.spool}, as {obstacle}."
        advice = "Keep that folder: it is shipped once the store works. At the limit, new records are dropped."
        return Check(Status.PROBLEM, found, advice, details)
    if overdue := [other for other in others if other["oldest_seconds"] > _OVERDUE_SECONDS]:
        found = " ".join(f"{_size(other['bytes'])} wait for OTLP in {other['folder']}." for other in overdue)
        advice = "Check the endpoint, and run the agent with the same OTEL_* variables. Or delete what is not wanted."
        return Check(Status.PROBLEM, found, advice, details)
    shipped = f" {_size(waiting)} were shipped just now." if waiting else ""
    return Check(Status.OK, f"Nothing waits for the store.{shipped}", details=details)


def _backlog(folder: Path, now: datetime) -> Row:
    ages = [0, *(now.timestamp() - segments.begun_ns(segment) / 1e9 for segment in segments.segments_in(folder))]
    return {"folder": str(folder), "bytes": segments.backlog_bytes(folder), "oldest_seconds": round(max(ages))}


def _size(size_bytes: int) -> str:
    return f"{size_bytes / MIB:,.0f} MiB" if size_bytes >= 10 * MIB else f"{size_bytes / KIB:,.1f} KiB"


def _check_losses(store: Store, now: datetime) -> Check:
    if not (rows := store.query("doctor/losses")):
        return Check(Status.OK, "No record was dropped, set aside or cut.")
    found = "; ".join(f"{row['cause']}: {row['records']:,}, last at {row['last']:%F %H:%M} UTC" for row in rows)
    advice = " ".join(_REMEDIES.get(row["cause"], _REMEDIES[Cause.FAULT]) for row in rows)
    recent = any(row["cause"] != _CUT and now - row["last"] < _RECENT_LOSS for row in rows)
    return Check(
        Status.PROBLEM if recent else Status.WARNING,
        f"Records lost or cut, by cause. {found}.",
        advice.format(set_aside=store.location.spool / SET_ASIDE_FOLDER),
        rows,
    )
