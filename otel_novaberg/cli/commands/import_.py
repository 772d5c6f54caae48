import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli.options import ReportOptions
from otel_novaberg.cli.output import counted, show, show_json, tell
from otel_novaberg.files.importer import Importer, Summary
from otel_novaberg.files.rejects import STANDARD_INPUT, Rejects
from otel_novaberg.model.errors import NovabergError, UsageError

_PROGRESS_EVERY_SECONDS = 2


def command(
    options: ReportOptions,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="FILE…", help="Plain or gzip. - or a pipe is standard input.")
    ] = None,
    rejects: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Add bad rows to this file. Default: FILE.rejects.jsonl.")
    ] = None,
) -> None:
    """Read Novaberg's pipeline_log (CSV or JSON), OTLP/JSON, or an export. Importing twice doubles nothing."""
    names = _checked(files or [], rejects)
    with options.opened(create=True) as runtime, closing(Rejects(rejects)) as rejected:
        chosen = bool(options.profile or runtime.settings.profile)
        importer = Importer(runtime, rejected, now=datetime.now(UTC), profile_is_chosen=chosen, progress=_progress())
        for name in names:
            if name == STANDARD_INPUT:
                importer.read(name, sys.stdin.buffer)
            else:
                with Path(name).open("rb") as file:
                    importer.read(name, file)
        summary, days = importer.summary, importer.retention_days()
    for message in _remarks(summary, days, rejected.path):
        tell(message)
    if options.as_json:
        show_json(asdict(summary) | {"retention_days": days, "rejects_file": rejected.path and str(rejected.path)})
    else:
        show(_result(summary, days))
    if summary.errors:
        raise NovabergError(" ".join(summary.errors))
    if summary.rejected > summary.erased and not (summary.imported or summary.duplicates or summary.events):
        raise NovabergError("No row could be imported.")


def _checked(names: list[str], rejects: Path | None) -> list[str]:
    """A mistyped name stops the call before anything is stored."""
    if not names and sys.stdin.isatty():
        raise UsageError("Name a file to import, or - for standard input.")
    for path in (Path(name) for name in names if name != STANDARD_INPUT):
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name the files in it.")
        if not path.exists():
            raise NovabergError(f"There is no file {path}.")
        if rejects and rejects.exists() and rejects.samefile(path):
            raise UsageError(f"--rejects names {path}, which is being imported.")
    if rejects and not rejects.parent.is_dir():
        raise UsageError(f"There is no folder {rejects.parent} for --rejects.")
    return names or [STANDARD_INPUT]


def _progress() -> Callable[[str, int], None]:
    told_at = float("-inf")

    def progress(name: str, rows: int) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= _PROGRESS_EVERY_SECONDS:
            told_at = time.monotonic()
            tell(f"{name}: {counted(rows, 'row')} read")

    return progress


def _remarks(summary: Summary, days: int, rejects: Path | None) -> list[str]:
    remarks = [f"{problem['file']}, line {problem['line']}: {problem['cause']}" for problem in summary.problems]
    if rejects:
        remarks.append(f"Wrote {counted(summary.rejected - summary.erased, 'rejected row')} to {rejects}.")
    if summary.erased:
        remarks.append(f"Kept out {counted(summary.erased, 'row')} from before the erasure of their pair.")
    if summary.ignored:
        remarks.append(f"Passed over {counted(summary.ignored, 'span')} without a novaberg.* attribute.")
    if summary.due:
        remarks.append(f"To keep rows for more than {counted(days, 'day')}: otel-novaberg retention --days N --apply")
    return remarks + summary.notes


def _result(summary: Summary, days: int) -> str:
    events = f" and {counted(summary.events, 'event')}" if summary.events else ""
    result = (
        f"Imported {counted(summary.imported, 'row')}{events}; "
        f"{counted(summary.duplicates, 'duplicate')}, {summary.rejected:,} rejected."
    )
    if not summary.imported:
        return result
    return f"{result}\nAlready due for deletion after {counted(days, 'day')}: {counted(summary.due, 'row')}."
