"""Habits that the user states: how they start, repeat, are replaced and fade."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner, Reference, Status
from otel_novaberg.reflection.words import normalized
from otel_novaberg.store.store import Store
from otel_novaberg.support.text import encodable

MAX_CHARS = 10_000

WHEN = re.compile(r"^(?:whenever|when|if|immer wenn|wenn|falls|sobald)\s+", re.IGNORECASE)
_THEN = re.compile(r"^(?:then|dann)\s+", re.IGNORECASE)
_TURNS_REMEMBERED = 20


def habit(when: object, then: object, owner: Owner, profile: Profile) -> Intention:
    """Return a new habit, or raise if it is empty, too long or holds a secret. Its *when* is its pattern."""
    condition = WHEN.sub("", one_line(when, "when")).rstrip(",:")
    action = _THEN.sub("", one_line(then, "then"))
    rule = Intention(
        text=wording.sentence(profile, "habit", when=condition, then=action),
        reason=wording.sentence(profile, "stated"),
        category=HABIT,
        pattern=f"{HABIT}:{digest(normalized(condition))}",
        when=condition,
        then=action,
        strength=profile.reflection.start_strength,
    )
    # The halves are checked apart, as "When I ask for a password: refuse" would look like a secret.
    repository.check_secrets(condition, action)
    return rule.owned_by(owner).because("stated", "The user stated it.")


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


def idle_since(rule: Intention) -> datetime:
    return max(moment for moment in (rule.progress.used, rule.evaluated, rule.created) if moment)


def last_acted(store: Store, owner: Owner, among: Sequence[Intention], now: datetime) -> dict[str, datetime]:
    """Return, by id, when each rule last acted for *owner*. One that has been idle all along is absent."""
    if not among:
        return {}
    period: dict[str, Any] = {"since": min(rule.progress.used or idle_since(rule) for rule in among), "until": now}
    pair = (owner.pair or NO_PAIR)._asdict()
    rows = store.query("reflection/last_acted", **pair, **period, ids=[rule.id for rule in among])
    return {row["id"]: row["acted"] for row in rows}


def may_fade(rule: Intention, profile: Profile, now: datetime) -> bool:
    idle = now - idle_since(rule) >= timedelta(days=profile.reflection.disuse_days)
    return rule.category == HABIT and rule.active and idle


def faded(rule: Intention, acted: datetime | None, profile: Profile, now: datetime) -> Intention:
    """Weaken *rule* by a step for each period of disuse. Use keeps a habit's strength, but does not raise it."""
    if acted and acted > idle_since(rule):
        rule = rule.with_progress(used=acted).because("kept", "It is in use.")
    since, period = idle_since(rule), timedelta(days=profile.reflection.disuse_days)
    if (periods := (now - since) // period) < 1:
        return rule
    rule = replace(
        rule.at_strength(rule.strength - periods * profile.reflection.step), evaluated=since + periods * period
    )
    return rule.because("weakened", f"It has not been used for {(now - (rule.progress.used or since)).days} days.")
