"""This process's end of the spool: a row is in a file when `append` returns."""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from otel_novaberg.export.losses import Cause, LossTally
from otel_novaberg.export.segments import PROFILES_FOLDER, LiveSegment, backlog_bytes
from otel_novaberg.model.faults import report
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.store.location import write_private

SEGMENT_BYTES = 4 * MIB
# What waits in memory while the disk takes nothing.
HELD_BYTES = 8 * MIB
_LOOK_AGAIN_SECONDS = 1


class Spool:
    """Never raises for a full spool or disk, and never waits for the store."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._unwritten_profiles: dict[str, Profile] = {}
        self._start_afresh()

    def append(self, line: bytes, pair: Pair | None, time_ns: int) -> None:
        with self._lock:
            if not self._has_room(len(line)):
                report("The spool is full, so new records are dropped and counted. Run `otel-novaberg doctor`")
                self.count_loss(Cause.SPOOL_FULL, pair, time_ns)
            elif self._held_bytes and self._held_bytes + len(line) > HELD_BYTES and not self._write_held():
                report("The spool's disk takes nothing, so new records are dropped and counted")
                self.count_loss(Cause.DISK_FULL, pair, time_ns)
            else:
                self._held.append(line)
                self._held_bytes += len(line)
                self._backlog_bytes += len(line)
                self._write_held()

    def count_loss(self, cause: str, pair: Pair | None, time_ns: int) -> None:
        with self._lock:
            self.dropped += 1
            self._losses.count(cause, pair, time_ns)
            if self._losses.due:
                self._write_losses()

    def announce(self, profile: Profile) -> None:
        """Send a profile ahead of the rows that name it."""
        with self._lock:
            self._unwritten_profiles[profile.fingerprint] = profile
            self._write_held()

    def seal(self) -> bool:
        """Hand what is written to the shippers. False if something still waits in memory."""
        with self._lock:
            self._failed_at = float("-inf")
            complete = self._write_held() and self._write_losses()
            self._seal_segment()
            return complete

    def after_fork(self) -> None:
        if self._segment:
            self._segment.leave_to_parent()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.dropped = 0
        # Reentrant, since a signal handler or a finalizer may record in the middle of an append.
        self._lock = threading.RLock()  # guards all fields
        self._segment: LiveSegment | None = None
        self._held: deque[bytes] = deque()
        self._held_bytes = 0
        self._losses = LossTally()
        self._backlog_bytes = 0
        self._measured_at = self._failed_at = float("-inf")

    def _has_room(self, size: int) -> bool:
        # Other processes write and ship too, so our own count is renewed from the folder.
        stale = self._segment is None or self._backlog_bytes + size > self._limit_bytes
        if stale and time.monotonic() - self._measured_at >= _LOOK_AGAIN_SECONDS:
            self.measure()
        return self._backlog_bytes + size <= self._limit_bytes

    def measure(self) -> None:
        with self._lock:
            self._backlog_bytes = backlog_bytes(self._folder) + self._held_bytes
            self._measured_at = time.monotonic()

    def _write_held(self) -> bool:
        if time.monotonic() - self._failed_at < _LOOK_AGAIN_SECONDS:
            return False
        try:
            for fingerprint, profile in list(self._unwritten_profiles.items()):
                write_private(self._folder / PROFILES_FOLDER / f"{fingerprint}.json", profile.definition.encode())
                self._unwritten_profiles.pop(fingerprint, None)
            while self._held:
                line = self._held.popleft()
                try:
                    self._write(line)
                except OSError:
                    self._held.appendleft(line)
                    raise
                self._held_bytes -= len(line)
        except OSError as error:
            report(f"The spool {self._folder} cannot be written; records wait in memory", error)
            self._failed_at = time.monotonic()
            return False
        return True

    def _write_losses(self) -> bool:
        if self._losses and not self._held:
            with suppress(OSError):
                self._write(self._losses.lines())
                self._losses.written()
        return not self._losses

    def _write(self, lines: bytes) -> None:
        segment = self._segment = self._segment or LiveSegment(self._folder)
        segment.append(lines)
        if segment.size >= SEGMENT_BYTES:
            self._seal_segment()

    def _seal_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            with suppress(OSError):
                segment.seal()
