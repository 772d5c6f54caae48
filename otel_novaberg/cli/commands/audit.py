"""The commands `audit` and `settle`."""

import shlex
from datetime import datetime, tzinfo
from typing import Annotated

import typer

from otel_novaberg.cli.options import FilterOptions, Options
from otel_novaberg.cli.output import counted, local, pair_of, show, show_json, text
from otel_novaberg.model.errors import UsageError
from otel_novaberg.query.periods import read_stretch
from otel_novaberg.store.connection import Row
from otel_novaberg.turns.audit import KINDS, UNKNOWN_OUTCOME, Audit, audit, explained

_LISTED_AS_JSON, _LISTED_AS_TEXT = 1000, 20  # of each kind


def audit_command(
    options: FilterOptions,
    period: Annotated[
        str, typer.Option(help="The period to audit, such as 'last 7 days' or '2026-03-01 to 2026-03-07'.")
    ] = "ever",
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if there is any finding.")] = False,
) -> None:
    """List false claims, repeated actions, skipped requirements and unknown outcomes, over all users."""
    with options.opened() as runtime:
        since, until = read_stretch(period, datetime.now(runtime.settings.zone))
        listed = _LISTED_AS_JSON if options.as_json else _LISTED_AS_TEXT
        found = audit(runtime, options.named_pair(), since, until, listed)
    if options.as_json:
        show_json(found.as_dict())
    else:
        for kind in filter(found.counts.get, KINDS):
            _show_findings(found, kind, runtime.settings.zone, options.store and str(runtime.location))
        show(text(f"{counted(found.total, 'finding')}." if found.total else "No findings.", "bold"), *found.summary())
    if check and found.total:
        raise typer.Exit(1)


def settle_command(
    options: Options,
    tool: Annotated[str, typer.Argument(help="The name of the tool that was called.")],
    subject: Annotated[str | None, typer.Argument(help="The call's subject, such as an order's id.")] = None,
    took_effect: Annotated[
        bool | None, typer.Option("--took-effect/--no-effect", help="Whether the call took effect.", show_default=False)
    ] = None,
    call: Annotated[str, typer.Option(help="Settle only the open call with this id, which `audit` prints.")] = "",
) -> None:
    """Record whether a tool call with an unknown outcome, such as a timeout, took effect."""
    if took_effect is None:
        raise UsageError("Say what came of the call: --took-effect or --no-effect.")
    with options.opened() as runtime:
        pair = options.required_pair(runtime.store)
        settled = runtime.settle(tool, subject, pair, took_effect=took_effect, call=call)
    outcome = f"in turn {settled['turn_id']} {'took' if took_effect else 'had no'} effect"
    options.report(settled, lambda: show(f"Settled: {_named(settled)} {outcome}."))


def _show_findings(found: Audit, kind: str, zone: tzinfo, store: str | None) -> None:
    findings = found.of_kind(kind)
    rest = f" (the newest {len(findings)}; --json lists more)" if found.counts[kind] > len(findings) else ""
    show(text(f"{KINDS[kind]}: {found.counts[kind]:,}{rest}", "bold"))
    for finding in findings:
        lines = [
            f"  {_named(finding)}: {explained(finding)}",
            f"    {local(finding['time'], zone)}, {pair_of(finding) or 'no pair'}, turn {finding['turn_id'] or 'none'}",
        ]
        # A line of a stored text must not pass for a command of ours.
        show(*(line.replace("\n", "\\n") for line in lines))
        if kind == UNKNOWN_OUTCOME and finding["user_id"]:
            show(*(f"    {_settling(finding, flag, store)}" for flag in ("--took-effect", "--no-effect")))
    show("")


def _named(call: Row) -> str:
    return (call["tool"] or "a statement on the log") + (f" about {', '.join(call['about'])}" if call["about"] else "")


def _settling(finding: Row, flag: str, store: str | None) -> str:
    """Return the command that settles just this call, for a POSIX shell."""
    names = [finding["tool"], *(subject for subject in finding["about"][:1] if subject.isprintable())]
    options = ["--user", finding["user_id"], "--character", finding["character_id"], "--call", finding["call"]]
    options += [*(("--store", store) if store else ()), flag]
    words = [*options, "--", *names] if any(name.startswith("-") for name in names) else [*names, *options]
    return " ".join(["otel-novaberg settle", *map(_quoted, words)])


def _quoted(word: str) -> str:
    """Quote *word* for a shell. Control characters are escaped, as a terminal would not show them."""
    return shlex.quote(word) if word.isprintable() else "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode()) + "'"
