"""Imports an edited MEMORY.md. Only what the person changed is applied, so an old file undoes nothing newer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import PAIR_TYPES, Pair
from otel_novaberg.reflection.rules import feedback, habits, repository
from otel_novaberg.reflection.rules.intention import Intention, Owner, Scope, Status
from otel_novaberg.reflection.rules.memory_file import MemoryFile, RuleLine, split_habit
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Edits:
    changed: Sequence[Intention]
    skipped: Sequence[str]  # each names a line and says why


def import_file(runtime: Runtime, file: MemoryFile, pair: Pair | None, project: str, now: datetime) -> Edits:
    """Apply *file* to the rules of *pair*, of *project* and of everyone. With one bad line, nothing changes."""
    store, profile = runtime.store, runtime.profile
    owners = {Scope.PAIR: Owner(pair=pair), Scope.PROJECT: Owner(project=project), Scope.GLOBAL: Owner()}
    if not pair:
        del owners[Scope.PAIR]
    newest = feedback.newest_turn(store, pair)
    with ExitStack() as locks:
        for owner in owners.values():
            locks.enter_context(repository.lock(store, owner))
        stored = {rule.key: rule for rule in repository.in_scope(store, pair, project)}
        editor = _Editor(store=store, stored=stored, profile=profile, newest=newest, now=now)
        listed: dict[str, Intention] = {}
        skipped = [f"Line {number} is no rule." for number in file.prose]
        for line in file.lines:
            if line.is_habit is False and line.key not in stored:
                skipped.append(f"Line {line.number} is an intention that has no evidence here.")
                continue
            try:
                if not (line_owner := owners.get(line.scope or Scope.PAIR)):
                    raise UsageError("It is for a pair. Name one with --user and --character.")
                if (rule := editor.rule_for(line, line_owner, listed)).key in listed:
                    raise UsageError("An earlier line says the same. Keep one of the two.")
            except UsageError as error:
                raise UsageError(f"Line {line.number}: {error} Nothing was changed.") from None
            listed[rule.key] = rule
        gone = {*(file.export.keys if file.export else ()), *(line.key for line in file.lines)} - listed.keys()
        changed = [*(rule for key, rule in listed.items() if rule != stored.get(key)), *editor.stopped(gone)]
        saved = []
        for owner in owners.values():
            before = {rule.pattern: rule for rule in stored.values() if rule.owner == owner}
            saved += repository.save(store, [rule for rule in changed if rule.owner == owner], before, now)
    return Edits(changed=saved, skipped=skipped)


@dataclass(frozen=True, kw_only=True)
class _Editor:
    store: Store
    stored: dict[str, Intention]  # by key
    profile: Profile
    newest: datetime | None  # the pair's newest turn
    now: datetime

    def rule_for(self, line: RuleLine, owner: Owner, listed: Mapping[str, Intention]) -> Intention:
        """Return the rule as *line* wants it. A habit with another `when`, or in another section, is a new one."""
        alike = (rule for rule in self.stored.values() if rule.owner == owner and line.spells(rule))
        known = self.stored.get(line.key or "") or next(alike, None)
        if known is None:
            return self._stated(line, self._placed(self._habit(line, owner, None), listed))
        exported = self._as_exported(known, line)
        moved = line.scope is not None and owner != known.owner
        if known.when is None and moved:
            raise UsageError("An intention from reflection stays with its pair.")
        if line.spells(exported) and not moved:
            return self._adjusted(known, exported, line)
        if known.when is None:
            return self._adjusted(self._reworded(known, line), exported, line)
        habit = self._habit(line, owner if moved else known.owner, exported.when)
        if habit.owner != known.owner or not habits.same_situation(habit, known):
            if known.pair and not moved:  # a thread's habit stays the thread's
                habit = self._habit(line, Owner(pair=PAIR_TYPES[known.id_source](*known.pair)), exported.when)
            return self._stated(line, self._placed(habit, listed))
        return self._adjusted(self._replaced(known, habit), exported, line)

    def stopped(self, keys: set[str | None]) -> Iterator[Intention]:
        for key, rule in self.stored.items():
            if key in keys and rule.status in (Status.ACTIVE, Status.RESTING):
                yield rule.stopped("Its line was taken out of MEMORY.md.", self.newest)

    def _placed(self, habit: Intention, listed: Mapping[str, Intention]) -> Intention:
        """Give a new line's habit a free pattern, so that it replaces no stored habit with the same `when`."""
        own = {rule.pattern: rule for rule in (*self.stored.values(), *listed.values()) if rule.owner == habit.owner}
        return habits.placed(habit, own, add=True)

    def _as_exported(self, rule: Intention, line: RuleLine) -> Intention:
        if line.revision in (None, rule.revision):
            return rule
        return next((past for past in repository.history(self.store, rule) if past.revision == line.revision), rule)

    def _habit(self, line: RuleLine, owner: Owner, when: str | None) -> Intention:
        if not (halves := split_habit(line.text, when)):
            raise UsageError('A habit reads "When X, then Y" or "Wenn X, dann Y".')
        return habits.new_habit(*halves, owner, self.profile)

    def _stated(self, line: RuleLine, habit: Intention) -> Intention:
        """Return the habit that *line* adds. A stored one is not strengthened, so importing twice is harmless."""
        if (old := self.stored.get(habit.key)) and habits.same_action(habit, old):
            return self._adjusted(old, old, line)
        new = habits.stated(habit.because("stated", "It was added in MEMORY.md."), old, "", self.profile, self.now)
        return self._adjusted(new, new, line).because(new.change, new.why)

    def _replaced(self, old: Intention, habit: Intention) -> Intention:
        if habit.text == old.text:
            return old
        new = replace(old, id="", text=habit.text, when=habit.when, then=habit.then)
        return new.with_progress(used=self.now).because("replaced", f"Edited in MEMORY.md. Before: {old.text}")

    def _reworded(self, old: Intention, line: RuleLine) -> Intention:
        new = replace(old, text=habits.one_line(line.text, "text"))
        repository.check_secrets(new.text)
        return old if new == old else new.because("reworded", f"Edited in MEMORY.md. Before: {old.text}")

    def _adjusted(self, rule: Intention, exported: Intention, line: RuleLine) -> Intention:
        if line.strength not in (None, exported.strength):
            weighed = rule.at_strength(line.strength or 0)
            if weighed != rule:
                change = "strengthened" if weighed.strength > rule.strength else "weakened"
                rule = weighed.with_progress(used=self.now).because(change, "Its strength was set in MEMORY.md.")
        if line.ticked in (None, exported.active):
            return rule
        if line.ticked and not rule.active:
            return rule.resumed("It was ticked in MEMORY.md.", self.now)
        if not line.ticked and rule.active:
            return rule.stopped("It was unticked in MEMORY.md.", self.newest)
        return rule
