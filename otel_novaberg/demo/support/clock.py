"""Lets simulated time pass, so that calls have plausible durations although nothing waits."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from otel_novaberg.recording.context import Turn, running_turn

_simulated: ContextVar[Turn | None] = ContextVar("simulated_turn", default=None)


@contextmanager
def simulated_time() -> Iterator[None]:
    """Let `pass_time` move the clock of the running turn, which must be dated in the past."""
    token = _simulated.set(running_turn())
    try:
        yield
    finally:
        _simulated.reset(token)


def pass_time(seconds: float) -> None:
    """Date the turn's later records *seconds* later. Each run of a graph has its own copy of the turn's clock."""
    if (turn := _simulated.get()) and (run := running_turn()):
        turn.offset_ns = run.offset_ns = turn.offset_ns + round(seconds * 10**9)
