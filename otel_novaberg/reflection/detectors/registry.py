"""Lists the built-in detectors, and runs them and the host's over a pair's turns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.detectors import objections, replies, variety
from otel_novaberg.reflection.detectors.findings import DETECTOR, Detector, Finding, Note
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.window import TurnFacts
from otel_novaberg.support.faults import describe_without_content, report

_BUILT_IN = (variety, objections, replies)


@dataclass(frozen=True)
class Detection:
    findings: Mapping[str, Finding]  # by pattern
    notes: Sequence[Note]
    detectors: frozenset[str] = frozenset()  # the names of those that ran to their end


def run_detectors(
    turns: Sequence[TurnFacts], profile: Profile, detectors: Sequence[Detector], known: Mapping[str, Intention]
) -> Detection:
    settings = profile.reflection
    if len(turns) < settings.enough_turns:
        text = f"There are {len(turns)} conversation turns; {settings.enough_turns} are needed."
        return Detection({}, [Note(kind="not_enough_data", about="turns", text=text)])
    recent = turns[-settings.window :]
    seen = [
        *(found for detector in _BUILT_IN for found in detector.detect(turns, profile, known)),
        *(found for detector in detectors for found in _run_host_detector(detector, recent, profile)),
    ]
    notes = [found for found in seen if isinstance(found, Note)]
    failed = {note.about for note in notes if note.kind == "detector_failed"}
    findings = {found.pattern: found for found in seen if isinstance(found, Finding)}
    return Detection(findings, notes, frozenset(map(_name, detectors)) - failed)


def followed(rule: Intention, turns: Sequence[TurnFacts], place: int, profile: Profile) -> bool | None:
    """Whether the turn at *place* went as *rule* wants. None if it did not record that. No later turn is looked at."""
    if rule.dimension and rule.promotes:  # whichever detector formed it
        values = turns[place].agent.get(rule.dimension)
        return any(value in rule.promotes for value in values) if values else None
    return replies.followed(rule, turns[place], turns[max(place - profile.reflection.window, 0) : place], profile)


def _name(detector: Detector) -> str:
    return getattr(detector, "__name__", type(detector).__name__)


def _run_host_detector(detector: Detector, turns: Sequence[TurnFacts], profile: Profile) -> Iterator[Finding | Note]:
    """Run a host's detector and check its findings. If it fails, yield a note and keep the others."""
    name = _name(detector)
    try:
        found = [_checked(finding, turns, profile) for finding in detector(tuple(turns)) or ()]
    except Exception as error:
        report(f"The detector {name} failed", error)
        yield Note(
            kind="detector_failed", about=name, text=f"The detector {name} failed: {describe_without_content(error)}"
        )
        return
    recurring = (finding for finding in found if len(finding.evidence) >= profile.reflection.recurrences)
    yield from (replace(finding, terms=(name,)) for finding in recurring)


def _checked(finding: Finding, turns: Sequence[TurnFacts], profile: Profile) -> Finding:
    if not isinstance(finding, Finding):
        raise UsageError(f"A detector gives Findings, not {type(finding).__name__}.")
    if not all(isinstance(text, str) and text.strip() for text in (finding.pattern, finding.text, finding.reason)):
        raise UsageError("A finding's pattern, text and reason are text, and not empty.")
    if unknown := set(finding.evidence) - {turn.turn_id for turn in turns}:
        raise UsageError(f"{len(unknown)} of the turn ids given as evidence are not in the window.")
    if finding.strength is not None and not math.isfinite(finding.strength):
        raise UsageError("A strength is a number between 0 and 1.")
    given = finding.evidence
    evidence = {turn_id: str(given[turn_id]) if isinstance(given, Mapping) else "" for turn_id in given}
    reason = " ".join([finding.reason, finding.topic or "", *evidence.values()])
    proposed = Intention(text=finding.text, reason=reason, dimension=finding.dimension, promotes=(*finding.promotes,))
    repository.check(proposed, profile)
    return replace(
        finding,
        pattern=f"{DETECTOR}:{finding.pattern}",
        category=DETECTOR,
        evidence=evidence,
        turns_analysed=finding.turns_analysed or len(turns),
    )
