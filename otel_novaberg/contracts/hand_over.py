"""Runs one step of a case: finds or makes its judgement, lets it pass or holds it, and acts on it once."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from otel_novaberg.contracts import chain, gate, spans
from otel_novaberg.contracts.checks import Task, judge_and_validate, schema_problems
from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.judgement import Act, Gate, Judgement, State
from otel_novaberg.contracts.leases import leased
from otel_novaberg.contracts.ledger import Ledger
from otel_novaberg.contracts.values import Json, plain, storable, value_digest
from otel_novaberg.model.errors import NovabergError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import id_source, may_read
from otel_novaberg.recording import treat_as_interruption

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


class _Found(NamedTuple):
    key: str
    basis: tuple[tuple[str, str], ...]
    known: Judgement | None

    @property
    def current(self) -> Judgement | None:
        return self.known if self.known and not self.known.stale_because else None


@dataclass(frozen=True, slots=True)
class HandOver:
    spec: StepSpec
    ledger: Ledger
    given: Json

    def run(self) -> Json:
        """Return the result that is handed on, or raise `Held`."""
        runtime = self.ledger.runtime
        judgement: Judgement | None = runtime.in_time(self._look_up).current
        if judgement is None or self._next_task(judgement):
            # The lease covers the model call and the action, so that a second process waits for their outcome.
            with leased(runtime.store, "step", self.ledger.prefix + self.spec.name) as lease:
                found = self._look_up()
                judgement = found.current or self._enter(found)
                while judgement and (task := self._next_task(judgement)):
                    lease.check()
                    judgement = task(judgement)
        if judgement is None:
            raise Held(self.ledger.case, self.spec.name, State.STALE, "The case was erased meanwhile.", None)
        if not judgement.passed:
            raise Held(judgement.case, judgement.step, judgement.state, judgement.explanation, judgement.id)
        return judgement.result

    def _next_task(self, judgement: Judgement) -> Callable[[Judgement], Judgement | None] | None:
        """Return what is left to do before a result is handed on. A review may come in between any two of these."""
        if not judgement.passed:
            return None
        if judgement.state is State.CORRECTED and (
            judgement.unconfirmed or schema_problems(self.spec.contract, judgement.result)
        ):
            return self._revalidate
        if self.spec.act and not (judgement.open_act and judgement.open_act.done):
            # The action is stored first, so that it can be compensated even if the process dies during it.
            return self._act if judgement.open_act else self._plan_action
        return self._note_run if judgement.awaits_run else None

    def _look_up(self) -> _Found:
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
        return _Found(key, basis, next((judgement for judgement in earlier if judgement.id == key), None))

    def _enter(self, found: _Found) -> Judgement:
        """Make a new judgement the step's current one, or a stale one whose input has come back."""
        key, basis, known = found
        made = known or self._judge(key)
        is_stopped = known is not None and gate.register(self.ledger.runtime.store, self.spec.contract).stopped

        def enter(now: chain.Chain) -> chain.Chain:
            # It may have changed since it was read, and an erasure may have taken the basis.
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
        if not (problems := schema_problems(self.spec.contract, judgement.result)):
            return self._amend(judgement, unconfirmed=False)
        reason = f"The contract's Python validators refused the correction. {' '.join(problems)}"
        return self._amend(judgement, unconfirmed=False, standing=State.REFUSED, reason=reason)

    def _plan_action(self, judgement: Judgement) -> Judgement | None:
        result_digest = chain.action_digest(judgement)
        key = digest(judgement.id, *(earlier.key for earlier in judgement.acts), result_digest)
        planned = Act(key=key, result_digest=result_digest, undo=self.spec.undo, time=datetime.now(UTC))
        return self._amend(judgement, acts=(*judgement.acts, planned))

    def _act(self, judgement: Judgement) -> Judgement | None:
        assert self.spec.act
        assert judgement.open_act
        key, result = judgement.open_act.key, plain(judgement.result, "The result")
        with self._recording():
            self.spec.act(Action(key=key, case=judgement.case, input=self.given, result=result))

        def finish(now: Judgement) -> Judgement:
            return replace(now, acts=tuple(replace(one, done=True) if one.key == key else one for one in now.acts))

        return self.ledger.update(judgement.id, finish)

    def _note_run(self, judgement: Judgement) -> Judgement | None:
        return self._amend(judgement, awaits_run=False)

    def _amend(self, seen: Judgement, **changes: Any) -> Judgement | None:
        """Store *changes*, unless the judgement has changed since it was *seen*. Return it as it is then."""
        return self.ledger.update(
            seen.id, lambda now: replace(now, **changes) if now.revision == seen.revision else now
        )

    def _recording(self) -> AbstractContextManager[None]:
        ledger = self.ledger
        return spans.recording_in_case(ledger.runtime, self.spec.contract, self.spec.name, ledger.case, ledger.pair)
