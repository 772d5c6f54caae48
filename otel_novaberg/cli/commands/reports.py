"""The commands that report on recorded turns: `turns`, `coverage`, `dominance` and `sql`."""

import json
from typing import Annotated

import typer

from otel_novaberg.cli.options import NO_DATA_HINT, ReportOptions, WideOptions
from otel_novaberg.cli.output import counted, local, pair_of, show, show_json, table, tell, text
from otel_novaberg.cli.tables import show_coverage, show_distribution, show_dominance
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.turns import listing
from otel_novaberg.turns.coverage import coverage_of
from otel_novaberg.turns.dominance import DEFAULT_WINDOW, dominance


def turns_command(
    options: WideOptions, limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many turns to list.")] = 20
) -> None:
    """List the newest conversation turns."""
    with options.opened() as runtime:
        pair = options.scope(runtime.store)
        turns = listing.latest_turns(runtime.store, pair, limit)
    if options.as_json:
        return show_json(turns)
    if not turns:
        return tell("This pair has no turns." if pair and pair.user_id else f"The store has no turns. {NO_DATA_HINT}")
    rows = (
        (
            turn["turn_id"],
            *([pair_of(turn)] if pair is None else []),
            local(turn["time"], runtime.settings.zone),
            turn["path"],
            text("cancelled", "red")
            if turn["cancelled"]
            else next(filter(turn.get, ("open", "expired")), f"{turn['recorded']} of {turn['needed']}"),
            text(", ".join(turn["reached_but_missing"]), "red"),
        )
        for turn in turns
    )
    show(table(("turn", *(["pair"] if pair is None else []), "time", "path", ">nodes", "missing"), rows), "")
    show(f"{len(turns)} of {turns[0]['all_turns']} turns.")
    if pair == NO_PAIR:
        tell("These turns have no pair, so coverage, dominance and search leave them out. Give each run a user_id.")
    return None


def coverage_command(options: WideOptions) -> None:
    """Show for each node in how many turns it left a record, and in how many it is missing."""
    with options.opened() as runtime:
        pair = options.scope(runtime.store)
        coverage = coverage_of(runtime.store, pair)
    if options.as_json:
        show_json(coverage)
    elif coverage["turns"]:
        show_coverage(coverage)
    else:
        tell(f"There is no conversation turn{' of this pair' if pair and pair.user_id else ''}. {NO_DATA_HINT}")


def dominance_command(
    options: WideOptions,
    dimension: Annotated[
        str | None, typer.Option(help="Show each value of this dimension, with the agent's and the user's counts.")
    ] = None,
    window: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many recent turns to count.")] = DEFAULT_WINDOW,
) -> None:
    """Show how one-sided the agent's choices are, and which values it never uses."""
    with options.opened() as runtime:
        pair = options.scope(runtime.store)
        found = dominance(runtime.store, pair, window)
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


def sql_command(
    options: ReportOptions,
    query: Annotated[str, typer.Argument(help="One statement, such as 'SELECT * FROM records LIMIT 5'.")],
) -> None:
    """Run a read-only SQL query on the store."""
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
