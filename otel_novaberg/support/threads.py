"""Our threads in the host's process."""

import threading
from collections.abc import Callable

from opentelemetry import context
from opentelemetry.context import _SUPPRESS_INSTRUMENTATION_KEY

from otel_novaberg.support.faults import report


def start_thread(name: str, work: Callable[[], object]) -> threading.Thread | None:
    """Start a thread that does not hold up the host's exit. None, and a warning, if the system has none to give."""

    def run() -> None:
        # The host may trace its HTTP calls; ours are none of them.
        context.attach(context.set_value(_SUPPRESS_INSTRUMENTATION_KEY, True))
        work()

    thread = threading.Thread(target=run, name=f"otel-novaberg-{name}", daemon=True)
    try:
        thread.start()
    except RuntimeError as error:
        report(f"No thread can be started for {name}", error)
        return None
    return thread
