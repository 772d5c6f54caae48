"""Habits that the user states: how they start, repeat and are replaced."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from itertools import count

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.normalization import normalized
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner, Reference, Scope, Status
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.text import encodable
from otel_novaberg.support.told_secrets import tells_a_secret

MAX_CHARS = 10_000

WHEN = re.compile(r"^(?:whenever|when|if|immer wenn|wenn|falls|sobald)\s+", re.IGNORECASE)
_THEN = re.compile(r"^(?:then|dann)\s+", re.IGNORECASE)
_TURNS_REMEMBERED = 20


def remember(runtime: Runtime, when: object, then: object, owner: Owner, now: datetime, *, add: bool) -> Intention:
    """Store a habit that the user has stated, and return it.

    Unless it is to *add* to them, it replaces those of its `when`, and stops wider ones for its *owner*.
    """
    new = new_habit(when, then, owner, runtime.profile)
    with repository.editing(runtime.store, owner, now, runtime.project) as editor:
        rule = placed(new, editor.own, add=add)
        old = editor.own.get(rule.pattern)
        if (rule := stated(rule, old, running_id(owner.pair), runtime.profile, now)) == old:
            return rule
        others = [
            other.stopped(f"Replaced by: {rule.text}").owned_by(owner)
            for other in ([] if add else editor.visible)
            if other.active and same_situation(other, new) and other.pattern != rule.pattern
            if owner.scope is not Scope.GLOBAL or other.scope is Scope.GLOBAL
        ]
        # Clearing the id turns a pair's copy of a wider rule into a rule of its own.
        return editor.save(replace(rule, id=""), *others)[0]


def placed(new: Intention, stored: Mapping[str, Intention], *, add: bool) -> Intention:
    """Return *new* with the pattern of the habit that it repeats or replaces, or else with one that is free."""
    alike = (rule for rule in stored.values() if same_situation(rule, new))
    siblings = sorted(alike, key=lambda rule: (not rule.active, rule.pattern))
    repeated = [rule for rule in siblings if same_action(rule, new)]
    if old := repeated or ([] if add else siblings):
        return replace(new, pattern=old[0].pattern, keyed_by=old[0].keyed_by)
    patterns = (new.pattern + (f":{number}" if number > 1 else "") for number in count(1))
    return replace(new, pattern=next(pattern for pattern in patterns if pattern not in stored))


def same_situation(one: Intention, other: Intention) -> bool:
    return bool(one.when and other.when) and normalized(one.when or "") == normalized(other.when or "")


def new_habit(when: object, then: object, owner: Owner, profile: Profile, said_by: str = "user") -> Intention:
    """Return a new habit, or raise if it is empty, too long or holds a secret.

    Its pattern includes the scope, so that it never overrides a habit of a wider scope.
    """
    condition = WHEN.sub("", one_line(when, "when")).rstrip(",:")
    action = _THEN.sub("", one_line(then, "then"))
    rule = Intention(
        text=wording.sentence(profile, "habit", when=condition, then=action),
        reason=wording.sentence(profile, "stated" if said_by == "user" else "noted"),
        said_by=said_by,
        category=HABIT,
        pattern=f"{HABIT}:{digest(normalized(condition))}:{owner.scope}",
        when=condition,
        then=action,
        strength=profile.reflection.start_strength,
    )
    # The halves are checked apart, as "When I ask for a password: refuse" would look like a secret.
    repository.check_secrets(condition, action)
    if tells_a_secret(f"{condition}. {action}"):
        raise UsageError("This rule seems to hold a password, a PIN or a code, so it is not stored.")
    return rule.owned_by(owner).because("stated", f"The {said_by} stated it.")


def one_line(text: object, name: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f"A rule's `{name}` must be text, and not empty.")
    if len(text) > MAX_CHARS:
        raise UsageError(f"A rule's `{name}` has {len(text)} characters; the limit is {MAX_CHARS}.")
    return " ".join(encodable(text).split())


def stated(new: Intention, old: Intention | None, turn_id: str, profile: Profile, now: datetime) -> Intention:
    """Return the rule after the user has stated *new*, in the turn *turn_id* if one is running."""
    if old is None:
        rule = new
    elif not same_action(new, old):
        rule = new.because("replaced", f"Before: {old.text}")
    elif mentioned_in(old, turn_id):
        return old
    elif old.active:
        rule = old.at_strength(old.strength + profile.reflection.step).because("repeated", "The user stated it again.")
    else:
        rule = replace(old, status=Status.ACTIVE, strength=new.strength).because("resumed", "The user stated it again.")
    rule = replace(with_mention(rule, turn_id, now), evidence_count=rule.evidence_count + 1)
    # A wider rule is read by other pairs, so it names no turn.
    if turn_id and rule.pair:
        rule = rule if rule.said_in else replace(rule, said_in=turn_id)
        return rule.with_references(Reference(turn_id=turn_id, time=now, seen="stated"))
    return rule


def same_action(one: Intention, other: Intention) -> bool:
    return normalized(one.then or one.text) == normalized(other.then or other.text)


def mentioned_in(rule: Intention, turn_id: str) -> bool:
    """Whether the user's words in this turn were counted already, as a host may run a turn twice."""
    return bool(turn_id) and digest(turn_id) in rule.progress.heard_in


def with_mention(rule: Intention, turn_id: str, now: datetime) -> Intention:
    heard_in = (*rule.progress.heard_in, digest(turn_id)) if turn_id else rule.progress.heard_in
    return rule.with_progress(heard_in=heard_in[-_TURNS_REMEMBERED:], used=now)
