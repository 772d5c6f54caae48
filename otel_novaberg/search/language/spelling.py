"""Matches a word in its many spellings: with or without umlauts, inflected, or mistyped."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

from otel_novaberg.support.spelling import UMLAUTS, fold, stem_in

_VARIANTS = UMLAUTS | str.maketrans({"’": "'", "`": "'", "\u00b4": "'", "\u00ad": None})
_SPELLED_UMLAUT = re.compile("(?<=[aou])(?<![ae]u)e")
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_INFIX = re.compile(
    "^(ab|an|auf|aus|bei|durch|ein|frei|her|hin|hinzu|mit|nach|um|vor|weiter|zu|zuruck)?(?:ge|zu)(?=.{4})"
)
WORD = re.compile(r"[^\W_]+")

_NOUN_ENDINGS = ("e", "s", "es", "en")
_ENDINGS = (*_NOUN_ENDINGS, "n", "er", "em", "ste", "sten", "ed", "d", "ing", "ly")
_ENGLISH_ENDINGS = ("s", "es", "ed", "d", "ing", "ly")
_VERB_ENDINGS = ("t", "et", "st", "est", "te", "ten", "test", "ete", "eten", "etest", "tes", "ter", "e")
_KEY_ROWS = ("qwertzuiop", "qwertyuiop", "asdfghjkl", "yxcvbnm", "zxcvbnm")
_VOWELS = set("aeiouy")
_LETTER_PATTERNS = {
    **{plain: f"(?:{plain}[e\u0308]?|{dotted})" for plain, dotted in zip("aou", "äöü", strict=True)},
    "ss": "(?:ss|ß)",
}


def folded(text: str) -> str:
    """Return *text* in lower case, with umlauts and ß spelled out and one kind of apostrophe."""
    return fold(text.translate(_VARIANTS)).translate(_VARIANTS)


def undotted(word: str) -> str:
    """Drop the e of spelled-out umlauts from a folded word, so that Dünger, Duenger and Dunger are the same."""
    return _SPELLED_UMLAUT.sub("", word)


def words_of(name: str) -> tuple[str, ...]:
    return tuple(WORD.findall(folded(name)))


def parts_of(name: str) -> tuple[str, ...]:
    """Split a name in code, such as getWeather, into its words."""
    return words_of(_CAMEL_HUMP.sub(" ", name))


@lru_cache(maxsize=4096)
def base_forms(word: str, language: str = "") -> tuple[str, ...]:
    """Return the words that an undotted *word* may be an inflection of, itself first. A researcher is no research."""
    forms = [word]
    for ending in _ENGLISH_ENDINGS if language == "en" else _ENDINGS:
        base = word.removesuffix(ending)
        if base != word and len(base) >= (3 if ending in (*_NOUN_ENDINGS, "ed") else 4):
            forms += [base, base + "e"] if ending == "ing" else [base]
            forms += [base[:-1]] if ending in ("ed", "ing") and base[-1] == base[-2] else []  # cancelled
    if word.endswith(("ies", "ied")):
        forms.append(word[:-3] + "y")
    for verb in dict.fromkeys((word, _INFIX.sub(r"\1", word))) if language != "en" else ():
        for ending in _VERB_ENDINGS:
            if verb.endswith(ending) and len(base := verb.removesuffix(ending)) >= 3:
                forms += [base + "en", base + "n"] if base.endswith(("el", "er")) else [base + "en"]
    return tuple(dict.fromkeys(forms))


@lru_cache(maxsize=4096)
def stems(word: str) -> tuple[str, ...]:
    """Return the stems that join escalate, escalated and escalation. Too coarse for any but a pipeline's own names."""
    found = [word if word.endswith(("er", "ers")) else stem_in("english", word)]
    if word.endswith(("en", "t", "ung")):
        verb = re.sub("^(ab|an|auf|aus|ein|frei|weiter|zu)?ge(?=.{5})|(?:ung(?:en)?|e?t)$", r"\1", word)
        found.append(stem_in("german", verb))
    return tuple(stem for stem in found if len(stem) >= 4)


def is_typo(typed: str, meant: str) -> bool:
    """Whether *typed* is a likely typo of *meant*. One different letter is not enough: Wartung is not Warnung."""
    if len(typed) < 4 or typed[0] != meant[0] or OSA.distance(typed, meant, score_cutoff=2) > 2:
        return False
    if OSA.distance(typed, meant) == 2:
        # Two typos in a participle make another verb too often: eingeschaltet, eingeschätzt.
        return len(typed) >= 11 and typed[:3] == meant[:3] and typed[-1] == meant[-1] and not _INFIX.match(typed)
    at = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant)))
    if len(typed) > len(meant):
        beside = typed[at - 1] + typed[at + 1 : at + 2]
        return len(meant) >= 5 and (typed[at] in beside or (len(meant) >= 7 and at < len(meant)))
    if len(typed) < len(meant):
        return len(typed) >= 6 or (len(typed) == 5 and meant[at] == meant[at - 1])
    if sorted(typed) == sorted(meant):
        return True
    letters = typed[at] + meant[at]
    neighbours = any(letters in row or letters[::-1] in row for row in (*_KEY_ROWS, "dt", "ck", "cz", "sz"))
    return len(typed) >= 9 or (len(typed) >= 7 and (neighbours or set(letters) <= _VOWELS))


def pattern_for(phrase: str, language: str) -> str:
    """Return a regular expression for *phrase* in any spelling and inflection. RE2 and Python read it alike."""
    *first, last = (undotted(word) for word in words_of(phrase))
    endings = (
        ("ern", "en", "er", "es", "e", "n", "s") if language == "de" else ("ies", "ing", "es", "ed", "s", "e", "y")
    )
    stem = next((base for ending in endings if (base := last.removesuffix(ending)) != last and len(base) >= 4), last)
    body = r"[\s_-]*".join(
        re.sub("ss|[aou]", lambda letter: _LETTER_PATTERNS[letter[0]], word) for word in (*first, stem)
    )
    letter, other = "[a-zäöüß]", "[^a-zäöüß]"
    start, end = rf"(?:^|{other}|\\n)", f"(?:e|e?[nrs]|ern|ed|ing|y|ies)?(?:$|{other})"
    if len(stem) >= 6 or not stem.isascii():
        return f"(?i){body}"
    if len(stem) >= 4 and language == "de":  # either end of a compound
        return f"(?i){start}{body}|{letter}{{4}}{body}{end}"
    return f"(?i){start}{body}{end}"
