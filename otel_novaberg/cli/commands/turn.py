from typing import Annotated

import typer

from otel_novaberg.cli.options import FilterOptions
from otel_novaberg.cli.tables import show_turn
from otel_novaberg.turns.whole_turn import whole_turn


def command(
    options: FilterOptions,
    turn_id: Annotated[str, typer.Argument(metavar="ID", help="The turn's id, as `turns` lists it.")],
    with_log_entries: Annotated[bool, typer.Option("--all", help="Show log entries beside the decisions.")] = False,
) -> None:
    """Show what each node chose in one turn, and which nodes are missing."""
    with options.opened() as runtime:
        turn = whole_turn(runtime.store, turn_id, options.named_pair()).report()
    options.report(turn, lambda: show_turn(turn, runtime.settings.zone, with_log_entries=with_log_entries))
