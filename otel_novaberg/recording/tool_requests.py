"""Tracks the tool calls that a run's models asked for, and records those that never start."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import CallStatus, Decision, Kind, NotRun, Outcome
from otel_novaberg.recording.context import RecordContext
from otel_novaberg.recording.pauses import AskedCall
from otel_novaberg.recording.recorder import Recorder


class ToolRequests:
    """The calls that were asked for and have not started. Safe in threads.

    A call that runs gets its row from its own span. One that does not gets a row from here, as soon as that is clear.
    *inherited* are the calls that an earlier run of the conversation left open; a later row replaces theirs.
    """

    def __init__(self, recorder: Recorder, where: RecordContext, inherited: Iterable[AskedCall] = ()) -> None:
        self._recorder = recorder
        self._where = where
        self._lock = threading.Lock()  # guards the two fields below
        self._open = list(inherited)
        self._asked_here: dict[str, str] = {}  # the tool of each call that this run's models asked for, by id

    def add(self, call: AskedCall, *, by_a_model: bool = True) -> None:
        with self._lock:
            self._open.append(call)
            if by_a_model:
                self._asked_here[call.id] = call.tool

    def knows(self, call_id: str) -> bool:
        with self._lock:
            return call_id in self._asked_here or any(call.id == call_id for call in self._open)

    def asks_for(self, tool: str) -> bool:
        with self._lock:
            return any(call.tool == tool for call in self._open)

    def take(self, call_id: str, tool: str = "") -> AskedCall | None:
        """Take out the newest request with this id. Where the id is not known, take the oldest for *tool*."""
        with self._lock:
            found = [call for call in self._open if call_id and call.id == call_id][-1:]
            if not (found or (call_id and call_id in self._asked_here)):  # else it is a retry
                found = [call for call in self._open if call.tool == tool and not (call_id and call.id)][:1]
            if found:
                self._open.remove(found[0])
        return found[0] if found else None

    def stored_id(self, call: AskedCall, *, stays_open: bool = False) -> str:
        """Return the id that ties a call's rows together, or "" for a call that has only one row."""
        if not stays_open and call.id in self._asked_here:
            return ""
        return digest(self._where.turn.conversation_id or self._where.turn.identity()[0], call.id or call.tool)

    def never_started(self, call: AskedCall, cause: NotRun | None = None) -> None:
        """Record that *call* has ended without a start. If its tool may have run unseen, that is `unknown`."""
        if call.watched or cause is NotRun.REJECTED:
            self._record(call, CallStatus.NOT_RUN, Decision(reason=cause), self.stored_id(call))
        else:
            self._record(call, CallStatus.UNKNOWN, Decision(), self.stored_id(call))

    def close(self, *, waiting: bool, resumable: bool) -> list[AskedCall]:
        """Record the calls that are still open as a run ends, and return those that a resume may yet carry out."""
        with self._lock:
            calls, self._open = self._open, []
        for call in calls:
            if waiting or resumable:
                status = CallStatus.WAITING if waiting else CallStatus.NOT_RUN if call.watched else CallStatus.UNKNOWN
                self._record(call, status, Decision(outcome=Outcome.INTERRUPTED), self.stored_id(call, stays_open=True))
            else:
                self.never_started(call)
        return calls if waiting or resumable else []

    def _record(self, call: AskedCall, status: CallStatus, ending: Decision, call_id: str) -> None:
        where = replace(self._where, agent=call.agent)
        known = {"evidence": self._recorder.evidence_for(call.tool), "about": {"about": call.about}}
        self._recorder.instant(
            where, Kind.TOOL, call.tool, ending, node=call.node, status=status, call_id=call_id, **known
        )
