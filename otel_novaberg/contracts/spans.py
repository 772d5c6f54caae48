"""Records judgements, reviews and compensations as decision spans, so that search and any collector see them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from opentelemetry import context

from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.fields import fields_of
from otel_novaberg.contracts.judgement import Gate, Judgement, State
from otel_novaberg.model.record import Decision, Kind, Outcome, Pair
from otel_novaberg.recording.context import (
    RecordContext,
    Turn,
    current_record_context,
    otel_context_for,
    parent_ids,
    running_turn,
)
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import never_raises


@never_raises
def record_change(runtime: Runtime, before: Judgement | None, after: Judgement) -> None:
    """Record what has changed in a judgement: its state, a new review, or a compensation."""
    labels = _contract_labels(after.contract, after.version, after.fingerprint) | {"judgement": after.id}
    scope = _scope(runtime, after.case, after.pair, labels)
    for decision in _decisions(before, after):
        runtime.recorder.instant(scope, Kind.DECISION, after.step, decision)


@contextmanager
def recording_in_case(runtime: Runtime, contract: Contract, step: str, case: str, pair: Pair | None) -> Iterator[None]:
    """Assign what a judge or an action records, and its failure, to the case."""
    scope = _scope(runtime, case, pair, _contract_labels(contract.name, str(contract.version), contract.fingerprint))
    token = context.attach(otel_context_for(replace(scope, step=step, ids=parent_ids())))
    try:
        yield
    except Exception as error:
        runtime.recorder.instant(scope, Kind.DECISION, step, runtime.recorder.ending_for_error(error))
        raise
    finally:
        context.detach(token)
        scope.turn.ended = True


def label_running_node(contract: Contract) -> None:
    """Add the contract's labels to the span of the graph node that the step runs in, if there is one."""
    if (scope := current_record_context()) and scope.step:
        scope.labels.update(_contract_labels(contract.name, str(contract.version), contract.fingerprint))


def _contract_labels(contract: str, version: str, fingerprint: str) -> dict[str, str]:
    return {"contract": contract, "contract_version": version, "contract_fingerprint": fingerprint}


def _scope(runtime: Runtime, case: str, pair: Pair | None, labels: Mapping[str, str]) -> RecordContext:
    """Return the context for a case's records. Its turn id is the case id, whichever process adds to it."""
    outer = running_turn() or Turn()
    turn = Turn(
        turn_id=case,
        pair=pair,
        labels={**outer.labels, **labels},
        offset_ns=outer.offset_ns,
        conversation_id=outer.conversation_id if pair == outer.pair else "",
    )
    return runtime.recorder.context_of_turn(turn)


def _decisions(before: Judgement | None, after: Judgement) -> Iterator[Decision]:
    if before is not None and len(after.reviews) > len(before.reviews):
        review = after.reviews[-1]
        reason = f"{after.explanation} {review.by.note}".strip()
        decision = Decision(choice={"review": review.verdict, "handover": after.state}, reason=reason)
        yield _with_result(decision, after) if review.corrected else decision
    elif before is None or before.state != after.state:
        failed = after.state is State.REFUSED
        outcome = Outcome.FAILED if failed else None
        decision = Decision(choice={"handover": after.state}, reason=after.explanation, outcome=outcome)
        states_a_result = not (failed or after.stale_because)
        confidence = after.confidence if after.gate is not Gate.REFUSED else None
        yield _with_result(replace(decision, confidence=confidence), after) if states_a_result else decision
    earlier = {act.key: act.compensation for act in before.acts} if before else {}
    for act in after.acts:
        if (compensation := act.compensation) and compensation != earlier.get(act.key):
            state = "done" if compensation.done else "open"
            yield Decision(choice={"compensation": state}, reason=f"{compensation.what} {compensation.why}")
        elif not compensation and earlier.get(act.key):
            yield Decision(choice={"compensation": "cancelled"}, reason="The action stands again.")


def _with_result(decision: Decision, judgement: Judgement) -> Decision:
    fields = [field for field in fields_of(judgement.schema).values() if field.is_choice]
    return replace(
        decision,
        choice={field.name: judgement.result.get(field.name) for field in fields} | dict(decision.choice),
        offered={field.name: field.options for field in fields if field.options},
    )
