from datetime import UTC, datetime
from typing import Annotated

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.output import counted, local, show, show_json, table
from otel_novaberg.model.settings import MAX_RETENTION_DAYS
from otel_novaberg.store import retention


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
        days = days or runtime.settings.retention_days or retention.retention_days(runtime.store)
        found = runtime.store.query("retention", days=days)
        after = {row["art"]: row["kept"] for row in found}
        if apply:
            retention.apply_retention(runtime.store, days, datetime.now(UTC))
            recount = runtime.store.query("retention", days=days)
            after = dict.fromkeys(after, 0) | {row["art"]: row["records"] for row in recount}
    before, due = ({row["art"]: row[column] for row in found} for column in ("records", "due"))
    if options.as_json:
        return show_json({"days": days, "applied": apply, "before": before, "due": due, "after": after})
    rows = (
        (row["art"], row["records"], row["due"], after[row["art"]], local(row["oldest"], runtime.settings.zone))
        for row in found
    )
    show(table(("art", ">before" if apply else ">records", ">due", ">after" if apply else ">kept", "oldest"), rows), "")
    records, period = counted(sum(due.values()), "record"), counted(days, "day")
    if apply:
        return show(f"Deleted {records}. From now on, forensic records are kept for {period}.")
    return show(f"Due after {period}: {records}. Nothing was deleted; --apply does that.")
