"""Talks to ClickHouse, embedded or on a server, through the same client. Safe in threads and after a fork."""

import json
import logging
import os
import re
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

import clickhouse_connect
import urllib3
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, ProgrammingError

from otel_novaberg.model.errors import StoreError, StoreUnavailable
from otel_novaberg.store.embedded import EnginePool, ensure_engine
from otel_novaberg.store.engine import ENGINE_HEADER
from otel_novaberg.store.location import DEFAULT_DATABASE, Location
from otel_novaberg.support.masking import MASK, masked

Row = dict[str, Any]
QuerySettings = Mapping[str, int | float | str]

NO_SETTINGS: QuerySettings = {}
OLDEST_VERSION = "25.8"

_CONNECT_SECONDS = 5
_GREETING_SECONDS = 20
_UNKNOWN_DATABASE = 81
_RESPONSE_SECONDS = 600  # a deletion or an export may take this long; callers with a deadline keep it themselves
_MAX_ERROR_CHARS = 600
_READ_SETTINGS: QuerySettings = {
    "date_time_output_format": "iso",
    "output_format_json_quote_64bit_integers": 0,
    "output_format_json_validate_utf8": 1,
    # A row that came twice lies in one partition, so FINAL need not merge a month that is already one part.
    "do_not_merge_across_partitions_select_final": 1,
}
_INSERT_SETTINGS = {
    # An unknown field would be dropped in silence.
    "input_format_skip_unknown_fields": 0,
    "max_partitions_per_insert_block": 0,
    # On return, the rows must be on disk.
    "async_insert": 0,
    # A replicated table would skip rows that it once had, even if they have been deleted since.
    "insert_deduplicate": 0,
}
# From release 26.2 on, this overrides that setting.
_NO_DEDUPLICATION = {"deduplicate_insert": "disable"}
# JSON has no times, and spells a whole float as an integer.
_CONVERSIONS: dict[str, Callable[[Any], object]] = {"DateTime": datetime.fromisoformat, "Float": float}
_SCALAR_TYPE = re.compile(r"(?:SimpleAggregateFunction\(\w+, |Nullable\()*(DateTime|Float)")
_ERROR_NOISE = re.compile(r"^.*DB::Exception: | \(version .*$| \(for url .*$", re.DOTALL)

_Result = TypeVar("_Result")

# The client's libraries warn at each failed attempt, with its URL and so with ids. We report an outage ourselves, once.
_requesting = ContextVar("requesting", default=False)
for _library in ("clickhouse_connect.driver._backend.http_sync", "urllib3.connectionpool"):
    logging.getLogger(_library).addFilter(lambda _: not _requesting.get())


