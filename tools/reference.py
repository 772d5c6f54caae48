"""Writes the table of commands in docs/reference.md from the commands themselves."""

import re
from pathlib import Path

import typer

from otel_novaberg.cli.main import build_app

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
_TABLE = re.compile(r"^\| Command \| .*?\n\n", re.DOTALL | re.MULTILINE)
_SAID_ABOVE_THE_TABLE = ("--store", "--profile", "--json", "--user", "--character")


def with_commands(page: str) -> str:
    """Return *page* with its first table of commands made anew."""
    rows = ["| Command | Does this | Further flags |", "|---|---|---|"]
    for name, command in typer.main.get_command(build_app()).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = " ".join([name, *(_usage(each) for each in arguments)])
        flags = [flag for each in command.params if each not in arguments for flag in each.opts + each.secondary_opts]
        shown = ["pair"] * ("--user" in flags)
        shown += [
            f"`{flag}`" for flag in flags if flag not in _SAID_ABOVE_THE_TABLE or (flag == "--character" and not shown)
        ]
        summary = " ".join(command.help.split()).partition(". ")[0].removesuffix(".")
        rows.append(f"| `{usage}` | {summary} | {', '.join(shown)} |")
    return _TABLE.sub(lambda _: "\n".join(rows) + "\n\n", page, count=1)


def _usage(argument) -> str:
    name = (argument.metavar or argument.name).strip("[].…").upper() + "…" * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"


if __name__ == "__main__":
    PAGE.write_text(with_commands(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
