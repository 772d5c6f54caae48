"""Brings a store's tables and views up to this release."""

import json
from dataclasses import dataclass

from filelock import Timeout

from otel_novaberg.model.errors import StoreError, StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection, QueryFailed
from otel_novaberg.store.owner_repair import FIRST_SCHEMA_WITHOUT_GUESSES, repair_owners

_NO_SCHEMA_YET = (60, 81)  # UNKNOWN_TABLE, UNKNOWN_DATABASE
_LOCK_SECONDS = 300


class StoreTooNew(StoreError):
    """A later release has migrated this store."""


@dataclass(frozen=True)
class SchemaState:
    version: int  # the number of the last migration; -1 before the first
    views: str  # the checksum of the views' SQL


def wanted_schema() -> SchemaState:
    """Return the state that this release's files describe."""
    views = digest(*(statements.render(path, None) for path in statements.files_in("views")))
    return SchemaState(_version(statements.files_in("migrations")[-1].name), views)


def present_schema(connection: Connection) -> SchemaState:
    try:
        return SchemaState(**connection.rows(statements.named("store/schema_state", None))[0])
    except QueryFailed as error:
        if error.code in _NO_SCHEMA_YET:
            return SchemaState(-1, "")
        raise


def migrate(connection: Connection) -> None:
    """Apply the missing migrations, and replace the views if they are another release's.

    Each step may be repeated, so a crash, or a second machine that migrates at the same time, does no harm.
    """
    wanted = wanted_schema()
    if _present_unless_newer(connection, wanted) == wanted:
        return
    try:
        with connection.location.lock("migrate").acquire(timeout=_LOCK_SECONDS):
            if (present := _present_unless_newer(connection, wanted)) != wanted:
                _apply(connection, present, wanted)
    except Timeout:
        raise StoreUnavailable(f"Another process is still migrating {connection.location}.") from None
    except OSError as error:
        raise StoreUnavailable(f"The store {connection.location} cannot be migrated: {error}") from None


def _present_unless_newer(connection: Connection, wanted: SchemaState) -> SchemaState:
    present = present_schema(connection)
    if present.version > wanted.version:
        raise StoreTooNew(
            f"The store {connection.location} is from a newer release (schema {present.version}; this one knows "
            f"{wanted.version}). It was left untouched. Upgrade otel-novaberg."
        )
    return present


def _apply(connection: Connection, present: SchemaState, wanted: SchemaState) -> None:
    cluster = connection.location.cluster
    if present.version < 0:
        sql = statements.named("store/create_database", cluster)
        connection.raw(sql, {"database": connection.database}, in_database=False)
    for path in statements.files_in("migrations"):
        if (version := _version(path.name)) > present.version:
            if version == FIRST_SCHEMA_WITHOUT_GUESSES:
                repair_owners(connection)
            connection.raw(statements.render(path, cluster))
            _record_applied(connection, version, "")
    for path in statements.files_in("views"):
        connection.raw(statements.render(path, cluster, connection.database))
    _record_applied(connection, 0, wanted.views)


def _record_applied(connection: Connection, version: int, checksum: str) -> None:
    connection.insert("schema_migrations", json.dumps({"version": version, "checksum": checksum}).encode())


def _version(file_name: str) -> int:
    return int(file_name.partition("_")[0])
