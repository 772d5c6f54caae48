import os
import socket
import threading

import pytest

from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.steering import cache
from tests.spool.support import wait_until
from tests.steering.conftest import ADA, wish


@pytest.fixture
def loads(monkeypatch):
    """The pairs whose rules were asked of the store."""
    asked, active = [], repository.active
    monkeypatch.setattr(repository, "active", lambda runtime, pair: asked.append(pair) or active(runtime, pair))
    return asked


def test_only_a_pairs_first_call_reads_the_store(log, loads, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 600)
    repository.put(log.runtime, ADA, wish("tone", "direkt"))

    assert all("direkt" in log.steering(ADA).prompt_block() for _ in range(50))
    assert loads == [ADA]


def test_a_change_from_elsewhere_arrives_in_the_background(log, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 0.05)
    assert log.flush(60)
    steering = log.steering(ADA)

    for value in ("direkt", "kreativ"):
        repository.put(log.runtime, ADA, wish("tone", value))  # tells no cache
        wait_until(lambda value=value: value in steering.prompt_block())


def test_what_the_user_stops_is_silent_at_once_in_each_log_of_the_process(log, open_log, intend):
    rule = intend(wish("tone", "direkt"))
    held = open_log("novaberg").steering(ADA)
    assert held.prompt_block()

    log.feedback(ADA, "Mach das nicht mehr", intention=rule.id)

    assert held.prompt_block() == log.steering(ADA).prompt_block() == ""


def test_without_a_store_steering_is_neutral(open_log, caplog):
    assert open_log("novaberg", store="none").steering(ADA).weights("strategy", {"Im": 1}) == {"Im": 1}
    assert "ntentions" not in caplog.text


def test_with_a_store_that_is_down_steering_is_neutral_and_says_so(open_log, caplog):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        log = open_log("novaberg", store=f"http://127.0.0.1:{unanswered.getsockname()[1]}")

        assert log.steering(ADA).prompt_block() == ""
        assert "Intentions cannot be loaded" in caplog.text


def test_a_store_that_hangs_is_waited_for_once(log, monkeypatch):
    released, waits = threading.Event(), []
    monkeypatch.setattr(repository, "active", lambda *_: released.wait(60) and [wish("tone", "direkt")])
    monkeypatch.setattr(cache, "FIRST_LOAD_SECONDS", 0.01)
    changed = log._steerings._cache._changed
    wait_for = changed.wait_for

    def noting(predicate, seconds):
        if threading.current_thread().name != "otel-novaberg-steering":
            waits.append(seconds)
        return wait_for(predicate, seconds)

    monkeypatch.setattr(changed, "wait_for", noting)

    assert [log.steering((user, "nova")).prompt_block() for user in "abc"] == [""] * 3
    assert sum(waits) == 0.01
    released.set()
    wait_until(lambda: "direkt" in log.steering(("a", "nova")).prompt_block())


def test_memory_is_bounded_and_a_pair_that_was_let_go_is_loaded_again(log, intend, monkeypatch):
    monkeypatch.setattr(cache, "MAX_PAIRS", 3)
    intend(wish("tone", "direkt"))

    for number in range(6):
        log.steering((f"user-{number}", "nova"))

    assert len(log._steerings._cache._entries) == 3
    assert "direkt" in log.steering(ADA).prompt_block()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_loads_a_new_pair(log):
    repository.put(log.runtime, ADA, wish("tone", "direkt"))
    log.steering(("bo", "nova"))

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if "direkt" in log.steering(ADA).prompt_block() else 1)
        finally:
            os._exit(2)

    assert os.waitpid(child, 0)[1] == 0


def test_the_thread_ends_with_the_log(log):
    log.steering(ADA)
    thread = log._steerings._cache._thread

    log.close()

    wait_until(lambda: not thread.is_alive())
