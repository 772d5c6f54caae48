"""Does work for a turn on a thread of ours, once the host has sent its reply."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from opentelemetry import context

from otel_novaberg.novaberg.hooks import Hook, HostCall, State, pair_in
from otel_novaberg.novaberg.model import after_the_reply
from otel_novaberg.recording.context import Turn, otel_context_for, running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import erasures
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import start_thread

MAX_WAITING = 100  # the host answers one turn at a time, so this many wait only while the store or a model hangs


class Background:
    """Runs jobs one at a time, in the order in which they came. *job_name* is what a warning calls one."""

    def __init__(self, runtime: Runtime, job_name: str) -> None:
        self._runtime = runtime
        self._job_name = job_name
        self._changed = threading.Condition()  # guards the three fields below
        self._held: list[Callable[[], None]] = []  # of the turn under way; the host replies to one at a time
        self._jobs: deque[Callable[[], None]] = deque()  # the first one is running
        self._thread: threading.Thread | None = None

    def hook(self) -> Hook:
        """Return the hook that starts the submitted jobs. The host calls that function after it has sent a reply."""
        return Hook("services.event_consumer", "turn_beenden", f"followed by: {self._job_name}", after=self._release)

    def submit(self, state: State, work: Callable[[], object]) -> bool:
        """Have *work* run as a part of the turn in *state*, after its reply is out. False if too many are waiting."""
        running = running_turn()
        turn = Turn(
            turn_id=state.get("turn_id") or "",
            pair=self._runtime.pair(pair_in(state)),
            labels=running.labels if running else {},
            calls=running.calls if running else [],
        )
        where = self._runtime.recorder.context_of_turn(turn)
        # Not a copy of the node's context, whose callbacks would count a model call of ours as one of the node.
        guarded = contextvars.Context().run(_erasure_guard)

        def job() -> None:
            guarded.run(after_the_reply.set, True)
            guarded.run(context.attach, otel_context_for(where))
            with suppress(erasures.PairErased):
                guarded.run(work)

        with self._changed:
            if len(self._jobs) + len(self._held) >= MAX_WAITING:
                report(f"{self._job_name} is left out, because {MAX_WAITING} earlier ones are waiting")
                return False
            self._held.append(job)
        return True

    def _release(self, _: HostCall, result: object) -> object:
        with self._changed:
            self._jobs.extend(self._held)
            self._held.clear()
            if self._jobs and not (self._thread and self._thread.is_alive()):
                self._thread = start_thread("novaberg", self._run)
        return result

    def wait(self, timeout_seconds: float) -> bool:
        """Wait until no job is left. False if that is not so in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, timeout_seconds)

    def _run(self) -> None:
        while True:
            try:
                self._jobs[0]()
            except Exception as error:
                report(f"{self._job_name} failed", error)
            with self._changed:
                self._jobs.popleft()
                if not self._jobs:
                    self._thread = None
                    self._changed.notify_all()
                    return


def _erasure_guard() -> contextvars.Context:
    """Return a context in which nothing is stored for a pair that is erased after this moment."""
    with erasures.deriving():
        return contextvars.copy_context()
