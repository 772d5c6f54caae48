"""Events are readable on return, count once, and raise where they cannot be written."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from otel_novaberg import Pair, StoreError, StoreUnavailable
from otel_novaberg.store import events
from otel_novaberg.store.events import Event
from otel_novaberg.store.store import Store
from tests.spool.support import FlakyStore, location_of

NOW = datetime(2026, 3, 29, 3, 30, 0, 123456, ZoneInfo("Europe/Berlin"))
NOTE = Event(entity_type="note", entity_id="it's\\", revision=0, time=NOW, payload={}, pair=Pair("ada", "nova"))


def test_an_event_comes_back_whole_and_uncut(opened):
    event = replace(NOTE, payload={"text": "Köln\n\n内部; " * 20_000, "share": 0.5, "list": [None, True]})

    events.append(opened, event)

    assert events.latest(opened, "note", NOTE.entity_id) == event
    assert events.latest(opened, "note", "it's") is None
    assert events.latest(opened, "other", NOTE.entity_id) is None


def test_the_highest_revision_is_the_present_state_and_a_repeat_counts_once(opened):
    second = replace(NOTE, revision=1, time=datetime(2020, 1, 1, tzinfo=UTC), payload={"n": 1})

    for event in (second, NOTE, second):
        events.append(opened, event)

    assert events.history(opened, "note", NOTE.entity_id) == [NOTE, second]
    assert events.latest(opened, "note", NOTE.entity_id) == second


def test_between_two_machines_revisions_the_order_of_arrival_does_not_decide(opened):
    rivals = [replace(NOTE, payload={"machine": name}) for name in "ab"]
    winners = []
    for order in (rivals, rivals[::-1]):
        opened.connection.raw("TRUNCATE TABLE events")
        for event in order:
            events.append(opened, event)
        winners.append(events.latest(opened, "note", NOTE.entity_id))

    assert winners[0] == winners[1]
    assert winners[0] in rivals


def test_writers_at_the_same_time_each_get_a_revision_of_their_own(opened):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda n: events.revise(opened, "note", "shared", {"n": n}, NOW), range(6)))

    assert [event.revision for event in events.history(opened, "note", "shared")] == list(range(6))


def test_a_lone_surrogate_is_replaced_and_a_payload_that_is_no_json_is_refused(opened):
    events.append(opened, replace(NOTE, payload={"text": "a\ud83e"}))
    with pytest.raises(ValueError, match="JSON"):
        events.append(opened, replace(NOTE, revision=1, payload={"share": math.nan}))

    assert events.latest(opened, "note", NOTE.entity_id).payload == {"text": "a?"}


@pytest.mark.parametrize(("mode", "error"), [("down", StoreUnavailable), ("full", StoreError)])
def test_a_write_that_fails_raises_and_is_not_made_up_for(store, opened, mode, error):
    opened.connection.open()
    with FlakyStore(store) as flaky, Store(location_of(flaky.address)) as away:
        flaky.mode = mode
        with pytest.raises(error):
            events.append(away, NOTE)
        flaky.shutdown()

    assert events.latest(opened, "note", NOTE.entity_id) is None
