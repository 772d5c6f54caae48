"""Judges a claim against calls. These are pure functions, and all of the guard's judgement is made here."""

from collections.abc import Mapping, Sequence

from otel_novaberg.actions.calls import Call
from otel_novaberg.actions.subjects import occurs_in, subject_keys
from otel_novaberg.guard.claims import Claim
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import CallStatus


def is_true(
    claim: Claim, actions: Mapping[str, Action], now: Sequence[Call], before: Sequence[Call] = ()
) -> bool | None:
    """Return whether *claim* is true, given this turn's calls and those *before* it. None if they cannot tell.

    An earlier success counts only for a claim that recalls one, or it would hide each later failure.
    """
    if not claim.done:
        fitting = [call for call in now if fits(call, claim, actions)]
        if any(call.is_in_doubt for call in outcomes(fitting)):
            return None
        return not (fitting and all(call.succeeded for call in fitting))
    calls = [*now, *before] if claim.earlier else now
    ended_well = [call for call in calls if call.tool in claim.tools and call.status == CallStatus.OK]
    if any(call.succeeded and fits(call, claim, actions) for call in ended_well):
        return True
    # Another's span proves no success, and a success whose subject is not recorded may be the one that is meant.
    return None if any(fits(call, claim, actions) or not call.about for call in ended_well) else False


def hides_a_failure(claim: Claim, claims: Sequence[Claim], now: Sequence[Call]) -> bool:
    """Return whether *claim* tells of a success without its subject, while no claim owns up to a failure beside it.

    The user would take "your orders are refunded" to cover the order that was not.
    """
    owns_up = any(not other.done and set(other.tools) & set(claim.tools) for other in claims)
    if claim.about or claim.earlier or not claim.done or owns_up:
        return False
    calls = [call for call in now if call.tool in claim.tools]
    served = subject_keys(about for call in calls if call.succeeded for about in call.about)
    return any(call.status != CallStatus.OK and subject_keys(call.about) - served for call in calls)


def fits(call: Call, claim: Claim, actions: Mapping[str, Action]) -> bool:
    if call.tool not in claim.tools:
        return False
    return not (claim.about and actions[call.tool].about) or any(occurs_in(claim.about, each) for each in call.about)


def outcomes(calls: Sequence[Call]) -> list[Call]:
    """Return *calls* without the attempts that were followed by a success for the same tool and subjects."""
    successes = [(place, call.tool, subject_keys(call.about)) for place, call in enumerate(calls) if call.succeeded]
    return [
        call
        for place, call in enumerate(calls)
        if call.succeeded
        or not any(
            later > place and tool == call.tool and keys >= subject_keys(call.about) for later, tool, keys in successes
        )
    ]
