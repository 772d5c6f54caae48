from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Annotated

import typer

from otel_novaberg.cli.options import Options
from otel_novaberg.cli.output import counted, show, show_json, table, tell
from otel_novaberg.maintenance.erase import count_pair, erase
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime


@dataclass
class _Options(Options):
    user: Annotated[str | None, typer.Option(help="The pair's user id.")] = None


def command(
    options: _Options,
    case: Annotated[str | None, typer.Option("--case", help="Erase this case alone, not a whole pair.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Remove a pair, or a case, from the store's disk and the spool. This cannot be undone."""
    pair = options.named_pair()
    if pair is None and not case:
        raise UsageError("Say what to erase: --user U --character C, or --case ID.")
    with options.opened() as runtime:
        if case is not None:
            _erase_case(runtime, case, pair, ask=not yes, as_json=options.as_json)
        elif pair:
            _erase_pair(runtime, pair, ask=not yes, as_json=options.as_json)


def _erase_pair(runtime: Runtime, pair: Pair, *, ask: bool, as_json: bool) -> None:
    name = "/".join(pair)
    if ask:
        held = ", ".join(counted(n, what.removesuffix("s")) for what, n in count_pair(runtime.store, pair).items())
        _confirm(f"Erase {name} ({held}) from {runtime.location}?")
    tell("Erasing, and waiting until the replaced files have left the disk…")
    erased = erase(runtime.store, pair, datetime.now(UTC))
    if as_json:
        show_json(pair._asdict() | asdict(erased))
    else:
        show(table(("", ">before", ">after"), ((what, n, erased.after[what]) for what, n in erased.before.items())), "")
    if any(erased.after.values()):
        raise NovabergError(f"{name} has recorded again meanwhile. Stop that, and erase once more.")
    if not as_json:
        found = any(erased.before.values()) or erased.spool_lines
        done = f"Erased {name}, with {counted(erased.spool_lines, 'line')} in the spool."
        show(f"{done if found else f'The store held nothing of {name}.'} Its older records are kept out from now on.")


def _erase_case(runtime: Runtime, case: str, pair: Pair | None, *, ask: bool, as_json: bool) -> None:
    from otel_novaberg.contracts import erase_case

    if ask:
        _confirm(f"Erase the case {case!r}, with its judgements and reviews, from {runtime.location}?")
    counts = erase_case(runtime, case, pair)
    if as_json:
        show_json({"case": case} | counts)
    else:
        show(
            f"Erased the case {case!r}: {', '.join(counted(n, what.removesuffix('s')) for what, n in counts.items())}."
        )


def _confirm(question: str) -> None:
    tell(f"{question} This cannot be undone. [y/N]")
    try:
        answer = input()
    except (EOFError, OSError):
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise NovabergError("Nothing was erased. Answer y, or pass --yes.")