class QueryFailed(StoreError):
    """ClickHouse answered with an error."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """A lazy connection. *prepare* runs before the first request, and again after each reconnection."""

    def __init__(self, location: Location, prepare: Callable[["Connection"], None] | None = None) -> None:
        self.location = location
        self._prepare = prepare
        self.database = location.server.database if location.server else DEFAULT_DATABASE
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._connecting = threading.Lock()
        self._client: Client | None = None
        self._pid = os.getpid()  # last, or another thread could take the parent's client for its own

    def open(self) -> None:
        self._call(lambda _: None)

    def rows(self, sql: str, parameters: Mapping[str, object] = {}, settings: QuerySettings = NO_SETTINGS) -> list[Row]:
        result = json.loads(self.raw(sql, parameters, {**_READ_SETTINGS, **settings}, output="JSONCompact"))
        names = [column["name"] for column in result["meta"]]
        rows = [dict(zip(names, values, strict=True)) for values in result["data"]]
        for column in result["meta"]:
            if scalar := _SCALAR_TYPE.match(column["type"]):
                name, convert = column["name"], _CONVERSIONS[scalar[1]]
                for row in rows:
                    row[name] = None if row[name] is None else convert(row[name])
        return rows

    def raw(
        self,
        sql: str,
        parameters: Mapping[str, object] = {},
        settings: QuerySettings = NO_SETTINGS,
        *,
        output: str | None = None,
        in_database: bool = True,
    ) -> bytes:
        bound = {name: _bindable(value) for name, value in parameters.items()}
        options = {**settings, "database": self.database} if in_database else dict(settings)
        return self._call(
            lambda client: client.raw_query(sql, bound, _settings_for_server(options, client), fmt=output)
        )

    def insert(self, table: str, json_lines: bytes) -> None:
        def send(client: Client) -> None:
            newer = {name: value for name, value in _NO_DEDUPLICATION.items() if name in client.server_settings}
            settings = {**_INSERT_SETTINGS, **newer, "database": self.database}
            client.raw_insert(table, None, json_lines, settings, fmt="JSONEachRow")

        self._call(send)

    def close(self) -> None:
        client, self._client = self._client, None
        if client and self._pid == os.getpid():
            client.close_connections()

    def _call(self, request: Callable[[Client], _Result], *, again: bool = True) -> _Result:
        """Run *request*. If the engine has exited or the database is gone, reconnect and run it once more."""
        if self._pid != os.getpid():
            self._start_afresh()  # the parent's sockets and locks are the parent's
        token = _requesting.set(True)
        try:
            return request(self._connected())
        except ClickHouseError as error:
            code = getattr(error, "code", None)
            if not code and isinstance(error, ProgrammingError):
                raise StoreError(
                    f"{self.location} does not allow a setting: {self._cleaned(error)}. "
                    f"A user who only reads needs readonly=2."
                ) from None
            if code and not (again and self._prepare and code == _UNKNOWN_DATABASE):
                raise QueryFailed(self._cleaned(error), code) from None
            self._client = None
            # Since 2020, ClickHouse sends an error's code in a header.
            if not code and self.location.server and "e.what() = DB::Exception" in str(error):
                raise StoreUnavailable(
                    f"The ClickHouse at {self.location} is too old; use {OLDEST_VERSION} or later. "
                    f"{self._cleaned(error)}"
                ) from None
            if not code and (self.location.server or not again):
                raise StoreUnavailable(f"The store {self.location} does not answer: {self._cleaned(error)}") from None
        except OSError as error:
            raise StoreUnavailable(f"The store {self.location} cannot be used: {self._cleaned(error)}") from None
        finally:
            _requesting.reset(token)
        return self._call(request, again=False)

    def _connected(self) -> Client:
        with self._connecting:
            client = self._client = self._client or self._prepared()
        return client

    def _prepared(self) -> Client:
        if self._prepare is None:
            return self._connect()
        bare = Connection(self.location)
        self._prepare(bare)
        return bare._connected()

    def _connect(self) -> Client:
        options: dict[str, Any]
        if server := self.location.server:
            options = {"interface": server.scheme, "host": server.host, "port": server.port, **server.tls_files}
            options |= {"username": server.username, "password": server.password, "dedicated_pool": True}
        else:
            pool = EnginePool(self.location.home)
            headers = {ENGINE_HEADER: ensure_engine(self.location, pool).get("id", "")}
            options = {"host": "engine", "pool_mgr": pool, "compress": False, "headers": headers}
        client: Any = clickhouse_connect.get_client(
            **options,
            # A session would allow one query at a time.
            autogenerate_session_id=False,
            connect_timeout=_CONNECT_SECONDS,
            send_receive_timeout=_GREETING_SECONDS,
            query_retries=0,
        )
        if not client.min_version(OLDEST_VERSION):
            client.close()
            raise StoreUnavailable(
                f"The ClickHouse at {self.location} is too old: it is {client.server_version}. Use {OLDEST_VERSION} "
                "or later."
            )
        client.timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=_RESPONSE_SECONDS)
        return cast(Client, client)

    def _cleaned(self, error: Exception) -> str:
        message = _ERROR_NOISE.sub("", str(error))
        if self.location.server and self.location.server.password:
            message = message.replace(self.location.server.password, MASK)
        return masked(message[: 2 * _MAX_ERROR_CHARS])[:_MAX_ERROR_CHARS]


def _settings_for_server(settings: QuerySettings, client: Client) -> dict[str, Any]:
    """Return *settings* as this server takes them."""
    own: dict[str, str] = {
        name: client.server_settings[name].value
        for name in ("readonly", "cloud_mode")
        if name in client.server_settings
    }
    # A user who only reads may not change that setting, not even to a stricter value.
    fitted = {name: value for name, value in settings.items() if name != "readonly" or own.get(name, "0") == "0"}
    # On ClickHouse Cloud, a read may go to a replica that has not seen the last insert yet.
    return fitted | ({"select_sequential_consistency": 1} if own.get("cloud_mode") == "1" else {})


def _bindable(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%F %T.%f}"
    return [_bindable(item) for item in value] if isinstance(value, list) else value
