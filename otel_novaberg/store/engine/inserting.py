"""Inserts rows into chDB, and raises if they were not stored.

chDB itself reports success for a streaming insert that a table refused, and for a write that the disk did not take.
"""

import json
import tempfile
import time
from string import Template
from typing import Any

from otel_novaberg.store import statements
from otel_novaberg.store.engine import RUN_FOLDER

_NO_SUCH_PART = "Code: 232."
_CLOCK_SLACK_SECONDS = 2


class Inserter:
    """Inserts from a file, then reads each new part back. Safe in threads."""

    def __init__(self) -> None:
        self._verified: frozenset[str] = frozenset()  # the paths of the recent parts that have been read back
        self._last_damage_at = float("-inf")

    def insert(self, connection: Any, statement: str, data_format: str, rows: bytes) -> None:
        began_at, since = time.monotonic(), int(time.time()) - _CLOCK_SLACK_SECONDS
        try:
            # The rows go through a file: a streaming insert hides errors, and in a query's text a blank line would
            # end them. The file has no name, so a crash cannot leave it behind.
            with tempfile.TemporaryFile(dir=RUN_FOLDER) as file:
                file.write(rows)
                file.seek(0)
                connection.query(f"{statement} FROM INFILE '/dev/fd/{file.fileno()}' FORMAT {data_format}")
        finally:
            self._drop_damaged_parts(connection, since)
        # A damaged part that another thread found meanwhile may have held these rows.
        if self._last_damage_at >= began_at:
            raise OSError("The store's disk did not take all that was written. Check its room, quota and health.")

    def _drop_damaged_parts(self, connection: Any, since: int) -> None:
        """Drop each part written after *since* that cannot be read, as at a quota. It would fail every query."""
        listed = connection.query(statements.named("engine/new_parts", None), "JSONCompact", params={"since": since})
        verified = set()
        for table, part, path in json.loads(listed.bytes())["data"]:
            if path in self._verified or _is_readable(connection, table, part):
                verified.add(path)
            else:
                self._last_damage_at = time.monotonic()
                connection.query(statements.named("engine/drop_part", None), params={"table": table, "part": part})
        self._verified = frozenset(verified)


def _is_readable(connection: Any, table: str, part: str) -> bool:
    check = Template(statements.named("engine/check_part", None)).substitute(part=part)
    try:
        return bool(int(connection.query(check, "TabSeparated", params={"table": table}).bytes()))
    except Exception as error:
        if _NO_SUCH_PART in str(error):  # it has been merged meanwhile, and the merge has read it
            return True
        raise
