from typing import Annotated

import typer

from otel_novaberg.cli import options
from otel_novaberg.cli.output import show_json
from otel_novaberg.cli.tables import show_turn
from otel_novaberg.store import reports


def command(
    turn_id: Annotated[str, typer.Argument(metavar="ID", help="The turn's id, as `turns` lists it.")],
    with_log_entries: Annotated[bool, typer.Option("--all", help="Show log entries beside the decisions.")] = False,
    user: options.UserOption = None,
    character: options.CharacterOption = None,
    store: options.StoreOption = None,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show what each node chose in one turn, and which nodes are missing."""
    with options.opened(store, profile) as runtime:
        turn = reports.turn(runtime.store, turn_id, options.named_pair(user, character))
    if as_json:
        show_json(turn)
    else:
        show_turn(turn, runtime.settings.zone, with_log_entries=with_log_entries)
