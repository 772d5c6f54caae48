"""No subject of a call stays on the disk once its pair is erased or its time is over."""

import os
import time
from datetime import UTC, datetime, timedelta

from otel_novaberg import Pair, connect
from otel_novaberg.erase import erase_turn
from otel_novaberg.recording.pauses import AskedCall, Pause
from tests.maintenance.disk import files_with
from tests.support.calls import call

ADA, BOB = Pair("ada", "desk"), Pair("bob", "desk")


def pause(log, subject, turn_id, pair):
    """Note a paused run whose call is about *subject*, under a thread of that name."""
    calls = [AskedCall("1", "refund", "tools", "", True, [subject])]
    noted = Pause(turn_id=turn_id, pair=pair, trace_id=1, span_id=1, recorded={}, calls=calls, waits=True)
    log.runtime.recorder.pauses.note(subject, noted)


def test_erase_leaves_no_subject_of_the_pair_and_all_of_another(folder_store, cli):
    with connect(folder_store) as log:
        for pair in (ADA, BOB):
            with log.turn(f"of-{pair.user_id}", pair):
                call(log, "refund", about=[f"order-of-{pair.user_id}"])
            pause(log, f"paused-of-{pair.user_id}", f"of-{pair.user_id}", pair)
            pause(log, f"early-of-{pair.user_id}", f"of-{pair.user_id}", None)
        assert log.flush(60)
        home = log.runtime.location.home

    assert cli("erase", "--store", folder_store, "--user", "ada", "--character", "desk", "--yes").code == 0

    assert files_with([f"{what}-of-ada" for what in ("order", "paused", "early")], home) == []
    assert all(files_with(f"{what}-of-bob", home) for what in ("order", "paused", "early"))


def test_an_erased_turn_takes_its_pause_along(log):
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
