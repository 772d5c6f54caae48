import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from otel_novaberg.cli import intention_tables
from otel_novaberg.cli.options import Options, PairOptions
from otel_novaberg.cli.output import counted, show, show_json, tell
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import diagnosis, editing, memory, memory_file, repository
from otel_novaberg.reflection.rules.intention import Intention, Owner
from otel_novaberg.runtime import Runtime


class Action(StrEnum):
    LIST = "list"
    SHOW = "show"
    STOP = "stop"
    RESUME = "resume"
    DIAGNOSE = "diagnose"
    EXPORT = "export"
    IMPORT = "import"


_NEEDS = {Action.SHOW: "an id", Action.STOP: "an id", Action.RESUME: "an id", Action.IMPORT: "a file"}


def command(
    options: Options,
    action: Annotated[
        Action,
        typer.Argument(
            metavar="[ACTION]", help="list, show ID, stop ID, resume ID, diagnose [WORDS], export [FILE], import FILE."
        ),
    ] = Action.LIST,
    target: Annotated[
        str | None, typer.Argument(metavar="[TARGET]", help="A rule's id, some of its words, or a MEMORY.md.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List the rules that rest or have ended too.")] = False,
    project: Annotated[
        str | None, typer.Option(help="The service whose rules apply. Default: that of the pair's last turn.")
    ] = None,
) -> None:
    """List, stop, resume and diagnose the agent's rules, or edit them as a MEMORY.md."""
    if action in _NEEDS and not target:
        raise UsageError(f"`intentions {action}` needs {_NEEDS[action]}.")
    if action is Action.LIST and target:
        raise UsageError("`intentions list` takes no target. `intentions show ID` shows one rule.")
    with options.opened() as runtime:
        call = _Call(runtime, options.named_pair(), project or None, options.as_json)
        match action:
            case Action.LIST:
                call.list_rules(everything=everything)
            case Action.SHOW:
                call.show_rule(target or "")
            case Action.STOP | Action.RESUME:
                call.switch(target or "", on=action is Action.RESUME)
            case Action.DIAGNOSE:
                call.diagnose(target)
            case Action.EXPORT:
                call.export(Path(target) if target and target != "-" else None)
            case Action.IMPORT:
                call.read_back(Path(target or ""))


@dataclass(frozen=True)
class _Call:
    runtime: Runtime
    named_pair: Pair | None
    named_project: str | None
    as_json: bool

    def list_rules(self, *, everything: bool) -> None:
        pair, project = self._reach()
        found = repository.visible(self.runtime.store, Owner(pair=pair), project)
        listed = [rule for rule in found if everything or rule.active]
        if self.as_json:
            return show_json([repository.as_json(rule) for rule in listed])
        if listed:
            intention_tables.show_rules(listed, self.runtime.profile.reflection.levers)
        else:
            show("No rule is active." if found else "There is no rule yet. `otel-novaberg reflect` forms intentions.")
        if hidden := len(found) - len(listed):
            show(f"--all adds {counted(hidden, 'inactive rule')}.")
        return None

    def show_rule(self, rule_id: str) -> None:
        rule = self._rule(rule_id)
        history = repository.history(self.runtime.store, rule)
        if self.as_json:
            show_json(repository.as_json(rule) | {"history": [repository.as_revision(past) for past in history]})
        else:
            intention_tables.show_rule(rule, history, self.runtime.settings.zone)

    def switch(self, rule_id: str, *, on: bool) -> None:
        rule = self._rule(rule_id)
        owner = Owner(pair=self.named_pair) if self.named_pair else rule.owner
        rule = memory.switch(self.runtime.store, rule, owner, datetime.now(UTC), on=on)
        if self.as_json:
            show_json(repository.as_json(rule))
        else:
            show(f"{rule.id} is {rule.status} for {intention_tables.whom(rule)}: {rule.text}")

    def diagnose(self, about: str | None) -> None:
        runtime, (pair, project) = self.runtime, self._reach()
        found = diagnosis.diagnose(runtime.store, Owner(pair=pair), project, about, runtime.profile, datetime.now(UTC))
        if self.as_json:
            show_json({"examined": [repository.as_json(rule) for rule in found.examined], "symptoms": found.symptoms})
        elif found.examined or found.symptoms:
            intention_tables.show_diagnosis(found)
        else:
            show("No rule is active. To ask about one, give its id or some of its words.")

    def export(self, path: Path | None) -> None:
        pair, project = self._reach()
        found = repository.in_reach(self.runtime.store, pair, project)
        data = memory_file.written(found, pair, project, self.runtime.profile.language).encode()
        if path is None:
            sys.stdout.buffer.write(data)
            return
        if path.is_dir() or not path.parent.is_dir():
            raise UsageError(f"{path} is a folder. Name a file." if path.is_dir() else f"There is no {path.parent}.")
        if path.is_file() and path.stat().st_size and not memory_file.is_ours(path):
            raise UsageError(f"{path} exists, and is no export of these rules. Name another file.")
        path.touch(mode=0o600)
        path.write_bytes(data)
        tell(f"Exported {counted(len(found), 'rule')} to {path}.")
        if self.as_json:
            show_json({"file": str(path), "rules": len(found)})

    def read_back(self, path: Path) -> None:
        file, runtime = memory_file.read(path), self.runtime
        if export := file.export:
            pair, project = export.pair or self.named_pair, export.project
            if self.named_pair not in (None, pair) or self.named_project not in (None, project):
                raise UsageError(f"{path} is another pair's or project's. To copy its habits, delete its last line.")
        else:
            pair, project = self._reach()
        edits = editing.read_back(runtime.store, file, pair, project, runtime.profile, datetime.now(UTC))
        if self.as_json:
            return show_json(
                {"changed": [repository.as_json(rule) for rule in edits.changed], "skipped": edits.skipped}
            )
        intention_tables.show_changes(edits.changed)
        return show(*edits.skipped, f"{counted(len(edits.changed), 'rule')} changed.")

    def _reach(self) -> tuple[Pair | None, str]:
        """Return the pair and the project whose rules are meant. A pair may have habits before it has a turn."""
        store = self.runtime.store
        pair = self.named_pair or PairOptions().chosen_pair(store)
        if pair is None:
            pairs = {rule.pair for rule in repository.everyones(store) if rule.pair and not arm_labels(rule.pair)}
            if len(pairs) > 1:
                raise UsageError(f"{len(pairs)} pairs have rules. Name one: --user U --character C.")
            pair = next(iter(pairs), None)
        return pair, self.named_project or memory.project_of(self.runtime, pair)

    def _rule(self, rule_id: str) -> Intention:
        """An id is enough to find a rule. With a pair, it is the rule as that pair has it."""
        store = self.runtime.store
        if self.named_pair is None:
            return memory.by_id([rule for rule in repository.everyones(store) if rule.id == rule.key], rule_id)
        return memory.by_id(repository.visible(store, Owner(pair=self.named_pair), self._reach()[1]), rule_id)
