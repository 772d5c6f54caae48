"""Reads a file or a pipe as lines of text: unpacked, decoded, and never longer than the limit."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

from otel_novaberg.model.errors import NovabergError
from otel_novaberg.support.text import ENCODING_ADVICE, codec_for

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
_AS_SURROGATES = "otel_novaberg.as_surrogates"


def _as_surrogates(error: UnicodeError) -> tuple[str, int]:
    """Carry undecodable bytes on to their row. Python's `surrogateescape` does the same, but fails on UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_AS_SURROGATES, _as_surrogates)


class UnreadableFile(NovabergError):
    """The file, or the rest of it, cannot be read. The message continues a sentence that starts with its name."""


@dataclass(frozen=True, slots=True)
class BadRow:
    """Text that cannot be read as a row, and the cause."""

    text: str
    cause: str


class LineReader:
    """Reads *file* once, from start to end, so that a pipe works too. `head` is the text at its start."""

    def __init__(self, file: BinaryIO, line_bytes: int, encoding: str | None = None) -> None:
        self.line_bytes = line_bytes
        head = file.read(HEAD_BYTES)
        if head.startswith(_GZIP):
            file = cast(BinaryIO, gzip.GzipFile(fileobj=io.BufferedReader(_RewoundFile(head, file))))
            head = _RewoundFile(b"", file).read_head()
        for magic, what in _OTHER_FORMATS.items():
            if head.startswith(magic):
                raise UnreadableFile(f"is {what}.")
        self._codec = codec_for(head, encoding)
        self._codec_is_assumed = not encoding and self._codec == "utf-8"
        try:
            self.head = io.TextIOWrapper(io.BytesIO(head), self._codec, _AS_SURROGATES).read()
        except UnicodeError:
            raise UnreadableFile(f"is not valid {self._codec.upper()}. {ENCODING_ADVICE}") from None
        self._stream = io.TextIOWrapper(io.BufferedReader(_RewoundFile(head, file)), self._codec, _AS_SURROGATES)

    def lines(self) -> Iterator[tuple[int, str | BadRow]]:
        """Yield each line with its number. Every kind of line end has become a line feed."""
        read, limit = self._stream.readline, self.line_bytes
        number = 0
        while line := read(limit + 1):
            number += 1
            if len(line) <= limit and line.isascii():
                yield number, line
                continue
            yield number, self.validated(number, line)
            while not line.endswith("\n") and (line := read(HEAD_BYTES)):
                pass  # the rest of a line that is too long

    def read(self, chars: int) -> str:
        """Return more of the file, whatever its lines. Pass each row in it to `validated`."""
        return self._stream.read(chars)

    def validated(self, number: int, row: str) -> str | BadRow:
        """Return the *row* that starts in line *number*, unless it is damaged or too long.

        Unless the encoding is named or marked, damage ends the file: it may be in another one, and a later row might
        decode by chance and be stored garbled.
        """
        try:
            size = len(row.encode())
        except UnicodeEncodeError:
            if self._codec_is_assumed:
                advice = f"{ENCODING_ADVICE} With --encoding utf-8, only the damaged rows are rejected."
                raise UnreadableFile(f"is not valid UTF-8 in line {number}. {advice}") from None
            return BadRow(row, f"it is not valid {self._codec.upper()}")
        return self.too_long(row) if size - row.endswith("\n") > self.line_bytes else row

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
