"""Turns a named query's bound parameters into Grafana's macros and variables."""

import re
import textwrap
from collections.abc import Sequence

from otel_novaberg.store import statements

_PARAMETER = re.compile(r"\{(\w+):[^{}]+\}")


def _variable(name: str) -> str:
    # Grafana's own quoting leaves a backslash alone, so a value that ends in one would break out of its string.
    return f"decodeURLComponent('${{{name}:percentencode}}')"


def _half_of_pair(index: int) -> str:
    return f"decodeURLComponent(splitByChar('/', {_variable('pair')})[{index}])"


_IN_GRAFANA = {
    "since": "$__fromTime_ms",
    "until": "$__toTime_ms",
    "user_id": _half_of_pair(1),
    "character_id": _half_of_pair(2),
    "dimension": _variable("dimension"),
    "turn_id": _variable("turn"),
    "zone": _variable("zone"),
    "viewer_zone": _variable("__timezone"),
    # What the page lets its visitor narrow down is left wide open.
    "intention": "''",
    "path": "''",
    "troubled": "false",
    "offset": "0",
    "limit": "1000",
    "days": "0",
}


def grafana_sql(name: str, columns: Sequence[str] = (), *, where: str = "", in_order: bool = False) -> str:
    """Return `queries/named/<name>.sql`. A panel may pick *columns* and rows from it, but computes nothing."""
    given = dict.fromkeys(["all_users", "failed_only"], name.startswith(("activity/", "audit/")))
    # Finding the failures takes most of a statement's time, and a panel that shows none need not wait for them.
    given["without_failures"] = bool(columns) and not any("fail" in part for part in (*columns, where))
    statement = statements.prepared(name, None, given)[0].strip()
    statement = _PARAMETER.sub(lambda found: _IN_GRAFANA[found[1]], statement)
    if columns:
        statement = f"SELECT {', '.join(columns)}\nFROM\n(\n{textwrap.indent(statement, '    ')}\n) AS source"
        statement += f"\nWHERE {where}" * bool(where) + "\nORDER BY 1" * in_order
    return f"-- queries/named/{name}.sql\n{statement}"
