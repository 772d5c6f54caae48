"""Decides whether a call of an action may run, by its rules `once` and `requires`.

`once` needs no transaction. A call writes its intent, reads all intents for its subjects, and goes on only if no other
is unknown or has succeeded. Of two calls that meet, each has written before it reads, so at most one goes on.
"""

import atexit
import os
import random
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from otel_novaberg.actions.calls import Call, CallSource
from otel_novaberg.actions.history import CallHistory, Intent, Stage
from otel_novaberg.actions.subjects import subject_key, subject_keys
from otel_novaberg.model.errors import StoreError
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import CallStatus, Pair, compact_json
from otel_novaberg.spool.shipper import EXIT_SECONDS
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import in_background, on_event_loop

MAX_SUBJECTS = 100
_ROUNDS = 6  # of two calls that have met, both may step back and try again
_PAUSES_SECONDS = (1, 2, 5, 10, 20, 30, 60, 60, 120, 300)  # between the tries to write a call's end

# What the model is told. Each begins with "Error", so that no reader of results takes it for a success.
_NOT_RUN = "Error: {tool} was not run. "
_DONE = (
    "It has already succeeded{about}, and may run only once. "
    "Do not call it again. You may say that it was done earlier."
)
_UNKNOWN = (
    "An earlier call{about} is still running, or nobody knows what came of it, and it may run only once. "
    "Do not call it again. Say that you cannot confirm it, and that a person will check."
)
_UNPROVEN = (
    "An earlier call{about} ended without an error, though its result was not read, and it may run only once. "
    "Do not call it again. Say that it was probably done earlier, and that you cannot confirm it."
)
_UNMET = "First {required} must succeed{about} in this conversation. Do that, and then call {tool} again."
_UNCHECKED = "Its rules cannot be checked at the moment. Say that it was not done, and that it can be tried later."
_TOO_MANY = f"It takes at most {MAX_SUBJECTS} subjects in one call. Split them over several calls."

_ending: set[Future[None]] = set()  # the first tries to write a call's end that are under way in this process


class Refusal(NamedTuple):
    rule: CallSource
    text: str  # for the model
    call_ids: Sequence[str] = ()  # of the calls that stand in the way


@dataclass(frozen=True, kw_only=True)
class AdmissionRequest:
    """A call whose rules are to be checked. *subjects* maps each subject's key to its stored spelling."""

    tool: str
    pair: Pair | None
    turn_id: str
    conversation_id: str
    call_id: str
    subjects: Mapping[str, str]
    in_this_turn: Sequence[Call]


def unchecked(tool: str, action: Action) -> Refusal:
    """Return the refusal of a call whose rules could not be checked."""
    return Refusal(CallSource.ONCE if action.once else CallSource.REQUIRES, (_NOT_RUN + _UNCHECKED).format(tool=tool))


def await_endings(seconds: float) -> None:
    """Wait until this process has tried to store the end of each call that has finished."""
    wait(_ending.copy(), seconds)


