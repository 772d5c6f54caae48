"""Maps words to the nodes, keys, values and events that they name in one pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import product

from rapidfuzz import process
from rapidfuzz.distance import OSA

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.profile_tables import Term
from otel_novaberg.model.record import TOOL
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.language import calendar_words
from otel_novaberg.search.language.phrases import Phrase, glossary, grammar
from otel_novaberg.search.language.spelling import base_forms, is_typo, parts_of, stems, undotted, words_of
from otel_novaberg.search.query import Pick

LONGEST_PHRASE = 5

Words = Mapping[str, Sequence[str]]  # by language; a name in code has none


class Role(IntEnum):
    """What kind of thing a word names. Of a word's meanings, the one listed first here is the likeliest."""

    EVENT = 1
    KEY = 2
    NODE = 3
    AGENT = 4
    OUTCOME = 5
    VALUE = 6
    MANNER = 7


@dataclass(frozen=True, kw_only=True)
class Meaning:
    role: Role
    node: str = ""
    keys: tuple[str, ...] = ()
    picks: tuple[Pick, ...] = ()
    outcomes: tuple[str, ...] = ()
    agent: str = ""
    model: str = ""  # or "*" for any
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    language: str = field(default="", compare=False)  # of the word
    loose: bool = field(default=False, compare=False)  # the word is only a relative of the name


