"""A call as the rules and the guard see it, whether it comes from this turn's memory or from the store."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from otel_novaberg.model.record import CallStatus, Evidence, Outcome, Record

# As in `conditions/timed_out.sql`.
_TIMEOUT_TYPE = re.compile("timeout|timedout|deadline", re.IGNORECASE)
_TIMEOUT_CODE = re.compile(r"\(HTTP (408|504)\)")


class CallSource(StrEnum):
    """The values of `source` on the row of a tool call."""

    ONCE = "once"  # the rule `once` let the call run, or stopped it
    REQUIRES = "requires"  # that rule stopped it
    SETTLED = "settled"  # a person has said what came of it


@dataclass(frozen=True, kw_only=True)
class Call:
    """One row of a call. *is_open* says that a later row with its *call_id* replaces it."""

    tool: str
    status: CallStatus
    about: Sequence[str] = ()
    turn_id: str = ""
    evidence: str = Evidence.DECLARED
    source: str = ""
    error_type: str = ""
    error: str = ""
    call_id: str = ""
    is_open: bool = False
    time_ns: int = 0
    span_id: int = 0

    @classmethod
    def of(cls, record: Record) -> "Call":
        same = ("about", "turn_id", "source", "error_type", "call_id")
        return cls(
            tool=record.step,
            status=record.status or CallStatus.UNKNOWN,
            evidence=record.evidence or "",
            error=record.reason,
            is_open=record.outcome is Outcome.INTERRUPTED,
            **{name: getattr(record, name) for name in same},
        )

    @property
    def succeeded(self) -> bool:
        """Whether our own hook saw a success. A foreign span proves none, as it also ends well for a blocked call."""
        return self.status == CallStatus.OK and self.evidence in (Evidence.DECLARED, Evidence.OBSERVED)

    @property
    def is_in_doubt(self) -> bool:
        """Whether it may have taken effect without a success: it was cut off, or it ran out of time."""
        timed_out = _TIMEOUT_TYPE.search(self.error_type) or _TIMEOUT_CODE.search(self.error)
        return self.status == CallStatus.UNKNOWN or (self.status == CallStatus.FAILED and bool(timed_out))


def current(rows: Iterable[Call]) -> list[Call]:
    """Return *rows* without those that a later row of the same call replaces, as `conditions/superseded.sql` does."""
    kept: list[Call | None] = []
    last: dict[str, int] = {}  # by call, the place of its latest row
    for row in rows:
        call = row.call_id or f"{row.span_id:016x}"
        if row.call_id and call in last and (earlier := kept[last[call]]):
            gives_way = earlier.is_open or earlier.status == CallStatus.UNKNOWN
            if gives_way or CallSource.SETTLED in (earlier.source, row.source):
                kept[last[call]] = None
        last[call] = len(kept)
        kept.append(row)
    return [row for row in kept if row]
