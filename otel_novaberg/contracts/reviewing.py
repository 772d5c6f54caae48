"""What a person's verdict does to a judgement."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from otel_novaberg.contracts.checks import evidence_problems
from otel_novaberg.contracts.judgement import Judgement, Review, Signature, State, Verdict
from otel_novaberg.contracts.values import Json, plain, storable
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.limits import Limits
from otel_novaberg.recording.cleaning import Cleaner
from otel_novaberg.support.ids import checked_id


def signed(name: object, source: str, note: str, now: datetime, limits: Limits) -> Signature:
    spelled = " ".join(name.split()) if isinstance(name, str) else name
    cleaner = Cleaner(budget_bytes=limits.record_bytes, nesting=limits.nesting)
    return Signature(
        name=checked_id(spelled, "reviewer's name", limits), source=source, time=now, note=cleaner.text(note).strip()
    )


def reviewed(
    judgement: Judgement, verdict: Verdict, by: Signature, changes: Mapping[str, object] | None, limits: Limits
) -> Judgement:
    if judgement.stale_because:
        raise UsageError(f"This judgement is stale, so there is nothing to review. {judgement.stale_because}")
    if judgement.reviewers and _person(by.name) not in map(_person, judgement.reviewers):
        raise UsageError(f"{by.name!r} does not review this contract. {suggestion(by.name, judgement.reviewers)}")
    if changes and verdict is not Verdict.CORRECT:
        raise UsageError("Only a correction changes the result.")
    if verdict is Verdict.CORRECT:
        result = _corrected(judgement, changes or {}, limits)
        return _approved(replace(judgement, result=result), Review(verdict=verdict, by=by, corrected=result))
    if judgement.state is State.REJECTED:
        raise UsageError("This judgement was rejected. Only a correction brings it back.")
    review = Review(verdict=verdict, by=by)
    if verdict is Verdict.REJECT:
        reason = f"Rejected by {by.name}."
        return replace(judgement, standing=State.REJECTED, reason=reason, reviews=(*judgement.reviews, review))
    if judgement.state is State.REFUSED:
        raise UsageError(f"A refused result can be corrected or rejected, but not accepted. {judgement.reason}")
    if _person(by.name) in _approvers(judgement):
        more = " It needs a second, different person." if judgement.state is State.WAITING else ""
        raise UsageError(f"{by.name!r} has approved this result already.{more}")
    return _approved(judgement, review)


def _approved(judgement: Judgement, review: Review) -> Judgement:
    judgement = replace(judgement, reviews=(*judgement.reviews, review))
    approvers = _approvers(judgement)
    names = " and ".join(approvers.values())
    if len(approvers) < judgement.approvals:
        return replace(judgement, standing=State.WAITING, reason=f"Approved by {names}; it needs a second person.")
    if any(earlier.corrected for earlier in judgement.reviews):
        return replace(judgement, standing=State.CORRECTED, reason=f"Corrected and approved by {names}.")
    return replace(judgement, standing=State.ACCEPTED, reason=f"Accepted by {names}.")


def _approvers(judgement: Judgement) -> dict[str, str]:
    """Return who stands behind the present result: a correction voids the approvals before it."""
    people: dict[str, str] = {}
    for review in judgement.reviews:
        if review.verdict is not Verdict.ACCEPT:
            people.clear()
        if review.verdict is not Verdict.REJECT:
            people[_person(review.by.name)] = review.by.name
    return people


def _corrected(judgement: Judgement, changes: Mapping[str, object], limits: Limits) -> Json:
    # The reviewer's process has the schema, but not the contract's class.
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    fields = judgement.schema["properties"]
    for name in changes.keys() - fields.keys():
        raise UsageError(f"The result has no field {name!r}. {suggestion(str(name), fields)}")
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    result, cut = storable(defaults | judgement.result | plain(changes, "The correction"), limits)
    if cut:
        raise UsageError(f"The correction is past the limit of {limits.turn_roh_bytes} bytes.")
    if result == judgement.result and judgement.state not in (State.REFUSED, State.REJECTED):
        raise UsageError("This correction changes nothing. Change a field, or accept the result.")
    if error := best_match(Draft202012Validator(judgement.schema).iter_errors(result)):
        where = ".".join(map(str, error.absolute_path))
        raise UsageError(f"The correction breaks the schema: {where + ': ' if where else ''}{error.message[:300]}.")
    # The stored input may be cut or masked, so what passed against the whole one is not checked again.
    passed = () if judgement.state is State.REFUSED else judgement.result.get("evidence", ())
    new = [passage for passage in result.get("evidence", ()) if passage not in passed]
    if problems := evidence_problems({"evidence": new}, judgement.input):
        raise UsageError(f"{problems[0]} Correct the evidence too.")
    return {name: result[name] for name in fields if name in result}


def _person(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
