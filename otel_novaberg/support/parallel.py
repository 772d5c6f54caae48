"""Runs a read beside the caller's own, on a thread that does not hold up the host's exit."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from otel_novaberg.support.threads import start_thread

_Result = TypeVar("_Result")


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Start *work* and return its future result. If the system has no thread to give, it is done at once."""
    result: Future[_Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    if not start_thread("read", run):
        run()
    return result
