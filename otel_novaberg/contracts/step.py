"""`checked` wraps a judge in a contract, and returns a node function for LangGraph or any other orchestrator."""

import asyncio
import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from importlib import import_module
from typing import Any, NoReturn, Required, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel

from otel_novaberg.contracts import corrections, gate, spans
from otel_novaberg.contracts.checks import Task, judge_and_validate
from otel_novaberg.contracts.contract import Contract, Example, random_sample
from otel_novaberg.contracts.hand_over import Action, HandOver, Held, StepSpec
from otel_novaberg.contracts.judgement import State
from otel_novaberg.contracts.ledger import Ledger
from otel_novaberg.contracts.threshold import Score, ThresholdCalibration, calibrated
from otel_novaberg.contracts.values import Json, plain
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_pair
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.support.dotted_paths import MISSING, value_at
from otel_novaberg.support.ids import checked_id, found_pair
from otel_novaberg.support.parallel import off_the_loop

CASE_KEY = "case_id"
_Outcome = TypeVar("_Outcome")


class _Step:
    def __init__(self, runtime: Runtime, spec: StepSpec) -> None:
        self.contract = spec.contract
        self.__name__ = spec.name  # LangGraph names a node by it
        self._runtime = runtime
        self._spec = spec
        self._has_run = False
        corrections.check_with(runtime, spec.contract)

    def _hand_over(self, spec: StepSpec, state: object) -> Json:
        spans.label_running_node(spec.contract)
        case = checked_id(self._read(state, CASE_KEY), CASE_KEY, self._runtime.settings.limits)
        ledger = Ledger(self._runtime, case, self._pair(state))
        hand_over = HandOver(spec, ledger, self._input(state, "The state"))
        if spec.contract.examples and not self._has_run:
            # A review stops an unsafe threshold itself, but its process may have ended before it could.
            self._runtime.in_time(lambda: gate.stop_if_unsafe(self._runtime.store, spec.contract.fingerprint))
            self._has_run = True
        return {spec.writes: hand_over.run()}

    def _calibrate(self, spec: StepSpec) -> ThresholdCalibration:
        store, contract = self._runtime.store, spec.contract
        if known := gate.register(store, contract).calibration:
            return known
        # All are read first, so that a bad one shows before any model is paid.
        examples = [(self._input(one.input, "An example's input"), one) for one in random_sample(contract.eval_set)]
        measured = calibrated([self._score(spec, given, one) for given, one in examples], contract.target_error)
        return gate.register(store, contract, measured).calibration or measured

    def _score(self, spec: StepSpec, given: Json, example: Example) -> Score:
        found = judge_and_validate(spec.judge, spec.contract, given, self._runtime.settings.limits)
        if found.problems:
            return Score(None, False)
        expected = plain(example.expected, "An example")
        correct = expected is not None and all(found.result.get(key) == value for key, value in expected.items())
        return Score(found.result["confidence"], correct)

    def _input(self, state: object, where: str) -> Json:
        given: Json = {}
        for path in self._spec.reads:
            *parents, last = path.split(".")
            target = given
            for parent in parents:
                target = target.setdefault(parent, {})
            target[last] = plain(self._read(state, path, where), f"{where} at {path!r}")
        return given

    def _read(self, state: object, path: str, where: str = "The state") -> object:
        if (value := value_at(state, path, MISSING)) is MISSING:
            raise UsageError(f"{where} has no {path!r}, which the step {self._spec.name!r} needs.")
        return value

    def _pair(self, state: object) -> Pair | None:
        if (pair := running_pair()) or not (paths := self._runtime.profile.pair):
            return pair
        return found_pair(value_at(state, paths[0]), value_at(state, paths[1]), self._runtime.settings.limits)


class Step(_Step):
    def __call__(self, state: Any) -> Json:
        """Return `{writes: result}`. Where nothing is handed on, interrupt the graph or raise `Held`."""
        try:
            return self._hand_over(self._spec, state)
        except Held as held:
            _interrupt_or_raise(held)

    def calibrate(self) -> ThresholdCalibration:
        """Run the judge on the eval set and store the threshold. Later calls, in any process, find it stored."""
        return self._calibrate(self._spec)


