"""Turns the bytes of a user's file into text, and makes text safe to encode."""

import codecs
import json
from pathlib import Path

from otel_novaberg.model.errors import UsageError

ENCODING_ADVICE = "Save it as UTF-8, or name its encoding, as in --encoding cp1252 for Windows-1252."


def codec_for(head: bytes, encoding: str | None) -> str:
    """Return the codec of a file that starts with *head*: the Unicode form that it shows, else *encoding* or UTF-8."""
    found = json.detect_encoding(head)
    return encoding if encoding and found == "utf-8" else found


def read_text(path: Path, max_bytes: int, *, truncate: bool = False, encoding: str | None = None) -> str:
    """Return a user's file as text, with line feeds. Past *max_bytes* it is refused, or with *truncate* cut.

    A caller that offers `--encoding` passes it as *encoding*, so that a refusal names the flag only where there is one.
    """
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes and not truncate:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    codec, advice = codec_for(data, encoding), ENCODING_ADVICE if encoding else "Save it as UTF-8."
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data, final=len(data) <= max_bytes)
    except UnicodeError:
        raise UsageError(f"{path} is not valid {codec.upper()}. {advice}") from None
    if "\0" in text:
        raise UsageError(f"{path} is not plain text. {advice}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encodable(text: str) -> str:
    """Return *text* as a plain `str`, with each lone surrogate spelled out, as UTF-8 has none."""
    if type(text) is str and text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()
