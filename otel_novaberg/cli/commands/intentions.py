import sys
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli import intention_tables
from otel_novaberg.cli.options import Encoding, Options
from otel_novaberg.cli.output import counted, show, show_json, tell
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import diagnosis, feedback, memory_file, memory_import, repository, undoing
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.runtime import Runtime


class Subcommand(StrEnum):
    LIST = "list"
    SHOW = "show"
    STOP = "stop"
    RESUME = "resume"
    UNDO = "undo"
    DIAGNOSE = "diagnose"
    EXPORT = "export"
    IMPORT = "import"


_OF_ONE_RULE = (Subcommand.SHOW, Subcommand.STOP, Subcommand.RESUME, Subcommand.UNDO)
_NEEDS = dict.fromkeys(_OF_ONE_RULE, "an id") | {Subcommand.IMPORT: "a file"}


def command(
    options: Options,
    action: Annotated[
        Subcommand,
        typer.Argument(
            metavar="[ACTION]",
            help="One of list, show ID, stop ID, resume ID, undo ID, diagnose [WORDS], export [FILE], import FILE.",
        ),
    ] = Subcommand.LIST,
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="The ID, WORDS or FILE that the action takes.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list the rules that are inactive.")] = False,
    project: Annotated[
        str | None, typer.Option(help="The service whose rules apply. Default: that of the pair's last turn.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """List, stop, resume and diagnose the agent's rules, or edit them as a MEMORY.md."""
    if action in _NEEDS and not target:
        raise UsageError(f"`intentions {action}` needs {_NEEDS[action]}.")
    if action is Subcommand.LIST and target:
        raise UsageError("`intentions list` takes no target. `intentions show ID` shows one rule.")
    with options.opened() as runtime:
        if action in _OF_ONE_RULE:
            return _one_rule(runtime, options, action, target or "", project)
        if action is Subcommand.IMPORT:
            return _import(runtime, options, Path(target or ""), project, encoding)
        pair, project = _pair_and_project(runtime, options, project)
        if action is Subcommand.LIST:
            return _list(runtime, options, pair, project, everything=everything)
        if action is Subcommand.DIAGNOSE:
            found = diagnosis.diagnose(runtime, pair, project, target, datetime.now(UTC))
            result = {"examined": [*map(repository.as_json, found.examined)], "symptoms": found.symptoms}
            return options.report(result, lambda: intention_tables.show_diagnosis(found))
        return _export(runtime, options, pair, project, target or "-")


def _pair_and_project(runtime: Runtime, options: Options, project: str | None) -> tuple[Pair | None, str]:
    """Return the pair and the project whose rules are meant. A pair may have habits before it has a turn."""
    pair = options.chosen_pair(runtime.store) or repository.only_pair(runtime.store)
    return pair, project or repository.project_of(runtime, pair)


def _list(runtime: Runtime, options: Options, pair: Pair | None, project: str, *, everything: bool) -> None:
    found = repository.visible(runtime.store, pair, project)
    listed = [rule for rule in found if everything or rule.active]
    left_out = wording.left_out(found, runtime.profile)
    if options.as_json:
        show_json([repository.as_json(rule) | {"left_out": rule.id in left_out} for rule in listed])
    elif listed:
        intention_tables.show_rules(listed, runtime.profile.reflection.levers, left_out)
    else:
        show("No rule is active." if found else "There is no rule yet. `otel-novaberg reflect` forms intentions.")
    if not options.as_json and (hidden := len(found) - len(listed)):
        show(f"--all adds {counted(hidden, 'inactive rule')}.")


def _one_rule(runtime: Runtime, options: Options, action: Subcommand, rule_id: str, project: str | None) -> None:
    pair = options.named_pair()
    rule = repository.find(runtime, rule_id, pair, project)
    if action is Subcommand.SHOW:
        history = repository.history(runtime.store, rule)
        whose = pair or rule.pair
        beside = repository.visible(
            runtime.store, whose, project or rule.project or repository.project_of(runtime, whose)
        )
        is_left_out = rule.id in wording.left_out(beside, runtime.profile)
        if options.as_json:
            more = {"left_out": is_left_out, "history": repository.history_as_json(history)}
            return show_json(repository.as_json(rule) | more)
        return intention_tables.show_rule(rule, history, runtime.settings.zone, is_left_out=is_left_out)
    owner = Owner(pair=pair) if pair else rule.owner
    if action is Subcommand.UNDO and owner != rule.owner:
        raise UsageError(f"The rule {rule.id} is of the {rule.scope} scope. Undo its change without a pair.")
    if action is Subcommand.UNDO:
        rule = undoing.undo(runtime.store, rule)
    else:
        rule = feedback.switch(runtime.store, rule, owner, datetime.now(UTC), on=action is Subcommand.RESUME)
    state = f"{rule.id} is {rule.status} for {intention_tables.whom(rule)}: {rule.text}"
    return options.report(repository.as_json(rule), lambda: show(state))


def _export(runtime: Runtime, options: Options, pair: Pair | None, project: str, target: str) -> None:
    found = repository.in_scope(runtime.store, pair, project)
    left_out = wording.left_out(repository.prevailing(found), runtime.profile)
    data = memory_file.render(found, pair, project, runtime.profile.language, left_out).encode()
    if target == "-":
        sys.stdout.buffer.write(data)
        return
    memory_file.write(path := Path(target), data)
    tell(f"Exported {counted(len(found), 'rule')} to {path}.")
    if options.as_json:
        show_json({"file": str(path), "rules": len(found)})


def _import(runtime: Runtime, options: Options, path: Path, project: str | None, encoding: str | None) -> None:
    named, file = options.named_pair(), memory_file.read(path, encoding)
    if file.export and not file.export.is_for(named, project):
        raise UsageError(f"{path} is another pair's or project's. To copy its habits, delete its last line.")
    if file.export:
        pair, project = file.export.pair or named, file.export.project
    else:
        pair, project = _pair_and_project(runtime, options, project)
    edits = memory_import.import_file(runtime, file, pair, project, datetime.now(UTC))
    if options.as_json:
        return show_json({"changed": [repository.as_json(rule) for rule in edits.changed], "skipped": edits.skipped})
    intention_tables.show_changes(edits.changed)
    return show(*edits.skipped, f"{counted(len(edits.changed), 'rule')} changed.")
