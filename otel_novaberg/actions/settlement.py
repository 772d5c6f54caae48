"""Stores a person's word on a call whose outcome is unknown. The call's own row stays, and a later one replaces it."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from otel_novaberg.actions.calls import Call, CallSource
from otel_novaberg.actions.history import CallHistory, Stage
from otel_novaberg.actions.subjects import subject_key, subject_keys
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import CallStatus, Evidence, Outcome, Pair, readable_by
from otel_novaberg.store.connection import Row
from otel_novaberg.support.times import TICK_NS

_NO_EFFECT = "no_effect"  # the type of a failure that only a person's word tells of


def settle(history: CallHistory, pair: Pair, tool: str, subjects: Mapping[str, str], *, took_effect: bool) -> Row:
    """Settle the pair's open calls of *tool* for one subject, or those without any, and return the newest.

    Where none is open, an earlier settlement is corrected.
    """
    [(key, about)] = subjects.items() or [("", "")]
    status = CallStatus.OK if took_effect else CallStatus.FAILED
    rows = history.calls(pair, [tool], keys=subject_keys(subjects.values()))
    rows = [row for row in rows if about or not row.about]
    intents = history.intents(pair, tool, [key])
    open_rows = [row for row in rows if row.is_in_doubt]
    open_intents = [intent for intent in intents if intent.stage is Stage.BEGUN]
    if not (open_rows or open_intents):
        open_rows = [row for row in rows if row.source == CallSource.SETTLED][-1:]
        settled = (intent for intent in intents if intent.stage is Stage.SETTLED)
        open_intents = sorted(settled, key=lambda intent: intent.began)[-1:]
    if not (open_rows or open_intents):
        which = f"{tool!r} about {about!r}" if about else f"{tool!r} without a subject"
        raise UsageError(f"This pair has no call of {which} whose outcome is unknown. `audit` lists those that are.")
    # A call has one outcome, so the word on one of its subjects holds for the others.
    attempts, others = {intent.attempt for intent in open_intents}, {each for row in open_rows for each in row.about}
    if others := set(map(subject_key, others)) - {key}:
        open_intents += [intent for intent in history.intents(pair, tool, others) if intent.attempt in attempts]
    if open_rows:
        history.store.insert_rows(b"".join(_settling_line(history, pair, row, status) for row in open_rows))
    history.write(open_intents, status, Stage.SETTLED)
    if open_rows:
        return _report(open_rows[-1], datetime.fromtimestamp(open_rows[-1].time_ns / 1e9, UTC), status)
    last = open_intents[-1]
    call = Call(tool=tool, status=status, about=[about] if about else [], turn_id=last.turn_id)
    return _report(call, datetime.fromisoformat(last.began), status)


def _settling_line(history: CallHistory, pair: Pair, call: Call, status: CallStatus) -> bytes:
    """The row lies right after the call's, so that each period which holds the call also holds its settlement."""
    [row] = history.store.query("actions/row", **readable_by(pair), time_ns=call.time_ns, span_id=call.span_id)
    row |= {"time_ns": call.time_ns + TICK_NS, "span_id": os.urandom(8).hex(), "evidence": Evidence.DECLARED}
    row |= {"status": status, "source": CallSource.SETTLED, "call_id": call.call_id or f"{call.span_id:016x}"}
    if status is CallStatus.FAILED:
        row |= {"outcome": Outcome.FAILED, "error_type": _NO_EFFECT, "reason": _NO_EFFECT}
    return msgspec.json.encode(row) + b"\n"


def _report(call: Call, time: datetime, status: CallStatus) -> Row:
    """Return the call as the report of a turn has it."""
    error = _NO_EFFECT if status is CallStatus.FAILED else None
    return {
        "time": time,
        "turn_id": call.turn_id,
        "tool": call.tool,
        "about": list(call.about),
        "status": str(status),
        "evidence": str(Evidence.DECLARED),
        "error": error,
        "error_type": error,
        "may_have_taken_effect": False,
    }
