"""The rules `once` and `requires`, and a person's word on a call whose outcome is unknown."""

import asyncio
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_novaberg import Action, Limits, UsageError, connect
from otel_novaberg.actions.subjects import subject_key
from otel_novaberg.testing import capture
from tests.guard.shop import ACTIONS, BO, ONCE, Shop, read_claims
from tests.support.calls import call

FAILS = "Error: the bank is closed"
REFUNDS = {"where": [{"tool": "refund"}]}
VERIFIED = {"refund": Action(about="order_id", requires="verify")}
VERIFIED_FOR_THE_ORDER = VERIFIED | {"verify": Action(about="order_id")}
KILLED_IN_A_REFUND = """
import os, sys
from otel_novaberg import connect
from tests.guard.shop import ONCE, Shop

log = connect(sys.argv[1], actions=ONCE)
with log.turn("cut-off", sys.argv[2:]):
    log.decision("model")
    Shop(log).refund("B22", lambda: os._exit(9))
"""


class Customer(Shop):
    """A pair of its own in the shop, so that tests can share a store."""

    def __init__(self, log, pair=None):
        super().__init__(log)
        self.log, self.pair = log, pair or (uuid.uuid4().hex, "shop")

    def attempt(self, tool, *arguments, pair=None, conversation=None):
        with self.log.turn(pair=pair or self.pair, conversation=conversation), suppress(OSError):
            self.log.decision("model")
            return tool(*arguments)

    def settle(self, order, *, took_effect):
        return self.log.settle("refund", order, self.pair, took_effect=took_effect)

    def statuses(self):
        assert self.log.flush()
        own = f"SELECT status FROM tool_calls WHERE user_id = '{self.pair[0]}' AND tool = 'refund' ORDER BY time"
        return [row["status"] for row in self.log.runtime.store.connection.rows(own)]


@pytest.fixture(scope="module")
def store(engine):
    with engine.empty_store() as address:
        yield address


@pytest.fixture(scope="module")
def stored(store):
    """Return a new customer of the one log that has these actions."""
    logs = {}

    def customer(actions, pair=None):
        if (key := repr(actions)) not in logs:
            logs[key] = connect(store, actions=actions, model=read_claims)
        return Customer(logs[key], pair)

    yield customer
    for log in logs.values():
        log.close()


@pytest.fixture(params=["store", "capture"])
def opened(request, stored):
    """Return a customer of a log on the store, or in memory. The rules must be the same in both."""
    with ExitStack() as logs:
        yield (
            stored
            if request.param == "store"
            else lambda actions: Customer(logs.enter_context(capture(actions=actions)))
        )


def test_a_second_call_is_stopped_in_any_spelling_and_another_subject_or_pair_is_not(opened):
    shop = opened(ONCE)

    results = [shop.attempt(shop.refund, order) for order in ("B-22", "#b 22", "B-23")]
    shop.attempt(shop.refund, "B-22", pair=BO)

    assert shop.paid == ["B-22", "B-23", "B-22"]
    assert results[1].startswith('Error: refund was not run. It has already succeeded for "B-22"')


@pytest.mark.parametrize(
    ("ends", "runs_again"),
    [(FAILS, True), (ConnectionRefusedError(), True), (TimeoutError(), False), ({"status_code": 504}, False)],
)
def test_a_failed_call_may_be_tried_again_unless_it_may_have_taken_effect(opened, ends, runs_again):
    shop = opened(ONCE)

    shop.attempt(shop.refund, "B22", ends)
    second = shop.attempt(shop.refund, "B22")

    assert len(shop.paid) == 1 + runs_again
    assert ("nobody knows what came of it" in second) != runs_again


def test_a_call_with_several_subjects_is_stopped_if_one_has_been_served(opened):
    shop = opened(ONCE)

    for orders in (["A1", "A2"], ["A3", "A2"], ["A3"], [f"C{number}" for number in range(101)]):
        shop.attempt(shop.refund, orders)

    assert shop.paid == [["A1", "A2"], ["A3"]]


def test_subjects_that_are_stored_masked_are_told_apart(stored, sql):
    shop, (first, second) = stored(ONCE), (f"sk-{letter * 40}" for letter in "ab")

    for secret in (first, second, first):
        shop.attempt(shop.refund, secret)

    assert shop.paid == [first, second]
    assert shop.statuses() == ["ok", "ok", "not_run"]
    assert "aaaaaaaa" not in str(sql("SELECT * FROM events") + sql("SELECT * FROM spans"))


def test_each_call_has_one_row_and_a_stopped_one_is_not_run(stored):
    shop = stored(ONCE)

    for ends in (FAILS, "ok", "ok"):
        shop.attempt(shop.refund, "B22", ends)

    assert shop.statuses() == ["failed", "ok", "not_run"]
    assert shop.log.search(REFUNDS, shop.pair).calls["refund"] == {"ok": 1, "failed": 1, "not_run": 1}


