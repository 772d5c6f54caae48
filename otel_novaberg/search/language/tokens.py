"""Cuts a question into tokens: cues of the language, names of the pipeline, and words that are neither."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from otel_novaberg.model.record import TOOL
from otel_novaberg.search.language.lexicon import LONGEST_PHRASE, Lexicon, Meaning, Role
from otel_novaberg.search.language.phrases import Phrase, grammar, verbs
from otel_novaberg.search.language.spelling import base_forms, undotted

# What may stand in a compound beside a name: Antwortstil, Lieblingsstrategie, Stimmungsverlauf.
_COMPOUND_CUES = ("turn", "most", "course", "did", "node", "count", "why")
_COMPOUND_FILLERS = (
    *("gespraech", "wert", "werte", "log", "eintrag", "eintraege"),
    *("system", "pipeline", "grund", "gesamt"),
)
_SHORTEST_PART = 4


@dataclass(kw_only=True)
class Token:
    """A word or phrase. Its *cue* is its part in any question, such as `why`; its *meanings* are what it names.

    A word can have both, as "reply" has. With neither, it is unplaced.
    """

    text: str
    cue: str = ""
    meanings: Sequence[Meaning] = ()
    in_compound: bool = False

    @property
    def unplaced(self) -> bool:
        return not (self.cue or self.meanings)

    @property
    def role(self) -> Role | None:
        """The role of its likeliest meaning."""
        return self.meanings[0].role if self.meanings else None

    @property
    def roles(self) -> set[Role]:
        return {meaning.role for meaning in self.meanings}

    @property
    def names_a_call(self) -> bool:
        """Whether it names a tool or a model, or is a word for any of them."""
        return any(m.model or TOOL in m.keys or any(key == TOOL for key, _ in m.picks) for m in self.meanings)

    @property
    def is_a_thing(self) -> bool:
        """Whether it could be a condition by itself. A word for how something ended could not."""
        return self.role not in (None, Role.OUTCOME, Role.MANNER)


def tokens_of(words: Sequence[str], lexicon: Lexicon, language: str) -> Iterator[Token]:
    """Yield the tokens of *words*. The longest known phrase wins."""
    at = 0
    while at < len(words):
        for length in range(min(LONGEST_PHRASE, len(words) - at), 0, -1):
            if token := _known(tuple(words[at : at + length]), lexicon, language):
                yield token
                break
        else:
            yield from _unknown(words[at], lexicon, language)
        at += length


def _known(phrase: Phrase, lexicon: Lexicon, language: str) -> Token | None:
    cues = grammar().get(phrase, {})
    # A word of the grammar, such as "not", is a name only if it matches exactly, and never as an inflection.
    meanings = lexicon.exactly(phrase) if cues else lexicon.meanings(phrase, language)
    if not (cues or meanings):
        return None
    cue = cues.get(language) or next(iter(cues.values()), "")
    if cues and language not in cues and (meanings or cue in ("unreal", "others") or len(phrase[0]) > 2):
        # Only a loanword such as "Reply" keeps its cue from the other language. The English "war" is not German "war".
        cue = cue if cue in ("turn", "node", "count", "course", "most", "filler") and not meanings else ""
    return Token(text=" ".join(phrase), cue=cue, meanings=meanings)


def _unknown(word: str, lexicon: Lexicon, language: str) -> Iterator[Token]:
    if language == "de" and (cue := _undotted_cues().get(word)):
        yield Token(text=word, cue=cue)
    elif relatives := lexicon.relatives(word):
        yield Token(text=word, meanings=relatives)
    elif cue := _cue_of_verb(word, language):
        yield Token(text=word, cue=cue)
    else:
        yield from _compound(word, lexicon, language) or [Token(text=word)]


def _cue_of_verb(word: str, language: str) -> str:
    return next((verbs(language)[form] for form in base_forms(undotted(word)) if form in verbs(language)), "")


def _compound(word: str, lexicon: Lexicon, language: str) -> list[Token]:
    """Split a compound: Tribunalwarnung is two names, and in Düngerwarnung the first part stays unplaced."""
    if word.startswith("meist") and _cue_of_verb(word.removeprefix("meist").rstrip("enrs"), language):
        return [Token(text=word, cue="most")]
    partly: list[Token] = []
    for cut in range(3, min(len(word) - 2, 40)):
        if not (head := _part(word[cut:], lexicon, language)):
            continue
        for front in dict.fromkeys((word[:cut], word[:cut].removesuffix("s"), word[:cut] + "e")):
            if (first := _part(front, lexicon, language)) and (first.meanings or head.meanings):
                return [first, head]
        if not partly and cut >= _SHORTEST_PART and head.role is Role.EVENT:
            partly = [Token(text=word[:cut], in_compound=True), head]
    return partly


def _part(word: str, lexicon: Lexicon, language: str) -> Token | None:
    token = _known((word,), lexicon, language)
    if token and token.cue:
        fits = len(word) >= _SHORTEST_PART and (token.cue in _COMPOUND_CUES or word in _COMPOUND_FILLERS)
        return Token(text=word, cue=token.cue) if fits else None
    return token if token and token.meanings else None


@cache
def _undotted_cues() -> dict[str, str]:
    """Return the German cues by their spelling without umlauts, for those who type "haufig" and "fur"."""
    return {undotted(phrase[0]): cues["de"] for phrase, cues in grammar().items() if len(phrase) == 1 and "de" in cues}
