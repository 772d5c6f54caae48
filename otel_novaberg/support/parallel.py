"""Runs work beside the caller's own, on a thread that does not hold up the host's exit."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from otel_novaberg.support.threads import start_thread

_Result = TypeVar("_Result")
_MAX_THREADS = 32


def in_background(work: Callable[[], _Result], name: str = "worker") -> Future[_Result]:
    """Start *work* and return its future result. If the system has no thread to give, it is done at once."""
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    if not start_thread(name, run):
        run()
    return result


class Bounded:
    """Runs work that may hang, and leaves it at a deadline. Work that hangs keeps its thread, so those are limited."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._threads = threading.BoundedSemaphore(_MAX_THREADS)

    def run(self, work: Callable[[], _Result], seconds: float) -> _Result:
        """Return the result of *work*, or raise `TimeoutError`."""
        deadline = time.monotonic() + seconds
        if not self._threads.acquire(timeout=max(seconds, 0)):
            raise TimeoutError
        result = in_background(work, self._name)
        result.add_done_callback(lambda _: self._threads.release())
        return result.result(max(deadline - time.monotonic(), 0))


async def off_the_loop(work: Callable[[], _Result]) -> _Result:
    """Await *work*, which sees the running turn. It uses neither the event loop nor the host's default executor."""
    running = contextvars.copy_context()
    return await asyncio.wrap_future(in_background(lambda: running.run(work)))
