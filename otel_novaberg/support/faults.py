"""Logs our own faults, so that they are never raised into the host and never flood its log."""

import functools
import logging
import time
import traceback
from collections.abc import Callable
from pathlib import PurePath
from typing import ParamSpec, TypeVar

from otel_novaberg.model.errors import NovabergError
from otel_novaberg.support.error_text import Failure

logger = logging.getLogger("otel_novaberg")

_REPEAT_AFTER_SECONDS = 3600
_MAX_REMEMBERED = 1024
_last_reported: dict[str, float] = {}

_P = ParamSpec("_P")
_R = TypeVar("_R")


def describe(error: BaseException) -> str:
    """Return the type and message of *error*, without secrets. It is for the operator's screen, not for storing."""
    return Failure.of(error).whole()


def describe_without_content(error: BaseException) -> str:
    """Like `describe`, but an error that may quote chat text gives only its type, and where it was raised."""
    if isinstance(error, NovabergError) or (isinstance(error, OSError) and error.errno):
        return describe(error)
    places = [
        f" at {PurePath(frame.f_code.co_filename).name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return type(error).__name__ + "".join(places[-1:])


def report(problem: str, error: BaseException | None = None) -> None:
    """Log *problem* as a warning, at most once an hour."""
    now = time.monotonic()
    if now - _last_reported.get(problem, -_REPEAT_AFTER_SECONDS) < _REPEAT_AFTER_SECONDS:
        return
    if len(_last_reported) >= _MAX_REMEMBERED:
        _last_reported.clear()
    _last_reported[problem] = now
    # No traceback, as its messages would bypass the masking.
    logger.warning("otel-novaberg: %s%s", problem, f" ({describe_without_content(error)})" if error else "")


def never_raises(function: Callable[_P, _R]) -> Callable[_P, _R | None]:
    """Guard code that runs inside the host: a fault is reported, and the result is None."""

    @functools.wraps(function)
    def guarded(*args: _P.args, **kwargs: _P.kwargs) -> _R | None:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            report(f"Internal fault in {function.__qualname__}", error)
            return None

    return guarded
