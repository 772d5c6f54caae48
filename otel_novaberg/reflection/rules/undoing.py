"""Takes back the last change of one habit, or all that the user's last message ended or replaced."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import habits, notices, repository
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store


def as_one_change(rules: Iterable[Intention]) -> list[Intention]:
    """Mark revisions that end or replace rules as one change, which the user is told of and can take back."""
    now = datetime.now(UTC)
    return [rule.with_progress(told=now) for rule in rules]


def last_told(rules: Collection[Intention]) -> list[Intention]:
    """Return the rules of the last change that the user was told of, and that still stands."""
    last = max((rule.progress.told for rule in rules if rule.progress.told), default=None)
    return [rule for rule in rules if last and rule.progress.told == last]


def undo_last_told(runtime: Runtime, pair: Pair, now: datetime) -> tuple[list[Intention], str]:
    """Take back the last change that the user was told of. Return the restored rules, and what to tell the user."""
    store, turn_id = runtime.store, running_id(pair)
    with repository.editing(store, Owner(pair=pair), now) as editor:
        if any(rule.change == "undone" and habits.mentioned_in(rule, turn_id) for rule in editor.own.values()):
            return [], ""  # the host runs this turn a second time
        if not (changed := last_told(editor.own.values())):
            return [], wording.sentence(runtime.profile, "nothing_to_undo")
        saved = editor.save(*(habits.with_mention(undone(store, rule), turn_id, now) for rule in changed))
    return saved, notices.restored(runtime.profile, saved, [rule for rule in changed if rule.active])


def undone(store: Store, rule: Intention) -> Intention:
    """Return *rule* as it was before its last change of words or status. Undoing its first statement stops it."""
    now, why = datetime.now(UTC), f"Taken back: it was {rule.status}, as: {rule.text}"
    for past in reversed(repository.history(store, rule)):
        if (past.text, past.status) != (rule.text, rule.status):
            return replace(past, pair=rule.pair).with_progress(used=now).because("undone", why)
    if rule.id != rule.key and not rule.active:  # a pair's copy of a wider rule, which the stop itself has made
        return rule.resumed(why, now).because("undone", why)
    return rule.stopped("Its statement was taken back.").because("undone", "Its statement was taken back.")


def undo(store: Store, rule: Intention) -> Intention:
    if rule.category != HABIT:
        raise UsageError("Only a habit's changes can be undone. `intentions stop` and `resume` work on any rule.")
    with repository.editing(store, rule.owner, datetime.now(UTC)) as editor:
        present = editor.own[rule.pattern]
        return next(iter(editor.save(undone(store, present))), present)
