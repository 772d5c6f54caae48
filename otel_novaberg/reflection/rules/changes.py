"""Applies changes to stored rules, each under its lock: a stated habit, feedback, stop, resume and fading."""

from dataclasses import replace
from datetime import datetime

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import window
from otel_novaberg.reflection.rules import feedback, feedback_parser, habits, repository
from otel_novaberg.reflection.rules.feedback import Feedback
from otel_novaberg.reflection.rules.intention import Intention, Owner, Status
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store

_CATCH_UP_SECONDS = 10
_TURNS_UNDER_WAY = 3


def remember(runtime: Runtime, when: object, then: object, owner: Owner, now: datetime) -> Intention:
    new = habits.habit(when, then, owner, runtime.profile)
    with repository.lock(runtime.store, owner):
        before = repository.owned(runtime.store, owner)
        old = before.get(new.pattern)
        rule = habits.stated(new, old, running_id(owner.pair), runtime.profile, now)
        # Clearing the id turns a pair's copy of a wider rule into a rule of its own.
        return rule if rule == old else repository.save(runtime.store, [replace(rule, id="")], before, now)[0]


def take_feedback(runtime: Runtime, pair: Pair, message: str, named: str | None, now: datetime) -> Feedback:
    """Apply *message* to the rule that it means. A project's or global rule changes for this pair alone."""
    if len(message) > runtime.settings.limits.question_chars:
        return Feedback(status="unchanged", reason="The message is too long to be taken as feedback.")
    if (remark := feedback_parser.parse_feedback(message)) is None:
        return Feedback(status="unchanged", reason="The message is no clear feedback.")
    store, owner, running = runtime.store, Owner(pair=pair), running_id(pair)
    caught_up = runtime.catch_up(_CATCH_UP_SECONDS)
    turns = window.outline(store, pair, limit=_TURNS_UNDER_WAY, with_running=True)
    with repository.lock(store, owner):
        visible = repository.visible(store, owner, runtime.service_name)
        if named is not None:
            meant: Intention | str = repository.by_id(visible, named)
        elif not caught_up:
            meant = "The last turn has not reached the store, so it is not known which rule acted."
        else:
            meant = feedback.rule_meant(remark, message, visible, _from_last_turn(turns, running), runtime.profile)
        if isinstance(meant, str):
            return Feedback(status="unchanged", reason=meant, said=remark.kind)
        if meant.owner != owner and meant.status is Status.STOPPED:
            return Feedback(status="unchanged", reason="The rule is stopped for everyone.", said=remark.kind)
        newest = turns[-1].time if turns else None
        result = feedback.applied(meant, remark.kind, running, newest, runtime.profile, now)
        if result.changed and result.intention:
            [saved] = repository.save(store, [result.intention.owned_by(owner)], repository.owned(store, owner), now)
            return replace(result, intention=saved)
    return result


def switch(store: Store, rule: Intention, owner: Owner, now: datetime, *, on: bool) -> Intention:
    """Resume or stop *rule* for *owner*, who has it or inherits it."""
    newest = None if on else newest_turn(store, owner)
    with repository.lock(store, owner):
        before = repository.owned(store, owner)
        present = before[rule.pattern] if rule.owner == owner else rule
        if present.active if on else present.status is Status.STOPPED:
            return present
        if on and rule.owner != owner and rule.status is Status.STOPPED:
            raise UsageError(f"The rule {rule.id} is stopped in its {rule.scope} scope. Resume it without a pair.")
        changed = (
            feedback.resumed(present, "Resumed by hand.", now)
            if on
            else feedback.stopped(present, newest, "Stopped by hand.")
        )
        return repository.save(store, [changed.owned_by(owner)], before, now)[0]


def fade_habits(runtime: Runtime, pair: Pair, now: datetime, *, own_only: bool) -> list[Intention]:
    """Weaken the unused habits of *pair* and, unless *own_only*, those of its project and of everyone."""
    store, profile, saved = runtime.store, runtime.profile, []
    rules = [rule for rule in repository.in_scope(store, pair, runtime.service_name) if rule.pair or not own_only]
    for owner in {rule.owner for rule in rules if habits.may_fade(rule, profile, now)}:
        with repository.lock(store, owner):
            before = repository.owned(store, owner)
            idle = [rule for rule in before.values() if habits.may_fade(rule, profile, now)]
            acted = habits.last_acted(store, owner, idle, now)
            faded = [habits.faded(rule, acted.get(rule.id), profile, now) for rule in idle]
            saved += repository.save(store, faded, before, now)
    return saved


def newest_turn(store: Store, owner: Owner) -> datetime | None:
    turns = window.outline(store, owner.pair, limit=1) if owner.pair else []
    return turns[-1].time if turns else None


def _from_last_turn(turns: list[window.TurnFacts], running: str) -> list[window.TurnFacts]:
    """Return the last turn before the feedback, and any after it.

    The turn that carries the feedback is the running one, or else the newest if that is open and not yet steered.
    """
    earlier = [turn for turn in turns if turn.turn_id != running]
    if not running and len(earlier) > 1 and earlier[-1].open and not earlier[-1].acted:
        earlier.pop()
    return turns[turns.index(earlier[-1]) :] if earlier else []
