"""Runs work beside the caller's own, on a thread that does not hold up the host's exit."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from otel_novaberg.support.threads import start_thread

_Result = TypeVar("_Result")


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Start *work* and return its future result. If the system has no thread to give, it is done at once."""
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    if not start_thread("worker", run):
        run()
    return result


async def off_the_loop(work: Callable[[], _Result]) -> _Result:
    """Await *work*, which sees the running turn. It uses neither the event loop nor the host's default executor."""
    running = contextvars.copy_context()
    return await asyncio.wrap_future(in_background(lambda: running.run(work)))
