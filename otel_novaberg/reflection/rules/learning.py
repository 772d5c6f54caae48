"""`learn`: has the host's model read one message of the user, and applies the change that it proposes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import feedback, habits, repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.rules.messages import Change, proposed_change
from otel_novaberg.reflection.rules.notebook import editing
from otel_novaberg.runtime import Runtime

_NOTED_EVERY = timedelta(days=1)  # how often it is written down that a habit's situation came up


@dataclass(frozen=True, kw_only=True)
class Learned:
    """What `learn` made of a message. It is true if a rule changed."""

    kind: str | None = None  # wish, correction, approval or stop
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
    rules = runtime.in_time(partial(repository.active, runtime, pair))
    if isinstance(change := proposed_change(runtime, text, rules), str):
        return Learned(reason=change)
    faded = runtime.in_time(partial(_note_use, runtime, pair, change.relevant, now)) if rules else []
    if change.kind == "none":
        return Learned(changed=faded, reason="The message holds no clear wish and no feedback.")
    try:
        changed, reason = runtime.in_time(partial(_apply, runtime, pair, change, now))
    except UsageError as error:
        changed, reason = [], str(error)
    kind = "approval" if change.kind == "continue" else change.kind
    return Learned(kind=kind, changed=[*changed, *faded], reason=reason)


def _apply(runtime: Runtime, pair: Pair, change: Change, now: datetime) -> tuple[list[Intention], str]:
    """Store *change*, and return the rules that changed and why. A habit ends only if the change names it."""
    if change.feedback and not change.states_a_habit:
        result = feedback.apply_feedback(runtime, pair, change.feedback, change.rule or None, now)
        return [result.intention] if result.changed and result.intention else [], result.reason
    with editing(runtime, pair, now) as editor:
        old = next((habit for habit in editor.habits if habit.id == change.rule), None)
        # "No, shorter" keeps the situation of what it corrects.
        when = change.when or (old.when if old and change.kind == "correction" else None)
        new = editor.new(when or wording.sentence(runtime.profile, "any_reply"), change.then, "user")
        new = new.with_progress(watched=True)
        is_repeated = old is not None and habits.same_situation(old, new) and habits.same_action(old, new)
        saved = editor.save(editor.corrected(old, new) if old and not is_repeated else editor.added(new))
    return saved, saved[0].why if saved else "This turn has been counted."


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
