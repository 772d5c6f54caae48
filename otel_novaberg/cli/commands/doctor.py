from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.output import counted, show, show_json, table, text
from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.maintenance.doctor import examine

_STYLES = {Status.OK: "green", Status.WARNING: "yellow", Status.PROBLEM: "bold red", Status.SKIPPED: "dim"}


def command(options: ReportOptions) -> None:
    """Check the store, the spool and what is recorded, and say what to do. Exits with 1 if there is a problem."""
    with closing(options.runtime()) as runtime:
        checks = examine(runtime, datetime.now(UTC))
    problems = sum(check.status is Status.PROBLEM for check in checks.values())
    if options.as_json:
        show_json({"ok": not problems, "checks": [{"check": name} | asdict(check) for name, check in checks.items()]})
    else:
        show(table(("check", "status", "found"), (_row(name, check) for name, check in checks.items())), "")
        show(f"{counted(problems, 'problem')}." if problems else "No problem.")
    if problems:
        raise typer.Exit(1)


def _row(name: str, check: Check) -> tuple[object, ...]:
    found = text(check.found)
    if check.advice:
        found.append(text(f"\n→ {check.advice}", "cyan"))
    return name.replace("_", " "), text(check.status, _STYLES[check.status]), found
