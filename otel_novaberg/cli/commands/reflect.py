from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli import intention_tables
from otel_novaberg.cli.options import Encoding, Options
from otel_novaberg.reflection.knowledge import Notes
from otel_novaberg.reflection.reflector import Reflector
from otel_novaberg.reflection.rules import repository


def command(
    options: Options,
    notes: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A folder of notes. A topic that one covers counts as known.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Find what recurs in a pair's turns, and form and evaluate intentions."""
    with options.opened() as runtime:
        knowledge = Notes(notes, encoding) if notes else None
        cycle = Reflector(runtime, knowledge=knowledge).reflect(options.required_pair(runtime.store))
    rules = {key: [*map(repository.as_json, getattr(cycle, key))] for key in ("formed", "changed")}
    options.report(vars(cycle) | rules, lambda: intention_tables.show_cycle(cycle))
