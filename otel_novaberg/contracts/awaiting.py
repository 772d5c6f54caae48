"""Runs a hand-over, which blocks on locks and on the store, beside an event loop instead of on it."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from otel_novaberg.contracts.hand_over import StepPlan

_Outcome = TypeVar("_Outcome")


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


async def beside_the_loop(plan: StepPlan, work: Callable[[StepPlan], _Outcome]) -> _Outcome:
    """Run *work* in a thread, with a plan whose judge and action run on the caller's loop."""
    loop = asyncio.get_running_loop()
    cancelled: Future[None] = Future()

    async def awaited(pending: Awaitable[object]) -> object:
        return await pending

    def blocking(function: Callable[[Any], object]) -> Callable[[Any], object]:
        def call(argument: object) -> object:
            if cancelled.done():
                raise CancelledError
            if not inspect.isawaitable(answer := function(argument)):
                return answer
            running = asyncio.run_coroutine_threadsafe(awaited(answer), loop)
            cancelled.add_done_callback(lambda _: running.cancel())
            return running.result()

        return call

    bridged = replace(plan, judge=blocking(plan.judge), act=plan.act and blocking(plan.act))
    # Not the loop's own pool: judges need that too, and would wait for the threads that wait for them.
    pool = ThreadPoolExecutor(1, thread_name_prefix="otel-novaberg-step")
    try:
        return await loop.run_in_executor(pool, contextvars.copy_context().run, work, bridged)
    finally:
        cancelled.set_result(None)
        pool.shutdown(wait=False)
