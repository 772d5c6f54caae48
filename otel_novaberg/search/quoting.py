"""Quotes stored text for a prompt: on one line, in quotation marks, with nothing that could open a block."""

import re
import unicodedata

_NAME = re.compile(r"[\w./+-]{1,64}")
_HARMLESS = str.maketrans('[]<>{}"“”„`#|', "()()()''''' /")
# A host reads markers such as "TOOL:" or "ERGEBNIS:" anywhere in a line.
_MARKER = re.compile(r"(?<=[A-ZÄÖÜ]{4})\s*:|(?i:(?<=system)|(?<=assistant)|(?<=human)|(?<=user)|(?<=tool))\s*:")
_TAG = re.compile(r"(?:\[(?=/?[A-ZÄÖÜ_ -]{3,40}\])|<)([/|]?[\w |-]{1,40})[\]>]")
_ROLE = re.compile(r"\b([A-ZÄÖÜ]{4,20}|(?i:system|assistant|human))\s*:")


def quoted(text: object, max_chars: int = 160) -> str:
    plain = unicodedata.normalize("NFKC", str(text)[: 4 * max_chars])
    plain = "".join(" " if unicodedata.category(char)[0] in "CZ" else char for char in plain)
    plain = " ".join(_MARKER.sub(" -", plain.translate(_HARMLESS)).split())
    return f'"{plain[: max_chars - 1]}…"' if len(plain) > max_chars else f'"{plain}"'


def inert(text: str) -> str:
    """Return *text* on one line, without a tag, a section's heading or a role's marker. All else stays as it is."""
    line = "".join(" " if unicodedata.category(char) in ("Cc", "Zl", "Zp") else char for char in text)
    return " ".join(_ROLE.sub(r"\1 -", _TAG.sub(r"(\1)", line)).split())


def name(value: object) -> str:
    """Return a stored value for an answer: as it is if it is a plain name, and else quoted."""
    if isinstance(value, list):
        return "+".join(map(name, value[:8])) + ("+…" if len(value) > 8 else "") or "-"
    text = str(value).lower() if isinstance(value, bool) else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if _NAME.fullmatch(text) else quoted(text, 64)
