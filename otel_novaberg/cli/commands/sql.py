import json
from typing import Annotated

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.output import counted, show, show_json, table, tell


def command(
    options: ReportOptions,
    query: Annotated[str, typer.Argument(help="One statement, such as 'SELECT * FROM records LIMIT 5'.")],
) -> None:
    """Run a query of your own. It cannot write."""
    with options.opened() as runtime:
        rows = runtime.store.owner_sql(query)
    if options.as_json:
        return show_json(rows)
    if rows:
        headers = (f">{name}" if type(value) in (int, float) else name for name, value in rows[0].items())
        show(table(headers, (map(_cell, row.values()) for row in rows)))
    return tell(counted(len(rows), "row"))


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
