"""Applies a verdict to a judgement: who may give it, and how many approvals let the result pass."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace

from otel_novaberg.contracts.corrections import corrected
from otel_novaberg.contracts.judgement import Judgement, Review, ReviewAction, Signature, State
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.runtime import Runtime

Changes = Mapping[str, object] | None  # to the result's fields; only a correction has any


def apply_review(
    runtime: Runtime, judgement: Judgement, verdict: ReviewAction, by: Signature, changes: Changes
) -> Judgement:
    """Return *judgement* after a person's verdict. Raise if the verdict is not allowed."""
    if judgement.stale_because:
        raise UsageError(f"This judgement is stale, so there is nothing to review. {judgement.stale_because}")
    if judgement.reviewers and _normalize_name(by.name) not in map(_normalize_name, judgement.reviewers):
        raise UsageError(f"{by.name!r} does not review this contract. {suggestion(by.name, judgement.reviewers)}")
    if changes and verdict is not ReviewAction.CORRECT:
        raise UsageError("Only a correction changes the result.")
    if verdict is ReviewAction.CORRECT:
        judgement = corrected(runtime, judgement, changes or {})
        return _add_approval(judgement, Review(verdict=verdict, by=by, corrected=judgement.result))
    if judgement.state is State.REJECTED:
        raise UsageError("This judgement was rejected. Only a correction brings it back.")
    review = Review(verdict=verdict, by=by)
    if verdict is ReviewAction.REJECT:
        reason = f"Rejected by {by.name}."
        return replace(judgement, standing=State.REJECTED, reason=reason, reviews=(*judgement.reviews, review))
    if judgement.state is State.REFUSED:
        raise UsageError(f"A refused result can be corrected or rejected, but not accepted. {judgement.reason}")
    if _normalize_name(by.name) in _approvers(judgement):
        more = " It needs a second, different person." if judgement.state is State.WAITING else ""
        raise UsageError(f"{by.name!r} has approved this result already.{more}")
    return _add_approval(judgement, review)


def _add_approval(judgement: Judgement, review: Review) -> Judgement:
    judgement = replace(judgement, reviews=(*judgement.reviews, review))
    approvers = _approvers(judgement)
    names = " and ".join(approvers.values())
    if len(approvers) < judgement.approvals:
        return replace(judgement, standing=State.WAITING, reason=f"Approved by {names}; it needs a second person.")
    if any(earlier.corrected for earlier in judgement.reviews):
        return replace(judgement, standing=State.CORRECTED, reason=f"Corrected and approved by {names}.")
    return replace(judgement, standing=State.ACCEPTED, reason=f"Accepted by {names}.")


def _approvers(judgement: Judgement) -> dict[str, str]:
    """Return the people who have approved the present result. A correction voids earlier approvals."""
    people: dict[str, str] = {}
    for review in judgement.reviews:
        if review.verdict is not ReviewAction.ACCEPT:
            people.clear()
        if review.verdict is not ReviewAction.REJECT:
            people[_normalize_name(review.by.name)] = review.by.name
    return people


def _normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
