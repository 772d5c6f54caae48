"""What one search may cost."""

import math
from datetime import timedelta

from otel_novaberg.store.connection import QuerySettings

TOOL_NAME = "pipeline_search"

MAX_PERIOD = timedelta(days=400)
MAX_TURNS = 500  # in "the last N turns"
MAX_UNDATED_ROWS = 4000  # of turn_facts, where a question names no period; a turn has one or two
MAX_WORDS = 4
MAX_ROWS = 10
MAX_CHAIN_ROWS = 40
MAX_REASON_CHARS = 500
MAX_TEXT_CHARS = 4000
MAX_ROWS_HELD = 20_000  # rows, or ids of turns, in the agent's process; past it, a search reads in parts
MAX_PARTS = 50
MAX_NAMES_OFFERED = 100  # as the choices of one field of the tool; past it, the field takes any text
MAX_ROWS_READ = 20_000_000


def settings_within(seconds: float) -> QuerySettings:
    """Each limit throws: an agent would take a partial answer for a complete one."""
    return {
        "max_execution_time": max(math.ceil(seconds), 1),
        "max_rows_to_read": MAX_ROWS_READ,
        "max_result_rows": 100_000,
        "max_result_bytes": 32 * 2**20,
        "max_memory_usage": 2**30,
        **dict.fromkeys(("timeout_overflow_mode", "read_overflow_mode", "result_overflow_mode"), "throw"),
        "readonly": 2,
    }
