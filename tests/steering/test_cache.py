import asyncio
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from langgraph.graph import START, StateGraph

from otel_novaberg import Limits, Pair, StoreUnavailable, connect
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.steering import cache
from tests.reflection.support import ScriptedReader
from tests.spool.support import wait_until
from tests.steering.conftest import ADA, wish


def test_known_and_new_pairs_are_served_from_memory(log, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 600)
    log.remember("I ask", "be direct", ADA)
    log.remember("anyone asks", "be kind", scope="global")
    log.close()

    with connect(str(log.runtime.location)) as restarted:
        wait_until(lambda: restarted._rule_cache._snapshot.version)
        monkeypatch.setattr(cache.RuleCache, "_poll", lambda *_: None)
        blocks = [restarted.steering(pair).prompt_block() for pair in (ADA, *((f"new-{n}", "nova") for n in range(50)))]

    assert [block.count("\n- ") for block in blocks] == [2] + [1] * 50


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


def test_a_store_that_hangs_is_waited_for_once_and_each_neutral_turn_is_counted(open_log, sql, monkeypatch):
    released, read = threading.Event(), cache._Snapshot.updated
    monkeypatch.setattr(cache._Snapshot, "updated", lambda *given: released.wait(60) and read(*given))
    monkeypatch.setattr(cache, "FIRST_LOAD_SECONDS", 0.01)
    log = open_log("novaberg")
    repository.put(log.runtime, ADA, wish("tone", "direkt"))
    log.steering(ADA)
    monkeypatch.setattr(cache, "FIRST_LOAD_SECONDS", 600)

    with log.turn(pair=ADA):
        assert log.steering().prompt_block() == log.steering().prompt_block() == ""
    released.set()

    wait_until(lambda: "direkt" in log.steering(ADA).prompt_block())
    assert sql("SELECT outcome FROM records WHERE node = 'steering'") == [{"outcome": "fallback"}]


def test_memory_is_bounded_and_an_async_run_awaits_the_rules_that_were_let_go(log, intend, monkeypatch):
    monkeypatch.setattr(cache, "MAX_USERS", 2)
    users = [f"user-{number}" for number in range(5)]
    for user in users:
        intend(wish("tone", "direkt"), Pair(user, "nova"))
    assert sum(len(held.rules) for held in log._rule_cache._snapshot.rules.values()) == 2

    async def reply(state):
        return {"block": log.steering().prompt_block()}

    graph = StateGraph(dict).add_node(reply).add_edge(START, "reply").compile()
    replies = [asyncio.run(log.instrument(graph, pair=Pair(user, "nova")).ainvoke({"x": 1})) for user in users]

    assert all("direkt" in each["block"] for each in replies)


def test_a_reader_gets_its_rules_while_those_of_others_are_loaded_in_batches(log, open_log, monkeypatch):
    monkeypatch.setattr(cache, "USERS_AT_ONCE", 1)
    monkeypatch.setattr(cache, "POLL_SECONDS", 600)
    pairs = [Pair(f"user-{number}", "nova") for number in range(4)]
    for pair in pairs:
        repository.put(log.runtime, pair, wish("tone", "direkt"))

    restarted = open_log("novaberg")

    assert all("direkt" in restarted.steering(pair).prompt_block() for pair in pairs)
    assert restarted.steering(ADA).prompt_block() == ""


def test_while_the_store_is_down_the_last_known_rules_hold_but_none_that_has_just_changed(log, intend, monkeypatch):
    bob = Pair("bob", "nova")
    for pair in (ADA, bob):
        intend(wish("tone", "direkt"), pair)

    def down(*_):
        raise StoreUnavailable("The store is down.")

    monkeypatch.setattr(cache._Snapshot, "updated", down)
    log._rules_changed(bob)
    log._rule_cache._polled_at -= 3600

    assert ["direkt" in log.steering(pair).prompt_block() for pair in (ADA, bob)] == [True, False]


def test_a_call_to_a_store_that_hangs_has_a_deadline(open_log):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"http://127.0.0.1:{mute.getsockname()[1]}"
        log = open_log("novaberg", store=address, limits=Limits(store_seconds=1), model=ScriptedReader())

        calls = (log.intentions, log.reflect, partial(log.feedback, message="Stop that"), partial(log.learn, "Hi"))
        with ThreadPoolExecutor(len(calls)) as pool:
            for called in [pool.submit(call, ADA) for call in calls]:
                with pytest.raises(StoreUnavailable, match="within 1 s"):
                    called.result()


def test_searches_that_hang_leave_the_hosts_executor_alone(open_log):
    async def ask(log):
        asyncio.get_running_loop().set_default_executor(executor := ThreadPoolExecutor(1))
        executor.shutdown()  # any use of it now raises
        return await asyncio.gather(*(log.search_tool().ainvoke({"question": "tribunal"}) for _ in range(30)))

    with socket.create_server(("127.0.0.1", 0)) as mute:
        log = open_log("novaberg", store=f"http://127.0.0.1:{mute.getsockname()[1]}", limits=Limits(search_seconds=1))
        with log.turn(pair=ADA):
            assert all("nicht rechtzeitig" in text for text in asyncio.run(ask(log)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_loads_a_new_pair(log):
    repository.put(log.runtime, ADA, wish("tone", "direkt"))
    log.steering(("bo", "nova"))

    if (child := os.fork()) == 0:
        try:
            wait_until(lambda: "direkt" in log.steering(ADA).prompt_block())
            os._exit(0)
        finally:
            os._exit(2)

    assert os.waitpid(child, 0)[1] == 0


def test_the_thread_ends_with_the_log(log):
    log.steering(ADA)
    thread = log._rule_cache._thread

    log.close()

    wait_until(lambda: not thread.is_alive())


def test_the_first_turn_after_an_idle_time_has_no_erased_rule_and_each_new_one(log, open_log, cli, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 600)  # their threads sleep, as those of idle workers do
    log.remember("I ask about my divorce", "be gentle", ("bob", "nova"))
    on_a_loop = open_log("novaberg")
    assert on_a_loop.steering(("bob", "nova")).prompt_block()
    cli("erase", "--user", "bob", "--character", "nova", "--yes")
    repository.put(log.runtime, ADA, wish("tone", "direkt"))

    def blocks(worker):
        worker._rule_cache._polled_at -= 3600
        return [worker.steering(pair).prompt_block() for pair in (("bob", "nova"), ADA)]

    async def handler():
        return blocks(on_a_loop)

    for erased, new in (blocks(log), asyncio.run(handler())):
        assert (erased, "direkt" in new) == ("", True)


def test_rules_that_are_too_old_do_not_act_while_a_slow_store_is_asked(log, monkeypatch):
    monkeypatch.setattr(cache, "POLL_SECONDS", 600)
    log.remember("I ask", "be gentle", ADA)
    released, read = threading.Event(), cache._Snapshot.updated
    monkeypatch.setattr(cache._Snapshot, "updated", lambda *given: released.wait(60) and read(*given))
    monkeypatch.setattr(cache, "FIRST_LOAD_SECONDS", 0.01)
    log._rule_cache._polled_at -= 3600

    assert log.steering(ADA).prompt_block() == ""
    released.set()
    wait_until(lambda: "be gentle" in log.steering(ADA).prompt_block())
