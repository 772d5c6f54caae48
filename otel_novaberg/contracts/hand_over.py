"""Runs one step of a case: finds or makes its judgement, lets it pass or holds it, and acts on it once."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from otel_novaberg.contracts import chain, gate, spans
from otel_novaberg.contracts.checks import Task, judge_and_validate, schema_problems
from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.judgement import Act, Gate, Judgement, State
from otel_novaberg.contracts.ledger import Ledger
from otel_novaberg.contracts.values import Json, plain, storable, value_digest
from otel_novaberg.model.errors import NovabergError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import id_source, may_read
from otel_novaberg.recording import treat_as_interruption
from otel_novaberg.store import events

_STANDING = {Gate.AUTOMATIC: State.ACCEPTED, Gate.HELD: State.WAITING, Gate.REFUSED: State.REFUSED}
_ADVICE = {
    State.WAITING: "Review it, then run the case again or resume it.",
    State.REFUSED: "Correct or reject it, then run the case again or resume it.",
    State.REJECTED: "The case goes on only after a correction, or with other input.",
    State.STALE: "Run the case again from its start; what still stands is not judged again.",
}


class Held(NovabergError):
    """Raised when a step hands nothing on. Its *state* is `waiting`, `refused`, `rejected` or `stale`."""

    def __init__(self, case: str, step: str, state: str, reason: str, judgement: str | None) -> None:
        super().__init__(case, step, state, reason, judgement)
        self.case, self.step, self.state, self.reason, self.judgement = case, step, str(state), reason, judgement

    def __str__(self) -> str:
        advice = _ADVICE[State(self.state)]
        return f"The step {self.step!r} of the case {self.case!r} is {self.state}. {self.reason} {advice}"


treat_as_interruption(Held.__name__)


@dataclass(frozen=True, kw_only=True)
class Action:
    """What an outward action is given. After a crash it is called again with the same *key*."""

    key: str
    case: str
    input: dict[str, Any]
    result: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class StepSpec:
    """The validated arguments of `checked`."""

    name: str
    contract: Contract
    reads: tuple[str, ...]
    writes: str
    judge: Callable[[Task], object]
    act: Callable[[Action], object] | None
    undo: str


@dataclass(frozen=True, slots=True)
class HandOver:
    spec: StepSpec
    ledger: Ledger
    given: Json

    def run(self) -> Json:
        """Return the result that is handed on, or raise `Held`."""
        # The lock covers the model call, so that a second process waits for this answer.
        with events.lock(self.ledger.runtime.store, "step", self.ledger.prefix + self.spec.name):
            judgement = self._require_passed(self._find_or_judge())
            if judgement.state is State.CORRECTED:
                judgement = self._require_passed(self._revalidate(judgement))
            if self.spec.act:
                judgement = self._require_passed(self._run_action(judgement, self.spec.act))
            if judgement.awaits_run:
                handed_on = judgement.result
                self.ledger.update(
                    judgement.id, lambda now: replace(now, awaits_run=now.awaits_run and now.result != handed_on)
                )
        return judgement.result

    def _find_or_judge(self) -> Judgement:
        spec, contract = self.spec, self.spec.contract
        stored = self.ledger.read_all()
        earlier = [judgement for judgement in stored if may_read(self.ledger.pair, judgement.id_source)]
        try:
            basis = chain.basis_of(earlier, spec.name, spec.reads, self.given)
        except chain.StaleInput as error:
            raise Held(self.ledger.case, spec.name, State.STALE, str(error), None) from None
        key = digest(self.ledger.prefix, spec.name, contract.name, str(contract.version), value_digest(self.given))
        if any(judgement.id == key for judgement in stored if judgement not in earlier):
            key = digest(key, id_source(self.ledger.pair))
        known = next((judgement for judgement in earlier if judgement.id == key), None)
        if known and not known.stale_because:
            return known
        made = known or self._judge(key)
        is_stopped = known is not None and gate.register(self.ledger.runtime.store, contract).stopped

        def enter(now: chain.Chain) -> chain.Chain:
            # Another machine may have been faster, and an erasure may have taken the basis.
            judgement = next((other for other in now if other.id == key), made)
            if is_stopped and judgement.gate is Gate.AUTOMATIC and not judgement.reviews:
                judgement = replace(judgement, standing=State.WAITING, reason=gate.STOPPED)
            written = {other.writes for other in now}
            kept = tuple(link for link in basis if link[0].partition(".")[0] in written)
            return chain.with_current(now, replace(judgement, basis=kept))

        return self.ledger.change(enter)[key]

    def _judge(self, key: str) -> Judgement:
        spec, contract, runtime = self.spec, self.spec.contract, self.ledger.runtime
        with self._recording():
            checked = judge_and_validate(spec.judge, contract, self.given, runtime.settings.limits)
        registration = gate.register(runtime.store, contract)  # only now, as a review may stop the threshold meanwhile
        decided, reason = gate.decide(contract, registration, checked)
        stored_input, cut = storable(self.given, runtime.settings.limits)
        return Judgement(
            id=key,
            case=self.ledger.case,
            pair=self.ledger.pair,
            id_source=id_source(self.ledger.pair),
            step=spec.name,
            writes=spec.writes,
            contract=contract.name,
            version=str(contract.version),
            fingerprint=contract.fingerprint,
            schema=contract.stored_schema,
            reviewers=tuple(contract.reviewers),
            approvals=contract.approvals,
            time=datetime.now(UTC),
            input=stored_input,
            input_cut=cut,
            input_digest=value_digest(self.given),
            proposed=checked.result,
            result=checked.result,
            tools=checked.tools,
            confidence=None if checked.problems else checked.result["confidence"],
            threshold=registration.threshold,
            sampled=gate.is_sampled(contract, key),
            gate=decided,
            reason=reason,
            standing=_STANDING[decided],
        )

    def _revalidate(self, judgement: Judgement) -> Judgement | None:
        """Check a corrected result against the output's validators, which the reviewer's process may have lacked."""
        problems = schema_problems(self.spec.contract, judgement.result)
        if not (problems or judgement.unconfirmed):
            return judgement

        def settle(now: Judgement) -> Judgement:
            if now.result != judgement.result or not now.passed:
                return now
            if not problems:
                return replace(now, unconfirmed=False)
            reason = f"The contract's Python validators refused the correction. {' '.join(problems)}"
            return replace(now, unconfirmed=False, standing=State.REFUSED, reason=reason)

        changed = self.ledger.update(judgement.id, settle)
        return self._revalidate(changed) if changed and changed.passed else changed

    def _run_action(self, judgement: Judgement, act: Callable[[Action], object]) -> Judgement | None:
        if judgement.open_act and judgement.open_act.done:
            return judgement
        # The action is stored first, so that it can be compensated even if the process dies during it.
        judgement = self._require_passed(self.ledger.update(judgement.id, self._with_act))
        begun = judgement.open_act
        assert begun is not None
        result = plain(judgement.result, "The result")
        with self._recording():
            act(Action(key=begun.key, case=judgement.case, input=self.given, result=result))

        def finish(now: Judgement) -> Judgement:
            acts = tuple(replace(one, done=True) if one.key == begun.key else one for one in now.acts)
            return replace(now, acts=acts)

        finished = self.ledger.update(judgement.id, finish)
        # A correction that came during the action calls for another.
        return self._run_action(finished, act) if finished and finished.passed else finished

    def _with_act(self, judgement: Judgement) -> Judgement:
        if judgement.open_act or not judgement.passed:
            return judgement
        act = Act(
            key=digest(judgement.id, *(earlier.key for earlier in judgement.acts), chain.action_digest(judgement)),
            result_digest=chain.action_digest(judgement),
            undo=self.spec.undo,
            time=datetime.now(UTC),
        )
        return replace(judgement, acts=(*judgement.acts, act))

    def _recording(self) -> AbstractContextManager[None]:
        ledger = self.ledger
        return spans.recording_in_case(ledger.runtime, self.spec.contract, self.spec.name, ledger.case, ledger.pair)

    def _require_passed(self, judgement: Judgement | None) -> Judgement:
        if judgement is None:
            raise Held(self.ledger.case, self.spec.name, State.STALE, "The case was erased meanwhile.", None)
        if not judgement.passed:
            raise Held(judgement.case, judgement.step, judgement.state, judgement.explanation, judgement.id)
        return judgement
