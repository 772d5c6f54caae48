from typing import Annotated

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.output import counted, local, show, show_json, table
from otel_novaberg.maintenance.retention import report_retention
from otel_novaberg.model.settings import MAX_RETENTION_DAYS


def command(
    options: ReportOptions,
    days: Annotated[
        int | None,
        typer.Option(
            min=1, max=MAX_RETENTION_DAYS, help="Keep forensic records this long. Default: as the store does."
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Delete what is due, and keep --days as the setting.")] = False,
) -> None:
    """Show what is kept and what is due, by art. turn_roh never expires."""
    with options.opened() as runtime:
        found = report_retention(runtime, days, apply=apply)
    if options.as_json:
        counts = {"before": found.before, "due": found.due, "after": found.after}
        return show_json({"days": found.days, "applied": apply, **counts})
    zone = runtime.settings.zone
    rows = (
        (art, n, found.due[art], found.after[art], local(found.oldest[art], zone)) for art, n in found.before.items()
    )
    show(table(("art", ">before" if apply else ">records", ">due", ">after" if apply else ">kept", "oldest"), rows), "")
    records, period = counted(sum(found.due.values()), "record"), counted(found.days, "day")
    if apply:
        return show(f"Deleted {records}. From now on, forensic records are kept for {period}.")
    return show(f"Due after {period}: {records}. Nothing was deleted; --apply does that.")
