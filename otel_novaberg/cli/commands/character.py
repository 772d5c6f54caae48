from typing import Annotated

import typer

from otel_novaberg.cli.options import Options
from otel_novaberg.cli.output import local, percent, show, show_json, table
from otel_novaberg.reflection.reflector import Reflector


def command(
    options: Options,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the character's last shift.")] = False,
) -> None:
    """Show the steps by which confirmed intentions have shifted a pair's character, or take back the last one."""
    with options.opened() as runtime:
        reflector, pair = Reflector(runtime), options.required_pair(runtime.store)
        character = reflector.undo_shift(pair) if undo else reflector.character(pair)
    if options.as_json:
        return show_json(character)
    if not character.steps:
        return show("No intention has shifted the character.")
    zone = runtime.settings.zone
    rows = [
        (
            local(step.time, zone),
            step.intention,
            f"{step.dimension}={','.join(step.values)}",
            percent(step.size),
            f"undone {local(step.undone, zone)}" if step.undone else "holds",
        )
        for step in character.steps
    ]
    return show(table(("time", "intention", "towards", ">share", "state"), rows))
