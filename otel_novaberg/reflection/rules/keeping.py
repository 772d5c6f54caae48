"""Keeps a habit that a model has worded, for `learn` and the memory tools. Unlike the host's own, it has limits."""

from collections.abc import Sequence
from dataclasses import replace

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import habits, notices, undoing
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner, Status
from otel_novaberg.reflection.rules.repository import Editor

MAX_HABITS = 50  # active ones, for each pair
MAX_CHARS = 300  # of each half


class NoRoom(UsageError):
    """A new habit would not reach the prompt, or would push another out of it."""


def checked_habit(profile: Profile, pair: Pair, when: object, then: object, said_by: object) -> Intention:
    """Return the new habit, or raise if it is beyond the limits."""
    if said_by not in ("user", "agent"):
        raise UsageError("said_by is 'user' or 'agent'.")
    if any(isinstance(half, str) and len(half) > MAX_CHARS for half in (when, then)):
        raise UsageError(f"`when` and `then` may each have {MAX_CHARS} characters.")
    return habits.new_habit(when, then, Owner(pair=pair), profile, str(said_by))


def keep(
    editor: Editor, profile: Profile, new: Intention, in_place_of: Sequence[Intention] = ()
) -> tuple[list[Intention], str]:
    """Store *new*, and end the habits that it is *in_place_of*. Return what changed, and what to tell the user."""
    twins = [old for old in editor.habits if habits.same_situation(old, new) and habits.same_action(old, new)]
    ended = [old for old in in_place_of if old not in twins]
    stopped = [old.stopped(f"Replaced by: {new.text}") for old in ended]
    if ended and not any(twin.active for twin in twins):
        first = habits.stated(replace(new, pattern=ended[0].pattern), None, running_id(new.pair), profile, editor.now)
        changed = undoing.as_one_change([first.because("replaced", f"Before: {ended[0].text}"), *stopped[1:]])
    else:
        changed = [_added(editor, profile, new), *undoing.as_one_change(stopped)]
    _check_room(editor, profile, changed)
    return editor.save(*changed), notices.ended(profile, ended, new)


def _added(editor: Editor, profile: Profile, new: Intention) -> Intention:
    new = habits.placed(new, editor.own, add=True)
    old = editor.own.get(new.pattern)
    if old and old.status is Status.STOPPED and new.said_by != "user":
        raise UsageError("This habit was stopped. Only the user's word brings it back.")
    if old and old.active and new.said_by != "user":  # only the user's word makes a habit stronger
        return old
    return replace(habits.stated(new, old, running_id(new.pair), profile, editor.now), id="")


def _check_room(editor: Editor, profile: Profile, changed: Sequence[Intention]) -> None:
    """Raise if the first of the *changed* habits is new and would not reach the prompt, or would push one out."""
    before = {rule.pattern: rule for rule in editor.visible if rule.active}
    if (old := before.get(changed[0].pattern)) and old.text == changed[0].text:
        return
    after = before | {rule.pattern: replace(rule, id=rule.key) for rule in changed}
    if sum(rule.active and rule.is_own_habit for rule in after.values()) > MAX_HABITS:
        raise NoRoom(f"This user has {MAX_HABITS} habits, which is the limit. Drop or correct one.")
    pushed_out = wording.left_out(after.values(), profile) - wording.left_out(before.values(), profile)
    if any(rule.category == HABIT and rule.id in pushed_out for rule in after.values()):
        raise NoRoom("The prompt has no room for this habit. Ask the user which one to drop or shorten.")
