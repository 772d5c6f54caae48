"""The spool's files. A segment has a row or a span in each line. It is live until its writer lets go of its lock."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from otel_novaberg.store.location import file_lock, private_folder

# Formats 1 and 2 have rows alone. Format 3 also has the spans of `traces.span`.
SEGMENT_SUFFIX = ".v3.jsonl"
_READABLE_SEGMENTS = "*.v[123].jsonl"
PROFILES_FOLDER = "profiles"
SENT_PROFILE_SUFFIX = ".sent"
SET_ASIDE_FOLDER = "set-aside"

# An append goes to the page cache and does not wait. O_NONBLOCK says so to tools that watch an event loop.
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class LiveSegment:
    """The segment that this process appends to. The system frees its lock however the process ends."""

    def __init__(self, spool: Path) -> None:
        private_folder(spool.parent)
        self._path = private_folder(spool) / f"{time.time_ns():016x}-{os.urandom(6).hex()}{SEGMENT_SUFFIX}"
        self.size = 0
        # Locked before it exists, or a shipper could take it for sealed.
        self._lock = file_lock(_lock_path(self._path))
        self._lock.acquire(timeout=0)
        try:
            self._descriptor = os.open(self._path, _CREATE, 0o600)
        except OSError:
            self._unlock()
            raise

    @property
    def usable(self) -> bool:
        """False once its file was removed, or if a write broke off and left part of a line."""
        status = os.fstat(self._descriptor)
        return status.st_nlink > 0 and status.st_size == self.size

    def append(self, lines: bytes) -> None:
        """Write all of *lines*, or raise and leave none of them."""
        try:
            written = 0
            while written < len(lines):
                written += os.write(self._descriptor, lines[written:])
        except BaseException:
            os.ftruncate(self._descriptor, self.size)
            raise
        self.size += len(lines)

    def seal(self) -> None:
        try:
            os.close(self._descriptor)
        finally:
            self._unlock()

    def leave_to_parent(self) -> None:
        """Close a forked child's copy of the file. filelock drops the child's copy of the lock by itself."""
        with suppress(OSError):
            os.close(self._descriptor)

    def _unlock(self) -> None:
        self._lock.release()
        with suppress(OSError):
            _lock_path(self._path).unlink()


def segments_in(spool: Path) -> list[Path]:
    """Return the segments, oldest first."""
    return sorted(spool.glob(_READABLE_SEGMENTS))


def begun_ns(segment: Path) -> int:
    try:
        return int(segment.name.partition("-")[0], 16)
    except ValueError:  # put here by hand
        return segment.stat().st_mtime_ns


def is_sealed(segment: Path) -> bool:
    lock_path = _lock_path(segment)
    if not lock_path.exists():
        return True
    try:
        with file_lock(lock_path).acquire(timeout=0):
            return True
    except Timeout:
        return False


def remove(segment: Path) -> None:
    _lock_path(segment).unlink(missing_ok=True)
    segment.unlink(missing_ok=True)


def backlog_bytes(spool: Path) -> int:
    total = 0
    for segment in segments_in(spool):
        with suppress(OSError):  # shipped in the meantime
            total += segment.stat().st_size
    return total


def set_aside_in(spool: Path) -> list[Path]:
    """Return the files of lines that could not be stored. Each is named by its cause and its segment."""
    return sorted((spool / SET_ASIDE_FOLDER).glob("*.jsonl"))


def waiting_profiles(spool: Path) -> list[Path]:
    """Return the profiles that are yet to be shipped. They travel ahead of the rows that name them."""
    return list((spool / PROFILES_FOLDER).glob("*.json"))


def parse_line(line: bytes) -> dict[str, object] | None:
    """Return the row in *line*, or None if the line is torn or damaged."""
    try:
        row = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _lock_path(segment: Path) -> Path:
    return segment.with_name(segment.name.rpartition(".v")[0] + ".lock")
