"""`learn`: has the host's model read one message of the user, and applies the change that it proposes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules import fading, feedback, keeping, repository, vetting
from otel_novaberg.reflection.rules.intention import Intention, Owner
from otel_novaberg.reflection.rules.messages import Change, exact_feedback, ids_of, read_change
from otel_novaberg.runtime import Runtime


@dataclass(frozen=True, kw_only=True)
class Learned:
    """What `learn` made of a message. It is true if a rule changed."""

    kind: str | None = None  # wish, correction, approval, stop or undo
    changed: Sequence[Intention] = ()
    reason: str
    tell: str = ""  # a sentence for the user, if there is something that they must hear

    def __bool__(self) -> bool:
        return bool(self.changed)


def learn(runtime: Runtime, pair: Pair, message: object, now: datetime, *, every_message: bool) -> Learned:
    if runtime.language_model is None:
        raise UsageError(
            "learn needs a model to read the message. Add one: log = connect(model=your_chat_model). "
            "Without a model, keep a habit with log.remember(when, then)."
        )
    text = _text_of(message)
    if not text.strip() or len(text) > runtime.settings.limits.question_chars:
        return Learned(reason="The message is not the user's, is empty, or is too long to be taken as a wish.")
    rules = runtime.in_time(lambda: repository.visible(runtime.store, pair, runtime.project))
    if not isinstance(change := read_change(runtime, text, rules), Change):
        return Learned(reason=str(change))
    faded = fading.watch(runtime, pair, rules, ids_of(change.relevant, rules), now) if every_message else []
    if change.kind == "none":
        return Learned(changed=faded, reason="The message holds no clear wish and no feedback.")
    named = ids_of(change.rules, rules)
    if change.forbidden:
        learned = Learned(reason=vetting.REFUSAL, tell=wording.sentence(runtime.profile, "forbidden"))
    elif change.states_a_habit:
        learned = runtime.in_time(partial(_keep, runtime, pair, change, named, now, watched=every_message))
    else:
        result = runtime.in_time(
            partial(feedback.apply_feedback, runtime, pair, said, named, now, is_exact=exact_feedback(text) is said)
            if (said := change.feedback)
            else partial(feedback.take_back, runtime, pair, now)
        )
        learned = Learned(changed=result.saved, reason=result.reason, tell=result.tell)
    kind = "approval" if change.kind == "continue" else change.kind
    return replace(learned, kind=kind, changed=[*learned.changed, *faded])


def _keep(runtime: Runtime, pair: Pair, change: Change, ids: list[str], now: datetime, *, watched: bool) -> Learned:
    """Store the habit that *change* states. Of the pair's own habits, only those with the *ids* end."""
    profile = runtime.profile
    with repository.editing(runtime.store, Owner(pair=pair), now, runtime.project) as editor:
        named = [habit for rule_id in ids for habit in editor.habits if habit.id == rule_id]
        # "No, shorter" keeps the situation of what it corrects.
        when = change.when or (named[0].when if named and change.kind == "correction" else None)
        try:
            new = keeping.checked_habit(
                profile, pair, when or wording.sentence(profile, "any_reply"), change.then, "user"
            )
            saved, tell = keeping.keep(editor, profile, new.with_progress(watched=watched), named)
        except UsageError as error:
            cause = "no_room" if isinstance(error, keeping.NoRoom) else "not_kept"
            return Learned(reason=str(error), tell=wording.sentence(profile, cause))
    return Learned(changed=saved, reason=saved[0].why if saved else "This turn has been counted.", tell=tell)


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
