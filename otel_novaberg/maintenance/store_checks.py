"""Whether the store answers, has its schema, and gets what is spooled."""

import os
import re
import shutil
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.model.errors import StoreError
from otel_novaberg.model.limits import KIB, MIB
from otel_novaberg.spool import segments
from otel_novaberg.spool.otlp_shipper import otlp_spools
from otel_novaberg.spool.store_shipper import ship_spool
from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection, Row
from otel_novaberg.store.engine import LOG_FILE
from otel_novaberg.store.location import Location
from otel_novaberg.store.schema import StoreTooNew, wanted_schema
from otel_novaberg.store.store import Store

_LITTLE_ROOM_BYTES = 200 * MIB
_SHIP_SECONDS = 10
_OVERDUE_SECONDS = 60
_CREATES = re.compile(r"^CREATE [A-Z ]+ (\w+)", re.MULTILINE)


def reachable(location: Location) -> Check:
    if not location.exists:
        advice = "Pass the --store, or set the NOVABERG_STORE, that your agent records to."
        return Check(Status.PROBLEM, f"There is no store at {location}.", advice)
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
        advice = "Make room, or shorten the period: `otel-novaberg retention --days N --apply`."
        return Check(Status.WARNING, f"{found} Its disk has only {_size(free)} free.", advice)
    return Check(Status.OK, found)


def schema(store: Store) -> Check:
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
            said = " ".join(f"In {row['table']}, {row['trouble']}." for row in troubles)
            advice = (
                "Retention and erase do not reach those rows. See ClickHouse's system.mutations and detached_parts."
            )
            return Check(Status.WARNING, f"{found} {said}", advice, troubles)
    return Check(Status.OK, found)


def spool(location: Location, store: Store | None, limit_bytes: int, now: datetime) -> Check:
    """Ship what waits, as any command does, and judge what is left."""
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
