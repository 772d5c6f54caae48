"""Folds the spelling of German and English words, and stems them.

Reflection makes stored ids from these forms, so they must not change.
"""

import unicodedata

import Stemmer

UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def fold(text: str) -> str:
    """Return *text* in lower case, with umlauts and ß spelled out."""
    return unicodedata.normalize("NFKC", text).casefold().translate(UMLAUTS)


def stem_in(language: str, word: str) -> str:
    """Return the stem of an `english` or `german` word. Each call makes a stemmer, as threads cannot share one."""
    return str(Stemmer.Stemmer(language, 0).stemWord(word))
