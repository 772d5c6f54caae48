"""Two machines on one store. Each has a local folder of its own, so they share no file lock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from otel_novaberg import StoreUnavailable
from otel_novaberg.contracts import cases, checked, leases, review
from otel_novaberg.contracts.leases import Lease, leased
from tests.contracts.support import STATE, Judge, contract, held, routing, steps


@pytest.fixture
def machines(as_on_a_server, open_log, tmp_path, monkeypatch):
    logs = []
    for name in ("one", "other"):
        monkeypatch.setenv("NOVABERG_SPOOL", str(tmp_path / name))
        logs.append(open_log())
    assert logs[0].runtime.location.home != logs[1].runtime.location.home
    return logs


@pytest.fixture
def meanwhile(monkeypatch):
    """Starts some work, and returns its future when it has either ended or begun to wait for a lease."""
    stopped, await_others = threading.Event(), Lease._await_others
    monkeypatch.setattr(Lease, "_await_others", lambda *given: (stopped.set(), await_others(*given)))

    def start(work):
        stopped.clear()
        running = pool.submit(work)
        running.add_done_callback(lambda _: stopped.set())
        assert stopped.wait(60)
        return running

    with ThreadPoolExecutor() as pool:
        yield start


@pytest.fixture
def clock(monkeypatch):
    """A simulated clock for leases. Each pause of a waiting machine takes ten seconds, and then calls `tick`."""

    def sleep(_):
        clock.now += 10
        clock.tick()

    clock = SimpleNamespace(now=0, tick=lambda: None, monotonic=lambda: clock.now, sleep=sleep)
    monkeypatch.setattr(leases, "time", clock)
    monkeypatch.setattr(Lease, "_keep_renewing", lambda lease: None)
    return clock


@pytest.mark.parametrize("moment", ["judging", "acting"])
def test_a_step_that_another_machine_is_running_is_neither_judged_nor_acted_on_again(machines, meanwhile, moment):
    one, other = machines
    done, rivals = [], []

    def step_on(log):
        def do(what):
            done.append(what)
            if log is one and what == moment:
                rivals.append(meanwhile(lambda: step_on(other)(STATE)))
                assert routing(other)(STATE | {"case_id": "c-2"})  # another case does not wait
            return {"office": "roads", "confidence": 1}

        return checked(log, contract(), lambda _: do("judging"), reads=["mail"], act=lambda _: do("acting"), undo="-")

    assert step_on(one)(STATE) == rivals[0].result()
    assert done == ["judging", "acting"]


def test_two_reviews_at_once_are_both_kept(machines, meanwhile, monkeypatch):
    one, other = machines
    waiting, apply_review, rivals = held(routing(one, approvals=2)).judgement, cases.apply_review, []

    def between_reading_and_writing(runtime, *given):
        if runtime is one.runtime:
            rivals.append(meanwhile(lambda: review(other, waiting, "accept", reviewer="second")))
        return apply_review(runtime, *given)

    monkeypatch.setattr(cases, "apply_review", between_reading_and_writing)
    review(one, waiting, "accept", reviewer="first")

    assert rivals[0].result()["state"] == "accepted"
    assert [each["name"] for each in steps(one)[0]["reviews"]] == ["first", "second"]


def test_two_that_ask_at_the_same_moment_both_step_back_and_get_their_turn(machines, monkeypatch):
    both_have_written, met, open_leases = threading.Barrier(2), set(), Lease._open_leases

    def read_together(lease):
        if lease in met:
            return open_leases(lease)
        met.add(lease)
        both_have_written.wait(60)
        found = open_leases(lease)
        both_have_written.wait(60)
        return found

    def work(log):
        with leased(log.runtime.store, "case", "c-1"):
            pass

    won, attempt = [], Lease._try
    monkeypatch.setattr(Lease, "_open_leases", read_together)
    monkeypatch.setattr(Lease, "_try", lambda lease: (found := attempt(lease), won.append(found))[0])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, machines))

    assert (won[:2], won.count(True)) == ([False, False], 2)


def test_a_stalled_machine_is_taken_over_and_does_not_act_when_it_wakes(machines, clock):
    one, other = machines
    sent = []

    def stalling(task):
        assert routing(other, Judge(office="parks"))(STATE)["routing"]["office"] == "parks"
        return {"office": "roads", "confidence": 1}

    with pytest.raises(StoreUnavailable, match="taken over this step"):
        checked(one, contract(), stalling, reads=["mail"], act=sent.append, undo="Withdraw it.")(STATE)

    assert leases.LAPSE_SECONDS < clock.now < leases.WAIT_SECONDS
    assert (sent, [step["result"]["office"] for step in steps(one)]) == ([], ["parks"])


def test_a_lease_that_its_own_machine_left_behind_ends_at_once(machines, clock):
    store = machines[0].runtime.store
    Lease(store, "step", "killed").take(deadline=1)

    with leased(store, "step", "killed"):
        assert clock.now == 0


def test_a_lease_that_is_renewed_is_never_taken_over(machines, clock):
    one, other = (log.runtime.store for log in machines)

    with leased(one, "step", "slow") as lease:
        clock.tick = lease._renew
        with pytest.raises(StoreUnavailable, match="still changing this step"), leased(other, "step", "slow"):
            pass
        lease.check()
