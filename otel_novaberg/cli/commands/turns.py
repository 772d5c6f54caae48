from typing import Annotated

import typer

from otel_novaberg.cli.options import NO_DATA_HINT, Options
from otel_novaberg.cli.output import local, show, show_json, table, tell, text
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.turns import listing


def command(
    options: Options, limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many turns.")] = 20
) -> None:
    """List the newest conversation turns."""
    with options.opened() as runtime:
        pair = options.chosen_pair(runtime.store)
        turns = listing.latest_turns(runtime.store, pair or NO_PAIR, limit)
    if options.as_json:
        return show_json(turns)
    if not turns:
        return tell("This pair has no turns." if pair else f"The store has no turns. {NO_DATA_HINT}")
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
