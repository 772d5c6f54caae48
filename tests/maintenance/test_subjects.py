"""No subject of a call stays once its turn is erased or its time is over. test_disk.py erases a pair."""

import os
import time
from datetime import UTC, datetime, timedelta

from otel_novaberg import Pair
from otel_novaberg.erase import erase_turn
from otel_novaberg.recording.pauses import AskedCall, Pause
from tests.support.calls import call

ADA, BOB = Pair("ada", "desk"), Pair("bob", "desk")


def pause(log, subject, turn_id, pair):
    """Note a paused run whose call is about *subject*, under a thread of that name."""
    calls = [AskedCall("1", "refund", "tools", "", True, [subject])]
    noted = Pause(turn_id=turn_id, pair=pair, trace_id=1, span_id=1, recorded={}, calls=calls, waits=True)
    log.runtime.recorder.pauses.note(subject, noted)


def test_an_erased_turn_takes_its_pause_along(log, quick_erasures):
    pause(log, "A17", "t-1", ADA)
    pause(log, "B22", "t-1", BOB)

    erase_turn(log.runtime.store, "t-1", ADA)

    assert [bool(log.runtime.recorder.pauses.find(thread)) for thread in ("A17", "B22")] == [False, True]


def test_retention_takes_old_subjects_from_rows_and_paused_runs(log, cli, sql):
    pause(log, "A17", "old", ADA)
    [file] = (log.runtime.location.home / "paused").iterdir()
    os.utime(file, (0, time.time() - 30 * 86_400))
    pause(log, "B22", "new", ADA)
    for subject, days in (("A17", 30), ("B22", 1)):
        with log.turn(subject, ADA, at=datetime.now(UTC) - timedelta(days=days)):
            call(log, "refund", about=[subject])
    assert log.flush(60)

    cli("retention", "--days", 10, "--apply")

    assert sql("SELECT about FROM tool_calls") == [{"about": ["B22"]}]
    assert [bool(log.runtime.recorder.pauses.find(thread)) for thread in ("A17", "B22")] == [False, True]
