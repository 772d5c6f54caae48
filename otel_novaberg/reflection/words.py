"""Finds the words of a German or English text that carry its subject, in any spelling and inflection."""

import re
import unicodedata

from otel_novaberg.support.spelling import fold, stem_in

_APOSTROPHE = re.compile("['’‘`]")
_SHORTEST = 3

NEGATION = re.compile(
    r"\b(?:nicht|nichts|nie|niemals|kein\w*|ohne|not|never|no|without|avoid|vermeide\w*|"
    r"(?:do|does|did|was|is|should|wo|ca|would)nt)\b"
)

_FUNCTION_WORDS = """
    aber alle allem allen aller alles als also auch auf aus bei beim bin bis bist bitte da dabei dafuer damit dann das
    dass davon dazu dem den denn der des dich die dies diese diesem diesen dieser dieses dir doch dort durch dein deine
    deinen deinem deiner eher ein eine einem einen einer eines einmal etwa etwas fuer ganz gar gegen gibt habe haben
    hast hat hatte hier ich ihm ihn ihr ihre immer ist jetzt kann kannst kein keine keinen keinem keiner koennte mal man
    mehr mein meine mich mir mit moechte muss nach nein nicht nichts nie niemals noch nun nur oder oft ohne schon sehr
    sein seine sich sie sind soll sollte ueber und uns unter viel vom von vor war waren was wegen weil wenn wer werden
    wie wieder wir wird wirklich wurde wurden zum zur
    about after again all also and any anymore are because been before being but can cant could did didnt does doesnt
    dont for from had has have her here him his how into isnt its just like may might more much must never not now off
    only onto our out over please really she should some such than that thats the their them then there these they think
    this those too under very want was wasnt were what when which while who why will with without wont would you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


def folded(text: str) -> str:
    """Return *text* in lower case, with umlauts spelled out and apostrophes dropped."""
    return _APOSTROPHE.sub("", fold(text))


def normalized(text: str) -> str:
    """Return *text* folded and without punctuation, to compare sentences. Symbols stay, as C++ is not C."""
    return " ".join(re.sub(r"""[.,;:!?"“”„]+(?=\s|$)|(?<!\S)["“„]""", " ", folded(text)).split())


def stems(text: str, ignoring: frozenset[str] = frozenset()) -> dict[str, str]:
    """Return each stem of *text* that is not in *ignoring*, with the first word that has it."""
    found: dict[str, str] = {}
    for word in dict.fromkeys(re.findall(r"[^\W\d_]+", _APOSTROPHE.sub("", unicodedata.normalize("NFKC", text)))):
        if len(form := folded(word)) >= _SHORTEST and form not in FUNCTION_WORDS:
            # Both stemmers run, as a model may give its reason in either language.
            found.setdefault(stem_in("german", stem_in("english", form)), word)
    return {stem: word for stem, word in found.items() if stem not in ignoring}
