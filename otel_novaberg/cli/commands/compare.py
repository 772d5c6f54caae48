from typing import Annotated

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.tables import show_comparison
from otel_novaberg.turns.compare import compare_all_users
from otel_novaberg.turns.release_gate import gate_fails

_SIDE = "The first group's conditions, such as label.release=a, score.reward=0, model=gpt-4o or 'period=last 7 days'."


def command(
    options: ReportOptions,
    a: Annotated[str, typer.Argument(help=_SIDE)],
    b: Annotated[str, typer.Argument(help="The second group's conditions, written like A.")],
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if B is worse or differs, and with 2 if that is unknown.")
    ] = False,
    key: Annotated[list[str] | None, typer.Option(help="Compare only this key, such as failure. Repeatable.")] = None,
    better: Annotated[
        list[str] | None,
        typer.Option(help="For --check, a key of which more is better, such as score.solved. Repeatable."),
    ] = None,
    min_size: Annotated[
        float,
        typer.Option(min=0, max=1, help="Let smaller differences pass --check: 0.05 is 5 points, or 5% of a mean."),
    ] = 0,
) -> None:
    """Show how two groups of conversations differ, over all users."""
    with options.opened() as runtime:
        found = compare_all_users(runtime, a, b, key or ())
    options.report(found.as_dict(), lambda: show_comparison(found, a, b))
    if check and gate_fails(found, key or (), better or (), min_size):
        raise typer.Exit(1)
