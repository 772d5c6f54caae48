"""What a checked reply costs beside a search, and what the rules add to an action as the store grows."""

import os
import tempfile
import time
from collections.abc import Callable

import psutil

from benchmarks.figures import print_table, ratios, spread
from otel_novaberg import Action, PipelineLog, connect

ROUNDS = 30
SIZES = (1_000, 1_000_000)
PAIR = ("user-0", "shop")
RULES = {
    "no rules": Action(about="order_id"),
    "once": Action(about="order_id", once=True),
    "requires": Action(about="order_id", requires="verify"),
}
# Simulated calls, and the two events that `once` leaves of each.
_CALLS = """
INSERT INTO raw_spans (time, trace_id, span_id, user_id, character_id, turn_id,
    conversation_id, kind, step, status, evidence, source, about)
SELECT now64(6) - toIntervalSecond(number * 10 + 60), randomFixedString(16), rand64(),
    concat('user-', toString(number % {users:UInt32})),
    'shop', hex(sipHash128(number)), concat('old-', toString(intDiv(number, 4))),
    'tool', 'refund', 'ok', 'declared', 'once', [concat('O-', toString(number))]
FROM numbers({calls:UInt32})"""
_INTENTS = """
INSERT INTO events
SELECT 'intent', concat(lower(hex(sipHash128(number))), '/1'), arrayJoin([0, 2]), toString(number), now64(6),
    concat('user-', toString(number % {users:UInt32})), 'shop', concat('{"about": "O-', toString(number), '"}')
FROM numbers({calls:UInt32})"""


def tools_of(log: PipelineLog):
    def refund(order_id: str) -> str:
        return "refunded"

    def verify() -> str:
        return "verified"

    return log.instrument(refund), log.instrument(verify)


def reader(prompt: str, schema: dict) -> dict:
    claim = {"tools": ["refund"], "about": "B22", "done": True, "earlier": "already refunded" in prompt}
    return {"claims": [claim | {"quote": "refunded order B22"}]}


def cpu_seconds(work: Callable[[], object], times: int = 10) -> float:
    """Return the CPU time that *work* takes in this process and in the store's engine together."""
    [engine] = psutil.Process().children()

    def used() -> float:
        return time.process_time() + sum(engine.cpu_times()[:2])

    before = used()
    for _ in range(times):
        work()
    return (used() - before) / times


def checked_reply() -> None:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        connect(folder, actions={"refund": RULES["no rules"]}, model=reader) as log,
    ):
        refund, _ = tools_of(log)

        def in_a_turn(work: Callable[[], object], *, refunds: bool = False) -> float:
            with log.turn(pair=PAIR):
                log.decision("model")
                if refunds:
                    refund("B22")
                log.flush(60)
                return cpu_seconds(work)

        seconds: dict[str, list[float]] = {"this turn's call": [], "an earlier turn's call": [], "search": []}
        for _ in range(9):
            seconds["this turn's call"].append(
                in_a_turn(lambda: log.check_reply("I refunded order B22."), refunds=True)
            )
            seconds["an earlier turn's call"].append(
                in_a_turn(lambda: log.check_reply("I already refunded order B22."))
            )
            seconds["search"].append(in_a_turn(lambda: log.search({"where": [{"tool": "refund", "about": "B22"}]})))
    search = seconds.pop("search")
    print_table(
        ("a reply that claims", "CPU, × a search"),
        ((case, spread(ratios(each, search))) for case, each in seconds.items()),
    )


def timed_action(log: PipelineLog) -> float:
    """The requirement is met in an earlier turn, so the store must be asked."""
    (refund, verify), conversation = tools_of(log), os.urandom(8).hex()
    with log.turn(pair=PAIR, conversation=conversation):
        verify()
    log.flush(60)
    with log.turn(pair=PAIR, conversation=conversation):
        began = time.perf_counter()
        if refund(conversation) != "refunded":
            raise SystemExit("The rules stopped a call that should run.")
        return time.perf_counter() - began


def rules_by_size(users: int) -> list[tuple[str, ...]]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        logs = {
            (size, name): connect(f"{folder}/{size}", actions={"refund": rule})
            for size in SIZES
            for name, rule in RULES.items()
        }
        for size in SIZES:
            engine = logs[size, "once"].runtime.store.connection
            for statement in (_CALLS, _INTENTS):
                engine.raw(statement, {"calls": size, "users": users})
        seconds = {key: [] for key in logs}
        for _ in range(ROUNDS):
            for key, log in logs.items():
                seconds[key].append(timed_action(log))
        for log in logs.values():
            log.close()
    rows = []
    for name in ("once", "requires"):
        small, large = (
            [a - b for a, b in zip(seconds[size, name], seconds[size, "no rules"], strict=True)] for size in SIZES
        )
        rows.append((name, f"{users:,}", spread((each * 1000 for each in small), 0), spread(ratios(large, small))))
    return rows


if __name__ == "__main__":
    checked_reply()
    print_table(
        ("rule", "users", "ms added, at 1,000 calls", "at a million, × that"), rules_by_size(1000) + rules_by_size(1)
    )
