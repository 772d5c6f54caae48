"""Starts our background threads in the host's process."""

import asyncio
import threading
from collections.abc import Callable

from opentelemetry import context
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY

from otel_novaberg.support.faults import report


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
