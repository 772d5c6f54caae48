"""Runs work beside the caller's own, on a thread that does not hold up the host's exit."""

import asyncio
import contextvars
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TypeVar

from opentelemetry import context
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY

from otel_novaberg.support.faults import report

_Result = TypeVar("_Result")
_MAX_THREADS = 96


def start_thread(name: str, work: Callable[[], object]) -> threading.Thread | None:
    """Start a thread that does not hold up the host's exit. Warn and return None if the system refuses."""

    def run() -> None:
        # The host may trace its HTTP calls, and must not see ours among them.
        context.attach(context.set_value(_SUPPRESS_INSTRUMENTATION_KEY, True))
        work()

    thread = threading.Thread(target=run, name=f"otel-novaberg-{name}", daemon=True)
    try:
        thread.start()
    except RuntimeError as error:
        report(f"No thread can be started for {name}", error)
        return None
    return thread


def on_event_loop() -> bool:
    """Whether this thread runs an asyncio loop, which must not wait for a file or the store."""
    return asyncio._get_running_loop() is not None


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Start *work* and return its future result. If the system has no thread to give, it is done at once."""
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    if not start_thread("worker", run):
        run()
    return result


def within(seconds: float, work: Callable[[], _Result]) -> _Result:
    """Return the result of *work*, or raise `TimeoutError` and leave it running."""
    deadline, threads = time.monotonic() + seconds, _free_threads(os.getpid())
    if not threads.acquire(timeout=max(seconds, 0)):
        raise TimeoutError
    result = in_background(work)
    result.add_done_callback(lambda _: threads.release())
    return result.result(max(deadline - time.monotonic(), 0))


@cache
def _free_threads(process_id: int) -> threading.Semaphore:
    """Return the limit on threads, as work that hangs keeps its own. A forked process gets a new limit."""
    return threading.Semaphore(_MAX_THREADS)


async def off_the_loop(work: Callable[[], _Result]) -> _Result:
    """Await *work*, which sees the running turn. It uses neither the event loop nor the host's default executor."""
    running = contextvars.copy_context()
    return await asyncio.wrap_future(in_background(lambda: running.run(work)))
