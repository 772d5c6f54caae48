from typing import Annotated

import typer

from otel_novaberg.cli.options import Options
from otel_novaberg.cli.output import show, show_json, tell
from otel_novaberg.cli.tables import show_distribution, show_dominance
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.turns.dominance import DEFAULT_WINDOW, dominance


def command(
    options: Options,
    dimension: Annotated[
        str | None, typer.Option(help="Show this one's values, the agent's beside the user's.")
    ] = None,
    window: Annotated[int, typer.Option(min=1, max=1_000_000, help="The last N turns.")] = DEFAULT_WINDOW,
) -> None:
    """Show how one-sided the agent's choices are, and which values it never uses."""
    with options.opened() as runtime:
        pair = options.chosen_pair(runtime.store)
        found = dominance(runtime.store, pair or NO_PAIR, window)
    names = [row["dimension"] for row in found]
    if found and dimension not in (None, *names):
        raise UsageError(f"There is no dimension {dimension!r}. {suggestion(dimension or '', names)}")
    chosen = [row for row in found if dimension in (None, row["dimension"])]
    if options.as_json:
        show_json(chosen)
    elif not chosen:
        tell("There is no conversation turn whose profile has dimensions. `otel-novaberg turns` lists the turns.")
    elif dimension:
        show_distribution(chosen[0])
    else:
        show_dominance(chosen)
        show("--dimension NAME shows each value, the agent's count beside the user's.")
