"""One model call and one action for one input, however often and from wherever a step runs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from otel_novaberg.contracts import checked, read_case, review
from otel_novaberg.store import events
from tests.contracts.support import STATE, Judge, Strict, contract, held, routing, steps
from tests.spool.support import wait_until

pytestmark = pytest.mark.usefixtures("as_on_a_server")


def test_a_result_is_keyed_by_case_step_version_and_input(log, open_log, sql):
    judge = Judge()
    first = routing(log, judge)(STATE | {"mail": {"a": 1, "b": {"x", "y"}}})
    same = STATE | {"mail": {"b": {"y", "x"}, "a": 1}, "unread": 1}

    assert routing(open_log(), judge)(same) == first
    assert len(judge.asked) == len(sql("SELECT 1 FROM records")) == 1

    routing(log, judge)(same | {"case_id": "c-2"})
    checked(log, contract(), judge, reads=["mail"], name="second_opinion")(same)
    routing(log, judge, version=2)(same)
    routing(log, judge, version=2)(STATE)
    assert len(judge.asked) == 5


def test_threads_that_race_share_one_call_and_one_action(log, monkeypatch):
    """The judge answers only when all twelve threads have come to the step's lock."""
    sent, arrived, lock = [], set(), events.lock

    def noting(store, entity_type, entity_id):
        if entity_type == "step":
            arrived.add(threading.get_ident())
        return lock(store, entity_type, entity_id)

    monkeypatch.setattr(events, "lock", noting)
    judge = Judge(lambda task: wait_until(lambda: len(arrived) == 12) or {"office": "roads", "confidence": 1})
    step = checked(log, contract(), judge, reads=["mail"], act=sent.append, undo="Withdraw it.")

    with ThreadPoolExecutor(12) as pool:
        updates = list(pool.map(step, [STATE] * 12))

    assert updates == [updates[0]] * 12
    assert (len(judge.asked), len(sent), len(steps(log))) == (1, 1, 1)


def test_tasks_that_race_share_one_call_and_leave_the_loop_free(log):
    calls = []

    async def race():
        asked, answer = asyncio.Event(), asyncio.Event()

        async def judge(task):
            calls.append(task)
            asked.set()
            await answer.wait()
            return {"office": "roads", "confidence": 1}

        step = routing(log, judge)
        racing = asyncio.gather(step(STATE), step(STATE), step(STATE))
        await asked.wait()
        answer.set()
        return await racing

    assert [update["routing"]["office"] for update in asyncio.run(race())] == ["roads"] * 3
    assert len(calls) == 1


def test_a_cancelled_step_frees_its_case(log):
    async def cancel():
        asked = asyncio.Event()

        async def never(task):
            asked.set()
            await asyncio.Event().wait()

        running = asyncio.ensure_future(routing(log, never)(STATE))
        await asked.wait()
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())

    assert routing(log)(STATE)["routing"]["office"] == "roads"


def test_a_correction_that_comes_during_the_action_is_validated_before_it_is_acted_on(log, open_log):
    sent = []

    def send(action):
        sent.append(action.result["office"])
        review(open_log(), steps(log)[0]["id"], "correct", reviewer="clerk", changes={"office": "parks"})

    step = checked(log, contract(output=Strict), Judge(urgent=True), reads=["mail"], act=send, undo="Withdraw it.")

    assert ("no urgent desk" in held(step).reason, sent) == (True, ["roads"])


def test_an_action_that_broke_off_is_repeated_under_its_key_and_still_compensated(log):
    keys = []

    def post(action):
        keys.append(action.key)
        raise ConnectionError

    step = checked(log, contract(), Judge(), reads=["mail"], act=post, undo="Withdraw it.")
    for state in (STATE, STATE, STATE | {"mail": "Another."}):
        with pytest.raises(ConnectionError):
            step(state)

    assert keys[0] == keys[1] != keys[2]
    assert [(one["id"], one["action_finished"]) for one in read_case(log, "c-1")["compensations"]] == [(keys[0], False)]
