import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from otel_novaberg import Art, UsageError

ADA = ("ada", "nova")


def test_a_decision_comes_back_with_its_types_reason_and_labels(log, cli):
    choice = {"verdict": "warnung", "votes": 2, "share": 0.5, "final": False, "judges": ["jurist", "ethik"]}
    with log.turn("t-1", ADA, labels={"arm": "control"}):
        log.decision("evaluate", choice, reason="Dosis nicht belegt", confidence=0.8)
        log.decision("gespraechsvektor", {"strategy": "Im"}, unchosen={"vehicle": "idle"})
    assert log.flush()

    turn = cli("turn", "t-1", "--json").json
    tribunal, gv = turn["records"]
    assert (tribunal["node"], tribunal["art"], tribunal["choice"]) == ("tribunal", "switch", choice)
    assert (tribunal["reason"], tribunal["confidence"], tribunal["outcome"]) == ("Dosis nicht belegt", 0.8, "decided")
    assert (gv["node"], gv["choice"], gv["unchosen"]) == ("gv_node", {"strategy": "impuls"}, {"vehicle": "idle"})
    assert (gv["reason"], gv["confidence"], gv["duration_ns"]) == (None, None, None)
    assert turn["labels"] == {"arm": "control"}


def test_all_thirteen_kinds_are_stored_and_the_hosts_error_passes_through_their_turn(log, sql):
    def fail():
        with log.turn("t-1", ADA):
            for art in Art:
                log.record(art.value, "dispatcher", content={"kind": art.value})
            raise KeyError("mood")

    with pytest.raises(KeyError):
        fail()

    assert [row["art"] for row in sql("SELECT art FROM records ORDER BY time")] == list(Art)
    assert len(Art) == 13
    assert sql("SELECT kind, outcome, reason FROM spans WHERE kind != 'log'") == [
        {"kind": "turn", "outcome": "failed", "reason": "KeyError: 'mood'"}
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda log: log.record("ausgab", "responder"), "Did you mean 'ausgabe'"),
        (lambda log: log.decision("reply", "warm"), "choice is a mapping"),
        (lambda log: log.decision("", {"tone": "warm"}), "node must be"),
        (lambda log: log.decision("reply", side="both"), "Unknown side"),
        (lambda log: log.decision("reply", outcome="fine"), "Unknown outcome"),
        (lambda log: log.decision("reply", unchosen={"tone": "lazy"}), "Unknown unchosen"),
        (lambda log: log.decision("reply", pair=("ada", None)), "both ids or neither"),
        (lambda log: log.decision("reply", pair="ad"), "both ids or neither"),
        (lambda log: log.turn("t", ("ada", "")).__enter__(), "both ids or neither"),
        (lambda log: log.turn("t" * 257, ADA).__enter__(), "limit is 256"),
        (lambda log: log.turn("t", ADA, at=datetime(2026, 8, 3, 12)).__enter__(), "no time zone"),  # noqa: DTZ001
        (lambda log: log.record("turn_roh", "dispatcher", {}, turn_id="no-pair"), "needs a pair"),
    ],
)
def test_a_wrong_call_says_what_is_wrong_and_records_nothing(captured, call, message):
    with captured.turn("t-1", ADA), pytest.raises(UsageError, match=message):
        call(captured)

    assert captured.records == []


def test_outside_a_turn_a_call_must_say_where_it_belongs(captured):
    with pytest.raises(UsageError, match="No turn is running"):
        captured.decision("reply", {"tone": "warm"})
    captured.decision("cleanup", {"removed": 3}, turn_id="job-1")

    assert [(record.turn_id, record.pair) for record in captured.records] == [("job-1", None)]


def test_threads_and_tasks_keep_their_own_turns(captured):
    def in_thread(name):
        with captured.turn(name, (name, "nova")):
            for _ in range(20):
                captured.decision("reply", {"who": name})

    async def in_task(name):
        with captured.turn(name, (name, "nova")):
            for _ in range(20):
                await asyncio.sleep(0)
                await asyncio.to_thread(captured.decision, "reply", {"who": name})

    async def tasks():
        await asyncio.gather(*map(in_task, "cd"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(in_thread, "ab"))
    asyncio.run(tasks())

    assert len(captured.records) == 80
    assert all(record.choice["who"] == record.turn_id == record.pair.user_id for record in captured.records)


def test_a_thread_joins_a_turn_through_its_context(captured):
    with captured.turn("t-1", ADA), ThreadPoolExecutor() as pool:
        pool.submit(contextvars.copy_context().run, captured.decision, "reply").result()

    assert captured.records[0].turn_id == "t-1"


def test_an_aware_time_means_the_same_in_any_zone(log, sql):
    noon = (datetime.now(UTC) - timedelta(days=3)).replace(hour=12, minute=0, second=0, microsecond=0)
    for zone in ("Europe/Berlin", "Pacific/Auckland"):
        with log.turn(zone, ADA, at=noon.astimezone(ZoneInfo(zone))):
            log.decision("router", {"action": "none"})

    times = [row["time"] for row in sql("SELECT time FROM records")]
    assert [time.replace(second=0, microsecond=0) for time in times] == [noon, noon]


def test_a_turn_is_open_until_it_is_left_and_nothing_in_it_is_missing(log, cli):
    with log.turn("t-1", ADA):
        log.decision("router", {"action": "none"})
        with log.turn("t-1"):
            log.decision("responder")
        during = cli("turn", "t-1", "--json").json
    after = cli("turn", "t-1", "--json").json

    assert (during["open"], during["missing"]) == (True, [])
    assert not after["open"]
    assert "tribunal" in after["missing"]
    assert "responder" not in after["missing"]
