"""Puts intentions, their reasons and the prompt block into words, from the profile's sentences or those built in."""

from collections.abc import Iterable, Sequence

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.rules.intention import HABIT, Intention
from otel_novaberg.search.quoting import inert

_BUILT_IN = {
    "en": {
        "breadth": "When it fits, I want to vary my {dimension} more, for example {values}.",
        "objection": "When {subject} comes up, I want to check what I say before I answer.",
        "opening": "When I answer, I want to begin in different ways.",
        "length": "When I answer, I want the length to follow the question.",
        "habit": "When {when}: {then}",
        "or": "or",
        "heading": "[INTENTIONS]",
        "strength": "strength",
        "dominance": "My {dimension} was {value} in {hits} of {turns} turns ({share:.0%}).",
        "never_used": "The user's {dimension} was {value} in {hits} of {turns} turns, mine never.",
        "never_chosen": "As my {dimension}, {value} fitted in {hits} of {turns} turns, and I never chose it.",
        "rare": "The user's {dimension} was {value} in {hits} of {turns} turns, mine in {own}.",
        "objected": "In {hits} of {turns} turns there was an objection about {subject}.",
        "same_opening": "{hits} of {turns} answers began with the same words.",
        "same_length": "{hits} of {turns} answers were about {chars} characters long.",
        "stated": "The user asked for it.",
        "noted": "I noted it myself.",
        "any_reply": "you answer",
    },
    "de": {
        "breadth": "Wenn es passt, möchte ich bei {dimension} mehr Abwechslung zeigen, etwa {values}.",
        "objection": "Wenn es um {subject} geht, möchte ich meine Aussage prüfen, bevor ich antworte.",
        "opening": "Wenn ich antworte, möchte ich verschieden anfangen.",
        "length": "Wenn ich antworte, möchte ich die Länge nach der Frage richten.",
        "habit": "Wenn {when}: {then}",
        "or": "oder",
        "heading": "[VORSAETZE]",
        "strength": "Stärke",
        "dominance": "Bei {dimension} war ich in {hits} von {turns} Turns {value} ({share:.0%}).",
        "never_used": "Bei {dimension} zeigte der Nutzer {value} in {hits} von {turns} Turns, ich nie.",
        "never_chosen": "Bei {dimension} passte {value} in {hits} von {turns} Turns, und ich habe es nie gewählt.",
        "rare": "Bei {dimension} zeigte der Nutzer {value} in {hits} von {turns} Turns, ich in {own}.",
        "objected": "In {hits} von {turns} Turns gab es einen Einwand zu {subject}.",
        "same_opening": "{hits} von {turns} Antworten begannen mit denselben Worten.",
        "same_length": "{hits} von {turns} Antworten waren etwa {chars} Zeichen lang.",
        "stated": "Der Nutzer hat darum gebeten.",
        "noted": "Das habe ich mir selbst notiert.",
        "any_reply": "du antwortest",
    },
}
_VALUES_NAMED = 3


def sentence(profile: Profile, kind: str, **fields: object) -> str:
    own: str | None = getattr(profile.reflection.wording, kind, None)
    return (own or _BUILT_IN[profile.language][kind]).format(**fields)


def subject_of(rule: Intention) -> str:
    """Return the subject of a rule from objections. Its reason ends with that, even if its text has been edited."""
    for words in _BUILT_IN.values():
        lead = words["objected"].partition("{turns}")[2].partition("{subject}")[0]
        if lead in rule.reason:
            return rule.reason.partition(lead)[2].removesuffix(".")
    return rule.text


def is_for_any_reply(habit: Intention) -> bool:
    return any(habit.when == words["any_reply"] for words in _BUILT_IN.values())


def variety_sentence(profile: Profile, dimension: str, promotes: Sequence[str]) -> str:
    wording = profile.reflection.wording
    *first, last = (wording.values.get(value, value) for value in promotes[:_VALUES_NAMED])
    values = f"{', '.join(first)} {sentence(profile, 'or')} {last}" if first else last
    if own := wording.dimensions.get(dimension):
        return own.format(dimension=dimension, values=values)
    return sentence(profile, "breadth", dimension=dimension, values=values)


def precedence(rule: Intention) -> tuple[bool, bool, float]:
    """Where room is short, safety comes first, then what the user asked for, and then the strongest."""
    return not rule.guards_safety, rule.category != HABIT, -rule.strength


def prompt_block_of(intentions: Iterable[Intention], profile: Profile, max_chars: int) -> tuple[str, list[Intention]]:
    """Return the block and the intentions in it. One that does not fit is left out whole, never cut."""
    words = _BUILT_IN[profile.language]
    heading = profile.reflection.wording.heading or words["heading"]
    room = max_chars - len(heading)
    shown = []
    for intention in sorted(intentions, key=precedence):
        # A habit is the user's text, so it must not open a section of its own, or speak in another's role.
        line = f"- {inert(intention.text)} ({words['strength']} {round(intention.strength, 2)})"
        if len(line) < room:
            room -= len(line) + 1
            shown.append((intention, line))
    shown.sort(key=lambda entry: -entry[0].strength)
    return "\n".join([heading, *(line for _, line in shown)]) if shown else "", [rule for rule, _ in shown]
