"""Counts lost records and writes the counts as rows, so that a reader can tell a gap from an uneventful time."""

import os
import time
from dataclasses import dataclass
from enum import StrEnum

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Kind, Pair, Record, Stamp
from otel_novaberg.store.rows import to_line

# Losses are written past the spool's limit, so their number is bounded by these two.
_WRITE_EVERY_SECONDS = 60
_MAX_TALLIES = 64


class Cause(StrEnum):
    SPOOL_FULL = "spool_full"
    DISK_FULL = "disk_full"
    TORN = "torn"
    REFUSED = "refused"
    FAULT = "fault"


@dataclass(kw_only=True, slots=True)
class Loss:
    cause: str
    pair: Pair | None  # None if it may concern any pair
    first_ns: int
    last_ns: int
    records: int = 1

    def line(self, identity: str) -> bytes:
        """Return the loss as a row. The same *identity* gives the same ids, and so counts once."""
        ids = digest(identity, size=24)
        stamp = Stamp(
            trace_id=int(ids[:32], 16),
            span_id=int(ids[32:], 16),
            time_ns=self.first_ns,
            duration_ns=self.last_ns - self.first_ns,
        )
        return to_line(stamp, Record(kind=Kind.LOSS, pair=self.pair, source=self.cause, lost=self.records))


class LossTally:
    """Counts dropped records until they are written as rows. The caller holds a lock."""

    def __init__(self) -> None:
        self._losses: dict[tuple[str, Pair | None], Loss] = {}
        self._written_at = float("-inf")

    def __bool__(self) -> bool:
        return bool(self._losses)

    def add(self, loss: Loss) -> None:
        if (loss.cause, loss.pair) not in self._losses and len(self._losses) >= _MAX_TALLIES:
            loss.pair = None
        if (total := self._losses.setdefault((loss.cause, loss.pair), loss)) is not loss:
            total.first_ns, total.last_ns = min(total.first_ns, loss.first_ns), max(total.last_ns, loss.last_ns)
            total.records += loss.records

    @property
    def due(self) -> bool:
        """Whether the counts should be written now. The first loss is due at once, so that it outlives a kill."""
        return bool(self._losses) and time.monotonic() - self._written_at >= _WRITE_EVERY_SECONDS

    def lines(self) -> bytes:
        return b"".join(loss.line(os.urandom(16).hex()) for loss in self._losses.values())

    def written(self) -> None:
        self._losses.clear()
        self._written_at = time.monotonic()
