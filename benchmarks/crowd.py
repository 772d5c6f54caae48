"""What many new users cost: the event loop's delay, and the work of automatic reflection."""

import argparse
import asyncio
import logging
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
from langgraph.graph import START, StateGraph

from benchmarks.figures import print_table, ratios, spread, verdict
from otel_novaberg import Pair, PipelineLog, connect
from otel_novaberg.demo import PAIR, Companion, play_history
from otel_novaberg.reflection.scheduler import ReflectionScheduler

CONVERSATIONS, PAIRS = 1000, 10_000


async def delay_of_the_loop(graph: Any, users: list[str]) -> float:
    """Run a turn for each user at once, and return for how many seconds in all a 1 ms timer was late."""
    turns = asyncio.gather(*(graph.ainvoke({"x": 1}, {"configurable": {"user_id": user}}) for user in users))
    late = 0.0
    while not turns.done():
        began = time.perf_counter()
        await asyncio.sleep(0.001)
        late += time.perf_counter() - began - 0.001
    turns.result()
    return late


@contextmanager
def store_that_is(state: str, folder: Path) -> Iterator[PipelineLog]:
    with connect(folder, "langgraph") as log:
        log.remember("anyone asks", "be kind", scope="global")
        for number in range(20):
            log.remember("I ask", "be direct", (f"known-{number}", "langgraph"))
        [engine] = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
        if state == "frozen":
            engine.suspend()
        elif state == "gone":  # and no other can start, as its data is not a folder any more
            engine.kill()
            shutil.rmtree(folder / "clickhouse")
            (folder / "clickhouse").touch()
        try:
            yield log
        finally:
            if state != "gone":
                engine.kill()


def new_beside_known(log: PipelineLog, rounds: int) -> list[float]:
    async def reply(state: dict) -> dict:
        return {"block": log.steering().prompt_block()}

    graph = log.instrument(StateGraph(dict).add_node(reply).add_edge(START, "reply").compile())
    known = [f"known-{number}" for number in range(CONVERSATIONS)]
    asyncio.run(delay_of_the_loop(graph, known))
    delays = [
        [asyncio.run(delay_of_the_loop(graph, users)) for users in ([f"new-{turn}-{user}" for user in known], known)]
        for turn in range(rounds)
    ]
    return ratios(*zip(*delays, strict=True))


def reflection_of_a_crowd(folder: Path, rounds: int) -> tuple[list[float], int]:
    """Return what one look at the crowd costs in full cycles, and how many files it left."""
    with connect(folder, "novaberg") as log:
        for number in range(2 * PAIRS):
            with log.turn(pair=(number // 2, "nova")):
                log.decision("perzeption", {"tone": "sachlich"})
        log.flush(120)
        reflected: list[Pair] = []
        automatic, looks = ReflectionScheduler(log.runtime, lambda pair, now: reflected.append(pair)), []
        before = set(folder.glob("locks/*"))
        for _ in range(rounds):
            began = time.perf_counter()
            automatic.look(datetime.now(UTC) + timedelta(days=2))
            looks.append(time.perf_counter() - began)
        files = len(set(folder.glob("locks/*")) - before)
        play_history(Companion(log, steered=False))
        log.reflect(PAIR)
        cycles = []
        for _ in range(rounds):
            began = time.perf_counter()
            log.reflect(PAIR)
            cycles.append(time.perf_counter() - began)
    return [look / cycle + len(reflected) / rounds for look, cycle in zip(looks, cycles, strict=True)], files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds, rows = parser.parse_args().rounds, []
    logging.getLogger("otel_novaberg").setLevel(logging.CRITICAL)  # it would say, rightly, that the store is down
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for state in ("up", "frozen", "gone"):
            with store_that_is(state, Path(scratch, state)) as log:
                found = new_beside_known(log, rounds)
            what = f"the loop's delay by {CONVERSATIONS:,} new users, beside known ones; the store is {state}"
            rows.append((what, spread(found), f"at most 1.5: {verdict(statistics.median(found) <= 1.5)}"))
            shutil.rmtree(Path(scratch, state), ignore_errors=True)  # its engine ends, but may still be merging
        cycles, files = reflection_of_a_crowd(Path(scratch, "crowd"), rounds)
    what = f"a look at {PAIRS:,} pairs of two turns, beside one full cycle"
    rows.append((what, spread(cycles), f"at most 10: {verdict(statistics.median(cycles) <= 10)}"))
    rows.append(("files that it leaves", files, f"none: {verdict(not files)}"))
    print_table(("what", "ratio", "target"), rows)


if __name__ == "__main__":
    main()
