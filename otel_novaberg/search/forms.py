"""The exact forms: whole sentences whose slots take the log's own names. They are all that is read without a model.

Every word must be consumed. Nothing is stemmed, corrected or skipped, and a sentence that fits in two ways is declined.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from difflib import SequenceMatcher
from functools import cache
from itertools import islice, product
from typing import Any

from pydantic import ValidationError

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL
from otel_novaberg.query.names import Names
from otel_novaberg.query.periods import UnknownPeriod, read_period
from otel_novaberg.search.form_table import FORMS, LANGUAGES
from otel_novaberg.search.query import BY_KEY, Ask, Query, Scope

Words = tuple[str, ...]
Meaning = Mapping[str, Any]  # fields of a condition, or of the query

_PART = re.compile(r"<(\w+)>|\(([^)]*)\)|\[([^\]]*)\]|([^\s?]+)")
_MAX_WORDS = 24
_MAX_BARE_NAMES = 3
_OFFERED = 3
_SCOPES = {
    "in this conversation": Scope.CONVERSATION,
    "in diesem gespräch": Scope.CONVERSATION,
    "in the previous conversation": Scope.PREVIOUS_CONVERSATION,
    "im vorigen gespräch": Scope.PREVIOUS_CONVERSATION,
}
_FAILED = ("failed", "fehlgeschlagen")


class FormReader:
    """Reads the forms with one log's *names*, and with the vocabulary of its *profiles*."""

    def __init__(self, names: Names, profiles: Sequence[Profile], now: datetime) -> None:
        self._names, self._now = names, now
        self._language = profiles[0].language
        self._objections = {key: its for each in profiles for key, its in each.reflection.objections.items()}
        self._slots: defaultdict[str, dict[Words, list[Meaning]]] = defaultdict(dict)
        self._spellings: dict[Words, str] = {}
        self._add_names(profiles)
        self._add_vocabulary(profiles)

    def read(self, question: str, *, or_bare_names: bool = True) -> Query | None:
        """Return the query of the one form that *question* fits, or None."""
        if not 0 < len(words := _words(question)) <= _MAX_WORDS:
            return None
        fits = [
            self._query(form.meaning, meanings, language)
            for form in FORMS
            for language in LANGUAGES
            for meanings in self._fits(_parts(getattr(form, language)), words)
        ]
        if or_bare_names and not any(fits):
            patterns = (_parts("<name> " * count + "<period>") for count in range(1, _MAX_BARE_NAMES + 1))
            fits = [self._query({}, each, self._language) for parts in patterns for each in self._fits(parts, words)]
        queries = set(filter(None, fits))
        if len(queries) != 1:
            return None
        query, as_typed = queries.pop(), {word.lower(): word for word in question.strip().rstrip("?!").split()}
        about = tuple(as_typed.get(subject, subject) for subject in query.first.about)
        return query.but(where=(query.first.but(about=about),)) if about else query

    def offers(self, question: str, language: str) -> list[str]:
        """Return up to three questions that can be answered, those most like *question* first."""
        asked = " ".join(words := _words(question[:200]))
        fillings = {
            slot: sorted(known, key=lambda name: name[0] not in words)[:1] for slot, known in self._slots.items()
        }
        written = [text for form in FORMS for text in self._written(getattr(form, language), fillings)]
        written.sort(key=lambda text: -SequenceMatcher(None, asked, text.lower()).ratio())
        return list(islice(filter(self._can_be_answered, written), _OFFERED))

    def _can_be_answered(self, question: str) -> bool:
        query = self.read(question)
        if query is None or query.kind is Ask.NEVER:  # which needs to know what was on offer
            return False
        return self._names.records_calls or not query.completed().first.tool

    def _written(self, pattern: str, fillings: Mapping[str, list[Words]]) -> Iterator[str]:
        """Yield the plainest sentence of a form, if the log has a name for each of its slots."""
        choices = [
            [self._spellings[name] for name in fillings.get(slot, ())] if slot else [(either or word).split("|")[0]]
            for slot, either, optional, word in _PART.findall(pattern)
            if slot != "period" and not optional
        ]
        yield from (" ".join(parts) + "?" for parts in product(*choices) if parts)

    def _fits(self, parts: Sequence[str | Sequence[Words]], words: Words) -> Iterator[list[Meaning]]:
        """Yield the meanings of the slots, for each way in which *parts* consume all of *words*."""
        if not parts:
            yield from [] if words else [[]]
        elif isinstance(slot := parts[0], str):
            for size in range(len(words) + 1):
                for meaning in self._meanings(slot, words[:size]):
                    yield from ([meaning, *rest] for rest in self._fits(parts[1:], words[size:]))
        else:
            for phrase in parts[0]:
                yield from self._fits(parts[1:], words[len(phrase) :]) if words[: len(phrase)] == phrase else ()

    def _meanings(self, slot: str, words: Words) -> Sequence[Meaning]:
        text = " ".join(words)
        if slot == "word":
            return [{"word": (text,)}] if len(words) == 1 and text.isalnum() else []
        if slot == "about":  # an id, so that no ordinary word is taken for one
            return [{"about": (text,)}] if len(words) == 1 and any(map(str.isdigit, text)) else []
        if slot != "period":
            return self._slots[slot].get(words, ()) if slot in self._slots else ()
        if not text or text in _SCOPES:
            return [{"scope": _SCOPES[text]} if text else {}]
        with suppress(UnknownPeriod):
            read_period(text, self._now)
            return [{"period": text}]
        return []

    def _query(self, own: Meaning, meanings: Sequence[Meaning], language: str) -> Query | None:
        """Return the query of a form's *own* meaning and those of its slots, or None if they do not fit together."""
        fields = dict(own)
        if fields.pop("objection", False):
            if not self._objections:
                return None
            fields |= {"key": tuple(self._objections), "value": tuple(set().union(*self._objections.values()))}
        for name, value in (item for meaning in meanings for item in meaning.items()):
            if fields.setdefault(name, value) != value:
                return None
        if any(key not in self._names.values for key in fields.get("key", ())):
            return None
        if fields.get("group_by") == BY_KEY:
            fields["group_by"] += fields["key"][0]
        of_the_query = {name: fields.pop(name) for name in list(fields) if name in Query.model_fields}
        fields["value"] = sorted(fields.get("value", ()))
        try:
            return Query.model_validate({"where": [fields], "language": language, **of_the_query})
        except ValidationError:
            return None

    def _add_names(self, profiles: Sequence[Profile]) -> None:
        names = self._names
        needs_key = {key for profile in profiles for key in profile.vocabulary.needs_key}
        manners = {key for profile in profiles for key in profile.vocabulary.manner or profile.dimensions} - {TOOL}
        for slot, known in (("tool", names.tools), ("node", names.nodes)):
            for name in known:
                self._add((slot, "name"), name, {slot: (name,)})
        for word in _FAILED:
            self._add(("name",), word, {"status": ("failed",)})
        for key, values in names.values.items():
            self._add(("key", "name") if key != TOOL else (), key, {"key": (key,)})
            for value in values:
                self._add(("value",), value, {"value": (value,)})
                slots = ["name"] * (key not in needs_key and key != TOOL) + ["manner"] * (key in manners)
                self._add(slots, value, {"key": (key,), "value": (value,)})

    def _add_vocabulary(self, profiles: Sequence[Profile]) -> None:
        """Add the profiles' own words. One of them replaces a name that is spelled alike."""
        replaced: set[tuple[str, Words]] = set()
        for term in (term for profile in profiles for term in profile.vocabulary.terms):
            fields = {"node": (term.node,), "key": (term.key,), "value": tuple(term.values)}
            meaning = {name: value for name, value in fields.items() if any(value)}
            slots = ["name", "event" if term.event else "", "value" if term.values else "key" if term.key else "node"]
            slots += ["manner"] if term.values and not term.node else []
            for slot, word in product(filter(None, slots), (*term.de, *term.en)):
                if (slot, _words(word)) not in replaced:
                    replaced.add((slot, _words(word)))
                    self._slots[slot].pop(_words(word), None)
                self._add((slot,), word, meaning)

    def _add(self, slots: Sequence[str], name: str, meaning: Meaning) -> None:
        if words := _words(name):
            self._spellings.setdefault(words, name)
            for slot in slots:
                self._slots[slot].setdefault(words, []).append(meaning)


def _words(text: str) -> Words:
    return tuple(unicodedata.normalize("NFC", text).lower().strip().rstrip("?!").split())


@cache
def _parts(pattern: str) -> Sequence[str | Sequence[Words]]:
    """Return the parts of a form: the name of a slot, or the phrases of which one must stand there."""
    return [
        slot or [_words(phrase) for phrase in (either or word or f"{optional}|").split("|")]
        for slot, either, optional, word in _PART.findall(pattern)
    ]
