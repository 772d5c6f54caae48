"""Compares habits by their words: whose situations are alike, whose actions conflict, and which a message concerns."""

from otel_novaberg.reflection.words import NEGATION, folded, normalized, stems

_ALIKE = 0.6  # of the words that two texts have between them
_SHORTEST_PART = 5  # "sprichst" is in "ansprichst"
# A situation of these words alone is any message.
_ANY_REPLY = stems(
    """antwortest antworte Antwort Antworten sprichst spreche sprechen ansprichst redest reden anredest schreibst
    schreibe schreiben frage fragst sagst unterhalten chatten
    answer answers reply respond talk speak write chat address ask say"""
).keys()
# Of each group, at most one side can hold.
_OPPOSITES = [
    [stems(side).keys() for side in group.split("/")]
    for group in (
        "duzen duze duz / siezen sieze siez",
        "kurz kürzer knapp knapper short shorter brief concise / lang länger ausführlich ausführlicher long longer "
        "detailed",
        "deutsch german / englisch english / französisch french / spanisch spanish",
        "förmlich formell formal / locker lässig casual informal",
        "metrisch metric Celsius / imperial Fahrenheit",
    )
]


def alike(one: str | None, other: str | None) -> bool:
    """Whether two situations are much the same."""
    if not (one and other) or _is_negated(one) != _is_negated(other):
        return False
    if is_any_reply(one) and is_any_reply(other):
        return True
    first, second = (set(stems(text)) - _ANY_REPLY for text in (one, other))
    shared = sum(any(_is_related(word, its) for its in second) for word in first)
    return normalized(one) == normalized(other) or shared > _ALIKE * (len(first) + len(second) - shared)


def conflict(one: str, other: str) -> bool:
    """Whether two actions cannot both hold, as far as their words tell."""
    first, second = set(stems(one)), set(stems(other))
    if _is_negated(one) != _is_negated(other):
        return bool((first & second) - _ANY_REPLY)
    for group in _OPPOSITES:
        own, its = ({place for place, side in enumerate(group) if words & side} for words in (first, second))
        if own and its and own.isdisjoint(its):
            return not _is_negated(one)
    return False


def is_any_reply(when: str) -> bool:
    return stems(when).keys() <= _ANY_REPLY


def concerns(when: str, message: str) -> bool:
    """Whether the situation may have come up in *message*."""
    said = stems(message)
    return is_any_reply(when) or any(_is_related(word, its) for word in stems(when).keys() - _ANY_REPLY for its in said)


def _is_related(one: str, other: str) -> bool:
    return one == other or (min(len(one), len(other)) >= _SHORTEST_PART and (one in other or other in one))


def _is_negated(text: str) -> bool:
    return bool(NEGATION.search(folded(text)))
