"""Reads a case, reviews a judgement, closes a compensation, and erases a case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from otel_novaberg.contracts import gate, reports
from otel_novaberg.contracts.approvals import Changes, apply_review
from otel_novaberg.contracts.judgement import Act, Gate, Judgement, ReviewAction, Signature
from otel_novaberg.contracts.leases import leased
from otel_novaberg.contracts.ledger import ENTITY_TYPE, Ledger, case_prefix, judgements_in
from otel_novaberg.contracts.values import Json
from otel_novaberg.erase import erase_events, erase_turn
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import Pair, may_read, member
from otel_novaberg.recording.cleaning import Cleaner
from otel_novaberg.recording.context import named_pair, running_pair
from otel_novaberg.runtime import HasRuntime, Runtime
from otel_novaberg.support.formatting import exactly
from otel_novaberg.support.ids import checked_id

_ID = re.compile("[0-9a-f]{16}")


class NotFound(NovabergError):
    """There is no such case, judgement or compensation."""


class Outdated(UsageError):
    """A decision was made on a judgement that has changed since."""


def read_case(log: HasRuntime, case_id: object, pair: Sequence[object] | None = None) -> Json:
    """Return `{case, steps, compensations}`: every judgement made so far, in order. Both are empty for a new case.

    *pair* is needed only outside a turn, and only where several pairs have a case of this id.
    """
    case = checked_id(case_id, "case id", log.runtime.settings.limits)
    return reports.case_report(case, chain_of(log.runtime, case, running_pair() if pair is None else pair))


def review(
    log: HasRuntime,
    judgement_id: str,
    verdict: str,
    *,
    reviewer: str,
    changes: Mapping[str, object] | None = None,
    note: str = "",
    revision: int | None = None,
) -> Json:
    """Give the verdict `accept`, `correct` (with *changes* to the result's fields) or `reject`.

    The name of the *reviewer* is taken on trust, so pass one that you have authenticated. *revision* is that of the
    step as the reviewer saw it. If the judgement has changed since, `Outdated` is raised and says what happened.
    """
    found = find_judgement(log.runtime, judgement_id, running_pair())
    done = submit_review(log.runtime, found, verdict, sign(log.runtime, reviewer, "api", note), changes, revision)
    return reports.step_report(done)


def close_compensation(log: HasRuntime, compensation_id: str, *, by: str, note: str = "") -> Json:
    """Record that a person has done a compensation. This is the only way to close one."""
    return compensate(log.runtime, compensation_id, running_pair(), sign(log.runtime, by, "api", note))


def erase_case(log: HasRuntime | Runtime, case_id: object, pair: Sequence[object] | None = None) -> dict[str, int]:
    """Remove a case's judgements, reviews and compensations, and the turn of its id, from disk and spool."""
    runtime = log if isinstance(log, Runtime) else log.runtime
    asking = named_pair(pair, runtime.settings.limits) or running_pair()
    first = known_chain(runtime, case_id, asking)[0]
    ledger = Ledger(runtime, first.case, first.pair)
    with leased(runtime.store, "case", ledger.prefix):
        chain = ledger.read_all()
        if not all(may_read(asking, judgement.id_source) for judgement in chain):
            raise UsageError("A user and a thread of this id each have such a case. `erase --case` removes both.")
        # The events go last, since an interrupted erasure can be repeated only while they are there.
        erase_turn(runtime.store, ledger.case, ledger.pair)
        erase_events(runtime.store, ENTITY_TYPE, ledger.prefix)
    return {
        "judgements": len(chain),
        "reviews": sum(len(judgement.reviews) for judgement in chain),
        "compensations": len(reports.compensation_reports(chain)),
    }


def chain_of(runtime: Runtime, case_id: object, pair: Sequence[object] | None) -> list[Judgement]:
    """Return a case's judgements in order. Without *pair*: the case that has no pair, or else the only one."""
    limits = runtime.settings.limits
    case = checked_id(case_id, "case id", limits)
    if pair is not None:
        return runtime.in_time(Ledger(runtime, case, named_pair(pair, limits)).read)
    chain = judgements_in(runtime.store.query("contracts/case", prefix=case_prefix(case)))
    if unpaired := [judgement for judgement in chain if judgement.pair is None]:
        return unpaired
    if len(owners := {judgement.pair for judgement in chain}) > 1:
        raise UsageError(f"{len(owners)} pairs have a case {case!r}. Name the pair.")
    return chain


def visible_chain(runtime: Runtime, case_id: str, pair: Pair | None) -> list[Judgement]:
    """Return the pair's case, or else the case of this id that has no pair, which anyone may see."""
    return chain_of(runtime, case_id, pair) or Ledger(runtime, case_id, None).read()


def known_chain(runtime: Runtime, case_id: object, pair: Sequence[object] | None) -> list[Judgement]:
    if chain := chain_of(runtime, case_id, pair):
        return chain
    raise NotFound(f"There is no case {case_id!r}{' for this pair' if pair else ''}.")


def find_judgement(runtime: Runtime, name: str, pair: Sequence[object] | None) -> Judgement:
    """Return the judgement with the id *name*, or the one judgement that blocks the case *name*."""
    if _ID.fullmatch(str(name)) and (found := _find_by_id(runtime, "contracts/judgement", name, pair)):
        return found[0]
    if not (chain := chain_of(runtime, name, pair)):
        raise NotFound(f"There is no judgement or case {name!r}. `otel-novaberg review` lists those that are queued.")
    blocking = [judgement for judgement in chain if judgement.queued and not judgement.passed]
    if len(blocking) == 1:
        return blocking[0]
    listed = ", ".join(f"{one.id} ({one.step})" for one in blocking or chain if not one.stale_because)
    raise UsageError(f"{len(blocking) or 'No'} judgements hold the case {name!r}. Name one by its id: {listed}.")


def sign(runtime: Runtime, name: object, source: str, note: str) -> Signature:
    """Return a person's checked name and cleaned note. *source* says where the name came from."""
    limits = runtime.settings.limits
    name = checked_id(" ".join(name.split()) if isinstance(name, str) else name, "reviewer's name", limits)
    note = Cleaner(budget_bytes=limits.record_bytes, nesting=limits.nesting).text(note).strip()
    return Signature(name=name, source=source, time=datetime.now(UTC), note=note)


def submit_review(
    runtime: Runtime, judgement: Judgement, verdict: str, by: Signature, changes: Changes, revision: int | None
) -> Judgement:
    """Store a review of a judgement at the *revision* that the reviewer saw. Left out, it applies to the latest."""
    chosen = member(ReviewAction, verdict)

    def edit(now: Judgement) -> Judgement:
        if revision == now.revision - 1 and _is_last_review(now, chosen, by, changes or {}):
            return now  # as after a double click
        reviewed = preview_review(runtime, now, chosen, by, changes, revision)
        return replace(
            reviewed, awaits_run=reviewed.passed and (now.awaits_run or not now.passed or reviewed.result != now.result)
        )

    if not (done := Ledger(runtime, judgement.case, judgement.pair).update(judgement.id, edit)):
        raise NotFound("The case has just been erased.")
    if done.gate is Gate.AUTOMATIC and done.correct is False:
        gate.stop_if_unsafe(runtime.store, done.fingerprint)
    return done


def preview_review(
    runtime: Runtime, now: Judgement, verdict: ReviewAction, by: Signature, changes: Changes, revision: int | None
) -> Judgement:
    """Return the judgement as a review would leave it, or raise. Nothing is stored."""
    if revision is not None and now.revision != revision:
        raise _conflict_error(runtime, now, revision)
    return apply_review(runtime, now, verdict, by, changes)


def _is_last_review(now: Judgement, verdict: ReviewAction, by: Signature, changes: Mapping[str, object]) -> bool:
    last = [(review.verdict, review.by.name, review.by.note) for review in now.reviews[-1:]]
    return last == [(verdict, by.name, by.note)] and changes.items() <= now.result.items()


def _conflict_error(runtime: Runtime, now: Judgement, revision: int) -> Outdated:
    """Return the refusal that says what has happened to a judgement since *revision*."""
    then = Ledger(runtime, now.case, now.pair).at_revision(now.id, revision)
    verbs = {ReviewAction.ACCEPT: "accepted", ReviewAction.CORRECT: "corrected", ReviewAction.REJECT: "rejected"}
    since = [
        f"{review.by.name} {verbs[review.verdict]} it{f' ({review.by.note})' if review.by.note else ''}."
        for review in now.reviews[len(then.reviews) if then else 0 :]
    ]
    changed = [name for name in now.result if then and now.result[name] != then.result.get(name)]
    since += [f"{name} is now {exactly(now.result[name])[:200]}." for name in changed]
    since.append(f"It is {now.state} now, at revision {now.revision}. Look at it again.")
    return Outdated(f"Nothing was saved, as the judgement has changed since you saw it. {' '.join(since)}")


def compensate(runtime: Runtime, compensation_id: str, pair: Sequence[object] | None, by: Signature) -> Json:
    """Mark a compensation as done, and return its report.

    One that was cancelled counts too: the person may have undone the action before that, so it must be taken again.
    """

    def closed(act: Act) -> Act:
        owed = act.compensation or act.cancelled
        if act.key != compensation_id or owed is None or owed.done:
            return act
        return replace(act, compensation=replace(owed, done=by))

    def edit(now: Judgement) -> Judgement:
        after = replace(now, acts=tuple(map(closed, now.acts)))
        return replace(after, awaits_run=now.awaits_run or after.open_act != now.open_act)

    for owner in _find_by_id(runtime, "contracts/compensation", str(compensation_id), pair):
        done = Ledger(runtime, owner.case, owner.pair).update(owner.id, edit)
        for found in reports.compensation_reports([done] if done else []):
            if found["id"] == compensation_id:
                return found
    raise NotFound(f"There is no compensation {compensation_id!r}. `otel-novaberg review` lists the open ones.")


def _find_by_id(runtime: Runtime, statement: str, wanted: str, pair: Sequence[object] | None) -> list[Judgement]:
    found = judgements_in(runtime.store.query(statement, id=wanted))
    return [
        judgement
        for judgement in found
        if pair is None
        or (judgement.pair == tuple(pair) and may_read(pair if isinstance(pair, Pair) else None, judgement.id_source))
    ]
