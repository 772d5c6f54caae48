"""The commands that look after a store: `doctor`, `retention` and `erase`."""

from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import starmap
from typing import Annotated

import typer

from otel_novaberg.cli.options import Options, ReportOptions
from otel_novaberg.cli.output import counted, local, show, show_json, table, tell, text
from otel_novaberg.erase import count_pair, erase
from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.maintenance.doctor import examine
from otel_novaberg.maintenance.retention import report_retention
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.model.settings import MAX_RETENTION_DAYS
from otel_novaberg.runtime import Runtime

_STYLES = {Status.OK: "green", Status.WARNING: "yellow", Status.PROBLEM: "bold red", Status.SKIPPED: "dim"}


def doctor_command(options: ReportOptions) -> None:
    """Check the store, the spool and what is recorded, and say what to do. Exits with 1 if there is a problem."""
    with closing(options.runtime()) as runtime:
        checks = examine(runtime, datetime.now(UTC))
    problems = sum(check.status is Status.PROBLEM for check in checks.values())
    listed = [{"check": name} | asdict(check) for name, check in checks.items()]
    findings = table(("check", "status", "found"), starmap(_check_row, checks.items()))
    verdict = f"{counted(problems, 'problem')}." if problems else "No problem."
    options.report({"ok": not problems, "checks": listed}, lambda: show(findings, "", verdict))
    if problems:
        raise typer.Exit(1)


def _check_row(name: str, check: Check) -> tuple[object, ...]:
    found = text(check.found)
    if check.advice:
        found.append(text(f"\n→ {check.advice}", "cyan"))
    return name.replace("_", " "), text(check.status, _STYLES[check.status]), found


def retention_command(
    options: ReportOptions,
    days: Annotated[
        int | None, typer.Option(min=1, max=MAX_RETENTION_DAYS, help="Days to keep records. Default: the setting.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Delete what is due, and keep --days as the setting.")] = False,
) -> None:
    """Show how many records of each kind are due for deletion. Raw turns (turn_roh) never expire."""
    with options.opened() as runtime:
        found, oldest = report_retention(runtime, days, apply=apply)
    if options.as_json:
        return show_json(found)
    zone, due, after = runtime.settings.zone, found["due"], found["after"]
    rows = ((art, records, due[art], after[art], local(oldest[art], zone)) for art, records in found["before"].items())
    show(table(("art", ">before" if apply else ">records", ">due", ">after" if apply else ">kept", "oldest"), rows), "")
    records, period = counted(sum(due.values()), "record"), counted(found["days"], "day")
    if apply:
        deleted = f"Deleted {records}, and the calls and scores of that age."
        return show(f"{deleted} From now on, forensic records are kept for {period}.")
    return show(f"Due after {period}: {records}. Nothing was deleted; --apply does that.")


@dataclass
class _EraseOptions(Options):
    user: Annotated[str | None, typer.Option(help="The user to erase, with --character.")] = None


def erase_command(
    options: _EraseOptions,
    case: Annotated[str | None, typer.Option("--case", help="Erase only the case with this id.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
) -> None:
    """Remove a pair, or a case, from the store's disk and the spool. This cannot be undone."""
    pair = options.named_pair()
    if pair is None and not case:
        raise UsageError("Say what to erase: --user U --character C, or --case ID.")
    with options.opened() as runtime:
        if case is not None:
            _erase_case(runtime, options, case, pair, ask=not yes)
        elif pair:
            _erase_pair(runtime, options, pair, ask=not yes)


def _erase_pair(runtime: Runtime, options: Options, pair: Pair, *, ask: bool) -> None:
    name = "/".join(pair)
    if ask:
        _confirm(f"Erase {name} ({_listed(count_pair(runtime.store, pair))}) from {runtime.location}?")
    tell("Erasing, and waiting until the replaced files have left the disk…")
    erased = erase(runtime.store, pair, datetime.now(UTC))
    counts = table(("", ">before", ">after"), ((what, n, erased.after[what]) for what, n in erased.before.items()))
    options.report(pair._asdict() | asdict(erased), lambda: show(counts, ""))
    if any(erased.after.values()):
        raise NovabergError(f"{name} has recorded again meanwhile. Stop that, and erase once more.")
    if not options.as_json:
        found = any(erased.before.values()) or erased.spool_lines
        done = f"Erased {name}, with {counted(erased.spool_lines, 'line')} in the spool."
        show(f"{done if found else f'The store held nothing of {name}.'} Its older records are kept out from now on.")


def _erase_case(runtime: Runtime, options: Options, case: str, pair: Pair | None, *, ask: bool) -> None:
    from otel_novaberg.contracts import erase_case

    if ask:
        _confirm(f"Erase the case {case!r}, with its judgements and reviews, from {runtime.location}?")
    counts = erase_case(runtime, case, pair)
    options.report({"case": case} | counts, lambda: show(f"Erased the case {case!r}: {_listed(counts)}."))


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(counted(n, what.removesuffix("s")) for what, n in counts.items())


def _confirm(question: str) -> None:
    tell(f"{question} This cannot be undone. [y/N]")
    try:
        answer = input()
    except (EOFError, OSError):
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise NovabergError("Nothing was erased. Answer y, or pass --yes.")
