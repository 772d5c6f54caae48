"""Applies what a person says about a rule: feedback in a message, or a command to stop or resume it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import window
from otel_novaberg.reflection.rules import habits, repository
from otel_novaberg.reflection.rules.intention import Intention, Owner, Status
from otel_novaberg.reflection.rules.messages import FeedbackKind, exact_feedback, proposed_change
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store

_CATCH_UP_SECONDS = 10
_TURNS_UNDER_WAY = 3


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """The result of `feedback`. `status` is `applied`, `pending` (until the next cycle) or `unchanged`."""

    status: str
    reason: str
    said: FeedbackKind | None = None
    intention: Intention | None = None
    tell: str = ""  # a sentence for the user, if there is something that they must hear

    @property
    def changed(self) -> bool:
        return self.status != "unchanged"


def take_feedback(runtime: Runtime, pair: Pair, message: str, named: str | None, now: datetime) -> Feedback:
    """Read *message* as an exact phrase or else by the model, and apply it to the rule that it means."""
    if len(message) > runtime.settings.limits.question_chars:
        return Feedback(status="unchanged", reason="The message is too long to be taken as feedback.")
    if not (kind := exact_feedback(message)):
        if runtime.language_model is None:
            reason = "The message is none of the exact phrases of feedback. To read any other, add connect(model=…)."
            return Feedback(status="unchanged", reason=reason)
        change = proposed_change(runtime, message, runtime.in_time(partial(repository.active, runtime, pair)))
        if isinstance(change, str):
            return Feedback(status="unchanged", reason=change)
        if not (kind := change.feedback):
            return Feedback(status="unchanged", reason="The message is no clear feedback on a rule.")
        named = named or change.rule or None
    return runtime.in_time(partial(apply_feedback, runtime, pair, kind, named, now))


def apply_feedback(runtime: Runtime, pair: Pair, kind: FeedbackKind, named: str | None, now: datetime) -> Feedback:
    """Apply feedback to the rule *named*, or else to the one that acted. A wider rule changes for this pair alone."""
    store, owner, running = runtime.store, Owner(pair=pair), running_id(pair)
    caught_up = runtime.catch_up(_CATCH_UP_SECONDS)
    turns = window.outline(store, pair, limit=_TURNS_UNDER_WAY, with_running=True)
    with repository.lock(store, owner):
        visible = repository.visible(store, pair, runtime.project)
        if named is not None:
            meant: Intention | str = repository.by_id(visible, named)
        elif not caught_up:
            meant = "The last turn has not reached the store, so it is not known which rule acted."
        else:
            meant = _rule_that_acted(visible, _from_last_turn(turns, running), runtime.profile)
        if isinstance(meant, str):
            return Feedback(status="unchanged", reason=meant, said=kind)
        if meant.owner != owner and meant.status is Status.STOPPED:
            return Feedback(status="unchanged", reason="The rule is stopped for everyone.", said=kind)
        newest = turns[-1].time if turns else None
        result = after_feedback(meant, kind, running, newest, runtime.profile, now)
        if result.changed and result.intention:
            [saved] = repository.save(store, [result.intention.owned_by(owner)], repository.owned(store, owner), now)
            return replace(result, intention=saved)
    return result


def switch(store: Store, rule: Intention, owner: Owner, now: datetime, *, on: bool, by: str = "hand") -> Intention:
    """Resume or stop *rule* for *owner*, who has it or inherits it, unless its words have changed since it was read."""
    newest = None if on else newest_turn(store, owner.pair)
    with repository.lock(store, owner):
        before = repository.owned(store, owner)
        present = before[rule.pattern] if rule.owner == owner else rule
        if present.text != rule.text:
            raise UsageError(f"The rule has just been changed to: {present.text}")
        if present.active if on else present.status is Status.STOPPED:
            return present
        if on and rule.owner != owner and rule.status is Status.STOPPED:
            raise UsageError(f"The rule {rule.id} is stopped in its {rule.scope} scope. Resume it without a pair.")
        changed = present.resumed(f"Resumed by {by}.", now) if on else present.stopped(f"Stopped by {by}.", newest)
        return repository.save(store, [changed.owned_by(owner)], before, now)[0]


def _rule_that_acted(
    rules: Sequence[Intention], turns: Sequence[window.TurnFacts], profile: Profile
) -> Intention | str:
    """Return the only rule that acted, or why there is none. *turns* are the last one and any that is under way."""
    if any(path in profile.reflection.task_paths for turn in turns for path in turn.paths):
        return "The turn was a task, so the message is taken to be about that task."
    acted = [rule for rule in rules if turns and rule.id in turns[0].acted]
    if len(acted) == 1:
        return acted[0]
    return f"{len(acted) or 'No'} rules acted in the last turn. Name one with intention=."


def after_feedback(
    rule: Intention, kind: FeedbackKind, turn_id: str, newest: datetime | None, profile: Profile, now: datetime
) -> Feedback:
    """Return what feedback of this *kind* makes of *rule*. *turn_id* is the running turn's, if there is one."""

    def result(status: str, changed: Intention) -> Feedback:
        return Feedback(
            status=status, reason=changed.why, said=kind, intention=habits.with_mention(changed, turn_id, now)
        )

    ended = rule.status in (Status.STOPPED, Status.RETIRED)
    if kind is FeedbackKind.STOP and rule.status is not Status.STOPPED:
        return result("applied", rule.stopped("The user stopped it.", newest))
    if ended and kind is not FeedbackKind.CONTINUE:
        return Feedback(status="unchanged", reason=f"The rule is {rule.status}.", said=kind, intention=rule)
    if habits.mentioned_in(rule, turn_id):
        return Feedback(status="unchanged", reason="This turn has been counted.", said=kind, intention=rule)
    if kind is FeedbackKind.CONTINUE and not rule.active:
        return result("applied", rule.resumed("The user asked to go on.", now))
    if kind is FeedbackKind.CONTINUE and rule.progress.held_back:
        why = "The rule goes on, but is not strengthened: the agent shows too much of what it promotes."
        return Feedback(status="unchanged", reason=why, said=kind, intention=rule)
    if kind is FeedbackKind.CONTINUE:
        stronger = rule.at_strength(rule.strength + profile.reflection.step)
        return result("applied", stronger.because("strengthened", "The user asked to go on."))
    waiting = rule.with_progress(pending=rule.progress.pending + (1 if kind is FeedbackKind.PRAISE else -1))
    return result("pending", waiting.because("heard", f"The user's {kind} counts at the next cycle."))


def newest_turn(store: Store, pair: Pair | None) -> datetime | None:
    turns = window.outline(store, pair, limit=1) if pair else []
    return turns[-1].time if turns else None


def _from_last_turn(turns: list[window.TurnFacts], running: str) -> list[window.TurnFacts]:
    """Return the last turn before the feedback, and any after it.

    The turn that carries the feedback is the running one, or else the newest if that is open and not yet steered.
    """
    earlier = [turn for turn in turns if turn.turn_id != running]
    if not running and len(earlier) > 1 and earlier[-1].open and not earlier[-1].acted:
        earlier.pop()
    return turns[turns.index(earlier[-1]) :] if earlier else []
