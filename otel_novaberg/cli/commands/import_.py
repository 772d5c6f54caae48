import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli.options import Encoding, ReportOptions
from otel_novaberg.cli.output import counted, local, show, tell
from otel_novaberg.files.importer import STANDARD_INPUT, Importer, check_paths
from otel_novaberg.files.loader import ImportSummary
from otel_novaberg.model.errors import NovabergError, UsageError

_PROGRESS_EVERY_SECONDS = 2
# The thread that stores a batch waits this long for the interpreter after each of its many system calls. Python's own
# 5 ms would leave ClickHouse idle meanwhile.
_THREAD_SWITCH_SECONDS = 0.0002


def command(
    options: ReportOptions,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE…", help="The files, plain or gzip. Default, or -: standard input."),
    ] = None,
    rejects: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Add bad rows to this file. Default: FILE.rejects.jsonl.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Read Novaberg's pipeline_log (CSV or JSON), OTLP/JSON, or an export. Importing twice doubles nothing."""
    if not files and sys.stdin.isatty():
        raise UsageError("Name a file to import, or - for standard input.")
    names = files or [STANDARD_INPUT]
    check_paths(names, rejects)
    with options.opened(create=True) as runtime, ExitStack() as restoring:
        restoring.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        chosen = bool(options.profile or runtime.settings.profile)
        importer = Importer(runtime, rejects=rejects, encoding=encoding, profile_is_chosen=chosen)
        summary = importer.run(names, _progress())
    for message in _remarks(summary, runtime.settings.zone):
        tell(message)
    options.report(asdict(summary), lambda: show(_result(summary)))
    if summary.errors:
        raise NovabergError(" ".join(summary.errors))
    if summary.rejected > summary.erased and not (summary.imported or summary.duplicates or summary.events):
        raise NovabergError("No row could be imported.")


def _progress() -> Callable[[str, int], None]:
    shown_at = float("-inf")

    def progress(name: str, rows: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= _PROGRESS_EVERY_SECONDS:
            shown_at = time.monotonic()
            tell(f"{name}: {counted(rows, 'row')} read")

    return progress


def _remarks(summary: ImportSummary, zone: tzinfo) -> list[str]:
    remarks = [f"{problem['file']}, line {problem['line']}: {problem['cause']}" for problem in summary.problems]
    if rejects := summary.rejects_file:
        remarks.append(f"Wrote {counted(summary.rejected - summary.erased, 'rejected row')} to {rejects}.")
    if summary.erased:
        remarks.append(f"Kept out {counted(summary.erased, 'row')} from before the erasure of their pair.")
    if summary.ignored:
        spans = counted(summary.ignored, "span")
        remarks.append(f"Passed over {spans} with no attribute of ours, GenAI or OpenInference.")
    if summary.due:
        remarks.append(
            f"The rows that are due can be read until {local(summary.kept_until, zone)}. "
            "To keep them, set a longer period: otel-novaberg retention --days N --apply"
        )
    return remarks + summary.notes


def _result(summary: ImportSummary) -> str:
    events = f" and {counted(summary.events, 'event')}" if summary.events else ""
    result = (
        f"Imported {counted(summary.imported, 'row')}{events}; "
        f"{counted(summary.duplicates, 'duplicate')}, {summary.rejected:,} rejected."
    )
    due = f"Already due for deletion after {counted(summary.retention_days, 'day')}: {counted(summary.due, 'row')}."
    return f"{result}\n{due}" if summary.imported else result
