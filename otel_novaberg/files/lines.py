"""Reads a file or a pipe as lines of text: unpacked, decoded, and never longer than the limit."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.support.text import decode, detect_encoding

HEAD_BYTES = 256 * 1024

# Each system call restarts another thread's wait for the interpreter, so small reads starve the one that stores.
_READ_BYTES = 2 * 1024 * 1024
# Enough to show a byte order mark or UTF-16, and too few for a damaged row to hide either.
_FIRST_BYTES = 128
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
# UTF-16 with an odd number of bytes is the only damage that cannot be carried on to its row.
_CUT_SHORT = "ends in the middle of a character. It was probably cut short."


class UnreadableFile(NovabergError):
    """The file, or the rest of it, cannot be read. The message continues a sentence that starts with its name."""


@dataclass(frozen=True, slots=True)
class BadRow:
    """Text that cannot be read as a row, and the cause."""

    text: str
    cause: str


class LineReader:
    """Reads *file* once, from start to end, so that a pipe works too. `head` is the text at its start.

    A file has one encoding. Unless its first bytes show Unicode, the first row that is not ASCII settles it,
    however late that row comes. Each row is decoded by itself, so a damaged one costs no other.
    """

    def __init__(self, file: BinaryIO, line_bytes: int) -> None:
        self.line_bytes = line_bytes
        head = file.read(HEAD_BYTES)
        if head.startswith(_GZIP):
            file = cast(BinaryIO, gzip.GzipFile(fileobj=io.BufferedReader(_RewoundFile(head, file))))
            head = _RewoundFile(b"", file).read_head()
        for magic, what in _OTHER_FORMATS.items():
            if head.startswith(magic):
                raise UnreadableFile(f"is {what}.")
        found = detect_encoding(head[:_FIRST_BYTES]) or ""
        self._encoding = found if found.startswith("utf") else None
        # Both handlers carry what they cannot decode on to `decode_row`, unchanged.
        self._codec = self._encoding or "ascii", "surrogatepass" if found.startswith("utf-16") else "surrogateescape"
        decoder = codecs.getincrementaldecoder(self._codec[0])(self._codec[1])
        self.head = io.IncrementalNewlineDecoder(decoder, translate=True).decode(head)
        self._stream = io.TextIOWrapper(io.BufferedReader(_RewoundFile(head, file)), *self._codec)

    def lines(self) -> Iterator[tuple[int, str | BadRow]]:
        """Yield each line with its number. Every kind of line end has become a line feed."""
        read, limit = self._stream.readline, self.line_bytes
        number = 0
        try:
            while line := read(limit + 1):
                number += 1
                if len(line) <= limit and line.isascii():
                    yield number, line
                    continue
                yield number, self.decode_row(line)
                while not line.endswith("\n") and (line := read(HEAD_BYTES)):
                    pass  # the rest of a line that is too long
        except UnicodeDecodeError:
            raise UnreadableFile(_CUT_SHORT) from None

    def read(self, chars: int) -> str:
        """Return more of the file, whatever its lines. Pass each row in it to `decode_row`."""
        try:
            return self._stream.read(chars)
        except UnicodeDecodeError:
            raise UnreadableFile(_CUT_SHORT) from None

    def decode_row(self, raw: str) -> str | BadRow:
        """Return a row from `read` as the text that was meant, unless it is damaged or too long."""
        if len(raw) - raw.endswith("\n") > self.line_bytes:
            return self.too_long(raw)
        if raw.isascii():
            return raw
        data = raw.encode(*self._codec)
        encoding = self._encoding or detect_encoding(data)
        try:
            text = decode(data, encoding)
        except UsageError as error:
            return BadRow(data.decode(encoding or "ascii", "backslashreplace"), f"it is {error}")
        self._encoding = encoding
        return self.within_limit(text)

    def within_limit(self, text: str) -> str | BadRow:
        return self.too_long(text) if len(text.encode()) - text.endswith("\n") > self.line_bytes else text

    def too_long(self, text: str) -> BadRow:
        limit = f"{self.line_bytes:,} bytes (NOVABERG_LIMITS__IMPORT_LINE_BYTES)"
        return BadRow(text[:_SHOWN_CHARS], f"it is longer than the limit of {limit}")


class _RewoundFile(io.RawIOBase):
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
            raise UnreadableFile(f"is a damaged or incomplete gzip file ({error}).") from None
        return self._taken.readinto(buffer)

    def read_head(self) -> bytes:
        """Read the head. Damage after the first byte is left for the next reader to meet, so earlier rows land."""
        data = b""
        try:
            while len(data) < HEAD_BYTES and (more := self.read(HEAD_BYTES - len(data))):
                data += more
        except UnreadableFile:
            if not data:
                raise
        return data
