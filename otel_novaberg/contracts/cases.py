"""What people do with cases: read one, review a judgement, close a compensation, erase."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from otel_novaberg.contracts import reports
from otel_novaberg.contracts.judgement import Act, Judgement, Verdict
from otel_novaberg.contracts.ledger import ENTITY_TYPE, Ledger, case_prefix, judgements_in
from otel_novaberg.contracts.reviewing import reviewed, signed
from otel_novaberg.contracts.values import Json
from otel_novaberg.maintenance.erase import erase_turn
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import member
from otel_novaberg.recording.context import running_pair
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.store import erasure, events
from otel_novaberg.support.ids import checked_id, checked_pair

_ID = re.compile("[0-9a-f]{16}")


class NotFound(NovabergError):
    pass


def read_case(log: HasRuntime, case_id: object, pair: Sequence[object] | None = None) -> Json:
    """Return `{case, steps, compensations}`: every judgement made so far, in order. Both are empty for a new case.

    *pair* is needed only outside a turn, and only where several pairs have a case of this id.
    """
    case = checked_id(case_id, "case id", log.runtime.settings.limits)
    return reports.case_report(case, chain_of(log.runtime, case, _or_running(pair)))


def review(
    log: HasRuntime,
    judgement_id: str,
    verdict: str,
    *,
    reviewer: str,
    changes: Mapping[str, object] | None = None,
    note: str = "",
) -> Json:
    """Give the verdict `accept`, `correct` (with *changes* to the result's fields) or `reject`.

    The name of the *reviewer* is taken on trust, so pass one that you have authenticated.
    """
    found = find_judgement(log.runtime, judgement_id, running_pair())
    done = give_verdict(log.runtime, found, verdict, reviewer=reviewer, source="api", changes=changes, note=note)
    return reports.step_report(done)


def close_compensation(log: HasRuntime, compensation_id: str, *, by: str, note: str = "") -> Json:
    """Note that a compensation is done. Nothing else closes one."""
    return compensate(log.runtime, compensation_id, running_pair(), by=by, source="api", note=note)


def erase_case(log: HasRuntime | Runtime, case_id: object, pair: Sequence[object] | None = None) -> dict[str, int]:
    """Remove a case's judgements, reviews and compensations, and the turn of its id, from disk and spool."""
    runtime = log if isinstance(log, Runtime) else log.runtime
    first = known_chain(runtime, case_id, _or_running(pair))[0]
    ledger = Ledger(runtime, first.case, first.pair)
    with events.holding(runtime.store, "case", ledger.prefix):
        chain = ledger.read()
        # The events last: as long as they are there, an erasure that broke off can be repeated.
        erase_turn(runtime.store, ledger.case, ledger.pair)
        erasure.erase_events(runtime.store, [ENTITY_TYPE], ledger.prefix)
    return {
        "judgements": len(chain),
        "reviews": sum(len(judgement.reviews) for judgement in chain),
        "compensations": len(reports.compensation_reports(chain)),
    }


def chain_of(runtime: Runtime, case_id: object, pair: Sequence[object] | None) -> list[Judgement]:
    limits = runtime.settings.limits
    case = checked_id(case_id, "case id", limits)
    if pair is not None:
        return Ledger(runtime, case, checked_pair(pair, limits)).read()
    chain = judgements_in(runtime.store.query("contract_case", prefix=case_prefix(case)))
    if unpaired := [judgement for judgement in chain if judgement.pair is None]:
        return unpaired
    if len(owners := {judgement.pair for judgement in chain}) > 1:
        raise UsageError(f"{len(owners)} pairs have a case {case!r}. Name the pair.")
    return chain


def known_chain(runtime: Runtime, case_id: object, pair: Sequence[object] | None) -> list[Judgement]:
    if chain := chain_of(runtime, case_id, pair):
        return chain
    raise NotFound(f"There is no case {case_id!r}{' for this pair' if pair else ''}.")


def find_judgement(runtime: Runtime, name: str, pair: Sequence[object] | None) -> Judgement:
    """*name* is a judgement's id, or that of a case in which one judgement is next for a person."""
    if _ID.fullmatch(str(name)) and (
        found := _of_pair(judgements_in(runtime.store.query("contract_judgement", id=name)), pair)
    ):
        return found[0]
    if not (chain := chain_of(runtime, name, pair)):
        raise NotFound(f"There is no judgement or case {name!r}. `otel-novaberg review` lists those that are queued.")
    queued = [judgement for judgement in chain if judgement.queued]
    holding = [judgement for judgement in queued if not judgement.passed]
    if len(holding) == 1:
        return holding[0]
    listed = ", ".join(f"{one.id} ({one.step})" for one in holding or chain if not one.stale_because)
    raise UsageError(f"{len(holding) or 'No'} judgements hold the case {name!r}. Name one by its id: {listed}.")


def give_verdict(
    runtime: Runtime,
    seen: Judgement,
    verdict: str,
    *,
    reviewer: str,
    source: str,
    changes: Mapping[str, object] | None = None,
    note: str = "",
) -> Judgement:
    limits = runtime.settings.limits
    chosen, signature = member(Verdict, verdict), signed(reviewer, source, note, datetime.now(UTC), limits)

    def edit(now: Judgement) -> Judgement:
        if now.result != seen.result:
            raise UsageError("Someone has just corrected this result. Look at it again.")
        return reviewed(now, chosen, signature, changes, limits)

    if done := Ledger(runtime, seen.case, seen.pair).update(seen.id, edit):
        return done
    raise NotFound("The case has just been erased.")


def compensate(
    runtime: Runtime, compensation_id: str, pair: Sequence[object] | None, *, by: str, source: str, note: str = ""
) -> Json:
    signature = signed(by, source, note, datetime.now(UTC), runtime.settings.limits)

    def closed(act: Act) -> Act:
        if act.key != compensation_id or act.compensation is None or act.compensation.done:
            return act
        return replace(act, compensation=replace(act.compensation, done=signature))

    for owner in _of_pair(judgements_in(runtime.store.query("contract_compensation", id=str(compensation_id))), pair):
        ledger = Ledger(runtime, owner.case, owner.pair)
        if done := ledger.update(owner.id, lambda now: replace(now, acts=tuple(map(closed, now.acts)))):
            return next(found for found in reports.compensation_reports([done]) if found["id"] == compensation_id)
    raise NotFound(f"There is no compensation {compensation_id!r}. `otel-novaberg review` lists the open ones.")


def _of_pair(judgements: Sequence[Judgement], pair: Sequence[object] | None) -> list[Judgement]:
    return [judgement for judgement in judgements if pair is None or judgement.pair == tuple(pair)]


def _or_running(pair: Sequence[object] | None) -> Sequence[object] | None:
    return running_pair() if pair is None else pair