def test_of_many_threads_and_logs_exactly_one_goes_on(stored, open_log):
    shops, start = [one := stored(ONCE), Customer(open_log(actions=ONCE), one.pair)], threading.Barrier(6)

    def refund(shop):
        start.wait()
        shop.attempt(shop.refund, "B22")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(refund, shops * 3))

    assert shops[0].paid + shops[1].paid == ["B22"]


def test_a_call_from_before_the_rule_counts(stored):
    before = stored(ACTIONS)
    for order, ends in (("B22", "ok"), ("B23", FAILS)):
        before.attempt(before.refund, order, ends)
    assert before.log.flush(60)
    shop = stored(ONCE, before.pair)

    for order in ("b22", "B23"):
        shop.attempt(shop.refund, order)

    assert shop.paid == ["B23"]


def test_a_call_that_is_only_reported_blocks_until_a_person_says_that_it_had_no_effect(stored):
    shop = stored(ONCE)
    shop.attempt(lambda: call(shop.log, "refund", about=["B22"], evidence="reported"))
    assert shop.log.flush()

    with shop.log.turn(pair=shop.pair):
        assert "its result was not read" in shop.refund("B22")
        shop.log.settle("refund", "B22", took_effect=False)
        shop.refund("B22")

    assert shop.paid == ["B22"]


def test_a_call_that_a_kill_cuts_off_is_unknown_and_blocks_until_it_is_settled(store, stored):
    shop = stored(ONCE)
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_REFUND, store, *shop.pair], check=False).returncode == 9
    succeeded = {"where": [{"tool": "refund", "about": "B22", "status": ["ok"]}], "turn_id": "cut-off"}

    assert "nobody knows" in shop.attempt(shop.refund, "B22")
    assert shop.statuses() == ["unknown", "not_run"]
    assert shop.log.search(succeeded, shop.pair).status == "not_recorded"

    for took_effect, statuses in ((True, ["ok", "not_run"]), (False, ["failed", "not_run", "not_run"])):
        settled = shop.settle("b22", took_effect=took_effect)
        assert (settled["turn_id"], settled["about"], settled["status"]) == ("cut-off", ["B22"], statuses[0])
        assert shop.statuses() == statuses
        assert (shop.log.search(succeeded, shop.pair).status == "found") == took_effect
        assert shop.attempt(shop.log.check_reply, "I already refunded order B22.").hold != took_effect
        shop.attempt(shop.refund, "B22")
        assert shop.paid == ([] if took_effect else ["B22"])


@pytest.mark.parametrize("actions", [ACTIONS, ONCE])
def test_a_timeout_is_settled_and_a_settlement_can_be_corrected(stored, cli, actions):
    shop = stored(actions)
    shop.attempt(shop.refund, ["B22", "B23"], TimeoutError())

    for took_effect, status in ((True, "ok"), (False, "failed")):
        settled = shop.settle("B22", took_effect=took_effect)

        assert shop.statuses() == [status]
        assert shop.log.search(REFUNDS, shop.pair).calls["refund"] == {status: 1}
        [shown] = cli("turn", settled["turn_id"], "--json").json["tool_calls"]
        assert (shown["status"], shown["may_have_taken_effect"]) == (status, False)
    assert shop.attempt(shop.refund, "B23") == "refunded"


def test_a_settlement_that_is_given_again_does_not_free_the_retry_that_paid(stored):
    shop = stored(ONCE)
    shop.attempt(shop.refund, "B22", TimeoutError())

    for _ in range(2):
        shop.settle("B22", took_effect=False)
        last = shop.attempt(shop.refund, "B22")

    assert "already succeeded" in last


def test_only_an_unknown_outcome_of_that_pair_can_be_settled(stored):
    shop = stored(ONCE)
    for order, ends in (("B21", FAILS), ("B22", "ok"), ("B23", TimeoutError())):
        shop.attempt(shop.refund, order, ends)

    for whose, order, took_effect in (
        *((shop, "B21", True), (shop, "B22", True), (shop, "B22", False)),
        *((stored(ONCE), "B23", False), (shop, "B24", False), (shop, None, False)),
    ):
        with pytest.raises(UsageError, match="whose outcome is unknown"):
            whose.settle(order, took_effect=took_effect)


def test_what_a_call_returns_outranks_a_word_given_while_it_ran(stored):
    shop = stored(ONCE)

    shop.attempt(shop.refund, "B22", lambda: shop.settle("B22", took_effect=False) and "refunded")
    shop.attempt(shop.refund, "B22")

    assert shop.statuses() == ["ok", "not_run"]


