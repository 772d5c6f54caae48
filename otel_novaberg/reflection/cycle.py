"""Computes one cycle of reflection from a pair's turns and rules. It does not touch the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.character import Shares
from otel_novaberg.reflection.detectors import objections, variety
from otel_novaberg.reflection.detectors.findings import DETECTOR, Detector, Finding
from otel_novaberg.reflection.detectors.registry import Detection, run_detectors
from otel_novaberg.reflection.rules import evaluation
from otel_novaberg.reflection.rules.intention import (
    HABIT,
    MATTER_OF_COURSE,
    RESTS_BELOW,
    Intention,
    Owner,
    Progress,
    Reference,
    Status,
)
from otel_novaberg.reflection.trials import TrialState
from otel_novaberg.reflection.window import TurnFacts, after


@dataclass(frozen=True, kw_only=True)
class Cycle:
    owner: Owner
    turns: Sequence[TurnFacts]  # oldest first
    rules: Mapping[str, Intention]  # the owner's, by pattern
    profile: Profile
    core: Shares
    detectors: Sequence[Detector] = ()
    grouping_failed: bool = False  # the model did not say what the objections are about
    now: datetime

    def run(self) -> tuple[Detection, list[Intention]]:
        """Return what was seen, and the rules that are new or have changed."""
        seen = run_detectors(self.turns, self.profile, self.detectors, self.rules)
        revised = [self._revised(rule, seen) for rule in self.rules.values()]
        new = [self._formed(finding, self.turns) for key, finding in seen.findings.items() if key not in self.rules]
        return seen, [rule for rule in revised if rule != self.rules[rule.pattern]] + new

    def _revised(self, rule: Intention, seen: Detection) -> Intention:
        finding, fresh = seen.findings.get(rule.pattern), after(self.turns, rule.progress.judged_until)
        if rule.status is Status.STOPPED:  # only a person resumes what a person has stopped
            return rule
        if rule.status is Status.RETIRED or (
            rule.status is Status.RESTING and finding and not rule.has_failed_its_trial
        ):
            return self._revived(rule, fresh) if finding else rule
        if (rule := evaluation.with_trial(rule, self.turns, self.profile)).status is Status.RETIRED:
            return rule
        contradicted = finding is not None and _contradicts(finding, rule)
        if finding and not contradicted:
            rule = self._with_new_evidence(rule, finding)
        is_unknown = not finding and self._was_not_looked_for(rule, seen)
        if rule.category == HABIT or is_unknown or not evaluation.can_be_judged(rule, fresh, self.profile):
            recent = self.turns[-self.profile.reflection.window :]
            return evaluation.with_pending_feedback(rule, recent, self.profile, self.core, self.now)
        # A new rule would start a new trial, so a passing mood does not replace one that is under way.
        is_spared = evaluation.is_on_trial(rule, fresh) and not rule.progress.held_back
        if finding and contradicted and not is_spared and not self._may_be_chance(finding, rule):
            why = f"The pattern has turned. Before: {rule.text}"
            return replace(self._formed(finding, self.turns), id=rule.id).because("replaced", why)
        return evaluation.evaluated(rule, fresh, self.profile, self.core, self.now, persists=finding is not None)

    def _was_not_looked_for(self, rule: Intention, seen: Detection) -> bool:
        """Whether what finds the rule's pattern failed or is missing in this process, so that it may still be there."""
        if rule.category == objections.CATEGORY:
            return self.grouping_failed
        return rule.category == DETECTOR and seen.detectors.isdisjoint(rule.progress.terms)

    def _may_be_chance(self, finding: Finding, rule: Intention) -> bool:
        """Whether the promoted value dominates too weakly to give up a rule that has evened things out."""
        settings, dimension = self.profile.reflection, self.profile.dimensions.get(rule.dimension or "")
        if not (dimension and rule.dimension and finding.dominant in rule.promotes) or rule.progress.held_back:
            return False
        counts = variety.tally(self.turns[-settings.window :], rule.dimension, dimension)
        strict = settings.model_copy(update={"significance": settings.confirmation})
        return variety.dominant_value(counts, dimension, strict) is None

    def _revived(self, rule: Intention, fresh: Sequence[TurnFacts]) -> Intention:
        """Form a resting or retired rule again, if a full window of later turns shows its pattern.

        It starts at the lowest strength at which a rule acts.
        """
        if len(fresh) < self.profile.reflection.window:
            return rule
        if not (finding := run_detectors(fresh, self.profile, self.detectors, self.rules).findings.get(rule.pattern)):
            return rule
        again = replace(self._formed(finding, fresh), id=rule.id)
        failed_as_it_is = rule.has_failed_its_trial and (not rule.promotes or set(rule.promotes) & set(again.promotes))
        if failed_as_it_is or evaluation.against_the_core(again, fresh, self.profile, self.core):
            return rule
        return again.at_strength(RESTS_BELOW).because("formed", f"It was {rule.status}, but new turns show it again.")

    def _formed(self, finding: Finding, turns: Sequence[TurnFacts]) -> Intention:
        settings = self.profile.reflection
        strength = settings.start_strength if finding.strength is None else finding.strength
        rule = Intention(
            text=finding.text,
            category=finding.category,
            pattern=finding.pattern,
            dimension=finding.dimension,
            promotes=tuple(finding.promotes),
            guards_safety=finding.guards_safety,
            progress=Progress(
                judged_until=turns[-1].time, stakes=TrialState(until=turns[-1].time), terms=tuple(finding.terms)
            ),
        )
        rule = rule.owned_by(self.owner).at_strength(min(max(strength, RESTS_BELOW), MATTER_OF_COURSE))
        return self._with_new_evidence(rule, finding).because("formed", finding.reason)

    def _with_new_evidence(self, rule: Intention, finding: Finding) -> Intention:
        """Add the evidence that the rule lacks. Its strength stays, as a lasting pattern is no success."""
        seen = finding.evidence if isinstance(finding.evidence, Mapping) else dict.fromkeys(finding.evidence, "")
        fresh = after(self.turns, rule.progress.seen_until)
        added = [Reference(turn_id=t.turn_id, time=t.time, seen=seen[t.turn_id]) for t in fresh if t.turn_id in seen]
        if not added:
            return rule
        backed = replace(
            rule.with_references(*added),
            reason=finding.reason,
            dominant=finding.dominant,
            evidence_count=rule.evidence_count + len(added),
            turns_analysed=rule.turns_analysed + len(fresh) if rule.turns_analysed else finding.turns_analysed or 0,
        )
        why = f"New turns that show the pattern: {len(added)}."
        return backed.with_progress(seen_until=fresh[-1].time, used=self.now).because("backed", why)


def _contradicts(finding: Finding, rule: Intention) -> bool:
    return bool(rule.promotes) and (
        finding.dominant in rule.promotes or set(finding.promotes).isdisjoint(rule.promotes)
    )
