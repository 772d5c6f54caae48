"""A store with its schema in place: named queries in, rows out."""

import json
import re
from typing import Self

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import as_text
from otel_novaberg.store import statements
from otel_novaberg.store.connection import NO_SETTINGS, Connection, QueryFailed, QuerySettings, Row
from otel_novaberg.store.location import Location
from otel_novaberg.store.schema import migrate

_READONLY = 164
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`""")
_READING = re.compile(r"\(*(SELECT|WITH|SHOW|DESCRIBE|EXPLAIN|EXISTS)\b")
_OUTPUT_FORMAT = re.compile(r" FORMAT \w+(?=$| SETTINGS )")
_ONLY_READS = "Only reading is allowed here; this statement would write."


class Store:
    """Connects and migrates at its first use. Safe in threads and after a fork."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._connection = Connection(location, migrate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connection(self) -> Connection:
        self._connection.open()
        return self._connection

    def query(self, name: str, /, *, settings: QuerySettings = NO_SETTINGS, **parameters: object) -> list[Row]:
        """Run `queries/named/<name>.sql` with bound *parameters*."""
        rows = self.connection.rows(*statements.prepared(name, self.location.cluster, parameters), settings)
        return [_with_typed_choice(row) for row in rows] if rows and "json_keys" in rows[0] else rows

    def execute(self, name: str, /, *, settings: QuerySettings = NO_SETTINGS, **parameters: object) -> None:
        self.connection.raw(*statements.prepared(name, self.location.cluster, parameters), settings)

    def insert(self, table: str, json_lines: bytes) -> None:
        self.connection.insert(table, json_lines)

    def insert_rows(self, json_lines: bytes) -> None:
        """Store spans in the format of `store.rows`."""
        self.insert("intake", json_lines)

    def owner_sql(self, sql: str) -> list[Row]:
        """Run a query of the store's owner. It cannot write, but may read the owner's files: pass no one else's."""
        statement = self.query("store/canonical_sql", sql=sql)[0]["sql"]
        # The embedded engine would write an OUTFILE even in read-only mode.
        if not _READING.match(statement) or " INTO OUTFILE " in _QUOTED.sub("''", statement):
            raise UsageError(_ONLY_READS)
        try:
            return self.connection.rows(_without_format(statement), settings={"readonly": 1})
        except QueryFailed as error:
            raise UsageError(f"{_ONLY_READS} {error}") if error.code == _READONLY else error from None

    def close(self) -> None:
        self._connection.close()


def stored_values(text: str, is_json: bool) -> list[str]:
    """Return the values that the stored text of a choice stands for: a list's items, or else that text."""
    return [as_text(item) for item in json.loads(text)] if is_json and text.startswith("[") else [text]


def _without_format(statement: str) -> str:
    blanked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), statement)
    clause = _OUTPUT_FORMAT.search(blanked)
    return statement[: clause.start()] + statement[clause.end() :] if clause else statement


def _with_typed_choice(row: Row) -> Row:
    """Turn the numbers, booleans and lists of a `choice` back from text."""
    for key in row.pop("json_keys"):
        row["choice"][key] = json.loads(row["choice"][key])
    return row
