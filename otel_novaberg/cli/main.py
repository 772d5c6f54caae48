"""Finds the subcommand, and turns an error into a message and an exit code."""

import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from otel_novaberg.cli import commands
from otel_novaberg.cli.options import with_option_groups
from otel_novaberg.cli.output import tell
from otel_novaberg.model.errors import FULL_DISK, NovabergError, UsageError
from otel_novaberg.support.faults import describe

_FAILURE = 1
_WRONG_CALL = 2
_FULL_DISK_MESSAGES = ("No space left on device", "NOT_ENOUGH_SPACE", "Disk quota exceeded")
# A module of `commands` is one command, the function `command`, unless it is listed here with its `<name>_command`s.
_GROUPS = {
    "audit": ("audit", "settle"),
    "cases": ("case", "review"),
    "maintenance": ("doctor", "erase", "retention"),
    "reports": ("coverage", "dominance", "sql", "turns"),
    "search": ("mcp", "search"),
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        build_app(arguments[0] if arguments else "")(arguments, prog_name="otel-novaberg")
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_FAILURE)
    except (NovabergError, OSError) as error:
        tell(f"Error: {error if isinstance(error, NovabergError) else describe(error)}")
        if any(message in str(error) for message in _FULL_DISK_MESSAGES):
            tell(FULL_DISK)
        sys.exit(_WRONG_CALL if isinstance(error, UsageError) else _FAILURE)
    sys.exit(0)


def build_app(wanted: str = "") -> typer.Typer:
    """Return the program with only the command that is *wanted*, as importing all is slow, or else with all."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, callback=_root)
    files = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    modules = {name: file for file in files for name in _GROUPS.get(file, [file.rstrip("_").replace("_", "-")])}
    for name in [wanted] if wanted in modules else sorted(modules):
        module = import_module(f"{commands.__name__}.{modules[name]}")
        command = getattr(module, f"{name}_command" if modules[name] in _GROUPS else "command")
        app.command(name)(with_option_groups(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("otel-novaberg"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Shows what an agent really did. Start with `otel-novaberg demo --example support`."""
