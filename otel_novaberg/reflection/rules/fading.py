"""Weakens habits that are not used.

A habit is used when it stands in the prompt. Once `learn` sees each message, a habit is *watched*, and only a message
that touches its situation counts.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import HABIT, RESTS_BELOW, Intention, Owner
from otel_novaberg.runtime import Runtime

_NOTED_EVERY = timedelta(days=1)  # how often it is written down that a habit's situation came up


def fade_habits(runtime: Runtime, pair: Pair, now: datetime, *, own_only: bool) -> list[Intention]:
    """Weaken the habits of *pair* that have not stood in a prompt and, unless *own_only*, the wider ones too."""
    profile, saved = runtime.profile, []
    rules = [rule for rule in repository.in_scope(runtime.store, pair, runtime.project) if rule.pair or not own_only]
    for owner in {rule.owner for rule in rules if _may_fade(rule, profile, now)}:
        with repository.editing(runtime.store, owner, now) as editor:
            idle = [rule for rule in editor.own.values() if _may_fade(rule, profile, now)]
            acted = last_acted(runtime, owner.pair, idle, now)
            saved += editor.save(*(_faded(rule, acted.get(rule.id), profile, now) for rule in idle))
    return saved


def watch(
    runtime: Runtime, pair: Pair, rules: Sequence[Intention], relevant: Collection[str], now: datetime
) -> list[Intention]:
    """Note that a message touched the *relevant* ones of the pair's *rules*. Let the others fade, and return those."""

    def watched(rule: Intention) -> Intention:
        if not (rule.active and rule.is_own_habit):
            return rule
        came_up = rule.id in relevant or wording.is_for_any_reply(rule)
        # The period of one that was stated before we were told the messages starts now.
        if not rule.progress.watched or (came_up and now - (rule.progress.used or now) >= _NOTED_EVERY):
            return rule.with_progress(watched=True, used=now).because("kept", "It is in use.")
        return _faded(rule, None, runtime.profile, now) if _may_fade(rule, runtime.profile, now) else rule

    def save() -> list[Intention]:
        with repository.editing(runtime.store, Owner(pair=pair), now) as editor:
            return [rule for rule in editor.save(*map(watched, editor.own.values())) if rule.change == "weakened"]

    return runtime.in_time(save) if any(watched(rule) != rule for rule in rules) else []


def last_acted(runtime: Runtime, pair: Pair | None, rules: Sequence[Intention], now: datetime) -> dict[str, datetime]:
    """Return, by id, when each rule last acted for *pair*, or with None for anyone. An idle rule is absent."""
    if not rules:
        return {}
    since, ids = min(rule.progress.used or _idle_since(rule) for rule in rules), [rule.id for rule in rules]
    rows = runtime.store.query("reflection/last_acted", **(pair or NO_PAIR)._asdict(), since=since, until=now, ids=ids)
    return {row["id"]: row["acted"] for row in rows}


def _idle_since(rule: Intention) -> datetime:
    return max(moment for moment in (rule.progress.used, rule.evaluated, rule.created) if moment)


def _may_fade(rule: Intention, profile: Profile, now: datetime) -> bool:
    idle = now - _idle_since(rule) >= timedelta(days=profile.reflection.disuse_days)
    return rule.category == HABIT and rule.strength > RESTS_BELOW and rule.active and idle


def _faded(rule: Intention, acted: datetime | None, profile: Profile, now: datetime) -> Intention:
    """Weaken *rule* by a step for each period of disuse. Use keeps a habit's strength, but does not raise it."""
    period = timedelta(days=profile.reflection.disuse_days)
    if acted and rule.progress.watched and now - acted < period:
        return rule  # it stands in the prompt, and only `watch` can tell whether its situation comes up
    if acted and acted > _idle_since(rule):
        rule = rule.with_progress(used=acted).because("kept", "It is in use.")
    since = _idle_since(rule)
    if (periods := (now - since) // period) < 1:
        return rule
    rule = replace(rule.stepped(-periods * profile.reflection.step), evaluated=since + periods * period)
    return rule.because("weakened", f"It has not been used for {(now - (rule.progress.used or since)).days} days.")
