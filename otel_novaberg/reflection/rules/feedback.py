"""Applies what a person says about a rule: feedback in a message, or a command to stop or resume it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import window
from otel_novaberg.reflection.rules import habits, notices, repository, undoing
from otel_novaberg.reflection.rules.intention import HABIT, Intention, Owner, Status
from otel_novaberg.reflection.rules.messages import FeedbackKind, exact_feedback, ids_of, numbered, read_change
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
    saved: Sequence[Intention] = field(default=(), repr=False)  # all rules that changed; `intention` is the first

    @property
    def changed(self) -> bool:
        return self.status != "unchanged"


def take_feedback(runtime: Runtime, pair: Pair, message: str, named: str | None, now: datetime) -> Feedback:
    """Read *message* as an exact phrase or else by the model, and apply it to the rule that it means."""
    if len(message) > runtime.settings.limits.question_chars:
        return Feedback(status="unchanged", reason="The message is too long to be taken as feedback.")
    ids = [] if named is None else [named]
    if kind := exact_feedback(message):
        result = runtime.in_time(partial(apply_feedback, runtime, pair, kind, ids, now, is_exact=True))
        if result.changed or not result.tell or runtime.language_model is None:
            return result
    else:
        reason = "The message is none of the exact phrases of feedback. To read any other, add connect(model=…)."
        result = Feedback(status="unchanged", reason=reason)
    rules = runtime.in_time(lambda: repository.visible(runtime.store, pair, runtime.project))
    if (change := read_change(runtime, message, rules)) is None:
        return result
    if kind and (isinstance(change, str) or change.feedback is not kind or not change.rules):
        return result  # the model cannot tell which rule is meant either, so the question stands
    if isinstance(change, str):
        return Feedback(status="unchanged", reason=change)
    if change.kind == "undo":
        return runtime.in_time(partial(take_back, runtime, pair, now))
    if change.forbidden or not change.feedback:
        return Feedback(status="unchanged", reason="The message is no clear feedback on a rule.")
    ids = ids or ids_of(change.rules, rules)
    return runtime.in_time(partial(apply_feedback, runtime, pair, change.feedback, ids, now))


def take_back(runtime: Runtime, pair: Pair, now: datetime) -> Feedback:
    saved, tell = undoing.undo_last_told(runtime, pair, now)
    if not saved:
        return Feedback(status="unchanged", reason="There is no change to take back.", tell=tell)
    return Feedback(status="applied", reason=saved[0].why, intention=saved[0], tell=tell, saved=saved)


def apply_feedback(
    runtime: Runtime, pair: Pair, kind: FeedbackKind, named: Sequence[str], now: datetime, *, is_exact: bool = False
) -> Feedback:
    """Apply feedback to the rules *named*, or else to the one that acted. A wider rule changes for this pair alone.

    A stop that names no rule ends a habit only if it *is_exact*, as other words may be about something else.
    """
    store, profile, owner, running = runtime.store, runtime.profile, Owner(pair=pair), running_id(pair)
    caught_up = runtime.catch_up(_CATCH_UP_SECONDS)
    turns = window.outline(store, pair, limit=_TURNS_UNDER_WAY, with_running=True)
    is_stop, newest = kind is FeedbackKind.STOP, turns[-1].time if turns else None
    with repository.editing(store, owner, now, runtime.project) as editor:
        visible = editor.visible
        meant = [repository.by_id(visible, rule_id) for rule_id in named]
        if not meant:
            meant, doubt = _rules_that_acted(visible, _from_last_turn(turns, running) if caught_up else None, profile)
            if not doubt and is_stop and not is_exact and meant[0].category == HABIT:
                doubt = "The message names no rule."
            if doubt:
                candidates = {number: rule for number, rule in numbered(visible).items() if is_stop and rule in meant}
                question = notices.which_to_stop(profile, candidates)
                return Feedback(status="unchanged", reason=doubt, said=kind, tell=question)
        if any(rule.owner != owner and rule.status is Status.STOPPED for rule in meant):
            return Feedback(status="unchanged", reason="The rule is stopped for everyone.", said=kind)
        results = [after_feedback(rule, kind, running, newest, profile, now) for rule in meant]
        if not (changed := [each.intention.owned_by(owner) for each in results if each.changed and each.intention]):
            return results[0]
        saved = editor.save(*(undoing.as_one_change(changed) if is_stop else changed)) or changed
    first = next(each for each in results if each.changed)
    return replace(first, intention=saved[0], saved=saved, tell=notices.ended(profile, saved) if is_stop else "")


def switch(store: Store, rule: Intention, owner: Owner, now: datetime, *, on: bool, by: str = "hand") -> Intention:
    """Resume or stop *rule* for *owner*, who has it or inherits it, unless its words have changed since it was read."""
    newest = None if on else newest_turn(store, owner.pair)
    with repository.editing(store, owner, now) as editor:
        present = editor.own[rule.pattern] if rule.owner == owner else rule
        if present.text != rule.text:
            raise UsageError(f"The rule has just been changed to: {present.text}")
        if present.active if on else present.status is Status.STOPPED:
            return present
        if on and rule.owner != owner and rule.status is Status.STOPPED:
            raise UsageError(f"The rule {rule.id} is stopped in its {rule.scope} scope. Resume it without a pair.")
        changed = present.resumed(f"Resumed by {by}.", now) if on else present.stopped(f"Stopped by {by}.", newest)
        return editor.save(changed.owned_by(owner))[0]


def _rules_that_acted(
    rules: Sequence[Intention], turns: Sequence[window.TurnFacts] | None, profile: Profile
) -> tuple[list[Intention], str]:
    """Return the rules that feedback may mean, and why that is unclear unless exactly one rule acted.

    *turns* are the last one and any that is under way, or None if the store does not have them yet.
    """
    if turns is None:
        return list(rules), "The last turn has not reached the store, so it is not known which rule acted."
    if any(path in profile.reflection.task_paths for turn in turns for path in turn.paths):
        return [], "The turn was a task, so the message is taken to be about that task."
    acted = [rule for rule in rules if turns and rule.id in turns[0].acted]
    doubt = "" if len(acted) == 1 else f"{len(acted) or 'No'} rules acted in the last turn. Name one with intention=."
    return acted if turns else list(rules), doubt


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
