"""Takes back the last change of one habit, or all that the user's last message ended or replaced."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection.rules import habits, notices, repository
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store


def as_one_change(rules: Iterable[Intention]) -> list[Intention]:
    """Mark revisions that end or replace rules as one change, which the user is told of and can take back."""
    now = datetime.now(UTC)
    return [rule.with_progress(told=now) for rule in rules]


def last_told(rules: Sequence[Intention]) -> list[Intention]:
    """Return the rules of the last change that the user was told of, and that still stands."""
    last = max((rule.progress.told for rule in rules if rule.progress.told), default=None)
    return [rule for rule in rules if last and rule.progress.told == last]


def undo_last_told(runtime: Runtime, pair: Pair, now: datetime) -> tuple[list[Intention], str]:
    """Take back the last change that the user was told of. Return the restored rules, and what to tell the user."""
    store, owner, turn_id = runtime.store, Owner(pair=pair), running_id(pair)
    with repository.lock(store, owner):
        before = repository.owned(store, owner)
        if any(rule.change == "undone" and habits.mentioned_in(rule, turn_id) for rule in before.values()):
            return [], ""  # the host runs this turn a second time
        if not (changed := last_told(list(before.values()))):
            return [], notices.sentence(runtime.profile, "nothing_to_undo")
        saved = repository.save(
            store, [habits.with_mention(undone(store, rule), turn_id, now) for rule in changed], before, now
        )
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
    with repository.lock(store, rule.owner):
        before = repository.owned(store, rule.owner)
        return repository.save(store, [undone(store, before[rule.pattern])], before, datetime.now(UTC))[0]
