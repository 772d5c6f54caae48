"""A file as lines of text: unpacked, decoded, and never longer than the limit."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

from otel_novaberg.model.errors import NovabergError

HEAD_BYTES = 256 * 1024

# Each system call restarts another thread's wait for the interpreter, so small reads starve the one that stores.
_READ_BYTES = 2 * 1024 * 1024
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"PGDMP": "an archive of pg_dump. Export the table as CSV",
    b"BZh9": "packed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or use gzip",
}
_SHOWN_CHARS = 1000
_UNDECODED = re.compile("[\udc80-\udcff]")


class Unreadable(NovabergError):
    """The file, or the rest of it, cannot be read. The message continues a sentence that starts with its name."""


@dataclass(frozen=True, slots=True)
class Bad:
    """Text that is no row."""

    text: str
    cause: str


class Text:
    """Reads *file* once, from start to end, so that a pipe works too. `head` shows how it starts."""

    def __init__(self, file: BinaryIO, line_bytes: int) -> None:
        self.line_bytes = line_bytes
        head = file.read(HEAD_BYTES)
        if head.startswith(_GZIP):
            file = cast(BinaryIO, gzip.GzipFile(fileobj=io.BufferedReader(_Resumed(head, file))))
            head = _Resumed(b"", file).first(HEAD_BYTES)
        for magic, what in _OTHER_FORMATS.items():
            if head.startswith(magic):
                raise Unreadable(f"is {what}.")
        wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding, errors = ("utf-16", "replace") if wide else ("utf-8-sig", "surrogateescape")
        self.head = head.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
        self._stream = io.TextIOWrapper(io.BufferedReader(_Resumed(head, file)), encoding, errors)
        self._known_to_be_unicode = wide or head.startswith(codecs.BOM_UTF8)

    def lines(self) -> Iterator[tuple[int, str | Bad]]:
        """Yield each line with its number. Every kind of line end has become a line feed."""
        read, limit = self._stream.readline, self.line_bytes
        number = 0
        while line := read(limit + 1):
            number += 1
            if len(line) <= limit and line.isascii():
                yield number, line
                continue
            yield number, self.checked(line)
            while not line.endswith("\n") and (line := read(HEAD_BYTES)):
                pass  # the rest of a line that is too long

    def read(self, chars: int) -> str:
        """Return more of the file, whatever its lines. Pass each row in it to `checked`."""
        return self._stream.read(chars)

    def checked(self, text: str) -> str | Bad:
        try:
            size = len(text.encode())
            self._known_to_be_unicode |= size > len(text)
        except UnicodeEncodeError:
            data = text.encode(errors="surrogateescape")
            if self._known_to_be_unicode or not _UNDECODED.sub("", text).isascii():
                return Bad(data[: self.line_bytes].decode(errors="backslashreplace"), "it is not valid UTF-8")
            # What Excel and Notepad call "ANSI".
            text, size = data.decode("cp1252", "replace"), len(data)
        return self.too_long(text) if size - text.endswith("\n") > self.line_bytes else text

    def too_long(self, text: str) -> Bad:
        return Bad(
            text[:_SHOWN_CHARS],
            f"it is longer than the limit of {self.line_bytes:,} bytes (NOVABERG_LIMITS__IMPORT_LINE_BYTES)",
        )


class _Resumed(io.RawIOBase):
    """*file*, with the bytes that were already taken from it put back."""

    def __init__(self, taken: bytes, file: BinaryIO) -> None:
        self._taken = io.BytesIO(taken)
        self._read = getattr(file, "read1", file.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if size := self._taken.readinto(buffer):
            return size
        try:
            self._taken = io.BytesIO(self._read(_READ_BYTES))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise Unreadable(f"is a damaged or incomplete gzip file ({error}).") from None
        return self._taken.readinto(buffer)

    def first(self, size: int) -> bytes:
        """Read up to *size* bytes. Damage after the first byte is left for the next reader to meet."""
        data = bytearray()
        try:
            while len(data) < size and (more := self.read(size - len(data))):
                data += more
        except Unreadable:
            if not data:
                raise
        return bytes(data)
