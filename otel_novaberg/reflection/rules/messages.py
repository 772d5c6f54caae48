"""Reads a user's message as a typed change of the rules: by an exact phrase, or by the host's model."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from otel_novaberg.reflection.model_calls import ask_model, list_schema, object_schema, text_schema
from otel_novaberg.reflection.normalization import has_words_of, normalized
from otel_novaberg.reflection.rules.intention import Intention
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

_TASK = """\
A user sent the message below to an assistant. Decide whether it tells the assistant how to behave from now on.

- wish: a standing wish or preference for later conversations too, also one that is put casually.
- correction: the user objects to how the assistant just behaved, such as its length, tone or form.
- approval: the user praises how the assistant just behaved. Plain thanks are not that.
- continue: the user asks the assistant to go on behaving as it does.
- stop: the user asks the assistant to give up something that it does.
- none: anything else. That includes a one-off request, a joke, a quotation of someone else, a goodbye, and what the \
user says about their own life or tells other people. When in doubt, it is none.

For a wish, and for a correction or a stop that says what to do or to leave out, fill in `then`, and `when` if it \
names a situation. Make `then` only of words that stand in the message, in their form there. It must be clear on its \
own, so keep any "not", "never" or "stop". Never keep a password, PIN or key.

Give a `rule` only if the message replaces, stops, praises or criticises that very rule. A rule that can hold beside \
the new wish is not replaced, and "stop using emojis" does not stop the rule "use no emojis"."""
_SCHEMA = {
    "title": "learned",
    "description": "What a message teaches the assistant.",
    **object_schema(
        kind={"type": "string", "enum": ["none", "wish", *_FEEDBACK]},
        quote=text_schema("The words of the message that say so, exactly as they stand, or ''."),
        when=text_schema("The situation, such as 'I order coffee', or '' for every reply."),
        then=text_schema("What to do, such as 'add oat milk' or 'stop using emojis', or ''."),
        rule=text_schema("The id of the listed rule that is meant, or ''."),
        relevant=list_schema(
            {"type": "string"},
            "Whatever the kind: the ids of the rules whose situation comes up in the message, or in any reply.",
        ),
    ),
}


class Change(BaseModel):
    """What the model proposes for one message. The schema above describes the fields."""

    kind: Literal["none", "wish", "correction", "approval", "continue", "stop"]
    quote: str = ""
    when: str = ""
    then: str = ""
    rule: str = ""
    relevant: list[str] = []

    @property
    def states_a_habit(self) -> bool:
        """Whether it says what to do from now on. "Stop using emojis" does, unless it ends a rule for emojis."""
        return bool(self.then) and (self.kind in ("wish", "correction") or (self.kind == "stop" and not self.rule))

    @property
    def feedback(self) -> FeedbackKind | None:
        return None if self.kind == "stop" and self.states_a_habit else _FEEDBACK.get(self.kind)


def exact_feedback(message: str) -> FeedbackKind | None:
    """Return the kind of the phrase that is the whole of *message*. A question is no such phrase."""
    if "?" in message:
        return None
    return next((kind for kind, phrases in PHRASES.items() if normalized(message) in map(normalized, phrases)), None)


def proposed_change(runtime: Runtime, message: str, rules: Sequence[Intention]) -> Change | str:
    """Return the change that the model reads in *message*, or else why there is none. *rules* are the active ones."""
    # A rule that the host has put beside the user's words is not said again by that.
    for rule in rules:
        message = message.replace(rule.text, " ")
    if masked(message) != message or tells_a_secret(message):
        return "The message seems to hold a secret, so nothing of it is kept."
    data = {"Rules": [{"id": rule.id, "text": rule.text} for rule in rules], "Message": message}
    change = ask_model(runtime, _TASK, data, _SCHEMA, partial(_validated, message, {rule.id for rule in rules}))
    return change or "The model gave no valid reading of the message, so nothing was changed."


def _validated(message: str, rule_ids: set[str], reply: Mapping[str, Any]) -> Change:
    """Return the model's change, or raise `ValueError` unless the user's own words bear it out."""
    change = Change.model_validate({name: value for name, value in reply.items() if value is not None})
    if change.kind == "none":
        return change
    if not normalized(change.quote) or normalized(change.quote) not in normalized(message):
        raise ValueError("`quote` must repeat words of the message exactly.")
    if change.rule and change.rule not in rule_ids:
        raise ValueError("`rule` is the id of a listed rule, or ''.")
    if (change.kind == "wish" or change.states_a_habit) and not has_words_of(message, change.then):
        raise ValueError("`then` must say what to do, with no word that is not in the message.")
    return change
