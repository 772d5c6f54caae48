"""Loads from `words/` the words that any question is made of, and the sentences of an answer."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from otel_novaberg.search.language.spelling import undotted, words_of

LANGUAGES = ("de", "en")

Phrase = tuple[str, ...]


@cache
def _file(name: str) -> Mapping[str, Any]:
    return tomllib.loads((files(__package__) / "words" / f"{name}.toml").read_text(encoding="utf-8"))


def _listed(words: str) -> list[str]:
    return [word.strip() for word in words.split(",") if word.strip()]


@cache
def grammar() -> Mapping[Phrase, Mapping[str, str]]:
    """Return the cue of each word or phrase that names nothing in a pipeline, for each language that has it."""
    cues: dict[Phrase, dict[str, str]] = {}
    for language in LANGUAGES:
        for cue, words in _file(language)["cues"].items():
            for word in _listed(words):
                cues.setdefault(words_of(word), {})[language] = cue
    return cues


@cache
def verbs(language: str) -> Mapping[str, str]:
    """Return each verb's cue, by its infinitive without umlauts. The cue holds in any regular inflection."""
    return {undotted(verb): cue for cue, words in _file(language)["verbs"].items() for verb in _listed(words)}


@cache
def rewrites() -> list[tuple[str, re.Pattern[str], str]]:
    """Return each language's replacements, which remove polite phrases and join the separated parts of a phrase."""
    return [
        (language, re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.VERBOSE), replacement)
        for language in LANGUAGES
        for pattern, replacement in _file(language)["rewrites"]
    ]


@cache
def gate_pattern(name: str) -> re.Pattern[str]:
    """Return what finds one kind of word in a message, in either language."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(_file('gate')[name])})(?!\w)", re.VERBOSE)


def glossary(table: str) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Yield each entry of a table of the glossary, with its words by language."""
    for name, (german, english) in _file("glossary")[table].items():
        yield name, {"de": _listed(german), "en": _listed(english)}


def say(language: str, sentence: str, /, **values: object) -> str:
    return str(_file("sentences")[sentence][LANGUAGES.index(language)].format(**values))