class Admission:
    """Checks the rules for one call, on a thread of its own, so that a store which hangs is left at the deadline."""

    def __init__(
        self, history: CallHistory, actions: Mapping[str, Action], request: AdmissionRequest, seconds: float
    ) -> None:
        self._history, self._actions, self._request = history, actions, request
        self._action = actions[request.tool]
        self._deadline = time.monotonic() + seconds
        self._written: Sequence[Intent] = ()  # our intents that may be in the store, and have no end there
        self._decided = in_background(self._decide)

    def refusal(self) -> Refusal | None:
        """Wait for the decision, and return None if the call may run. If it comes too late, the call is refused."""
        try:
            return self._decided.result(max(self._deadline - time.monotonic(), 0))
        except Exception as error:
            report(f"The rules of {self._request.tool!r} cannot be checked, so it does not run", error)
            return unchecked(self._request.tool, self._action)

    def end(self, status: CallStatus) -> None:
        """Store the call's status. Off an event loop, wait for the first attempt. Nobody waits for a retry."""
        if not self._action.once or status is CallStatus.UNKNOWN:
            return
        tried: Future[None] = Future()
        _ending.add(tried)
        tried.add_done_callback(_ending.discard)
        in_background(lambda: self._write_end(status, tried))
        if self._decided.done() and not on_event_loop():
            wait([tried], EXIT_SECONDS)

    def _write_end(self, status: CallStatus, tried: Future[None]) -> None:
        wait([self._decided])
        for pause in _PAUSES_SECONDS:
            try:
                return self._close(status)
            except Exception as error:
                report(f"The end of a call of {self._request.tool!r} is not stored yet, so it counts as unknown", error)
                if not isinstance(error, StoreError):
                    return None
            finally:
                if not tried.done():
                    tried.set_result(None)
            time.sleep(pause)
        return None

    def _close(self, status: CallStatus) -> None:
        if self._written:
            self._history.write(self._written, status, Stage.ENDED)
            self._written = ()

    def _decide(self) -> Refusal | None:
        pair, tool = self._request.pair, self._request.tool
        if pair is None:
            report(f"A call of {tool!r} has no pair, so its rules cannot be checked and it does not run")
            return unchecked(tool, self._action)
        return self._unmet_requirement(pair) or (self._repeat(pair) if self._action.once else None)

    def _unmet_requirement(self, pair: Pair) -> Refusal | None:
        request = self._request
        where = (
            {"conversation_id": request.conversation_id} if request.conversation_id else {"turn_id": request.turn_id}
        )
        unmet = self._unmet(request.in_this_turn)
        for catches_up in (False, True):
            if unmet and catches_up:
                self._history.catch_up(self._deadline)
            if unmet:
                stored = self._history.calls(pair, self._action.requires, keys=(), **where)
                unmet = self._unmet([*stored, *request.in_this_turn])
        if not unmet:
            return None
        required, subjects = next(iter(unmet.items()))
        return self._refuse(CallSource.REQUIRES, _UNMET, subjects, required=required)

    def _unmet(self, calls: Sequence[Call]) -> dict[str, list[str]]:
        """Return each required tool that has not succeeded, with the subjects for which it has not."""
        unmet = {}
        for required in self._action.requires:
            successes = [call for call in calls if call.tool == required and call.succeeded]
            names_subjects = required in self._actions and self._actions[required].about
            proven = subject_keys(subject for call in successes for subject in call.about)
            # A subject that is stored masked cannot be told from another, so it proves nothing.
            lacking = [about for key, about in self._request.subjects.items() if names_subjects and key not in proven]
            if lacking or not successes:
                unmet[required] = lacking
        return unmet

    def _repeat(self, pair: Pair) -> Refusal | None:
        request, history = self._request, self._history
        subjects = request.subjects or {"": ""}
        if len(subjects) > MAX_SUBJECTS:
            return self._refuse(CallSource.ONCE, _TOO_MANY, ())
        await_endings(min(EXIT_SECONDS, (self._deadline - time.monotonic()) / 2))
        without_intent = in_background(lambda: self._calls_without_intent(pair))
        for round_number in range(_ROUNDS):
            blocking = [intent for intent in history.intents(pair, request.tool, subjects) if intent.blocks]
            if refusal := self._refuse_for([*map(_as_call, blocking), *without_intent.result()]):
                return refusal
            attempt = os.urandom(8).hex()
            self._written = [self._intent(pair, attempt, key, about) for key, about in subjects.items()]
            history.write(self._written, CallStatus.UNKNOWN, Stage.BEGUN)
            others = [each for each in history.intents(pair, request.tool, subjects) if each.attempt != attempt]
            if not any(other.blocks for other in others):
                return None
            self._close(CallStatus.NOT_RUN)
            time.sleep(random.SystemRandom().uniform(0, 0.05 * 2**round_number))
        return unchecked(request.tool, self._action)

    def _calls_without_intent(self, pair: Pair) -> list[Call]:
        """Return the calls that have no intent, as they were recorded before `once` was declared."""
        keys = self._request.subjects.keys()
        calls = self._history.calls(pair, [self._request.tool], keys=keys)
        return [
            call
            for call in calls
            if call.source != CallSource.ONCE
            and (call.status == CallStatus.OK or call.is_in_doubt)
            and (keys or not (self._action.about and call.about))
        ]

    def _refuse_for(self, calls: Sequence[Call]) -> Refusal | None:
        if not calls:
            return None
        done = [call for call in calls if call.succeeded]
        ours = subject_keys(self._request.subjects.values())
        subjects = [about for call in done or calls for about in call.about if subject_key(about) in ours]
        why = _DONE if done else _UNKNOWN if any(call.is_in_doubt for call in calls) else _UNPROVEN
        refusal = self._refuse(CallSource.ONCE, why, subjects)
        return refusal._replace(call_ids=[call.call_id for call in calls])

    def _refuse(self, rule: CallSource, why: str, subjects: Sequence[str], required: str = "") -> Refusal:
        about = f" for {', '.join(map(compact_json, dict.fromkeys(subjects)))}" if subjects else ""
        return Refusal(rule, (_NOT_RUN + why).format(tool=self._request.tool, about=about, required=required))

    def _intent(self, pair: Pair, attempt: str, key: str, about: str) -> Intent:
        same = {name: getattr(self._request, name) for name in ("tool", "turn_id", "conversation_id", "call_id")}
        return Intent(attempt=attempt, pair=pair, key=key, about=about, began=datetime.now(UTC).isoformat(), **same)


def _as_call(intent: Intent) -> Call:
    return Call(
        tool=intent.tool, status=intent.status, about=[intent.about] if intent.about else [], call_id=intent.call_id
    )


atexit.register(await_endings, EXIT_SECONDS)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ending.clear)
