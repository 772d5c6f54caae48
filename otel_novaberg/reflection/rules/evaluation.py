"""Strengthens or weakens an intention by its trial, the user's word, one-sidedness and the character's core."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise, takewhile

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import trials
from otel_novaberg.reflection.character import Shares
from otel_novaberg.reflection.detectors import variety
from otel_novaberg.reflection.detectors.registry import followed
from otel_novaberg.reflection.rules.intention import MIN_STRENGTH, Intention, Status
from otel_novaberg.reflection.trials import DRAW, Draw, Trial, TrialState, TrialVerdict, verdict_in_words
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.support.significance import Count, fisher_greater

_STEPS_AGAINST_THE_CORE = 2


def with_trial(rule: Intention, turns: Sequence[TurnFacts], profile: Profile) -> Intention:
    """Return *rule* with its trial carried on through *turns*, up to the first whose outcome may yet come."""
    trial, state = rule.trial or Trial(), rule.progress.stakes or TrialState()
    if not rule.can_be_withheld or rule.has_failed_its_trial:
        return rule
    new = (place for place, turn in enumerate(turns) if state.until is None or turn.time > state.until)
    observed = [
        (turns[place].time, draw, followed(rule, turns, place, profile))
        for place in takewhile(lambda place: not turns[place].open, new)
        if (draw := Draw.recorded(turns[place].choices.get(DRAW, ()), rule.id))
    ]
    if not observed:
        return rule
    trial, state = trials.continued(trial, state, observed)
    tested = replace(rule, trial=trial).with_progress(stakes=state)
    if trial.verdict is TrialVerdict.BACKFIRES:
        retired = replace(tested, status=Status.RETIRED).with_progress(judged_until=turns[-1].time, renewals=0)
        return retired.because("retired", verdict_in_words(trial))
    return tested.because("tested", verdict_in_words(trial))


def is_on_trial(rule: Intention, fresh: Sequence[TurnFacts]) -> bool:
    """Whether chance still decides on *rule* in the *fresh* turns, and may yet confirm it, or has."""
    is_alive = rule.trial is not None and not rule.has_failed_its_trial
    return is_alive and any(Draw.recorded(turn.choices.get(DRAW, ()), rule.id) for turn in fresh)


def can_be_judged(rule: Intention, fresh: Sequence[TurnFacts], profile: Profile) -> bool:
    return (variety.successes(rule, fresh).turns if rule.promotes else len(fresh)) >= profile.reflection.enough_turns


def evaluated(
    rule: Intention, fresh: Sequence[TurnFacts], profile: Profile, core: Shares, now: datetime, *, persists: bool
) -> Intention:
    """Judge *rule* by the turns that no earlier evaluation has seen. *persists* is whether its pattern lasts.

    A pattern that has gone is no credit to the rule: an extreme window is usually followed by a milder one.
    """
    count, reaction = variety.successes(rule, fresh), _reaction(rule, fresh, profile)
    if held_back := _held_back(rule, fresh, profile, core):
        steps, why = held_back
    elif rule.progress.pending:
        steps, why = (1, "The user approved.") if rule.progress.pending > 0 else (-1, "The user disapproved.")
    elif rule.has_failed_its_trial:
        steps, why = -1, verdict_in_words(rule.trial)
    elif rule.trial and is_on_trial(rule, fresh):
        steps, why = int(rule.is_confirmed and rule.trial.low > 0), verdict_in_words(rule.trial)
    elif reaction:
        steps, why = (0, "The user reacts well to it.") if reaction > 0 else (-1, "The user reacts badly to it.")
    elif persists:
        steps, why = 0, "The pattern is still there."
    elif rule.active and count.hits < (_target(rule, core) or 0) * count.turns:
        steps, why = 0, "It leads towards the character's core."
    else:
        steps, why = -1, "The pattern has gone, and nothing shows that this rule did it."
    judged = _stepped(rule, steps, why, fresh, profile, now)
    return replace(
        judged.with_progress(judged_until=fresh[-1].time, pending=0, held_back=bool(held_back)), evaluated=now
    )


def with_pending_feedback(
    rule: Intention, recent: Sequence[TurnFacts], profile: Profile, core: Shares, now: datetime
) -> Intention:
    """Apply the praise or criticism that waits, in a cycle that has too few new turns to judge the rule."""
    if not rule.progress.pending:
        return rule
    if rule.progress.pending < 0:
        steps, why = -1, "The user disapproved."
    elif held_back := _held_back(rule, recent, profile, core):
        steps, why = 0, f"The user approved. {held_back[1]}"
    else:
        steps, why = 1, "The user approved."
    return _stepped(rule, steps, why, recent, profile, now).with_progress(pending=0)


def against_the_core(rule: Intention, turns: Sequence[TurnFacts], profile: Profile, core: Shares) -> bool:
    """Whether the core has no place for what *rule* promotes, or the agent shows well more of that than it should."""
    if (target := _target(rule, core)) is None:
        return False
    count = variety.successes(rule, turns)
    return target == 0 or count.hits > (target + profile.reflection.core_tolerance) * count.turns


def _held_back(rule: Intention, turns: Sequence[TurnFacts], profile: Profile, core: Shares) -> tuple[int, str] | None:
    """Return the steps and the reason if *rule* contradicts the core or has caused monotony.

    Both outrank the user's approval, which alone would drive the agent into one behaviour.
    """
    if against_the_core(rule, turns, profile, core):
        return -_STEPS_AGAINST_THE_CORE, "It contradicts the character's core."
    if rule.dimension and (dimension := profile.dimensions.get(rule.dimension)):
        counts = variety.tally(turns, rule.dimension, dimension)
        if (dominant := variety.dominant_value(counts, dimension, profile.reflection)) in rule.promotes:
            return -1, f"{dominant}, which it promotes, has come to dominate."
    return None


def _reaction(rule: Intention, turns: Sequence[TurnFacts], profile: Profile) -> int:
    """Return 1 if the user approves more often after turns that the rule shaped, -1 if they disapprove, else 0.

    The other turns are the comparison, so a user who is always cheerful does not count as praising.
    """
    if (reaction := profile.reflection.reaction) is None:
        return 0
    following: dict[bool, list[Sequence[str]]] = {True: [], False: []}
    for turn, next_turn in pairwise(turns):
        if shown := next_turn.user.get(reaction.dimension):
            is_shown = not rule.promotes or any(v in rule.promotes for v in turn.agent.get(rule.dimension or "", ()))
            following[is_shown and rule.id in turn.acted].append(shown)

    def more_often(values: Sequence[str]) -> bool:
        shaped, rest = (
            Count(hits=sum(any(value in values for value in shown) for shown in group), turns=len(group))
            for group in following.values()
        )
        return fisher_greater(shaped, rest) <= profile.reflection.significance

    return more_often(reaction.approving) - more_often(reaction.disapproving)


def _stepped(
    rule: Intention, steps: int, why: str, turns: Sequence[TurnFacts], profile: Profile, now: datetime
) -> Intention:
    result = rule.stepped(steps * profile.reflection.step)
    if steps < 0:
        result = result.with_progress(renewals=0, renewed_since=None)
        if rule.when is None and (rule.status is Status.RESTING or result.strength <= MIN_STRENGTH):
            return replace(result, status=Status.RETIRED).because("retired", why)
        return result.because("weakened", why)
    if steps == 0:
        return result.because("kept", why)
    # A renewal counts towards a character shift only if a trial has confirmed the rule, and it has acted.
    if rule.is_confirmed and any(rule.id in turn.acted for turn in turns):
        result = result.with_progress(
            renewals=rule.progress.renewals + 1, renewed_since=rule.progress.renewed_since or now
        )
    return result.with_progress(used=now).because("strengthened", why)


def _target(rule: Intention, core: Shares) -> float | None:
    shares = core.get(rule.dimension or "")
    return sum(shares.get(value, 0) for value in rule.promotes) if shares and rule.promotes else None
