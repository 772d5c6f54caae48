"""The background thread that ships a spool, and the ways to wait for it."""

import atexit
import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from otel_novaberg.model.record import Pair
from otel_novaberg.spool.losses import Cause
from otel_novaberg.spool.writer import Spool
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import start_thread

# What is not shipped by then stays in the spool, for any later process.
EXIT_SECONDS = 3
_LONGEST_PAUSE_SECONDS = 16
_RETRY_FOR_A_WAITER_SECONDS = 0.2

_shippers: weakref.WeakSet["Shipper"] = weakref.WeakSet()


class Shipper(ABC):
    """Ships a spool every few seconds, and at once for a caller who waits. Safe in threads and after a fork."""

    every_seconds: float = 1

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self._retired = False
        self._reset()
        _shippers.add(self)

    @abstractmethod
    def _ship_once(self, *, waited_for: bool) -> bool:
        """Ship once. True if all that was spooled when it began has arrived."""

    @abstractmethod
    def _report_failure(self, error: Exception) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _losses(self) -> object:
        """Return a value that changes whenever a record is lost."""
        return self.spool.dropped

    def _reset(self) -> None:
        self._changed = threading.Condition()  # guards the fields below
        self._thread: threading.Thread | None = None
        # Each `catch_up` takes the next ticket. A complete pass serves the tickets that were taken before it began.
        self._asked = self._served = self._waiters = self._failures = 0
        self._is_failing = False
        self._losses_at_last_flush = self._losses()

    def submit(self, line: Callable[[], bytes], pair: Pair | None, time_ns: int) -> None:
        """Make a line and spool it. This neither waits for the destination nor raises."""
        try:
            self.spool.append(line(), pair, time_ns)
        except Exception as error:
            report("A record could not be spooled; it is counted as lost", error)
            self.spool.count_loss(Cause.FAULT, pair, time_ns)
        self.start()

    def start(self) -> None:
        """Start shipping, unless that runs already or has been retired."""
        if self._thread is None:
            with self._changed:
                if self._thread is None and (self._waiters or not self._retired):
                    self._thread = start_thread("shipper", self._run)

    def catch_up(self, timeout_seconds: float, *, patient: bool = True) -> bool:
        """Wait until all that any process has spooled has arrived. Unless *patient*, give up at a failure."""
        with self._changed:
            self._asked += 1
            ticket, failures = self._asked, self._failures
            self._waiters += 1
            try:
                self.start()
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._served >= ticket or not self._thread or (not patient and self._failures > failures),
                    min(timeout_seconds, threading.TIMEOUT_MAX),
                )
            finally:
                self._waiters -= 1
            return self._served >= ticket

    def ship_soon(self) -> None:
        """Start a pass now, without waiting for it. While the destination is failing, the backoff still holds."""
        with self._changed:
            if not self._is_failing:
                self._asked += 1
                self._changed.notify_all()

    def flush(self, timeout_seconds: float) -> bool:
        """Like `catch_up`, but also False if a record was dropped or refused since the last flush that caught up."""
        if not self.catch_up(timeout_seconds):
            return False
        with self._changed:
            earlier, self._losses_at_last_flush = self._losses_at_last_flush, self._losses()
            return earlier == self._losses_at_last_flush

    def close(self, timeout_seconds: float = EXIT_SECONDS) -> bool:
        """Ship what is left, and stop. False if there was not time to ship it all."""
        shipped = self._retired or self._thread is None or self.catch_up(timeout_seconds, patient=False)
        self.retire()
        if not self.spool.seal():
            report(f"Records that the disk did not take are lost when this process ends: {self.spool.held:,}")
        return shipped

    def retire(self) -> None:
        """Let the thread end, without waiting. Later records are still spooled."""
        with self._changed:
            self._retired = True
            self._changed.notify_all()

    def _run(self) -> None:
        pause = self.every_seconds
        while True:
            with self._changed:
                ticket, waited_for = self._asked, self._waiters > 0
            try:
                complete, failed = self._ship_once(waited_for=waited_for), False
            except Exception as error:
                complete, failed = False, True
                self._report_failure(error)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS) if failed else self.every_seconds
            with self._changed:
                self._served = ticket if complete else self._served
                self._failures += failed
                self._is_failing = failed
                self._changed.notify_all()
                if self._asked == ticket and (self._waiters or not self._retired):
                    unserved = self._waiters and self._served < ticket
                    self._changed.wait(_RETRY_FOR_A_WAITER_SECONDS if unserved else pause)
                if self._retired and not self._waiters:
                    self._disconnect()
                    self._thread = None
                    break
        self.spool.seal()


def send_or_bisect(waiting: deque[list[bytes]], accepts: Callable[[list[bytes]], bool]) -> Iterator[bytes]:
    """Send batches of lines through *accepts*, halve each that it refuses, and yield the lines that it refuses alone.

    If *accepts* raises, *waiting* holds the lines that were neither sent nor yielded.
    """
    while waiting:
        is_accepted = accepts(waiting[0])
        batch = waiting.popleft()
        if is_accepted:
            continue
        if middle := len(batch) // 2:
            waiting.extendleft([batch[middle:], batch[:middle]])
        else:
            yield from batch


def close_shippers(shippers: Iterable[Shipper], timeout_seconds: float) -> None:
    """Close each of *shippers*. They share the time."""
    deadline = time.monotonic() + timeout_seconds
    for shipper in list(shippers):
        shipper.close(max(deadline - time.monotonic(), 0))


def _after_fork() -> None:
    for shipper in _shippers:
        shipper.spool.after_fork()
        shipper._reset()


atexit.register(lambda: close_shippers(_shippers, EXIT_SECONDS))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
