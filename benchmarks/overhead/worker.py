"""One tracer in a process of its own, since several of them patch LangChain for the whole process."""

import itertools
import sys
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil

from benchmarks.overhead import agent, contenders, pipeline


@dataclass(frozen=True)
class Round:
    cpu_seconds: float  # of all threads, up to the end of the flush
    resident_bytes: int
    heavy_modules: tuple[str, ...]


def serve(pipe: Connection, contender: str, target: str, state_bytes: int | None) -> None:
    """Run the chain with a state of that size, or with None the agent."""
    graph, flush = getattr(contenders, contender)((pipeline if state_bytes else agent).graph(), target)
    history = pipeline.history(state_bytes or 0)
    numbers = itertools.count()
    while runs := pipe.recv():
        started = time.process_time()
        for _ in range(runs):
            if state_bytes:
                graph.invoke(pipeline.state(next(numbers), history))
            else:
                agent.run(graph, next(numbers))
        flush()
        cpu_seconds = time.process_time() - started
        heavy = tuple(name for name in ("chdb", "pandas") if name in sys.modules)
        pipe.send(Round(cpu_seconds, psutil.Process().memory_info().rss, heavy))
