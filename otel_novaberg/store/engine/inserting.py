"""Inserts that fail when the rows are not stored. chDB alone would report success in two such cases."""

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
    """Safe in threads."""

    def __init__(self) -> None:
        self._whole: frozenset[str] = frozenset()  # the paths of the new parts that have been read back
        self._last_damage_at = float("-inf")

    def insert(self, connection: Any, statement: str, data_format: str, rows: bytes) -> None:
        began_at, since = time.monotonic(), int(time.time()) - _CLOCK_SLACK_SECONDS
        try:
            # A streaming insert keeps a table's errors to itself, and in a query's text a blank line ends the rows.
            # The file has no name, so it cannot be left behind.
            with tempfile.TemporaryFile(dir=RUN_FOLDER) as file:
                file.write(rows)
                file.seek(0)
                connection.query(f"{statement} FROM INFILE '/dev/fd/{file.fileno()}' FORMAT {data_format}")
        finally:
            self._drop_damaged_parts(connection, since)
        # Whichever insert found the damaged part, it may have been this one's.
        if self._last_damage_at >= began_at:
            raise OSError("The store's disk did not take all that was written. Check its room, quota and health.")

    def _drop_damaged_parts(self, connection: Any, since: int) -> None:
        """chDB ignores a failed write to a part's file, as at a quota, and the part then fails every query."""
        listed = connection.query(statements.named("engine_new_parts", None), "JSONCompact", params={"since": since})
        whole = set()
        for table, part, path in json.loads(listed.bytes())["data"]:
            if path in self._whole or _reads_back(connection, table, part):
                whole.add(path)
            else:
                self._last_damage_at = time.monotonic()
                connection.query(statements.named("engine_drop_part", None), params={"table": table, "part": part})
        self._whole = frozenset(whole)


def _reads_back(connection: Any, table: str, part: str) -> bool:
    check = Template(statements.named("engine_check_part", None)).substitute(part=part)
    try:
        return bool(int(connection.query(check, "TabSeparated", params={"table": table}).bytes()))
    except Exception as error:
        if _NO_SUCH_PART in str(error):  # a merge has read it meanwhile
            return True
        raise
