"""What one search may cost."""

import math

from otel_novaberg.store.connection import QuerySettings

MAX_ROWS = 10
MAX_CHAIN_ROWS = 40
MAX_REASON_CHARS = 500
MAX_TEXT_CHARS = 4000
MAX_NAMES_OFFERED = 100  # as the choices of one field of the tool; past it, the field takes any text
MAX_ROWS_READ = 20_000_000


def settings_within(seconds: float) -> QuerySettings:
    """Return the ClickHouse settings for a search. Each limit throws, as a partial answer would look complete."""
    return {
        "max_execution_time": max(math.ceil(seconds), 1),
        "max_rows_to_read": MAX_ROWS_READ,
        "max_result_bytes": 8 * 2**20,
        "max_memory_usage": 2**30,
        **dict.fromkeys(("timeout_overflow_mode", "read_overflow_mode", "result_overflow_mode"), "throw"),
        "readonly": 2,
    }
