"""The rows that release 0.2.0 stored under a guessed owner move, where other rows prove it, and the rest stay."""

import shutil

from tests.release import reads
from tests.release.conftest import FIXTURES


def test_guessed_owners_are_repaired_and_the_spans_that_waited_are_stored(tmp_path):
    store = reads.unpacked(FIXTURES / "0.2.0", tmp_path)
    try:
        calls, turns = (
            [tuple(row.values()) for row in reads.command_json(store, "sql", query)]
            for query in (
                "SELECT tool, user_id, character_id FROM tool_calls ORDER BY tool",
                "SELECT DISTINCT user_id, character_id FROM turns WHERE user_id IN ('dee', 'eve', 'fay') ORDER BY ALL",
            )
        )
    finally:
        shutil.rmtree(store, ignore_errors=True)

    assert calls == [
        ("cancel_prescription", "", ""),
        ("look_up", "dee", "desk"),
        ("of_a_subagent", "dee", "desk"),
        ("of_billing", "eve", "billing"),
        ("of_desk", "dee", "desk"),
        ("waited", "fay", "desk"),
    ]
    assert turns == [("dee", "desk"), ("eve", "billing"), ("eve", "desk"), ("fay", "desk")]
