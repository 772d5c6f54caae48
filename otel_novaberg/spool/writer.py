"""Writes this process's rows to the spool. A row is in a file when `append` returns.

An event loop only appends to a file that is open. All other work on files is left to a thread that starts at once, and
the row waits in memory for that moment.
"""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from otel_novaberg.model.limits import MIB
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.spool.losses import Cause, Loss, LossTally
from otel_novaberg.spool.segments import PROFILES_FOLDER, SENT_PROFILE_SUFFIX, LiveSegment, backlog_bytes
from otel_novaberg.store.location import private_folder, write_private
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import on_event_loop, start_thread

SEGMENT_BYTES = 4 * MIB
# This much may wait in memory while the disk cannot be written.
HELD_BYTES = 8 * MIB
_LOOK_AGAIN_SECONDS = 1


class Spool:
    """Appends rows to a spool folder. It never waits for the store, and counts a loss where spool or disk is full."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._profiles: dict[str, Profile] = {}
        self._unwritten_profiles: list[Profile] = []
        self._reset()

    @property
    def held(self) -> int:
        """How many records wait in memory, for the disk or for the thread that writes them."""
        return len(self._held)

    def append(self, line: bytes, pair: Pair | None, time_ns: int) -> None:
        with self._lock:
            if not self._has_room(len(line)):
                self.count_loss(Cause.SPOOL_FULL, pair, time_ns)
                problem = "The spool is full, so new records are dropped and counted. Run `otel-novaberg doctor`"
            elif self._held and self._held_bytes + len(line) > HELD_BYTES and not self._write_waiting():
                self.count_loss(Cause.DISK_FULL, pair, time_ns)
                problem = "The spool's disk takes nothing, so new records are dropped and counted"
            else:
                self._held.append(line)
                self._held_bytes += len(line)
                self._backlog_bytes += len(line)
                self._write_waiting()
                problem = ""
        self._report(problem)

    def count_loss(self, cause: str, pair: Pair | None, time_ns: int) -> None:
        self.add_loss(Loss(cause=cause, pair=pair, first_ns=time_ns, last_ns=time_ns))

    def add_loss(self, loss: Loss) -> None:
        with self._lock:
            self.dropped += loss.records
            self._losses.add(loss)
            if self._losses.due:
                self._write_waiting()

    def add_profile(self, profile: Profile) -> None:
        """Send a profile ahead of the rows that name it."""
        with self._lock:
            self._profiles[profile.fingerprint] = profile
            self._unwritten_profiles.append(profile)
            self._write_waiting()
        self._report()

    def retry(self) -> None:
        """Write what waits in memory, if the disk takes it now."""
        with self._lock:
            self._handed_over = False
            self._write_waiting()
        self._report()

    def seal(self) -> bool:
        """Hand what is written to the shippers. False if something still waits in memory."""
        with self._lock:
            self._failed_at = float("-inf")
            complete = self._write_waiting(all_losses=True)
            if not self._writing:
                self._seal_segment()
        self._report()
        return complete

    def measure(self) -> None:
        """Measure the backlog on disk. This takes no lock, so that no node waits for a long listing."""
        self._backlog_bytes = backlog_bytes(self._folder) + self._held_bytes
        self._measured_at = time.monotonic()

    def after_fork(self) -> None:
        if self._segment:
            self._segment.leave_to_parent()
        self._reset()

    def _reset(self) -> None:
        self.dropped = 0
        # Reentrant, since a signal handler or a finalizer may record in the middle of an append.
        self._lock = threading.RLock()  # guards all fields
        self._writing = False
        self._handed_over = False  # a thread is about to write what waits
        self._segment: LiveSegment | None = None
        self._held: deque[bytes] = deque()
        self._held_bytes = 0
        self._losses = LossTally()
        self._backlog_bytes = 0
        self._measured_at = self._failed_at = float("-inf")
        self._unreported: OSError | None = None

    def _report(self, problem: str = "") -> None:
        """Log what went wrong. Call it without the lock, as a host's log handler may record under a lock of its own."""
        error, self._unreported = self._unreported, None
        if error:
            report(f"The spool {self._folder} cannot be written; records wait in memory", error)
        if problem:
            report(problem)

    def _has_room(self, size: int) -> bool:
        # Other processes write and ship too, so our own count is renewed from the folder.
        stale = self._segment is None or self._backlog_bytes + size > self._limit_bytes
        if stale and time.monotonic() - self._measured_at >= _LOOK_AGAIN_SECONDS:
            if on_event_loop():
                self._measured_at = time.monotonic()
                start_thread("spool", self.measure)
            else:
                self.measure()
        return self._backlog_bytes + size <= self._limit_bytes

    def _write_waiting(self, *, all_losses: bool = False) -> bool:
        # A call that interrupts a write leaves its line to that write's loop.
        if self._writing or time.monotonic() - self._failed_at < _LOOK_AGAIN_SECONDS:
            return False
        if not all_losses and on_event_loop() and not self._only_appends():
            self._handed_over = self._handed_over or start_thread("spool", self.retry) is not None
            return False
        try:
            self._writing = True
            while self._unwritten_profiles:
                self._write_profile(self._unwritten_profiles[0])
                del self._unwritten_profiles[0]
            self._write_held()
            if self._losses.due or (all_losses and self._losses):
                self._write(self._losses.lines())
                self._losses.written()
                self._write_held()
        except OSError as error:
            self._unreported, self._failed_at = error, time.monotonic()
            if self._segment and self._segment.size:
                self._seal_segment()  # the limit may be on the size of a file
            return False
        finally:
            self._writing = False
        return True

    def _only_appends(self) -> bool:
        """Whether all that waits fits into the open segment."""
        segment = self._segment
        fits = segment is not None and segment.size + self._held_bytes < SEGMENT_BYTES and segment.usable
        return fits and not (self._unwritten_profiles or self._losses.due)

    def _write_held(self) -> None:
        while self._held:
            # It leaves the queue only once it is written, whatever interrupts this.
            self._write(self._held[0])
            self._held_bytes -= len(self._held.popleft())

    def _write(self, lines: bytes) -> None:
        if self._segment and not self._segment.usable:
            self._seal_segment()
        if self._segment is None:
            # If the store's folder was removed under a running log, the store has lost its profiles.
            for profile in list(self._profiles.values()):
                path = self._path_of(profile)
                if not (path.exists() or path.with_suffix(SENT_PROFILE_SUFFIX).exists()):
                    self._write_profile(profile)
            self._segment = LiveSegment(self._folder)
        self._segment.append(lines)
        if self._segment.size >= SEGMENT_BYTES:
            self._seal_segment()

    def _write_profile(self, profile: Profile) -> None:
        private_folder(self._folder.parent)
        private_folder(self._folder)
        write_private(self._path_of(profile), profile.definition.encode())

    def _path_of(self, profile: Profile) -> Path:
        return self._folder / PROFILES_FOLDER / f"{profile.fingerprint}.json"

    def _seal_segment(self) -> None:
        segment, self._segment = self._segment, None
        if segment:
            with suppress(OSError):
                segment.seal()
