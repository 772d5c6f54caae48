"""The command `erase`, and the tombstone that it leaves."""

import io
import itertools
from datetime import UTC, datetime

import pytest

from otel_novaberg import Pair
from otel_novaberg.erase import erase, erase_turn
from otel_novaberg.spool.segments import LiveSegment
from otel_novaberg.store.erasures import pair_hash
from otel_novaberg.store.store import Store
from tests.spool.support import PAIR, leave_segment, location_of, losses_in, numbers_in, row

pytestmark = pytest.mark.usefixtures("quick_erasures")

ADA = ("--user", "ada", "--character", "nova")
# The same user, the same character, and ids that run together to the same text.
OTHERS = [("ada", "vera"), ("bob", "nova"), ("adan", "ova")]


@pytest.fixture
def spool(store):
    folder = location_of(store).spool
    leave_segment(folder, *(row(number, pair) for number, pair in enumerate([PAIR, *OTHERS])))
    return folder


def test_it_removes_one_pair_recounts_and_keeps_its_late_records_out_but_not_its_new_ones(spool, cli, sql):
    late = row(4) + row(5, OTHERS[0])

    told = cli("erase", *ADA, "--yes", "--json").json
    leave_segment(spool, late, row(6))

    assert told["before"] == {"spans": 1, "turns": 1, "events": 0}
    assert told["after"] == {"spans": 0, "turns": 0, "events": 0}
    assert (numbers_in(sql), losses_in(sql)) == ([1, 2, 3, 5, 6], {})
    [tombstone] = sql("SELECT entity_id, user_id, character_id, payload FROM latest_events")
    assert not any(half in str(tombstone.values()) for half in PAIR)


@pytest.mark.parametrize(("answer", "code", "left"), [("y\n", 0, 3), ("n\n", 1, 4), ("\n", 1, 4), ("", 1, 4)])
def test_it_asks_first(spool, cli, sql, monkeypatch, answer, code, left):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))

    ran = cli("erase", *ADA)

    assert "Erase ada/nova (1 span, 1 turn, 0 events)" in ran.err
    assert (ran.code, len(numbers_in(sql)), len(sql("SELECT 1 FROM latest_events"))) == (code, left, 1 - code)


@pytest.mark.parametrize("arguments", [(), ("--user", "ada"), ("--case", "")])
def test_it_never_guesses_what_to_erase(store, cli, sql, arguments):
    leave_segment(location_of(store).spool, row(0))

    assert cli("erase", "--yes", *arguments).code == 2
    assert numbers_in(sql) == [0]


def test_a_pair_that_the_store_never_had_is_called_so(spool, cli, sql):
    ran = cli("erase", "--user", "ada' OR 1 --", "--character", "nova", "--yes")

    assert "The store held nothing of ada' OR 1 --/nova." in ran.out
    assert numbers_in(sql) == [0, 1, 2, 3]


def break_off(store, monkeypatch, step):
    """Begin to erase the pair, and die before the statement with this number."""
    statements, execute = itertools.count(), Store.execute

    def dying(self, name, **parameters):
        if next(statements) == step:
            raise KeyboardInterrupt
        execute(self, name, **parameters)

    with Store(location_of(store)) as opened, monkeypatch.context() as patch:
        patch.setattr(Store, "execute", dying)
        with pytest.raises(KeyboardInterrupt):
            erase(opened, Pair(*PAIR), datetime.now(UTC))


@pytest.mark.parametrize(("step", "next_process"), [(0, "command"), (2, "doctor"), (3, "agent"), (4, "command")])
def test_an_erasure_that_broke_off_is_finished_by_the_next_process(
    spool, store, sql, cli, open_log, monkeypatch, step, next_process
):
    leave_segment(spool, row(4, None), row(5, None, turn_id="another"))
    break_off(store, monkeypatch, step)
    leave_segment(spool, row(6))

    if next_process == "agent":
        assert open_log().remember("I ask", "be brief", PAIR).active
    else:
        cli("doctor") if next_process == "doctor" else cli("sql", "SELECT 1")

    assert numbers_in(sql) == [1, 2, 3, 5, 6]
    assert sql("SELECT JSONType(payload, 'ended') AS ended FROM latest_events WHERE entity_type = 'erasure'") == [
        {"ended": "String"}
    ]


def test_an_erasure_that_still_runs_is_left_alone_and_doctor_names_it(spool, store, sql, cli, monkeypatch):
    break_off(store, monkeypatch, 0)
    monkeypatch.setattr("otel_novaberg.maintenance.doctor._SHIP_SECONDS", 0)

    with location_of(store).lock(f"erasing-{pair_hash(Pair(*PAIR))[:16]}"):
        ran = cli("doctor")

    assert (ran.code, numbers_in(sql)) == (1, [0, 1, 2, 3])
    assert "Erasures that have not ended: 1" in ran.out


@pytest.mark.parametrize(("pair", "left"), [(Pair(*PAIR), [1, 2, 3]), (None, [0, 2, 3])])
def test_an_erased_turn_does_not_come_back_from_a_running_writers_segment(store, sql, pair, left):
    running = LiveSegment(location_of(store).spool)
    running.append(row(0) + row(1, None) + row(2, OTHERS[0]) + row(3, turn_id="t-2"))
    assert numbers_in(sql) == [0, 1, 2, 3]

    with Store(location_of(store)) as opened:
        erase_turn(opened, "t", pair)
    running.seal()

    assert (numbers_in(sql), losses_in(sql)) == (left, {})
