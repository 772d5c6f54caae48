"""Turns the bytes of a user's file into text, and makes text safe to encode."""

import codecs
import re
from pathlib import Path

from otel_novaberg.model.errors import UsageError

ENCODING_NAMES = "UTF-8, UTF-16 or Windows-1252"

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Windows-1252 accepts almost any byte, so it would turn the umlauts, quotes and emoji of damaged UTF-8 into nonsense.
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|\xef\xbb\xbf|\xf0\x9f")


def detect_encoding(data: bytes) -> str | None:
    """Return the name of the codec for *data*, or None if it is text in none of the encodings that we read."""
    # The detector takes 30 MB of memory, which an agent with a plain profile need not pay.
    if data.isascii() and b"\0" not in data:
        return "ascii"
    import chardet

    return chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False)["encoding"]


def decode(data: bytes, encoding: str | None, *, final: bool = True) -> str:
    """Decode *data* strictly. Unless it is *final*, it may end in the middle of a character.

    The message of the `UsageError` continues a sentence that starts with "it is".
    """
    if encoding is None:
        raise UsageError(f"not plain text in {ENCODING_NAMES}")
    if encoding == "cp1252" and _UTF8_CHARACTER.search(data):
        raise UsageError("in a mix of UTF-8 and another encoding")
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data, final)
    except UnicodeError:
        raise UsageError(f"not valid {encoding.upper().removesuffix('-SIG')}") from None


def read_text(path: Path, max_bytes: int, *, truncate: bool = False) -> str:
    """Return a user's file as text, with line feeds. Past *max_bytes* it is refused, or with *truncate* cut."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes and not truncate:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    try:
        text = decode(data, detect_encoding(data), final=len(data) <= max_bytes)
    except UsageError as error:
        raise UsageError(f"{path} is {error}. Save it as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{path} is not plain text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encodable(text: str) -> str:
    """Return *text* as a plain `str`, with each lone surrogate spelled out, as UTF-8 has none."""
    if type(text) is str and text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()
