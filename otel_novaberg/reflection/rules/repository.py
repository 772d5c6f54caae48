"""Reads and writes rules in the store. Each revision is an event, so the history stays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import NEXT, NO_PAIR, TOOL, Pair, id_source, may_read, source_to_store
from otel_novaberg.reflection.rules.intention import Intention, Owner, Scope, Status
from otel_novaberg.runtime import UNNAMED_SERVICE, Runtime
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.location import Location
from otel_novaberg.store.store import Store
from otel_novaberg.support.masking import masked

ENTITY = "intention"

_ADAPTER = TypeAdapter(Intention)
_COPIED_FIELDS = ("dimension", "text", "reason", "dominant", "category", "when", "then")
_REVISION_FIELDS = {"revision", "updated", "change", "why", "text", "strength", "status", "evidence_count"}


def visible(store: Store, pair: Pair | None, project: str | None) -> list[Intention]:
    """Return one rule for each pattern that *pair* has or inherits, whatever its status, strongest first."""
    return prevailing(in_scope(store, pair, project))


def prevailing(rules: Iterable[Intention]) -> list[Intention]:
    by_pattern = defaultdict(list)
    for rule in sorted(rules, key=lambda rule: list(Scope).index(rule.scope)):
        by_pattern[rule.pattern].append(rule)
    found = (_prevailing(alike) for alike in map(_with_origin, by_pattern.values()) if alike)
    return sorted(found, key=lambda rule: (-rule.strength, rule.id))


def in_scope(store: Store, pair: Pair | None, project: str | None) -> list[Intention]:
    """Return the rules of *pair*, of *project* and of everyone, including those that another overrides."""
    return seen_by(pair, project, rules_in(store.query("reflection/rules", **(pair or NO_PAIR)._asdict())))


def rules_in(rows: Iterable[Row]) -> list[Intention]:
    return [events.from_row(row).as_value(_ADAPTER) for row in rows]


def seen_by(pair: Pair | None, project: str | None, rules: Iterable[Intention]) -> list[Intention]:
    """Return those of *rules* that *pair* has or inherits. Its own carry *pair* itself, to keep its id source."""
    return [
        replace(rule, pair=pair) if rule.pair else rule
        for rule in rules
        if (
            rule.pair == pair and may_read(pair, rule.id_source)
            if rule.pair
            else _covers_project(project or "", rule.project)
        )
    ]


def _covers_project(project: str, its_project: str | None) -> bool:
    """Whether a rule of *its_project* applies in *project*.

    An unnamed service has one project for each program. The bare service name, which commands use, matches them all.
    """
    if its_project is None or not project.startswith(UNNAMED_SERVICE):
        return its_project in (None, project)
    return project.partition("/")[0] == its_project or project in (its_project, its_project.partition("/")[0])


def owned(store: Store, owner: Owner) -> dict[str, Intention]:
    """Return the rules of exactly this scope, by pattern."""
    return {rule.pattern: rule for rule in in_scope(store, owner.pair, owner.project) if rule.owner == owner}


def all_rules(store: Store) -> list[Intention]:
    """Return the rules of all pairs and scopes. Only the store's owner may see these."""
    return [event.as_value(_ADAPTER) for event in events.query(store, "reflection/all_rules")]


def project_of(runtime: Runtime, pair: Pair | None) -> str:
    """Return the project that the pair last spoke in. The command line runs under another service name."""
    rows = runtime.store.query("reflection/project", **(pair or NO_PAIR)._asdict())
    return str(rows[0]["service"]) if rows else runtime.service_name


def by_id(among: list[Intention], rule_id: str) -> Intention:
    for rule in among:
        if rule.id == rule_id:
            return rule
    raise UsageError(f"There is no intention {rule_id[:80]!r} here. `otel-novaberg intentions --all` lists them.")


def find(runtime: Runtime, rule_id: str, pair: Pair | None, project: str | None) -> Intention:
    """Return the rule with this id. With a pair, it is the rule as that pair has it."""
    if pair is None:
        return by_id([rule for rule in all_rules(runtime.store) if rule.id == rule.key], rule_id)
    return by_id(visible(runtime.store, pair, project or project_of(runtime, pair)), rule_id)


def only_pair(store: Store) -> Pair | None:
    """Return the one pair that has rules, apart from the arms of experiments. Raise if there are several."""
    if len(pairs := {rule.pair for rule in all_rules(store) if rule.pair and not arm_labels(rule.pair)}) > 1:
        raise UsageError(f"{len(pairs)} pairs have rules. Name one: --user U --character C.")
    return next(iter(pairs), None)


def history(store: Store, rule: Intention) -> list[Intention]:
    return [event.as_value(_ADAPTER) for event in events.history(store, ENTITY, rule.key)]


def lock(store: Store, owner: Owner) -> AbstractContextManager[None]:
    """Hold the lock on all rules of one scope, from reading them to saving them."""
    return events.lock(store, ENTITY, owner.key())


def save(store: Store, changed: Iterable[Intention], before: Mapping[str, Intention], now: datetime) -> list[Intention]:
    """Write the next revision of each rule. *before* is what `owned` gave under the lock that is still held."""
    saved = [_next_revision(rule, before.get(rule.pattern), now) for rule in changed]
    events.append(store, *(_as_event(rule, now) for rule in saved))
    if saved:
        note_rules(store.location)
    return saved


