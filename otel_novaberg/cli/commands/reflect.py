from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli import intention_tables, options
from otel_novaberg.cli.output import show_json
from otel_novaberg.reflection.reflector import Reflector
from otel_novaberg.reflection.rules import repository


def command(
    notes: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Filter the topics that these notes cover as known.")
    ] = None,
    user: options.UserOption = None,
    character: options.CharacterOption = None,
    store: options.StoreOption = None,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Find what recurs in a pair's turns, and form and evaluate intentions."""
    with options.opened(store, profile) as runtime:
        cycle = Reflector(runtime, knowledge=notes).reflect(options.required_pair(runtime.store, user, character))
    if as_json:
        show_json(vars(cycle) | {key: [*map(repository.as_json, getattr(cycle, key))] for key in ("formed", "changed")})
    else:
        intention_tables.show_cycle(cycle)
