"""What lies on the disk of a store that was used in every way: who may read it, and what `erase` leaves."""

import json
import os
import shutil
import stat
import time
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Pair, connect
from otel_novaberg.erase import count_pair, erase
from otel_novaberg.spool.otlp_shipper import OTLP_FOLDER
from otel_novaberg.spool.segments import LiveSegment
from otel_novaberg.store import events
from otel_novaberg.store.events import Event
from tests.maintenance.disk import contents_of, paths_in
from tests.maintenance.test_subjects import pause
from tests.spool.support import PATIENCE, leave_segment, location_of, row
from tests.support.calls import call

MARKER = "zebrafink"
GOING = Pair(f"{MARKER}-user", "nova")

STAYING = {Pair("bob", "nova"): "amsel", Pair("eve", "vera"): "drossel"}


def fill(log, pair, word):
    """Put *word* in each kind of place that a pair's text can reach."""
    home, spool, now = log.runtime.location.home, log.runtime.location.spool, datetime.now(UTC)
    for days in (0, 40):
        with log.turn(f"{word}-{days}", pair, at=now - timedelta(days=days, seconds=1), labels={word: word}):
            log.decision(f"{word}-node", {"tone": word, word: [word]}, reason=f"{word} " * 50)
            log.record("turn_roh", "dispatcher", {"user_prompt": word})
            call(log, "refund", about=[f"order-of-{word}"])
    events.append(
        log.runtime.store,
        Event(entity_type="note", entity_id=word, revision=0, time=now, payload={"text": word}, pair=pair),
    )
    refused, torn = row(1, pair, reason=word, round="many"), row(2, pair, reason=word)[:-2]
    leave_segment(spool, row(0, None, turn_id=f"{word}-0", reason=word), refused, torn)
    unpaired_span = json.dumps({"attributes": {"novaberg.turn_id": f"{word}-0"}}).encode() + b"\n"
    leave_segment(home / OTLP_FOLDER / "endpoint", row(3, pair, reason=word), unpaired_span)
    pause(log, f"paused-of-{word}", word, pair)
    pause(log, f"early-of-{word}", f"{word}-0", None)
    log.runtime.catch_up(PATIENCE)


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """In a folder that anyone may enter, and under a umask that hides nothing."""
    folder = tmp_path_factory.mktemp("used")
    folder.chmod(0o777)
    umask = os.umask(0)
    try:
        log = connect(folder, "novaberg")
        for pair, word in {GOING: MARKER, **STAYING}.items():
            fill(log, pair, word)
    finally:
        os.umask(umask)
    yield log
    log.close()
    shutil.rmtree(folder, ignore_errors=True)


def test_nothing_in_a_store_is_open_to_anyone_but_its_owner(used):
    home = used.runtime.location.home
    modes = {}
    for path in (home, *paths_in(home)):
        if not path.is_symlink() and path.exists():
            modes[str(path.relative_to(home))] = path.stat().st_mode

    assert {".", "clickhouse", "engine/socket", "spool/set-aside", "otlp/endpoint", "paused", "locks"} <= set(modes)
    assert {name: stat.filemode(mode) for name, mode in modes.items() if mode & 0o077} == {}


def test_a_folder_with_the_users_own_files_keeps_its_mode_and_a_servers_spool_is_private(tmp_path, log):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)

    location_of(str(tmp_path)).prepare()

    modes = [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path, tmp_path / "spool", log.runtime.location.home)]
    assert modes == [0o755, 0o700, 0o700]


def test_after_erase_no_file_holds_the_pairs_text_and_the_other_pairs_have_all_of_theirs(used):
    store, home = used.runtime.store, used.runtime.location.home

    def places():
        """For each word, the top folders and the tables that hold it."""
        contents = contents_of(home)
        tables = store.connection.rows("SELECT name, uuid FROM system.tables WHERE database = currentDatabase()")
        names = {table["uuid"]: table["name"] for table in tables}
        found = {}
        for word in (MARKER, *STAYING.values(), "order-of-amsel", "paused-of-amsel", "early-of-amsel"):
            files = [path.parts for path, held in contents.items() if word.encode() in held]
            found[word] = {parts[0] for parts in files} | {names[p] for parts in files for p in parts if p in names}
        return found

    store.connection.raw("OPTIMIZE TABLE raw_spans FINAL")  # so that the pairs share parts and dictionaries
    running = LiveSegment(home / "spool")
    running.append(row(4, GOING, reason=MARKER, time_ns=time.time_ns() - 10**9))
    before, counts = places(), [count_pair(store, pair) for pair in STAYING]
    assert before[MARKER] == {"clickhouse", "raw_spans", "turn_facts", "events", "spool", "otlp", "paused"}
    assert all(before.values())

    erased = erase(store, GOING, datetime.now(UTC))

    assert places() == before | {MARKER: set()}
    assert erased.after == {"spans": 0, "turns": 0, "events": 0}
    assert [count_pair(store, pair) for pair in STAYING] == counts
    assert running.usable
    running.seal()
