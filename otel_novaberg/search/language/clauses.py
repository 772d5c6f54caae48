"""Cuts a question into one clause for each condition: at "and", "without", "before" and "after"."""

from collections.abc import Sequence
from typing import NamedTuple

from otel_novaberg.search.language.lexicon import Role
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import NotUnderstood

_LINKS = {
    **dict.fromkeys(("but", "aber", "jedoch"), "and"),
    **dict.fromkeys(("without", "ohne"), "without"),
    # These two are mostly parts of a verb or a period, so the word lists have them as fillers.
    "vor": "before",
    "nach": "after",
}
_THEN = ("then", "afterwards", "afterward", "dann", "danach", "anschliessend", "daraufhin", "hinterher")
_NEGATIONS = ("not", "without", "nothing", "never")


class Clause(NamedTuple):
    tokens: Sequence[Token]
    link: str = ""  # how it is joined to the first clause: and, without, before or after

    @property
    def names(self) -> list[Token]:
        return [token for token in self.tokens if token.meanings]

    @property
    def negations(self) -> list[Token]:
        return [token for token in self.tokens if token.cue in _NEGATIONS]


def clauses_of(tokens: Sequence[Token]) -> list[Clause]:
    """Return one clause, or two where a link stands between two things. With more links, the question is refused."""
    cuts = [cut for at in range(len(tokens)) if (cut := _cut(tokens, at))]
    if len(cuts) > 1 or (not cuts and any(token.cue in ("before", "after") for token in tokens)):
        raise NotUnderstood("two_things", *(token.text for token in tokens if token.meanings))
    return cuts[0] if cuts else [Clause(tokens)]


def _cut(tokens: Sequence[Token], at: int) -> list[Clause] | None:
    token = tokens[at]
    link = token.cue if token.cue in ("and", "before", "after") else _LINKS.get(token.text, "")
    first, second = Clause(tokens[:at]), Clause(tokens[at + 1 :], link)
    if not link or token.meanings or not second.names:
        return None
    if not first.names and link != "and" and len(things := [name for name in second.names if name.is_a_thing]) == 2:
        # German puts the verb last: "Hast du ohne Suche gebucht?"
        end = next(place for place, other in enumerate(second.tokens) if other is things[0]) + 1
        first, second = Clause([*first.tokens, *second.tokens[end:]]), Clause(second.tokens[:end], link)
    if not all(any(name.is_a_thing for name in clause.names) for clause in (first, second)):
        return None
    # "Did the tribunal run without objections?" is about one thing.
    if link in ("without", "before", "after") and token.cue not in ("before", "after") and _is_a_node(first):
        return None
    if link == "and" and any(other.text in _THEN for other in second.tokens):
        second = second._replace(link="before")
    return [first, second]


def _is_a_node(clause: Clause) -> bool:
    return all(name.role is Role.NODE for name in clause.names)
