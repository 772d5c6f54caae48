"""The result of one check of `doctor`."""

from dataclasses import dataclass, field
from enum import StrEnum

from otel_novaberg.store.connection import Row


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"  # worth knowing, but nothing is going wrong now
    PROBLEM = "problem"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    status: Status
    found: str
    advice: str | None = None
    details: list[Row] = field(default_factory=list)
