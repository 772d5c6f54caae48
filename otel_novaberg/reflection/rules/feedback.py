"""Applies what a person says about a rule: feedback in a message, or a command to stop or resume it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.context import running_id
from otel_novaberg.reflection import window
from otel_novaberg.reflection.rules import habits, repository
from otel_novaberg.reflection.rules.feedback_parser import FeedbackKind, Remark, parse_feedback
from otel_novaberg.reflection.rules.intention import RESTS_BELOW, Intention, Owner, Status
from otel_novaberg.reflection.words import NEGATION, folded, stems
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

    @property
    def changed(self) -> bool:
        return self.status != "unchanged"


def take_feedback(runtime: Runtime, pair: Pair, message: str, named: str | None, now: datetime) -> Feedback:
    """Apply *message* to the rule that it means. A project's or global rule changes for this pair alone."""
    if len(message) > runtime.settings.limits.question_chars:
        return Feedback(status="unchanged", reason="The message is too long to be taken as feedback.")
    if (remark := parse_feedback(message)) is None:
        return Feedback(status="unchanged", reason="The message is no clear feedback.")
    return take_remark(runtime, pair, remark, message, named, now)


def take_remark(
    runtime: Runtime, pair: Pair, remark: Remark, message: str, named: str | None, now: datetime
) -> Feedback:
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
            meant = _rule_meant(remark, message, visible, _from_last_turn(turns, running), runtime.profile)
        if isinstance(meant, str):
            return Feedback(status="unchanged", reason=meant, said=remark.kind)
        if meant.owner != owner and meant.status is Status.STOPPED:
            return Feedback(status="unchanged", reason="The rule is stopped for everyone.", said=remark.kind)
        newest = turns[-1].time if turns else None
        result = applied(meant, remark.kind, running, newest, runtime.profile, now)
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
        changed = resumed(present, f"Resumed by {by}.", now) if on else stopped(present, newest, f"Stopped by {by}.")
        return repository.save(store, [changed.owned_by(owner)], before, now)[0]


def _rule_meant(
    remark: Remark, message: str, rules: Sequence[Intention], turns: Sequence[window.TurnFacts], profile: Profile
) -> Intention | str:
    """Return the rule that is meant, or why there is none. *turns* are the last one and any that is under way."""
    if by_id := [rule for rule in rules if rule.id in message]:
        return by_id[0] if len(by_id) == 1 else f"The message names {len(by_id)} rules."
    if any(path in profile.reflection.task_paths for turn in turns for path in turn.paths):
        return "The turn was a task, so the message is taken to be about that task."
    if named := _named(remark, [rule for rule in rules if rule.active], profile):
        if len(named) > 1:
            return f"The message fits {len(named)} rules. Name one with intention=."
        # "Stop using emojis" agrees with the rule "use no emojis".
        if NEGATION.search(folded(named[0].then or "")):
            return "The message names what a rule forbids, so it may mean the opposite. Name the rule with intention=."
        return named[0]
    if not remark.points_back:
        return "The message is about something else than a rule."
    acted = [rule for rule in rules if turns and rule.id in turns[0].acted]
    if len(acted) == 1:
        return acted[0]
    return f"{len(acted) or 'No'} rules acted in the last turn. Name one with intention=."


def applied(
    rule: Intention, kind: FeedbackKind, turn_id: str, newest: datetime | None, profile: Profile, now: datetime
) -> Feedback:
    """Return what feedback of this *kind* makes of *rule*. *turn_id* is the running turn's, if there is one."""

    def result(status: str, changed: Intention) -> Feedback:
        return Feedback(
            status=status, reason=changed.why, said=kind, intention=habits.with_mention(changed, turn_id, now)
        )

    ended = rule.status in (Status.STOPPED, Status.RETIRED)
    if kind is FeedbackKind.STOP and rule.status is not Status.STOPPED:
        return result("applied", stopped(rule, newest, "The user stopped it."))
    if ended and kind is not FeedbackKind.CONTINUE:
        return Feedback(status="unchanged", reason=f"The rule is {rule.status}.", said=kind, intention=rule)
    if habits.mentioned_in(rule, turn_id):
        return Feedback(status="unchanged", reason="This turn has been counted.", said=kind, intention=rule)
    if kind is FeedbackKind.CONTINUE and not rule.active:
        return result("applied", resumed(rule, "The user asked to go on.", now))
    if kind is FeedbackKind.CONTINUE and rule.progress.held_back:
        why = "The rule goes on, but is not strengthened: the agent shows too much of what it promotes."
        return Feedback(status="unchanged", reason=why, said=kind, intention=rule)
    if kind is FeedbackKind.CONTINUE:
        stronger = rule.at_strength(rule.strength + profile.reflection.step)
        return result("applied", stronger.because("strengthened", "The user asked to go on."))
    waiting = rule.with_progress(pending=rule.progress.pending + (1 if kind is FeedbackKind.PRAISE else -1))
    return result("pending", waiting.because("heard", f"The user's {kind} counts at the next cycle."))


def stopped(rule: Intention, newest: datetime | None, why: str) -> Intention:
    """Return *rule* stopped. Only turns after *newest* can form it again."""
    mark = max(filter(None, (newest, rule.progress.judged_until)), default=None)
    ended = replace(rule, status=Status.STOPPED).with_progress(
        judged_until=mark, pending=0, renewals=0, renewed_since=None
    )
    return ended.because("stopped", why)


def resumed(rule: Intention, why: str, now: datetime) -> Intention:
    awake = replace(rule, status=Status.ACTIVE).at_strength(max(rule.strength, RESTS_BELOW))
    return awake.with_progress(used=now).because("resumed", why)


def _named(remark: Remark, rules: Sequence[Intention], profile: Profile) -> list[Intention]:
    """Return the rules that have most of the remark's words, and at least half of them."""
    spelled = profile.reflection.wording.values
    shared = []
    for rule in rules:
        names = [rule.text, rule.dimension or "", *rule.promotes, *(spelled.get(value, "") for value in rule.promotes)]
        shared.append(len(remark.words.intersection(stems(" ".join(names)))))
    most = max(shared, default=0)
    return [rule for rule, n in zip(rules, shared, strict=True) if n == most > 0 and 2 * n >= len(remark.words)]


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
