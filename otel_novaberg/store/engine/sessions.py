"""Runs a request on a chDB connection that has its database and settings."""

import re
import threading
from collections.abc import Callable
from typing import Any

from otel_novaberg.store.engine.inserting import Inserter

_PARAMETER_PREFIX = "param_"
# Options of the protocol. Every other one in a request's URL is a setting, or the database.
_TRANSPORT_OPTIONS = frozenset({"client_protocol_version", "query", "query_id", "session_id", "wait_end_of_query"})
_INSERT = re.compile(rb"(INSERT INTO [^\n]+) FORMAT (\w+)\n")
_ONE_SELECT = re.compile(rb"(?:--[^\n]*\n)*(?:SELECT|WITH)\b(?:--[^\n]*\n|[^;])*+\Z")
_MAX_IDLE = 12
# Most statements here read a few rows. Compiling their expressions, or handing the reading and formatting to other
# threads, takes longer than it saves.
_DEFAULT_SETTINGS = {
    "compile_expressions": "0",
    "compile_aggregate_expressions": "0",
    "compile_sort_description": "0",
    "local_filesystem_read_method": "pread",
    "output_format_parallel_formatting": "0",
}


class Sessions:
    """A pool of chDB connections. Safe in threads.

    Settings stick to a connection, and setting one up takes a third as long as a simple read. So one that has only
    read is kept for the next request with the same settings.
    """

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = connect
        self._inserter = Inserter()
        self._lock = threading.Lock()  # guards the list below
        self._idle: list[tuple[dict[str, str], Any]] = []  # the one used last comes last

    def run(self, options: dict[str, str], body: bytes) -> bytes:
        parameters, settings = {}, dict(_DEFAULT_SETTINGS)
        for name, value in options.items():
            if name.startswith(_PARAMETER_PREFIX):
                parameters[name.removeprefix(_PARAMETER_PREFIX)] = value
            elif name not in _TRANSPORT_OPTIONS:
                settings[name] = value
        connection = self._idle_one(settings)
        try:
            if connection is None:
                connection = self._connect()
                _set_up(connection, settings)
            if insert := _INSERT.match(body):
                self._inserter.insert(connection, insert[1].decode(), insert[2].decode(), body[insert.end() :])
                return b""
            result: bytes = connection.query(body.decode(), "TabSeparated", params=parameters).bytes()
            if _ONE_SELECT.match(body):
                with self._lock:
                    self._idle.append((settings, connection))
                    connection = self._idle.pop(0)[1] if len(self._idle) > _MAX_IDLE else None
            return result
        finally:
            if connection is not None:
                connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()

    def _idle_one(self, settings: dict[str, str]) -> Any:
        with self._lock:
            fitting = [place for place, (its_settings, _) in enumerate(self._idle) if its_settings == settings]
            return self._idle.pop(fitting[-1])[1] if fitting else None


def _set_up(connection: Any, settings: dict[str, str]) -> None:
    if database := settings.get("database"):
        connection.query(f"USE {_quoted(database, '`')}")
    pairs = [_quoted(name, "`") + " = " + _quoted(value, "'") for name, value in settings.items() if name != "database"]
    connection.query(f"SET {', '.join(pairs)}")


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
