"""A simulated store in which every panel has something to show."""

import time
from datetime import UTC, datetime, timedelta

from otel_novaberg import Intention, connect
from otel_novaberg.demo import PAIR, Companion, play_history
from otel_novaberg.demo.script import LINES
from otel_novaberg.experiments import experiment
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import repository
from otel_novaberg.spool.losses import Cause, Loss
from tests.support.calls import call
from tests.support.claims import read_objections

AWKWARD = Pair("o'brien\\", "a/b%2F, {c} $d")
AWKWARD_OPTION = "o'brien\\/a%2Fb%252F, {c} $d"  # as Grafana lists that pair
AWKWARD_TURN = "turn/1?&#'\\"
MARKUP = "<script>alert('reason')</script><img src=x onerror=alert(1)>"
LOST_RECORDS = 7
ON_TRIAL = Pair("tess", "nova")
# Nothing changes this store, so the tests share what they have read from it.
PANELS_READ, PAGES_READ = {}, {}


def fill(store, turns=40):
    with connect(store, "novaberg", knowledge=lambda topic: "Dosis" in topic.subject and "duenger.md") as log:
        companion = Companion(log)

        def reflect_now_and_then(number, at):
            if number % 20 == 0:
                log.reflect(PAIR, now=at + timedelta(minutes=1))

        play_history(companion, turns=turns, after_turn=reflect_now_and_then)
        with connect(store, "novaberg", model=read_objections) as checker:
            answer = checker.search("Hat das Tribunal etwas beanstandet?", PAIR)
            checker.check_reply("Das Tribunal hat gewarnt, und zwar 99 Mal.", answer)
        _play_an_experiment(log, companion)
        _record_turns_with_gaps(log)
        _play_a_trial(store)
        assert log.flush(120)
        now_ns = time.time_ns()
        loss = Loss(cause=Cause.SPOOL_FULL, pair=AWKWARD, first_ns=now_ns, last_ns=now_ns, records=LOST_RECORDS)
        log.runtime.store.insert_rows(loss.line("one loss"))


def _play_an_experiment(log, companion):
    texts = [line.text for line in LINES]
    experiment(log, companion.run_turn, {"ada": texts[:2], "ben": texts[2:4]}, "strategy=impuls", arms=["intention"])


def _play_a_trial(store):
    """Sixty turns of another pair, with calls and scores, in which a rule works."""
    with connect(store, "novaberg", reflection={"holdout": 0.5}) as log:
        repository.put(log.runtime, ON_TRIAL, Intention(text="Sei direkt.", dimension="tone", promotes=("direkt",)))
        log._rules_changed(ON_TRIAL)
        for number in range(60):
            with log.turn(f"trial-{number}", ON_TRIAL, at=datetime.now(UTC) - timedelta(days=3, minutes=-number)):
                applied = bool(log.steering().prompt_block())
                log.decision(
                    "perzeption",
                    {
                        "tone": ("direkt", "kreativ", "direkt")[number % 3]
                        if applied
                        else ("sachlich", "empathisch")[number % 2]
                    },
                )
                call(log, "timeline_search")
                call(log, "gpt-4o", kind="model", tokens=50)
                log.score("thumb", number % 5 > 0 and not applied)
        log.reflect(ON_TRIAL)


def _record_turns_with_gaps(log):
    """Six turns, two days ago. Only the first has a row of the tribunal, and none has one of the responder."""
    began = datetime.now(UTC) - timedelta(days=2)
    for number, turn_id in enumerate([AWKWARD_TURN, *"23456"]):
        with log.turn(turn_id, AWKWARD, at=began + timedelta(seconds=number)):
            log.decision("perzeption", {"tone": "direkt"}, side="user")
            log.decision("perzeption", {"tone": "sachlich"}, side="agent")
            if turn_id == AWKWARD_TURN:
                log.decision("tribunal", {"verdict": "warnung", MARKUP: MARKUP}, reason=MARKUP)
                log.decision("router", outcome="failed", reason=MARKUP)
    log.remember(MARKUP, MARKUP, AWKWARD)