class AsyncStep(_Step):
    async def __call__(self, state: Any) -> Json:
        try:
            return await _run_in_thread(self._spec, lambda spec: self._hand_over(spec, state))
        except Held as held:
            _interrupt_or_raise(held)

    async def calibrate(self) -> ThresholdCalibration:
        return await _run_in_thread(self._spec, self._calibrate)


class _StepOptions(TypedDict, total=False):
    reads: Required[Sequence[str]]
    name: str | None
    writes: str | None
    act: Callable[[Action], object] | None
    undo: str | None


_AsyncJudge = Callable[[Task], Awaitable[object]]
_Judge = Callable[[Task], Mapping[str, object] | BaseModel | str]


@overload
def checked(log: HasRuntime, contract: Contract, judge: _AsyncJudge, **options: Unpack[_StepOptions]) -> AsyncStep: ...
@overload
def checked(log: HasRuntime, contract: Contract, judge: _Judge, **options: Unpack[_StepOptions]) -> Step: ...


def checked(
    log: HasRuntime,
    contract: Contract,
    judge: Callable[[Task], object],
    *,
    reads: Sequence[str],
    name: str | None = None,
    writes: str | None = None,
    act: Callable[[Action], object] | None = None,
    undo: str | None = None,
) -> Step | AsyncStep:
    """Return a node function that hands on *judge*'s result only as *contract* allows. It is async if *judge* is.

    The judge sees the dotted paths *reads* of the state, whose `case_id` names the case. The result goes to the key
    *writes*, by default the step's *name*, by default the contract's. *act* does something outwardly once the result
    has passed; *undo* tells a person how to make up for that.
    """
    runtime = log.runtime
    name = checked_id(contract.name if name is None else name, "step's name", runtime.settings.limits)
    writes = writes or name
    if isinstance(reads, str) or not reads or not all(isinstance(path, str) and path for path in reads):
        raise UsageError("A step reads a list of paths into the state, such as reads=['mail'].")
    if "." in writes or any(path.partition(".")[0] == writes for path in reads):
        raise UsageError(f"The step {name!r} must write a key without a dot that it does not read; pass writes=.")
    if (act is None) != (not undo):
        raise UsageError("Pass act= and undo= together: an outward action, and what makes up for it, in words.")
    if _is_async(act) and not _is_async(judge):
        raise UsageError("An async action needs an async judge.")
    # A path inside another one adds nothing to it.
    paths = tuple(path for path in dict.fromkeys(reads) if not any(path.startswith(f"{other}.") for other in reads))
    spec = StepSpec(name=name, contract=contract, reads=paths, writes=writes, judge=judge, act=act, undo=undo or "")
    return (AsyncStep if _is_async(judge) else Step)(runtime, spec)


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


async def _run_in_thread(spec: StepSpec, work: Callable[[StepSpec], _Outcome]) -> _Outcome:
    """Run *work* in a thread, as it blocks on locks and the store. Judge and action run on the caller's loop."""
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

    bridged = replace(spec, judge=blocking(spec.judge), act=spec.act and blocking(spec.act))
    # The loop's own pool could deadlock, as the judges that these threads wait for need it too.
    try:
        return await off_the_loop(lambda: work(bridged))
    finally:
        cancelled.set_result(None)


def _interrupt_or_raise(held: Held) -> NoReturn:
    """Interrupt the running LangGraph node if a review can let it go on. Else raise *held*."""
    if held.state not in (State.WAITING, State.REFUSED) or not _in_a_graph_node():
        raise held from None
    value = {name: getattr(held, name) for name in ("case", "step", "state", "reason", "judgement")}
    if interrupt := getattr(sys.modules.get("langgraph.types"), "interrupt", None):
        # Each earlier resume is replayed and returns. Only a review in the store lets the node pass.
        while True:
            interrupt(value)
    raise import_module("langgraph.errors").NodeInterrupt(value) from None


def _in_a_graph_node() -> bool:
    running = getattr(sys.modules.get("langchain_core.runnables.config"), "var_child_runnable_config", None)
    return running is not None and value_at(running.get(), "metadata.langgraph_node") is not None
