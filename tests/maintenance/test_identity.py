"""Whose row it is: no pair reads another's, and nothing from before an erasure returns."""

import random
import threading
from datetime import UTC, datetime

import pytest

from otel_novaberg import NovabergError, Pair
from otel_novaberg.erase import erase
from otel_novaberg.model.record import OperatorPair, ThreadPair, UserPair
from tests.reflection.support import ADA, EVEN, record, repeated, support

pytestmark = pytest.mark.usefixtures("quick_erasures")

REASON = "The dose of the fertiliser is too high"


def test_a_reflection_that_waits_through_an_erasure_restores_nothing(open_log, sql):
    log = open_log(support(), knowledge=lambda topic: erase(log.runtime.store, ADA, datetime.now(UTC)) and None)
    record(log, repeated(EVEN), objection=REASON)

    assert log.reflect(ADA).topics == ()
    assert sql("SELECT entity_type FROM events WHERE user_id != ''") == []
    assert log.remember("I come back", "greet me", ADA).active


def test_a_write_that_an_erasure_overtakes_is_taken_back(log, sql, monkeypatch):
    store, insert = log.runtime.store, log.runtime.store.insert

    def overtaken(table, lines):
        if b"intention" in lines:
            erase(store, ADA, datetime.now(UTC))
        insert(table, lines)

    monkeypatch.setattr(store, "insert", overtaken)

    with pytest.raises(NovabergError, match="erased meanwhile"):
        log.remember("I order coffee", "with oat milk", ADA)
    assert sql("SELECT entity_type FROM events WHERE user_id != ''") == []


@pytest.mark.parametrize("seed", range(2))
def test_under_random_interleavings_no_pair_reads_anothers_rows_and_nothing_erased_returns(
    open_log, cli, sql, tmp_path, seed
):
    """Each piece of text names its owner and its era. An erasure ends the era of all who share the id."""
    log, dice = open_log(support(window=4, min_turns=3, rare_window=4)), random.Random(seed)
    pairs, era = (
        {"ursula": UserPair("7", "bot"), "theodor": ThreadPair("7", "bot"), "bernhard": Pair("bo", "bot")},
        "alpha",
    )
    eras, late = iter(("bravo", "delta", "gamma", "omega")), []

    def mark(name):
        return name + ("alpha" if name == "bernhard" else era)

    def talk(name):
        for _ in range(3):
            with log.turn(pair=pairs[name]):
                log.decision("review", {"verdict": "warn"}, reason=mark(name))
                log.decision("reply", {"tone": "warm"})
                log.score("note", mark(name))

    def reflect_meanwhile(name):
        late.append(threading.Thread(target=log.reflect, args=(pairs[name],)))
        late[-1].start()

    steps = [talk, talk, reflect_meanwhile, lambda name: log.remember(mark(name), "listen", pairs[name])]
    for round_ in range(2):
        for name in pairs:
            talk(name)
        for _ in range(4):
            dice.choice(steps)(dice.choice(list(pairs)))
        assert cli("export", export := tmp_path / f"{round_}.jsonl").code == 0
        for name in pairs:
            reflect_meanwhile(name)
        ended, era = era, next(eras)
        erase(log.runtime.store, Pair("7", "bot"), datetime.now(UTC))
        assert cli("import", export).code == 0
        for thread in late:
            thread.join()
        stored = str(sql("SELECT * FROM spans") + sql("SELECT * FROM events"))
        assert [name + ended in stored for name in ("ursula", "theodor")] == [False, False]
        assert "bernhardalpha" in stored

    for name in pairs:
        talk(name)
        log.reflect(OperatorPair(*pairs[name]))
    for name, pair in pairs.items():
        read = str(
            [
                log.intentions(pair, inactive=True),
                log.topics(pair),
                log.search({"where": {"key": "verdict"}}, pair).rows,
            ]
        )
        assert [other for other in pairs if other in read] == [name]
