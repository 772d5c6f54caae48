"""Stores the outcome that a person gives for a call whose outcome is unknown. It adds a row, and deletes none."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec

from otel_novaberg.actions.calls import CallSource
from otel_novaberg.actions.history import CallHistory, Intent, Stage
from otel_novaberg.actions.subjects import subject_keys
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import CallStatus, Evidence, Outcome, Pair, readable_by
from otel_novaberg.store.connection import Row
from otel_novaberg.support.times import EPOCH, TICK_NS

_NO_EFFECT = "no_effect"  # the type of a failure that only a person's word tells of


@dataclass
class _UnendedCall:
    """A call whose outcome is not stored. It has a row, or an intent for each subject, or both."""

    row: Row = field(default_factory=dict)
    is_unproven: bool = False  # it seemed to end well, but our own hook did not read its result
    intents: list[Intent] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        """The ids by which the audit may name this call: that of its span, and that of its attempt."""
        return ([self.row["span_id"]] if self.row else []) + [intent.attempt for intent in self.intents[:1]]

    @property
    def about(self) -> list[str]:
        return list(self.row["about"]) if self.row else sorted({intent.about for intent in self.intents} - {""})

    @property
    def keys(self) -> set[str]:
        return subject_keys(self.about) | {intent.key for intent in self.intents}

    @property
    def time(self) -> datetime:
        if self.row:
            return EPOCH + timedelta(microseconds=self.row["time_ns"] // 1000)
        return datetime.fromisoformat(self.intents[0].began)

    @property
    def is_open(self) -> bool:
        if self.intents:
            return any(intent.stage is Stage.BEGUN for intent in self.intents)
        return bool(self.row["source"] != CallSource.SETTLED)


def settle(
    history: CallHistory, pair: Pair, tool: str, about: object, subjects: Mapping[str, str], call_id: str, effect: bool
) -> Row:
    """Settle the pair's open calls of *tool* for one subject, or those without any, and return the newest.

    *about* is the subject as it was given, and *subjects* as it would be stored, under its key. Where no call is open,
    an earlier settlement is corrected. With a *call_id* from the audit, only that call is settled, and only while open.
    """
    calls = _unended_calls(history, pair, tool)
    if call_id:
        calls = [call for call in calls if call_id in call.ids and call.is_open]
    if subjects or not call_id:
        calls = _about(calls, about, subjects)
    still_open = [call for call in calls if call.is_open]
    if not (calls := [call for call in still_open if not call.is_unproven] or still_open or calls[-1:]):
        which = f" about {next(iter(subjects.values()))!r}" if subjects else "" if call_id else " without a subject"
        which += f" with the id {call_id[:40]!r}" if call_id else ""
        raise UsageError(
            f"This pair has no call of {tool!r}{which} whose outcome is unknown. "
            "It may have ended, or been settled. `audit` lists those that are open."
        )
    status = CallStatus.OK if effect else CallStatus.FAILED
    for call in calls:
        call.row = call.row and _settling_row(call.row, status)
    if lines := [msgspec.json.encode(call.row) + b"\n" for call in calls if call.row]:
        history.store.insert_rows(b"".join(lines))
    # A call has one outcome, so the word on one of its subjects holds for the others.
    history.write([intent for call in calls for intent in call.intents], status, Stage.SETTLED)
    return _report(calls[-1], tool, status)


def _unended_calls(history: CallHistory, pair: Pair, tool: str) -> list[_UnendedCall]:
    """Return the calls oldest first. A resumed call keeps its id, so a row belongs to the newest such attempt."""
    rows = history.store.query("actions/unended_calls", **readable_by(pair), tool=tool)
    calls = [_UnendedCall(row, is_unproven=bool(row.pop("is_unproven"))) for row in rows]
    by_id = {(call.row["turn_id"], call.row["call_id"]): call for call in calls}
    attempts: defaultdict[str, list[Intent]] = defaultdict(list)
    for intent in sorted(history.unended_intents(pair, tool), key=lambda intent: intent.began, reverse=True):
        attempts[intent.attempt].append(intent)
    for intents in attempts.values():
        if call := by_id.pop((intents[0].turn_id, intents[0].call_id), None):
            call.intents = intents
        else:
            calls.append(_UnendedCall(intents=intents))
    return sorted(calls, key=lambda call: call.time)


def _about(calls: list[_UnendedCall], given: object, subjects: Mapping[str, str]) -> list[_UnendedCall]:
    """Return the calls about a subject. One that is stored masked or cut may be spelled like that of another call."""
    if not subjects:
        return [call for call in calls if not call.about]
    [(key, stored)] = subjects.items()
    if same := [call for call in calls if key in call.keys]:
        return same
    # An intent has the key of the whole subject, so it has shown that the subject which was given is another.
    alike = [call for call in calls if given in call.about or (stored in call.about and not call.intents)]
    if len(alike := [call for call in alike if call.is_open] or alike) > 1:
        raise UsageError(
            f"{len(alike)} calls have a subject that is stored as {stored!r}, and they may be about different things. "
            "`audit` gives the command for each that is open."
        )
    return alike


def _settling_row(row: Row, status: CallStatus) -> Row:
    """Return the row that replaces *row*. It is dated right after it, so any period has both or neither."""
    failure = {"outcome": Outcome.FAILED, "error_type": _NO_EFFECT, "reason": _NO_EFFECT}
    return {
        **row,
        "time_ns": row["time_ns"] + TICK_NS,
        "span_id": os.urandom(8).hex(),
        "call_id": row["call_id"] or row["span_id"],
        "evidence": Evidence.DECLARED,
        "source": CallSource.SETTLED,
        "status": status,
        **(failure if status is CallStatus.FAILED else {}),
    }


def _report(call: _UnendedCall, tool: str, status: CallStatus) -> Row:
    """Return the call as the report of a turn has it."""
    error = _NO_EFFECT if status is CallStatus.FAILED else None
    return {
        "time": call.time,
        "turn_id": call.row["turn_id"] if call.row else call.intents[0].turn_id,
        **{name: call.row.get(name) or None for name in ("agent", "node", "duration_ns")},
        "tool": tool,
        "about": call.about,
        "status": str(status),
        "evidence": str(Evidence.DECLARED),
        "error": error,
        "error_type": error,
        "may_have_taken_effect": False,
    }
