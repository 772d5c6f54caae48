"""`learn`: has the host's model read one message of the user, and applies the change that it proposes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import feedback, habits, notices, repository, vetting
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.rules.messages import Change, exact_answer, exact_feedback, proposed_change
from otel_novaberg.reflection.rules.notebook import checked_habit, editing
from otel_novaberg.runtime import Runtime

_NOTED_EVERY = timedelta(days=1)  # how often it is written down that a habit's situation came up


@dataclass(frozen=True, kw_only=True)
class Learned:
    """What `learn` made of a message. It is true if a rule changed."""

    kind: str | None = None  # wish, correction, approval, stop or undo
    changed: Sequence[Intention] = ()
    reason: str
    tell: str = ""  # a sentence for the user, if there is something that they must hear

    def __bool__(self) -> bool:
        return bool(self.changed)


def learn(runtime: Runtime, pair: Pair, message: object, now: datetime) -> Learned:
    if runtime.language_model is None:
        raise UsageError(
            "learn needs a model to read the message. Add one: log = connect(model=your_chat_model). "
            "Without a model, keep a habit with log.remember(when, then)."
        )
    text = _text_of(message)
    if not text.strip() or len(text) > runtime.settings.limits.question_chars:
        return Learned(reason="The message is not the user's, is empty, or is too long to be taken as a wish.")
    rules = runtime.in_time(lambda: repository.visible(runtime.store, pair, runtime.project))
    if isinstance(change := exact_answer(text, rules) or proposed_change(runtime, text, rules), str):
        return Learned(reason=change)
    can_tell_use = rules and runtime.learns_from_each_message
    faded = runtime.in_time(partial(_note_use, runtime, pair, change.relevant, now)) if can_tell_use else []
    if change.kind == "none":
        return Learned(changed=faded, reason="The message holds no clear wish and no feedback.")
    if change.forbidden:
        learned = Learned(reason=vetting.REFUSAL, tell=notices.sentence(runtime.profile, "forbidden"))
    elif change.states_a_habit:
        learned = runtime.in_time(partial(_keep, runtime, pair, change, now))
    else:
        learned = runtime.in_time(partial(_apply_feedback, runtime, pair, change, text, now))
    kind = "approval" if change.kind == "continue" else change.kind
    return replace(learned, kind=kind, changed=[*learned.changed, *faded])


def _apply_feedback(runtime: Runtime, pair: Pair, change: Change, message: str, now: datetime) -> Learned:
    if kind := change.feedback:
        is_exact = exact_feedback(message) is kind
        result = feedback.apply_feedback(runtime, pair, kind, change.rules, now, is_exact=is_exact)
    else:
        result = feedback.take_back(runtime, pair, now)
    return Learned(changed=result.saved, reason=result.reason, tell=result.tell)


def _keep(runtime: Runtime, pair: Pair, change: Change, now: datetime) -> Learned:
    """Store the habit that *change* states. Of the pair's own habits, only those end that it names."""
    with editing(runtime, pair, now) as editor:
        named = [habit for rule_id in change.rules for habit in editor.habits if habit.id == rule_id]
        # "No, shorter" keeps the situation of what it corrects.
        when = change.when or (named[0].when if named and change.kind == "correction" else None)
        try:
            new = checked_habit(
                runtime, pair, when or wording.sentence(runtime.profile, "any_reply"), change.then, "user"
            )
            saved, tell = editor.state(new.with_progress(watched=runtime.learns_from_each_message), in_place_of=named)
        except UsageError as error:
            cause = "no_room" if isinstance(error, notices.NoRoom) else "not_kept"
            return Learned(reason=str(error), tell=notices.sentence(runtime.profile, cause))
    return Learned(changed=saved, reason=saved[0].why if saved else "This turn has been counted.", tell=tell)


def _note_use(runtime: Runtime, pair: Pair, relevant: Collection[str], now: datetime) -> list[Intention]:
    """Note that the situations of the *relevant* habits came up. Let the others fade, and return those that did."""

    def is_due(habit: Intention) -> bool:
        if not habit.progress.watched:  # it was stated before we were told the messages, so its period starts now
            return True
        came_up = habit.id in relevant or wording.is_for_any_reply(habit)
        return came_up and now - (habit.progress.used or now) >= _NOTED_EVERY

    with editing(runtime, pair, now) as editor:
        due = (habit for habit in editor.habits if habit.active and is_due(habit))
        editor.save(*(habit.with_progress(watched=True, used=now).because("kept", "It is in use.") for habit in due))
    return [rule for rule in habits.fade_habits(runtime, pair, now, own_only=True) if rule.change == "weakened"]


def _text_of(message: object) -> str:
    """Return the words of a text or of a user's message. One of a tool or of the assistant has none for us."""
    if isinstance(message, str):
        return message
    if not isinstance(fields := message, Mapping):
        fields = {name: getattr(message, name, None) for name in ("type", "content")}
    if not isinstance(content := fields.get("content"), str | list):
        raise UsageError(f"learn takes the user's message as text or as a chat message, not {type(message).__name__}.")
    if (fields.get("role") or fields.get("type")) not in ("user", "human"):
        return ""
    if isinstance(content, str):
        return content
    parts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(part for part in parts if isinstance(part, str))
