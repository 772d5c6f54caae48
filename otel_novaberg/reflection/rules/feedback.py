"""Finds the rule that the user's feedback means, and applies the feedback to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.rules import habits
from otel_novaberg.reflection.rules.feedback_parser import FeedbackKind, Remark
from otel_novaberg.reflection.rules.intention import RESTS_BELOW, Intention, Status
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.reflection.words import NEGATION, folded, stems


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


def rule_meant(
    remark: Remark, message: str, rules: Sequence[Intention], turns: Sequence[TurnFacts], profile: Profile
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
    mark = max((moment for moment in (newest, rule.progress.judged_until) if moment), default=None)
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
