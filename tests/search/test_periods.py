"""A period is read as it was asked, or refused."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from benchmarks.questions.companion import NOW, ZONE
from otel_novaberg.query.periods import UnknownPeriod, read_period
from tests.support.calls import call

ADA = ("ada", "desk")


@pytest.mark.parametrize(
    ("said", "since", "until"),
    [
        ("gestern", "08-11", "08-12"),
        ("letzte Woche", "08-03", "08-10"),
        ("seit Montag", "08-10", None),
        ("am 3.8.", "08-03", "08-04"),
        ("vom 1.8. bis 5.8.", "08-01", "08-06"),
        ("between July 20 and July 24", "07-20", "07-25"),
        ("2026-08-07 14:00 to 2026-08-07 16:00", "08-07T14", "08-07T16"),
        ("before July 20", None, "07-20"),
        ("until July 20", None, "07-21"),
        ("after July 20", "07-21", None),
        ("in den letzten drei Tagen", "08-09T15", None),
        ("vorhin", "08-12T12", None),
        ("ever", None, None),
    ],
)
def test_a_period_is_read_on_the_users_clock(said, since, until):
    period = read_period(said, NOW)

    assert [period.since, period.until] == [
        end and datetime.fromisoformat(f"2026-{end}").replace(tzinfo=ZONE) for end in (since, until)
    ]


@pytest.mark.parametrize(
    "said", ["am 31.2.", "morgen", "gestern Abend", "not yesterday", "July 24 to July 20", "last 0 days", "03/08/2026"]
)
def test_any_other_text_is_refused(said):
    with pytest.raises(UnknownPeriod):
        read_period(said, NOW)


def test_this_turn_is_the_running_one_and_the_last_turn_the_one_before(open_log):
    log = open_log("langgraph")
    with log.turn("before", ADA, at=datetime.now(UTC) - timedelta(minutes=1)):
        log.decision("model")
        call(log, "refund")
    with log.turn("now", ADA):
        log.decision("model")
        call(log, "find")
        used = [log.search(f"Which tools did you use in {which} turn?").groups for which in ("this", "the last")]

    assert used == [{"find": 1}, {"refund": 1}]


def test_a_turn_that_waited_for_days_counts_once_on_the_day_it_began(open_log):
    log, today = open_log("langgraph", timezone="UTC"), datetime.now(UTC)
    began, ended = today - timedelta(days=6), today - timedelta(days=2)
    for at, status in ((began, "waiting"), (ended, "not_run")):
        with log.turn("long", ADA, at=at):
            log.decision("model")
            call(log, "refund", status)
    rejected = {"where": [{"tool": "refund", "status": "not_run"}]}

    first, second = (log.search(rejected, ADA, f"{day:%F}") for day in (began, ended))

    assert (first.status, first.matches) == ("found", 1)
    assert (second.status, second.matches) == ("not_recorded", 0)
    assert "began earlier" in second.text


def test_hours_are_elapsed_time_on_the_night_when_the_clocks_change():
    now = datetime(2026, 3, 29, 3, 10, tzinfo=ZoneInfo("Europe/Berlin"))

    assert read_period("last 2 hours", now).since == datetime(2026, 3, 28, 23, 10, tzinfo=UTC)
