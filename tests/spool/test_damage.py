"""Lines that are torn, damaged or refused are set aside and counted. The others go on."""

import json
import random
import shutil

import pytest

from otel_novaberg.model.limits import MIB
from otel_novaberg.spool.delivery import ship_lock, ship_spool
from otel_novaberg.spool.segments import PROFILES_FOLDER, LiveSegment, segments_in, set_aside_in
from otel_novaberg.store.store import Store
from tests.spool.support import PATIENCE, decide, leave_segment, location_of, losses_in, numbers_in, row

ODD_VALUES = [None, True, -1, 2**64, 1e400, 1.5, "", "x", "\ud83e", "\0", [], [[1]], {}, {"a": {"b": [None]}}, "9" * 40]


@pytest.fixture
def spool(store):
    return location_of(store).spool


def aside(spool):
    return b"".join(path.read_bytes() for path in set_aside_in(spool))


def test_a_torn_tail_is_set_aside_and_counted(spool, sql, caplog):
    torn = row(2)[:70]
    leave_segment(spool, row(0), row(1), torn)
    leave_segment(spool, row(3))

    assert numbers_in(sql) == [0, 1, 3]
    assert losses_in(sql) == {"torn": 1}
    assert aside(spool) == torn + b"\n"
    assert segments_in(spool) == []
    assert len(caplog.messages) == 1


def test_a_line_that_is_still_being_written_is_not_torn(spool, sql):
    live, line = LiveSegment(spool), row(1)
    live.append(row(0) + line[:70])
    assert numbers_in(sql) == [0]

    live.append(line[70:])
    live.seal()

    assert numbers_in(sql) == [0, 1]
    assert losses_in(sql) == {}


def test_what_a_power_cut_leaves_in_the_middle_costs_those_lines_alone(spool, sql):
    leave_segment(spool, row(0), b"\0" * 4096 + row(1)[50:], b"\xff\xfe\n", b"\n", row(2))

    assert numbers_in(sql) == [0, 2]
    assert losses_in(sql) == {"torn": 2}


@pytest.mark.parametrize("flaw", [{"round": "many"}, {"span_id": "short"}], ids=["by the parser", "by the table"])
def test_a_refused_row_costs_neither_its_batch_nor_later_ones(spool, sql, flaw):
    refused = row(2, pair=("bob", "nova"), time_ns=1_700_000_000_000_000_000, **flaw)
    leave_segment(spool, row(0), row(1), refused, row(3))
    assert numbers_in(sql) == [0, 1, 3]

    leave_segment(spool, row(4))

    assert numbers_in(sql) == [0, 1, 3, 4]
    assert sql("SELECT user_id, cause, toYear(time) AS year FROM losses") == [
        {"user_id": "bob", "cause": "refused", "year": 2023}
    ]
    assert aside(spool) == refused


def test_flush_tells_of_a_refusal_once_even_if_another_process_met_it(log, spool, store):
    assert log.flush(PATIENCE)
    with Store(location_of(store)) as other, ship_lock(other.location) as held, pytest.MonkeyPatch.context() as patch:
        leave_segment(spool, row(0, unknown_field=1))
        patch.setattr(
            "otel_novaberg.spool.delivery.ship_lock",
            lambda location: held if location is other.location else ship_lock(location),
        )
        assert ship_spool(other) == 1

    assert [log.flush(PATIENCE), log.flush(PATIENCE)] == [False, True]


def test_a_shipper_that_dies_before_deleting_counts_a_loss_once(spool, sql):
    leave_segment(spool, row(0), row(1, round=-1.5), b"{torn")
    [segment] = segments_in(spool)
    copy = shutil.copy2(segment, spool.parent)
    assert losses_in(sql) == {"torn": 1, "refused": 1}

    shutil.copy2(copy, segment)

    assert losses_in(sql) == {"torn": 1, "refused": 1}
    assert numbers_in(sql) == [0]


@pytest.mark.expects_fault("A profile in the spool is damaged")
def test_a_damaged_profile_holds_nothing_up(log, spool, sql):
    assert log.flush(PATIENCE)
    for number, text in enumerate([b"", b'{"name": "x', b"[]", b"7", b"{}", b"\xff", b"[" * 5000]):
        (spool / PROFILES_FOLDER / f"{number}.json").write_bytes(text)
    decide(log, [0])

    assert log.flush(PATIENCE)
    assert sql("SELECT name FROM profiles") == [{"name": "novaberg"}]


def test_a_backlog_is_shipped_in_batches_of_bounded_size(spool, store, sql, monkeypatch):
    for number in range(10):
        leave_segment(spool, row(number, content=json.dumps("x" * MIB)))
    sizes, insert = [], Store.insert_rows
    monkeypatch.setattr(Store, "insert_rows", lambda self, lines: sizes.append(len(lines)) or insert(self, lines))

    assert numbers_in(sql) == list(range(10))
    assert max(sizes) < 5 * MIB


def damaged(chance):
    line = row(-5, node="odd", span_id="f" * 16)
    if chance.random() < 0.5:
        names = [*json.loads(line), "duration_ns", "labels", "offered", "confidence", "closes_turn", "lost", "content"]
        return json.dumps(json.loads(line) | {chance.choice(names): chance.choice(ODD_VALUES)}).encode() + b"\n"
    at = chance.randrange(len(line) - 1)
    junk = chance.choice([b"", b"]", b";", b"\\", b'"', b"{", b"[" * 2000, chance.randbytes(3)]).replace(b"\n", b"")
    return line[:at] + junk + line[at + chance.choice([0, 1, 20, 1000]) : -1] + b"\n"


@pytest.mark.parametrize("seed", [3])
def test_whatever_is_in_the_spool_each_line_is_stored_or_counted(spool, sql, seed):
    chance = random.Random(seed)
    bad = [line for line in (damaged(chance) for _ in range(40)) if line.strip()]
    for first in range(0, len(bad), 10):
        mixed = [line for number in range(len(bad))[first : first + 10] for line in (row(number), bad[number])]
        leave_segment(spool, *chance.sample(mixed, len(mixed)))

    [stored] = sql("SELECT count() AS n FROM spans WHERE kind != 'loss'")

    assert stored["n"] + sum(losses_in(sql).values()) == 2 * len(bad)
    assert {found["n"] for found in sql("SELECT choice['number'] AS n FROM records")} >= set(map(str, range(len(bad))))
    assert segments_in(spool) == []