@dataclass(frozen=True)
class Editor:
    """The rules of one owner, read under the lock on them."""

    store: Store
    own: Mapping[str, Intention]  # by pattern
    visible: list[Intention]  # with those that the owner inherits
    now: datetime

    @property
    def habits(self) -> list[Intention]:
        return [rule for rule in self.own.values() if rule.is_own_habit]

    def save(self, *rules: Intention) -> list[Intention]:
        """Write those of *rules* that have changed, and return them."""
        changed = [rule for rule in rules if replace(rule, id=rule.id or rule.key) != self.own.get(rule.pattern)]
        return save(self.store, changed, self.own, self.now)


@contextmanager
def editing(store: Store, owner: Owner, now: datetime, project: str | None = None) -> Iterator[Editor]:
    """Lock and read the rules of *owner*. *project* is the one whose rules it inherits."""
    with lock(store, owner):
        rules = in_scope(store, owner.pair, owner.project or project)
        yield Editor(store, {rule.pattern: rule for rule in rules if rule.owner == owner}, prevailing(rules), now)


def note_rules(location: Location) -> None:
    with suppress(OSError):
        location.rules_marker.touch(0o600)


def _next_revision(rule: Intention, old: Intention | None, now: datetime) -> Intention:
    """Return *rule* ready to store. It keeps its key, and takes its pair's id source when its content changes."""
    is_as_it_was = old is not None and (old.text, old.evidence, old.trial) == (rule.text, rule.evidence, rule.trial)
    if old:
        source = old.id_source if is_as_it_was else id_source(rule.pair) or old.id_source
    else:  # an arm's rule, or the operator's copy of a wider one, is nobody's secret: it holds for user and thread
        source = id_source(rule.pair) if rule.id or arm_labels(rule.pair) else source_to_store(rule.pair)
    rule = replace(rule, id_source=source, keyed_by=old.keyed_by if old else rule.keyed_by)
    if old and (old.text, old.status) != (rule.text, rule.status) and old.progress.told == rule.progress.told:
        rule = rule.with_progress(told=None)  # the change that the user was told of has been overtaken
    revision = old.revision + 1 if old else 0
    return replace(rule, id=rule.id or rule.key, created=rule.created or now, updated=now, revision=revision)


def put(runtime: Runtime, pair: Pair, intention: Intention) -> Intention:
    """Give *pair* an active copy of *intention*, as an experiment's arm needs it. It replaces one of its pattern."""
    check(intention, runtime.profile)
    owner = Owner(pair=pair)
    pattern = intention.pattern or (f"variety:{intention.dimension}" if intention.dimension else intention.text)
    copied = {name: getattr(intention, name) for name in _COPIED_FIELDS}
    rule = Intention(**copied, promotes=tuple(intention.promotes), pattern=pattern)
    rule = rule.owned_by(owner).at_strength(intention.strength).because("given", "It was put on this pair.")
    with editing(runtime.store, owner, datetime.now(UTC)) as editor:
        return editor.save(rule)[0]


def check(rule: Intention, profile: Profile) -> None:
    """Raise unless the profile allows what *rule* asks for, and it holds no secret."""
    check_secrets(rule.text, rule.reason)
    check_values(rule, profile)


def check_secrets(*texts: str) -> None:
    if any(masked(text) != text for text in texts):
        raise UsageError("This rule seems to hold a password, a key or a token, so it is not stored.")


def check_values(rule: Intention, profile: Profile) -> None:
    if not rule.promotes:
        return
    if (dimension := profile.dimensions.get(rule.dimension or "")) is None:
        hint = suggestion(rule.dimension or "", profile.dimensions)
        raise UsageError(f"The profile has no dimension {rule.dimension!r}. {hint}")
    for value in rule.promotes:
        if value not in dimension.values:
            raise UsageError(f"{rule.dimension} has no value {value!r}. {suggestion(value, dimension.values)}")
        if value in dimension.never_promote:
            hint = " List it under may_promote." if rule.dimension in (TOOL, NEXT) else ""
            raise UsageError(f"The profile forbids promoting {value!r}.{hint}")


def as_json(rule: Intention) -> dict[str, Any]:
    """Return the public fields."""
    return {
        **_ADAPTER.dump_python(rule, mode="json", exclude={"progress", "id_source", "keyed_by"}),
        "active": rule.active,
        "verdict": rule.verdict,
    }


def history_as_json(revisions: Iterable[Intention]) -> list[dict[str, Any]]:
    return [_ADAPTER.dump_python(rule, mode="json", include=_REVISION_FIELDS) for rule in revisions]


def _with_origin(alike: list[Intention]) -> list[Intention]:
    """Drop a pair's copy of a wider rule if that rule is out of scope, as in another project."""
    keys = {rule.key for rule in alike}
    return [rule for rule in alike if rule.id in keys]


def _prevailing(narrowest_first: list[Intention]) -> Intention:
    """Return the rule that holds among those of one pattern: the narrowest that is active.

    Habits of different scopes have different patterns, unless an earlier release stored them.
    A pair's feedback on a wider rule makes a copy with the same id. The copy holds until that rule is changed or
    stopped.
    """
    rule, *wider = narrowest_first
    if not wider:
        return rule
    other = _prevailing(wider)
    if rule.id == other.id:
        return rule if rule.text == other.text and other.status is not Status.STOPPED else other
    return rule if rule.active or not other.active else other


def _as_event(rule: Intention, now: datetime) -> events.Event:
    payload = _ADAPTER.dump_python(rule, mode="json", exclude={"pair", "revision", "updated"})  # these have columns
    return events.Event(ENTITY, rule.key, rule.revision, now, payload, rule.pair)
