"""Compares texts whatever their letter case and punctuation. Nothing here knows a language."""

import re
import unicodedata

_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"} | dict.fromkeys("'’‘`", ""))
_PUNCTUATION = re.compile(r"""[.,;:!?"“”„]+(?=\s|$)|(?<!\S)["“„]""")


def normalized(text: str) -> str:
    """Return *text* in lower case, with umlauts spelled out and without punctuation. Symbols stay, as C++ is not C.

    The ids of stored rules are made from this form, so it must not change.
    """
    folded = unicodedata.normalize("NFKC", text).casefold().translate(_SPELLED_OUT)
    return " ".join(_PUNCTUATION.sub(" ", folded).split())


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", normalized(text)))


def has_words_of(text: str, wanted: str) -> bool:
    """Whether *wanted* has words, and each of them occurs in *text*, if only as part of a longer one."""
    words, within = words_in(wanted), normalized(text)
    return bool(words) and all(word in within for word in words)


def has_passage(text: str, wanted: str) -> bool:
    """Whether *wanted* stands in *text* in one piece, whatever its letter case, spacing and punctuation."""
    passage, within = (normalized(each).replace(" ", "") for each in (wanted, text))
    return bool(passage) and passage in within
