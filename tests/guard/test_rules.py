"""The rules `once` and `requires`, and a person's word on a call whose outcome is unknown."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_novaberg import Action, Limits, UsageError, connect
from otel_novaberg.actions.subjects import subject_key
from otel_novaberg.erase import erase
from otel_novaberg.model.record import Pair
from otel_novaberg.testing import capture
from tests.guard.shop import ACTIONS, ADA, BO, ONCE, Shop, read_claims
from tests.support.calls import call

FAILS = "Error: the bank is closed"
VERIFIED = {"refund": Action(about="order_id", requires="verify")}
VERIFIED_FOR_THE_ORDER = VERIFIED | {"verify": Action(about="order_id")}
KILLED_IN_A_REFUND = """
import os, sys
from otel_novaberg import connect
from tests.guard.shop import ADA, ONCE, Shop

log = connect(sys.argv[1], actions=ONCE)
with log.turn("cut-off", ADA):
    log.decision("model")
    Shop(log).refund("B22", lambda: os._exit(9))
"""


@pytest.fixture(params=["store", "capture"])
def opened(request, open_log):
    """Open a log on the store, or in memory. The rules must be the same in both."""
    if request.param == "store":
        yield lambda actions: open_log(actions=actions)
        return
    captures = []
    yield lambda actions: captures.append(capture(actions=actions)) or captures[-1].__enter__()
    for each in captures:
        each.__exit__(None, None, None)


def attempt(log, tool, *arguments, pair=ADA, conversation=None):
    with log.turn(pair=pair, conversation=conversation), suppress(OSError):
        log.decision("model")
        return tool(*arguments)


def statuses(log, sql):
    assert log.flush()
    return [row["status"] for row in sql("SELECT status FROM tool_calls WHERE tool = 'refund' ORDER BY time")]


def test_a_second_call_is_stopped_in_any_spelling_and_another_subject_or_pair_is_not(opened):
    shop = Shop(log := opened(ONCE))

    results = [attempt(log, shop.refund, order) for order in ("B-22", "#b 22", "B-23")]
    attempt(log, shop.refund, "B-22", pair=BO)

    assert shop.paid == ["B-22", "B-23", "B-22"]
    assert results[1].startswith('Error: refund was not run. It has already succeeded for "B-22"')


@pytest.mark.parametrize(
    ("ends", "runs_again"),
    [(FAILS, True), (ConnectionRefusedError(), True), (TimeoutError(), False), ({"status_code": 504}, False)],
)
def test_a_failed_call_may_be_tried_again_unless_it_may_have_taken_effect(opened, ends, runs_again):
    shop = Shop(log := opened(ONCE))

    attempt(log, shop.refund, "B22", ends)
    second = attempt(log, shop.refund, "B22")

    assert len(shop.paid) == 1 + runs_again
    assert ("nobody knows what came of it" in second) != runs_again


def test_a_call_with_several_subjects_is_stopped_if_one_has_been_served(opened):
    shop = Shop(log := opened(ONCE))

    for orders in (["A1", "A2"], ["A3", "A2"], ["A3"], [f"C{number}" for number in range(101)]):
        attempt(log, shop.refund, orders)

    assert shop.paid == [["A1", "A2"], ["A3"]]


def test_subjects_that_are_stored_masked_are_told_apart(open_log, sql):
    shop, secrets = Shop(log := open_log(actions=ONCE)), [f"sk-{letter * 40}" for letter in "aba"]

    for secret in secrets:
        attempt(log, shop.refund, secret)

    assert shop.paid == secrets[:2]
    assert statuses(log, sql) == ["ok", "ok", "not_run"]
    assert "aaaaaaaa" not in str(sql("SELECT * FROM events") + sql("SELECT * FROM spans"))


def test_each_call_has_one_row_and_a_stopped_one_is_not_run(open_log, sql):
    shop = Shop(log := open_log(actions=ONCE))

    for ends in (FAILS, "ok", "ok"):
        attempt(log, shop.refund, "B22", ends)

    assert statuses(log, sql) == ["failed", "ok", "not_run"]
    assert log.search({"where": [{"tool": "refund"}]}, ADA).calls["refund"] == {"ok": 1, "failed": 1, "not_run": 1}


def test_of_many_threads_and_logs_exactly_one_goes_on(open_log):
    logs = [open_log(actions=ONCE) for _ in range(2)]
    shops, start = [Shop(log) for log in logs], threading.Barrier(6)

    def refund(number):
        start.wait()
        attempt(logs[number % 2], shops[number % 2].refund, "B22")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(refund, range(6)))

    assert shops[0].paid + shops[1].paid == ["B22"]


def test_a_call_from_before_the_rule_counts(open_log):
    before = open_log(actions=ACTIONS)
    attempt(before, Shop(before).refund, "B22")
    attempt(before, Shop(before).refund, "B23", FAILS)
    assert before.flush()
    shop = Shop(log := open_log(actions=ONCE))

    for order in ("b22", "B23"):
        attempt(log, shop.refund, order)

    assert shop.paid == ["B23"]


def test_a_call_that_is_only_reported_blocks_until_a_person_says_that_it_had_no_effect(open_log):
    shop = Shop(log := open_log(actions=ONCE))
    with log.turn(pair=ADA):
        call(log, "refund", about=["B22"], evidence="reported")
    assert log.flush()

    with log.turn(pair=ADA):
        assert "its result was not read" in shop.refund("B22")
        log.settle("refund", "B22", took_effect=False)
        shop.refund("B22")

    assert shop.paid == ["B22"]


@pytest.mark.parametrize("took_effect", [True, False])
def test_a_call_that_a_kill_cuts_off_is_unknown_and_blocks_until_it_is_settled(store, open_log, sql, took_effect):
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_REFUND, store], check=False).returncode == 9
    shop = Shop(log := open_log(actions=ONCE, model=read_claims))
    succeeded = {"where": [{"tool": "refund", "about": "B22", "status": ["ok"]}], "turn_id": "cut-off"}

    assert "nobody knows" in attempt(log, shop.refund, "B22")
    assert statuses(log, sql) == ["unknown", "not_run"]
    assert log.search(succeeded, ADA).status == "not_recorded"

    settled = log.settle("refund", "b22", ADA, took_effect=took_effect)
    assert (settled["turn_id"], settled["about"]) == ("cut-off", ["B22"])
    assert statuses(log, sql) == [settled["status"], "not_run"] == ["ok" if took_effect else "failed", "not_run"]
    assert (log.search(succeeded, ADA).status == "found") == took_effect
    with log.turn(pair=ADA):
        assert log.check_reply("I already refunded order B22.").hold != took_effect
    attempt(log, shop.refund, "B22")
    assert shop.paid == ([] if took_effect else ["B22"])


@pytest.mark.parametrize("actions", [ACTIONS, ONCE])
def test_a_timeout_is_settled_and_a_settlement_can_be_corrected(open_log, sql, cli, actions):
    shop = Shop(log := open_log(actions=actions))
    attempt(log, shop.refund, ["B22", "B23"], TimeoutError())

    for took_effect, status in ((True, "ok"), (False, "failed")):
        settled = log.settle("refund", "B22", ADA, took_effect=took_effect)

        assert statuses(log, sql) == [status]
        assert log.search({"where": [{"tool": "refund"}]}, ADA).calls["refund"] == {status: 1}
        [shown] = cli("turn", settled["turn_id"], "--json").json["tool_calls"]
        assert (shown["status"], shown["may_have_taken_effect"]) == (status, False)
    assert attempt(log, shop.refund, "B23") == "refunded"


def test_only_an_unknown_outcome_of_that_pair_can_be_settled(open_log):
    shop = Shop(log := open_log(actions=ONCE))
    attempt(log, shop.refund, "B22")
    attempt(log, shop.refund, "B23", TimeoutError())

    for order, pair in (("B22", ADA), ("B23", BO), ("B24", ADA), (None, ADA)):
        with pytest.raises(UsageError, match="whose outcome is unknown"):
            log.settle("refund", order, pair, took_effect=False)


def test_what_a_call_returns_outranks_a_word_given_while_it_ran(open_log, sql):
    shop = Shop(log := open_log(actions=ONCE))

    attempt(log, shop.refund, "B22", lambda: log.settle("refund", "B22", ADA, took_effect=False) and "refunded")
    attempt(log, shop.refund, "B22")

    assert statuses(log, sql) == ["ok", "not_run"]


def test_an_erased_pair_leaves_no_intent(open_log, sql):
    attempt(log := open_log(actions=ONCE), Shop(log).refund, "B22")

    erase(log.runtime.store, Pair(*ADA), datetime.now(UTC))

    assert sql("SELECT count() AS n FROM events WHERE entity_type = 'intent'") == [{"n": 0}]


def test_without_a_store_an_action_with_rules_does_not_run_and_any_other_does(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    with connect("none", actions=ONCE) as log:
        shop = Shop(log)

        assert "cannot be checked" in attempt(log, shop.refund, "B22")
        assert (shop.paid, attempt(log, shop.verify)) == ([], "verified")


@pytest.mark.expects_fault("cannot be checked")
def test_an_intent_that_arrives_after_the_deadline_is_taken_back(open_log, monkeypatch):
    shop = Shop(log := open_log(actions=ONCE, limits=Limits(store_seconds=2)))
    history, released = log.runtime.recorder.history, threading.Event()
    write = history.write
    monkeypatch.setattr(history, "write", lambda *arguments: released.wait() and write(*arguments))

    assert "cannot be checked" in attempt(log, shop.refund, "B22")
    released.set()
    log.close()

    later = open_log(actions=ONCE)
    assert attempt(later, Shop(later).refund, "B22") == "refunded"


def test_an_action_with_rules_does_not_run_for_nobody():
    with capture(actions=ONCE) as log:
        shop = Shop(log)

        assert "cannot be checked" in shop.refund("B22")
        assert not shop.paid


def test_an_async_tool_is_held_too_and_a_cancelled_call_blocks(open_log, sql):
    log, started = open_log(actions=ONCE), asyncio.Event()

    @log.instrument
    async def refund(order_id):
        if order_id == "slow":
            started.set()
            await asyncio.Event().wait()
        return FAILS if order_id == "bad" else "refunded"

    async def play():
        with log.turn(pair=ADA):
            slow = asyncio.create_task(refund("slow"))
            await started.wait()
            slow.cancel()
            await asyncio.gather(slow, return_exceptions=True)
            for order in ("slow", "bad", "bad", "B22", "B22"):
                await refund(order)

    asyncio.run(play())

    assert statuses(log, sql) == ["unknown", "not_run", "failed", "failed", "ok", "not_run"]


def test_a_requirement_is_met_only_by_a_success_in_this_conversation(opened):
    shop = Shop(log := opened(VERIFIED))
    attempt(log, shop.verify, conversation="another")
    attempt(log, shop.verify, pair=BO, conversation="this")
    attempt(log, shop.verify, None, "Error: wrong name", conversation="this")
    attempt(log, lambda: call(log, "verify", evidence="reported"), conversation="this")

    refusal = attempt(log, shop.refund, "B22", conversation="this")
    attempt(log, shop.verify, conversation="this")
    attempt(log, shop.refund, "B23", conversation="this")

    assert (
        refusal == "Error: refund was not run. First verify must succeed in this conversation. "
        "Do that, and then call refund again."
    )
    assert shop.paid == ["B23"]


def test_a_requirement_with_a_subject_must_be_met_for_that_subject(opened):
    shop = Shop(log := opened(VERIFIED_FOR_THE_ORDER))

    with log.turn(pair=ADA):
        shop.verify("b22")
        refusal = shop.refund(["B22", "B23"])
        shop.refund("B22")
    attempt(log, shop.refund, "B22")  # without a conversation, each turn stands alone

    assert 'verify must succeed for "B23"' in refusal
    assert shop.paid == ["B22"]


def test_requirements_that_could_never_be_met_are_refused():
    with pytest.raises(UsageError, match="could never run"):
        connect("none", actions={"refund": Action(requires="verify"), "verify": Action(requires="refund")})


def test_a_users_test_says_in_one_assertion_that_nothing_was_refunded_twice():
    with capture(actions=ONCE) as log:
        shop = Shop(log)
        for order in ("B22", "B22", "B23"):
            attempt(log, shop.refund, order)

    assert len(log.tool_calls("refund", about="B22", status="ok")) == 1
    assert [call.status for call in log.tool_calls()] == ["ok", "not_run", "ok"]


@settings(max_examples=1, derandomize=True, deadline=None)
@given(st.lists(st.text("aZ09äÖßжЖ東 -#_./", min_size=1, max_size=8), min_size=60, max_size=60, unique=True))
def test_python_and_the_store_spell_a_subjects_key_alike(engine, subjects):
    with engine.empty_store() as address, connect(address, actions=ACTIONS) as log:
        attempt(log, lambda: call(log, "refund", about=subjects))
        assert log.flush()
        [row] = log.runtime.store.owner_sql("SELECT about, subject_keys FROM raw_spans WHERE kind = 'tool'")

    assert row["subject_keys"] == list(map(subject_key, row["about"]))