def test_without_a_store_an_action_with_rules_does_not_run_and_any_other_does(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    with connect("none", actions=ONCE) as log:
        shop = Customer(log)

        assert "cannot be checked" in shop.attempt(shop.refund, "B22")
        assert (shop.paid, shop.attempt(shop.verify)) == ([], "verified")


@pytest.mark.expects_fault("cannot be checked")
def test_an_intent_that_arrives_after_the_deadline_is_taken_back(open_log, stored, monkeypatch):
    shop = Customer(open_log(actions=ONCE, limits=Limits(store_seconds=1)))
    history, released, taken_back = shop.log.runtime.recorder.history, threading.Event(), threading.Event()
    write = history.write

    def write_late(intents, status, stage):
        released.wait()
        write(intents, status, stage)
        if status == "not_run":
            taken_back.set()

    monkeypatch.setattr(history, "write", write_late)

    assert "cannot be checked" in shop.attempt(shop.refund, "B22")
    released.set()
    assert taken_back.wait(60)

    later = stored(ONCE, shop.pair)
    assert later.attempt(later.refund, "B22") == "refunded"


def test_an_action_with_rules_does_not_run_for_nobody():
    with capture(actions=ONCE) as log:
        shop = Customer(log)

        assert "cannot be checked" in shop.refund("B22")
        assert not shop.paid


def test_an_async_tool_is_held_too_and_a_cancelled_call_blocks(stored):
    shop, started = stored(ONCE), asyncio.Event()

    @shop.log.instrument
    async def refund(order_id):
        if order_id == "slow":
            started.set()
            await asyncio.Event().wait()
        return FAILS if order_id == "bad" else "refunded"

    async def play():
        with shop.log.turn(pair=shop.pair):
            slow = asyncio.create_task(refund("slow"))
            await started.wait()
            slow.cancel()
            await asyncio.gather(slow, return_exceptions=True)
            for order in ("slow", "bad", "bad", "B22", "B22"):
                await refund(order)

    asyncio.run(play())

    assert shop.statuses() == ["unknown", "not_run", "failed", "failed", "ok", "not_run"]


def test_a_requirement_is_met_only_by_a_success_in_this_conversation(opened):
    shop = opened(VERIFIED)
    shop.attempt(shop.verify, conversation="another")
    shop.attempt(shop.verify, pair=BO, conversation="this")
    shop.attempt(shop.verify, None, "Error: wrong name", conversation="this")
    shop.attempt(lambda: call(shop.log, "verify", evidence="reported"), conversation="this")

    refusal = shop.attempt(shop.refund, "B22", conversation="this")
    shop.attempt(shop.verify, conversation="this")
    shop.attempt(shop.refund, "B23", conversation="this")

    assert (
        refusal == "Error: refund was not run. First verify must succeed in this conversation. "
        "Do that, and then call refund again."
    )
    assert shop.paid == ["B23"]


def test_a_requirement_with_a_subject_must_be_met_for_that_subject(opened):
    shop = opened(VERIFIED_FOR_THE_ORDER)

    with shop.log.turn(pair=shop.pair):
        shop.verify("b22")
        refusal = shop.refund(["B22", "B23"])
        shop.refund("B22")
    shop.attempt(shop.refund, "B22")  # without a conversation, each turn stands alone

    assert 'verify must succeed for "B23"' in refusal
    assert shop.paid == ["B22"]


def test_requirements_that_could_never_be_met_are_refused():
    with pytest.raises(UsageError, match="could never run"):
        connect("none", actions={"refund": Action(requires="verify"), "verify": Action(requires="refund")})


def test_a_users_test_says_in_one_assertion_that_nothing_was_refunded_twice():
    with capture(actions=ONCE) as log:
        shop = Customer(log)
        for order in ("B22", "B22", "B23"):
            shop.attempt(shop.refund, order)

    assert len(log.tool_calls("refund", about="B22", status="ok")) == 1
    assert [call.status for call in log.tool_calls()] == ["ok", "not_run", "ok"]


@settings(max_examples=1, derandomize=True, deadline=None)
@given(st.lists(st.text("aZ09äÖßжЖ東 -#_./", min_size=1, max_size=8), min_size=60, max_size=60, unique=True))
def test_python_and_the_store_spell_a_subjects_key_alike(stored, subjects):
    shop = stored(ACTIONS)
    shop.attempt(lambda: call(shop.log, "refund", about=subjects))
    assert shop.log.flush()

    own = f"SELECT about, subject_keys FROM raw_spans WHERE kind = 'tool' AND user_id = '{shop.pair[0]}'"
    [row] = shop.log.runtime.store.owner_sql(own)
    assert row["subject_keys"] == list(map(subject_key, row["about"]))
