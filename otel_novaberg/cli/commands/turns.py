from typing import Annotated

import typer

from otel_novaberg.cli import options
from otel_novaberg.cli.output import local, show, show_json, table, tell, text
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.store import reports


def command(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many turns.")] = 20,
    user: options.UserOption = None,
    character: options.CharacterOption = None,
    store: options.StoreOption = None,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """List the newest conversation turns."""
    with options.opened(store, profile) as runtime:
        pair = options.chosen_pair(runtime.store, user, character)
        turns = reports.latest_turns(runtime.store, pair or NO_PAIR, limit)
    if as_json:
        return show_json(turns)
    if not turns:
        return tell("This pair has no turns." if pair else f"The store has no turns. {options.NO_DATA_HINT}")
    rows = (
        (
            turn["turn_id"],
            local(turn["time"], runtime.settings.zone),
            turn["path"],
            "open" if turn["open"] else "expired" if turn["expired"] else f"{turn['recorded']} of {turn['needed']}",
            text(", ".join(turn["missing"]), "red"),
        )
        for turn in turns
    )
    show(
        table(("turn", "time", "path", ">nodes", "missing"), rows), f"\n{len(turns)} of {turns[0]['all_turns']} turns."
    )
    if pair is None:
        tell("These turns have no pair, so coverage, dominance and search leave them out. Give each run a user_id.")
    return None
