"""Puts rules, their reasons and the prompt block into words, from the profile's sentences or `sentences.toml`."""

import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.rules.intention import HABIT, Intention
from otel_novaberg.search.quoting import inert

LEFT_OUT = "left out of the prompt, which has no room for it"

_BUILT_IN = tomllib.loads((files(__package__) / "sentences.toml").read_text(encoding="utf-8"))
_VALUES_NAMED = 3


def sentence(profile: Profile, kind: str, **fields: object) -> str:
    own: str | None = getattr(profile.reflection.wording, kind, None)
    return (own or _BUILT_IN[profile.language][kind]).format(**fields)


def in_each_language(kind: str, **fields: object) -> dict[str, str]:
    """Return a built-in sentence by language, to recognise it whichever profile it was written under."""
    return {language: words[kind].format(**fields) for language, words in _BUILT_IN.items()}


def subject_of(rule: Intention) -> str:
    """Return the subject of a rule from objections. Its reason ends with that, even if its text has been edited."""
    for words in _BUILT_IN.values():
        lead = words["objected"].partition("{turns}")[2].partition("{subject}")[0]
        if lead in rule.reason:
            return rule.reason.partition(lead)[2].removesuffix(".")
    return rule.text


def is_for_any_reply(habit: Intention) -> bool:
    return habit.when in in_each_language("any_reply").values()


def variety_sentence(profile: Profile, dimension: str, promotes: Sequence[str]) -> str:
    wording = profile.reflection.wording
    *first, last = (wording.values.get(value, value) for value in promotes[:_VALUES_NAMED])
    values = f"{', '.join(first)} {sentence(profile, 'or')} {last}" if first else last
    if own := wording.dimensions.get(dimension):
        return own.format(dimension=dimension, values=values)
    return sentence(profile, "breadth", dimension=dimension, values=values)


def precedence(rule: Intention) -> tuple[bool, bool, float]:
    """Return the sort key for a place in the prompt: safety rules first, then habits, then by strength."""
    return not rule.guards_safety, rule.category != HABIT, -rule.strength


def prompt_block_of(intentions: Iterable[Intention], profile: Profile, max_chars: int) -> tuple[str, list[Intention]]:
    """Return the block and the rules in it. Rules that do not fit are left out, and a note counts the habits."""
    rules = sorted(intentions, key=lambda rule: (precedence(rule), rule.id))
    # A habit is the user's text, so it must not open a section of its own, or speak in another's role.
    label = sentence(profile, "strength")
    lines = [f"- {inert(rule.text)} ({label} {round(rule.strength, 2)})" for rule in rules]
    habits = sum(rule.category == HABIT for rule in rules)

    def block(places: Iterable[int], *, with_note: bool) -> str:
        strongest_first = sorted(places, key=lambda place: -rules[place].strength)
        own = [lines[place] for place in strongest_first if rules[place].category != HABIT]
        wished = [lines[place] for place in strongest_first if rules[place].category == HABIT]
        if with_note and len(wished) < habits:
            wished.append(sentence(profile, "more_habits", n=habits - len(wished)))
        sections = (("heading", own), ("habits", wished))
        return "\n".join(line for heading, its in sections if its for line in (sentence(profile, heading), *its))

    if len(whole := block(range(len(rules)), with_note=False)) <= max_chars:
        return whole, sorted(rules, key=lambda rule: -rule.strength)
    for with_note in (False, True):  # room is kept for the note only once a habit is left out
        fitting: list[int] = []
        for place in range(len(rules)):
            if len(block([*fitting, place], with_note=with_note)) <= max_chars:
                fitting.append(place)
        if sum(rules[place].category == HABIT for place in fitting) == habits:
            break
    text = block(fitting, with_note=True)
    shown = sorted((rules[place] for place in fitting), key=lambda rule: -rule.strength)
    return text if len(text) <= max_chars else "", shown


def left_out(rules: Iterable[Intention], profile: Profile) -> set[str]:
    """Return the ids of those of a pair's *rules* that are active, but for which the prompt block has no room."""
    active = [rule for rule in rules if rule.active]
    _, shown = prompt_block_of(active, profile, profile.reflection.prompt_chars)
    return {rule.id for rule in active} - {rule.id for rule in shown}
