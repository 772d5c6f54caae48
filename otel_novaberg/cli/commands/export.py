from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli.options import FilterOptions
from otel_novaberg.cli.output import counted, show_json, tell
from otel_novaberg.files.export import write_export
from otel_novaberg.model.errors import UsageError


@dataclass
class _Options(FilterOptions):
    as_json: Annotated[bool, typer.Option("--json", help="After writing FILE, print the counts as JSON.")] = False


def command(
    options: _Options,
    file: Annotated[
        Path | None, typer.Argument(help="The file to write, compressed if it ends in .gz. Default: standard output.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write, in place of FILE.")] = None,
) -> None:
    """Write the store, or one pair, as JSON Lines that `import` reads back whole."""
    if file and output:
        raise UsageError("Name one file: as FILE or with --output.")
    path = None if str(file or output) == "-" else file or output
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise UsageError(f"{path} is a folder. Name a file." if path.is_dir() else f"There is no folder {path.parent}.")
    pair = options.named_pair()
    with options.opened() as runtime:
        counts = write_export(runtime.store, pair, path)
    whose = f" of {pair.user_id}/{pair.character_id}" if pair else ""
    where = f" to {path}" if path else ""
    tell(f"Exported {counted(counts['rows'], 'row')}{whose} and {counted(counts['events'], 'event')}{where}.")
    if options.as_json and path:
        show_json({"file": str(path), **counts})