class Lexicon:
    def __init__(self, profile: Profile, catalog: Catalog) -> None:
        self.profile = profile
        self.catalog = catalog
        self._meanings: dict[Phrase, list[Meaning]] = {}
        self._by_stem: dict[str, list[Meaning]] = {}
        self._spellings = {word for phrase in grammar() for word in phrase} | calendar_words.WORDS
        for term in profile.vocabulary.terms:
            self._add(_meaning_of(term), {"de": term.de, "en": term.en})
        self._add_events()
        self._add_names()
        self._first_words = {phrase[0] for phrase in self._meanings}
        self._spelling_list = sorted(self._spellings)

    def exactly(self, phrase: Phrase) -> list[Meaning]:
        return self._meanings.get(tuple(map(undotted, phrase)), [])

    def meanings(self, phrase: Phrase, language: str = "") -> list[Meaning]:
        """Return what *phrase* may mean in any inflection of *language*, the likeliest first."""
        forms = [base_forms(undotted(word), language) for word in phrase]
        if self._first_words.isdisjoint(forms[0]):
            return []
        if len(phrase) > 3:
            return self.exactly(phrase)
        found = [meaning for form in product(*forms) for meaning in self._meanings.get(form, ())]
        return sorted(dict.fromkeys(found), key=lambda meaning: (meaning.loose, meaning.role))

    def relatives(self, word: str) -> list[Meaning]:
        return [meaning for stem in stems(undotted(word)) for meaning in self._by_stem.get(stem, ())]

    def respelled(self, word: str) -> str | None:
        """Return the word that was meant, if *word* is a typo of it."""
        for form in base_forms(word):
            near = process.extract(form, self._spelling_list, scorer=OSA.distance, score_cutoff=2, limit=8)
            for meant, _, _ in near:
                if meant != form and (form == word or len(form) >= 7) and is_typo(form, meant):
                    return meant
        return None

    def _add(self, meaning: Meaning, words: Words) -> None:
        if meaning.role in (Role.EVENT, Role.OUTCOME):
            meaning = replace(meaning, labels={language: names[0] for language, names in words.items() if names})
        for language, names in words.items():
            for name in names:
                self._add_phrase(words_of(name), replace(meaning, language=language))

    def _add_phrase(self, phrase: Phrase, meaning: Meaning) -> None:
        if not 0 < len(phrase) <= LONGEST_PHRASE:
            return
        self._spellings.update(phrase)
        known = self._meanings.setdefault(tuple(map(undotted, phrase)), [])
        if meaning not in known:
            known.append(meaning)
        elif known[at := known.index(meaning)].language != meaning.language and meaning.language:
            known[at] = replace(known[at], language="" if known[at].language else meaning.language)

    def _add_events(self) -> None:
        for outcomes, words in glossary("outcomes"):
            self._add(Meaning(role=Role.OUTCOME, outcomes=tuple(outcomes.split())), words)
        events = dict(glossary("events"))
        caller = next((term for term in self.profile.vocabulary.terms if term.key == TOOL), None)
        if TOOL in self.catalog.keys:
            any_tool = Meaning(role=Role.EVENT, node=(caller and caller.node) or "", keys=(TOOL,))
            self._add(
                any_tool,
                {
                    language: words + (events["lookup"][language] if caller else [])
                    for language, words in events["tool_call"].items()
                },
            )
        if self.catalog.models and "model" not in self.catalog.keys:
            self._add(Meaning(role=Role.EVENT, model="*"), events["model_call"])
        for ending, words in glossary("endings") if not self.catalog.lacks_calls else ():
            # A value of the same name, such as the verdict "rejected", comes first unless a tool is named.
            self._add(Meaning(role=Role.OUTCOME, outcomes=(ending,), loose=True), words)
        if objections := self.profile.reflection.objections:
            picks = tuple((key, value) for key, values in objections.items() for value in values)
            self._add(Meaning(role=Role.EVENT, picks=picks), events["objection"])
        manner = self.profile.vocabulary.manner or tuple(self.profile.dimensions)
        self._add(Meaning(role=Role.MANNER, keys=tuple(manner)), events["manner"])

    def _add_names(self) -> None:
        synonyms: dict[Phrase, list[Words]] = {}
        for entry, listed in glossary("names"):
            for head in {words_of(name) for name in (entry, listed["de"][0], listed["en"][0])}:
                synonyms.setdefault(head, []).append(listed)
        nodes = {"".join(words_of(node)) for node in self.catalog.nodes}
        for name, meaning in self._names():
            for others in synonyms.get(words_of(name), ()):
                # A node that is called "handoff" has the first claim to that word.
                taken = set() if meaning.role is Role.NODE or name == TOOL else nodes - {"".join(words_of(name))}
                free = {
                    language: [word for word in words if "".join(words_of(word)) not in taken]
                    for language, words in others.items()
                }
                self._add(meaning, free)
            for phrase in (words_of(name), parts_of(name), ("".join(words_of(name)),)):
                if len("".join(phrase)) > 1 and not "".join(phrase).isdigit():
                    self._add_phrase(phrase, meaning)
            self._add_relatives(name, replace(meaning, loose=True))

    def _add_relatives(self, name: str, meaning: Meaning) -> None:
        """Let related words mean a name, such as "escalation" for `escalate`."""
        parts = parts_of(name)
        dimension = self.profile.dimensions.get(meaning.picks[0][0]) if meaning.picks else None
        if len(parts) == 1 and not (dimension and dimension.variety):
            for stem in stems(undotted(parts[0])):
                self._by_stem.setdefault(stem, []).append(meaning)

    def _names(self) -> Iterable[tuple[str, Meaning]]:
        for node in self.catalog.nodes:
            aliases = self.profile.nodes[node].aliases if node in self.profile.nodes else ()
            for name in (node, node.rpartition("/")[2], *aliases):
                yield name, Meaning(role=Role.NODE, node=node)
        for agent in self.catalog.agents:
            yield agent, Meaning(role=Role.AGENT, agent=agent)
        for model in self.catalog.models:
            yield model, Meaning(role=Role.EVENT, model=model)
        for key in self.catalog.keys:
            yield key, Meaning(role=Role.KEY, keys=(key,))
        for key, value in self.catalog.picks:
            yield value, Meaning(role=Role.VALUE, picks=((key, value),))
        for key, dimension in self.profile.dimensions.items():
            for alias, value in dimension.aliases.items():
                if len(alias) > 2:  # a short code such as "Im" or "So" is also an everyday word
                    yield alias, Meaning(role=Role.VALUE, picks=((key, value),))


def _meaning_of(term: Term) -> Meaning:
    role = Role.EVENT if term.event else Role.VALUE if term.values else Role.KEY if term.key else Role.NODE
    return Meaning(
        role=role,
        node=term.node or "",
        keys=(term.key,) if term.key and not term.values else (),
        picks=tuple((term.key or "", value) for value in term.values),
    )
