"""Limits on size, nesting and time."""

from dataclasses import dataclass, fields

from otel_novaberg.model.errors import UsageError

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Past these, a record is cut and marked, and a request or a line is refused."""

    record_bytes: int = 64 * KIB
    turn_roh_bytes: int = MIB
    nesting: int = 32
    id_chars: int = 256
    question_chars: int = 2_000
    search_seconds: int = 10
    check_seconds: int = 15  # how long the check of a reply waits for its model, and then for the store
    store_seconds: int = 20  # how long a call such as `remember`, or an action with rules, waits for the store
    request_bytes: int = 32 * MIB
    import_line_bytes: int = 8 * MIB
    spool_bytes: int = 1024 * MIB

    def __post_init__(self) -> None:
        for limit in fields(self):
            if getattr(self, limit.name) < 1:
                raise UsageError(f"The limit {limit.name} must be at least 1.")
