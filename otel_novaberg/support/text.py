"""Turns bytes into text, and makes text safe to encode."""

import codecs
from pathlib import Path

from otel_novaberg.model.errors import UsageError


def read_text(path: Path, max_bytes: int) -> str:
    """Read a file as a person has saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    return decoded(data)


def decoded(data: bytes) -> str:
    """Notepad offers UTF-8 with or without a byte order mark, UTF-16, and "ANSI"."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def encodable(text: str) -> str:
    """Return *text* as a plain `str`, with each lone surrogate spelled out, as UTF-8 has none."""
    if type(text) is str and text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()
