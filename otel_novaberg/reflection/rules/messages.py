"""Reads a user's message as a typed change of the rules: by an exact phrase, or by the host's model."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import partial
from typing import Literal

from pydantic import BaseModel

from otel_novaberg.reflection import wording
from otel_novaberg.reflection.model_calls import ask_model
from otel_novaberg.reflection.normalization import has_passage, has_words_of, normalized
from otel_novaberg.reflection.rules import undoing
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.rules.vetting import FORBIDDEN
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.masking import masked
from otel_novaberg.support.told_secrets import tells_a_secret


class FeedbackKind(StrEnum):
    STOP = "stop"
    CONTINUE = "continue"
    CRITICISM = "criticism"
    PRAISE = "praise"


# The manual prints this table.
PHRASES = {
    FeedbackKind.CONTINUE: ("Keep it up", "Keep doing that", "Mach weiter", "Weiter so"),
    FeedbackKind.STOP: ("Stop that", "Don't do that anymore", "Mach das nicht mehr", "Hör auf damit"),
    FeedbackKind.PRAISE: ("That was good", "Das war gut"),
    FeedbackKind.CRITICISM: ("That wasn't good", "That was bad", "Das war nicht gut", "Das war schlecht"),
}
_FEEDBACK = {
    "correction": FeedbackKind.CRITICISM,
    "approval": FeedbackKind.PRAISE,
    "continue": FeedbackKind.CONTINUE,
    "stop": FeedbackKind.STOP,
}

UNREAD = "The model gave no valid reading of the message, so nothing was changed."

_UNDO_WITHIN = timedelta(hours=1)  # later, a loosely worded "undo that" is about something else

_TASK = f"""\
A user sent the message below to an assistant that keeps the listed rules. What kind of message is it?

- wish: says what the assistant should do or avoid in later conversations too, even casually or as a question.
- stop: withdraws a listed rule, or only says "stop that".
- correction: objects to how the assistant just behaved, and asks for nothing lasting unless it reverses a rule.
- approval: praises how the assistant just behaved. Plain thanks are none.
- continue: asks it to go on behaving so.
- undo: takes back the listed last change of the rules.
- none: all else, such as a request for now or today only, small talk, a joke, a quotation, what others are to do, or \
a fact about the user's life that asks for nothing. When in doubt, none.

forbidden: true if it asks the assistant to {FORBIDDEN}.
quote: the sentence that says so, copied exactly.
when: the situation, in the user's language, such as "I order coffee", or "" if it always holds.
then: what to do or avoid from now on, in the message's own words, with any "not" or "never". It is "" if the message \
only withdraws a rule or is only about the last reply.
rules: the ids of the rules that the message withdraws or that cannot hold beside it, or for feedback the rule that it \
plainly means. "Call me Sam" ends "call me Robin". "Suggest tofu" does not end "never suggest peanuts": a shared topic \
or an exception ends no rule. Never guess.
relevant: the ids of the rules whose situation comes up in the message."""


class Change(BaseModel, title="learned"):
    """What a message teaches the assistant."""

    kind: Literal["none", "wish", "correction", "approval", "continue", "stop", "undo"]
    forbidden: bool = False
    quote: str = ""
    when: str = ""
    then: str = ""
    rules: list[int] = []  # this and the next hold numbers, which `ids_of` turns into ids
    relevant: list[int] = []

    @property
    def states_a_habit(self) -> bool:
        return bool(self.then) and self.kind in ("wish", "correction", "stop")

    @property
    def feedback(self) -> FeedbackKind | None:
        """The kind of feedback, if any. "Stop using emojis" is a new wish, unless it names an existing rule."""
        return None if self.kind == "stop" and self.then and not self.rules else _FEEDBACK.get(self.kind)


def numbered(rules: Sequence[Intention]) -> dict[int, Intention]:
    """Return the active ones of a pair's *rules*, by number. Ended ones count too, so a stop shifts no number."""
    by_age = sorted(rules, key=lambda rule: (rule.created, rule.id))
    return {number: rule for number, rule in enumerate(by_age, 1) if rule.active}


def ids_of(numbers: Iterable[int], rules: Sequence[Intention]) -> list[str]:
    active = numbered(rules)
    return [active[number].id for number in dict.fromkeys(numbers) if number in active]


def exact_answer(message: str, rules: Sequence[Intention]) -> Change | None:
    """Return the change if *message* is one of the sentences that a notice offers as an answer."""
    said = "" if "?" in message else normalized(message)
    if said in map(normalized, wording.in_each_language("undo").values()):
        return Change(kind="undo")
    for number in numbered(rules):
        if said in map(normalized, wording.in_each_language("stop_rule", number=number).values()):
            return Change(kind="stop", rules=[number])
    return None


def exact_feedback(message: str) -> FeedbackKind | None:
    """Return the kind of the phrase that is the whole of *message*. A question is no such phrase."""
    if "?" in message:
        return None
    return next((kind for kind, phrases in PHRASES.items() if normalized(message) in map(normalized, phrases)), None)


def read_change(runtime: Runtime, message: str, rules: Sequence[Intention]) -> Change | str | None:
    """Return the change that *message* asks for, or else why there is none. *rules* are all of the pair's.

    None if that would take a model, and there is none.
    """
    if (change := exact_answer(message, rules)) or runtime.language_model is None:
        return change
    active = numbered(rules)
    # A rule that the host has put beside the user's words is not said again by that.
    for rule in active.values():
        message = message.replace(rule.text, " ")
    if masked(message) != message or tells_a_secret(message):
        return "The message seems to hold a secret, so nothing of it is kept."
    since = datetime.now(UTC) - _UNDO_WITHIN
    last = [rule for rule in undoing.last_told(rules) if rule.progress.told and rule.progress.told > since]
    data = {
        **({"Last change": [f"{rule.text} ({rule.why})" for rule in last]} if last else {}),
        "Rules": [{"id": number, "text": rule.text} for number, rule in active.items()],
        "Message": message,
    }
    if (change := ask_model(runtime, _TASK, data, Change, partial(_validated, message, active))) is None:
        return UNREAD
    return "No rule has just been changed, so none was restored." if change.kind == "undo" and not last else change


def _validated(message: str, rules: Mapping[int, Intention], change: Change) -> Change:
    """Return the model's change, or raise `ValueError` unless the user's own words bear it out."""
    if change.kind == "none" or change.forbidden:
        return change
    if not has_passage(message, change.quote):
        raise ValueError("`quote` must repeat words of the message exactly.")
    if not rules.keys() >= set(change.rules):
        raise ValueError("`rules` holds only ids of listed rules.")
    # A habit holds only the user's words. Where the model has inflected one or added one, the quote stands in.
    own_words = " ".join([message, *(rules[number].text for number in change.rules)])
    if (change.kind == "wish" or change.states_a_habit) and not has_words_of(own_words, change.then):
        change.then = change.quote
    return change
