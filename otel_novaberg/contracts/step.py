"""`checked` puts a contract around a judge, and gives a node function for any process manager."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, overload

from pydantic import BaseModel

from otel_novaberg.contracts import mirror, registry
from otel_novaberg.contracts.awaiting import beside_the_loop, is_async
from otel_novaberg.contracts.checks import judge_and_check
from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.eval_set import Example, random_sample
from otel_novaberg.contracts.hand_over import Action, HandOver, StepPlan
from otel_novaberg.contracts.holding import Held, pause
from otel_novaberg.contracts.ledger import Ledger
from otel_novaberg.contracts.task import Task
from otel_novaberg.contracts.threshold import Calibration, Score
from otel_novaberg.contracts.values import Json, plain
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_pair
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.support.dotted_paths import MISSING, value_at
from otel_novaberg.support.ids import checked_id, found_pair

CASE_KEY = "case_id"


class _Step:
    def __init__(self, runtime: Runtime, plan: StepPlan) -> None:
        self.contract = plan.contract
        self.__name__ = plan.name  # LangGraph names a node by it
        self._runtime = runtime
        self._plan = plan

    def _hand_over(self, plan: StepPlan, state: object) -> Json:
        mirror.label_running_node(plan.contract)
        case = checked_id(self._read(state, CASE_KEY), CASE_KEY, self._runtime.settings.limits)
        ledger = Ledger(self._runtime, case, self._pair(state))
        return {plan.writes: HandOver(plan, ledger, self._input(state, "The state")).run()}

    def _calibrate(self, plan: StepPlan) -> Calibration:
        def score() -> list[Score]:
            examples = random_sample(plan.contract.eval_set)
            # All are read first, so that a bad one shows before any model is paid.
            inputs = [self._input(example.input, "An example's input") for example in examples]
            return [self._score(plan, given, example) for given, example in zip(inputs, examples, strict=True)]

        return registry.calibration_of(self._runtime.store, plan.contract, score)

    def _score(self, plan: StepPlan, given: Json, example: Example) -> Score:
        found = judge_and_check(plan.judge, plan.contract, given, self._runtime.settings.limits)
        if found.problems:
            return Score(None, False)
        expected = plain(example.expected, "An example")
        correct = expected is not None and all(found.result.get(key) == value for key, value in expected.items())
        return Score(found.result["confidence"], correct)

    def _input(self, state: object, where: str) -> Json:
        given: Json = {}
        for path in self._plan.reads:
            *parents, last = path.split(".")
            target = given
            for parent in parents:
                target = target.setdefault(parent, {})
            target[last] = plain(self._read(state, path, where), f"{where} at {path!r}")
        return given

    def _read(self, state: object, path: str, where: str = "The state") -> object:
        if (value := value_at(state, path, MISSING)) is MISSING:
            raise UsageError(f"{where} has no {path!r}, which the step {self._plan.name!r} needs.")
        return value

    def _pair(self, state: object) -> Pair | None:
        if pair := running_pair():
            return pair
        if paths := self._runtime.profile.pair:
            return found_pair(value_at(state, paths[0]), value_at(state, paths[1]), self._runtime.settings.limits)
        return None


class Step(_Step):
    def __call__(self, state: Any) -> Json:
        """Return `{writes: result}`. Where nothing is handed on, interrupt the graph or raise `Held`."""
        try:
            return self._hand_over(self._plan, state)
        except Held as held:
            pause(held)

    def calibrate(self) -> Calibration:
        """Run the judge on the eval set and store the threshold. Later calls, in any process, find it stored."""
        return self._calibrate(self._plan)


class AsyncStep(_Step):
    async def __call__(self, state: Any) -> Json:
        try:
            return await beside_the_loop(self._plan, lambda plan: self._hand_over(plan, state))
        except Held as held:
            pause(held)

    async def calibrate(self) -> Calibration:
        return await beside_the_loop(self._plan, self._calibrate)


@overload
def checked(
    log: HasRuntime,
    contract: Contract,
    judge: Callable[[Task], Awaitable[object]],
    *,
    reads: Sequence[str],
    name: str | None = None,
    writes: str | None = None,
    act: Callable[[Action], object] | None = None,
    undo: str | None = None,
) -> AsyncStep: ...


@overload
def checked(
    log: HasRuntime,
    contract: Contract,
    judge: Callable[[Task], Mapping[str, object] | BaseModel | str],
    *,
    reads: Sequence[str],
    name: str | None = None,
    writes: str | None = None,
    act: Callable[[Action], object] | None = None,
    undo: str | None = None,
) -> Step: ...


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
    if is_async(act) and not is_async(judge):
        raise UsageError("An async action needs an async judge.")
    # A path inside another one adds nothing to it.
    paths = sorted(
        {path for path in reads if not any(path.startswith(f"{other}.") for other in reads)}, key=reads.index
    )
    plan = StepPlan(
        name=name, contract=contract, reads=tuple(paths), writes=writes, judge=judge, act=act, undo=undo or ""
    )
    return (AsyncStep if is_async(judge) else Step)(runtime, plan)
