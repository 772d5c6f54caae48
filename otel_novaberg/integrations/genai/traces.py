"""Sorts spans into their traces, in whatever order and however often they come, and bounds what is kept of them."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable

from otel_novaberg.integrations.genai.mapping import Role, Step
from otel_novaberg.integrations.genai.trace import StampedRecord, Trace
from otel_novaberg.model.record import Pair
from otel_novaberg.recording import RecordContext, Recorder

# Past these, the trace that was touched longest ago is recorded as it stands, and forgotten.
MAX_SPANS = 50_000
MAX_SPANS_IN_A_TRACE = 5_000


class Traces:
    """The recent traces. One that has been quiet for the profile's turn timeout is recorded without its root.

    The caller holds a lock, and stores the rows that each method returns.
    """

    def __init__(self, recorder: Recorder, pair: Pair | None = None) -> None:
        self.repeats = 0  # how many spans have come again
        self._recorder, self._pair = recorder, pair
        self._traces: OrderedDict[Hashable, Trace] = OrderedDict()  # the one touched last comes last
        self._spans = 0

    def add(
        self, steps: Iterable[Step], under_way: Iterable[Step] = (), running: RecordContext | None = None
    ) -> list[StampedRecord]:
        """Take spans that have ended, with those above them that are *under_way* in this process."""
        key: Hashable
        touched: dict[Hashable, Trace] = {}
        for step in steps:
            key = (step.stamp.trace_id, id(running)) if running else step.stamp.trace_id
            if key not in self._traces:
                self._traces[key] = Trace(recorder=self._recorder, pair=self._pair, running=running)
            self._traces.move_to_end(key)
            trace = touched[key] = self._traces[key]
            trace.touched_at = time.monotonic()
            is_new = trace.add(step)
            self._spans += is_new
            self.repeats += not is_new and step.role not in (Role.OTHER, Role.RECORDED)
        rows = []
        for key, trace in touched.items():
            trace.under_way |= {step.stamp.span_id: step for step in under_way}
            rows += trace.release([step for step in trace.held if trace.is_known(step)])
            if len(trace.steps) > MAX_SPANS_IN_A_TRACE:
                rows += self._forget(key)
        return rows + self.release_overdue()

    def held_in(self, trace_id: int) -> list[Step]:
        """Return all spans of a trace in which some still wait."""
        trace = self._traces.get(trace_id)
        return list(trace.steps.values()) if trace and trace.has_work and trace.held else []

    def release_overdue(self) -> list[StampedRecord]:
        rows, overdue = [], time.monotonic() - self._recorder.profile.turn_timeout_seconds
        while self._traces:
            key, oldest = next(iter(self._traces.items()))
            if self._spans <= MAX_SPANS and oldest.touched_at > overdue:
                break
            rows += self._forget(key)
        return rows

    def release_where(self, wanted: Callable[[Trace, Step], bool]) -> list[StampedRecord]:
        """Return the rows of the *wanted* spans, by what is known so far."""
        waiting = [trace for trace in self._traces.values() if trace.has_work and trace.held]
        return [row for trace in waiting for row in trace.release([step for step in trace.held if wanted(trace, step)])]

    def release_all(self) -> list[StampedRecord]:
        return [row for key in list(self._traces) for row in self._forget(key)]

    def _forget(self, key: Hashable) -> list[StampedRecord]:
        trace = self._traces.pop(key)
        self._spans -= len(trace.steps)
        return trace.release(trace.held, for_good=True)
