"""Stores the traces of agents that arrive by OTLP. A span that waits for its root is on the disk meanwhile."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from otel_novaberg.integrations.genai.mapping import Step
from otel_novaberg.integrations.genai.traces import Traces
from otel_novaberg.model.errors import StoreError
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.location import write_private
from otel_novaberg.store.rows import to_line
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.faults import report
from otel_novaberg.support.threads import start_thread

_LOOK_EVERY_SECONDS = 1


class ReceivedTraces:
    """Safe in threads. It takes over the spans that an earlier server left waiting."""

    def __init__(self, runtime: Runtime, insert: Callable[[list[bytes]], None]) -> None:
        self._folder = runtime.location.waiting_spans
        self._insert = insert
        self._lock = threading.Lock()  # guards the fields below
        self._traces = Traces(runtime.recorder)
        self._unstored: list[bytes] = []
        self._on_disk: set[int] = set()  # by trace id
        self._is_watching = False
        for path in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):
                steps = msgspec.json.decode(path.read_bytes(), type=list[Step])
                self._on_disk.add(steps[0].stamp.trace_id)
                self._unstored += [to_line(*row) for row in self._traces.add(steps)]
        self._watch()

    def add(self, steps: Sequence[Step]) -> None:
        """Return once each span is in the store or on the disk. If that raises, the same spans may come again."""
        with self._lock:
            self._store()  # nothing new is taken while the store refuses the rows that it is owed
            self._unstored += [to_line(*row) for row in self._traces.add(steps)]
            for trace_id in {step.stamp.trace_id for step in steps}:
                if held := self._traces.held_in(trace_id):
                    write_private(
                        self._folder / f"{trace_id:032x}.json", msgspec.json.encode(list(map(_without_text, held)))
                    )
                    self._on_disk.add(trace_id)
            self._watch()
            self._store()

    def _store(self) -> None:
        self._insert(self._unstored)
        self._unstored = []
        for trace_id in [trace_id for trace_id in self._on_disk if not self._traces.held_in(trace_id)]:
            (self._folder / f"{trace_id:032x}.json").unlink(missing_ok=True)
            self._on_disk.remove(trace_id)

    def _watch(self) -> None:
        if self._on_disk and not self._is_watching:
            self._is_watching = start_thread("waiting-spans", self._release_overdue) is not None

    def _release_overdue(self) -> None:
        while True:
            time.sleep(_LOOK_EVERY_SECONDS)
            with self._lock:
                try:
                    self._unstored += [to_line(*row) for row in self._traces.release_overdue()]
                    self._store()
                except (StoreError, OSError) as error:
                    report("The store takes no spans; those that have waited for their root wait on", error)
                if not self._on_disk:
                    self._is_watching = False
                    return


def _without_text(step: Step) -> Step:
    return msgspec.structs.replace(step, content={}, failure=step.failure and Failure(step.failure.type, ""))
