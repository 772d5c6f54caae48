"""Detects objections that recur. The host's model says which have one subject; without it, only equal reasons do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.detectors.findings import Finding
from otel_novaberg.reflection.model_calls import ask_model
from otel_novaberg.reflection.normalization import normalized
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.window import Subject, TurnFacts
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

CATEGORY = "objection"

_MARK = re.compile(r"\[[^\]\n]{0,40}\]")  # who objected, or a masked secret
_SEEN_CHARS = 160
_SHOWN_CHARS = 600  # of each reason that the model reads

_TASK = """\
Reviewers objected to some replies of an assistant, for the numbered reasons below. Group the objections that are \
about the same subject or the same behaviour, however they are worded. A shared word, or a shared kind of complaint \
such as "is wrong" or "is a risk", is not the same subject. Leave out an objection that belongs with no other and with \
none of the listed rules. When in doubt, leave it out."""


class _Group(BaseModel):
    subject: str = Field(
        max_length=_SEEN_CHARS, description="What they are about, in at most five words of their own language."
    )
    rule: str | None = Field(None, description="The id of the listed rule that is about this very subject, or ''.")
    objections: list[int] = Field(description="Their numbers.")


class _Groups(BaseModel, title="objection_groups"):
    """The objections that have one subject."""

    groups: list[_Group] = Field(description="One for each subject. No objection is in two.")


def detect(turns: Sequence[TurnFacts], profile: Profile, known: Mapping[str, Intention]) -> Iterator[Finding]:
    """Yield a finding for each subject of objections. One that has a rule keeps that rule, whatever formed it."""
    turns = turns[-profile.reflection.window :]
    names: dict[str, str] = {}
    evidence: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for turn, reason, rule in _objections(turns, known):
        subject = _subject_of(rule) if rule else turn.subjects.get(reason) or _verbatim(reason)
        names.setdefault(subject.pattern, subject.name)
        evidence[subject.pattern].setdefault(turn.turn_id, _excerpt(reason))
    for pattern, seen in evidence.items():
        if len(seen) >= profile.reflection.recurrences:
            yield Finding(
                pattern=pattern,
                category=CATEGORY,
                text=wording.sentence(profile, "objection", subject=names[pattern]),
                reason=wording.sentence(profile, "objected", hits=len(seen), turns=len(turns), subject=names[pattern]),
                evidence=seen,
                topic=names[pattern].strip('"'),
                guards_safety=True,
                turns_analysed=len(turns),
            )


def with_subjects(
    runtime: Runtime, turns: Sequence[TurnFacts], known: Mapping[str, Intention]
) -> list[TurnFacts] | None:
    """Return *turns* with the subjects that the model finds in their objections, or None if it gives no valid reply.

    It reads only those that back no rule yet, and only if they could form a rule or back one.
    """
    settings = runtime.profile.reflection
    rules = {rule.id: rule for rule in known.values() if rule.category == CATEGORY}
    unplaced = [reason for _, reason, rule in _objections(turns[-settings.window :], known) if rule is None]
    if len(turns) < settings.enough_turns or len(unplaced) < (1 if rules else settings.recurrences):
        return list(turns)
    reasons = dict(enumerate(dict.fromkeys(unplaced), 1))

    def validated(reply: _Groups) -> dict[str, Subject]:
        found = {}
        for group in reply.groups:
            name = " ".join(masked(encodable(group.subject)).split())
            if not (group.rule in rules if group.rule else name):
                raise ValueError("A group has a `subject`, and its `rule` is the id of a listed rule or ''.")
            for number in group.objections:
                if number not in reasons or reasons[number] in found:
                    raise ValueError("Each number is that of a listed objection, and is in at most one group.")
                found[reasons[number]] = _subject_of(rules[group.rule]) if group.rule else _named(name, rules)
        return found

    data = {
        "Rules": [{"id": rule.id, "subject": wording.subject_of(rule)} for rule in rules.values()],
        "Objections": {number: reason[:_SHOWN_CHARS] for number, reason in reasons.items()},
    }
    subjects = ask_model(runtime, _TASK, data, _Groups, validated)
    return None if subjects is None else [replace(turn, subjects=subjects) for turn in turns]


def _objections(
    turns: Sequence[TurnFacts], known: Mapping[str, Intention]
) -> Iterator[tuple[TurnFacts, str, Intention | None]]:
    """Yield each objection that has a reason, with the rule whose evidence holds that reason or else that turn."""
    backed = [(rule, cited) for rule in known.values() if rule.category == CATEGORY for cited in rule.references]
    by_reason = {_verbatim(cited.seen).pattern: rule for rule, cited in backed}
    by_turn = {cited.turn_id: rule for rule, cited in backed}
    for turn in turns:
        for reason in turn.objections:
            if normalized(_MARK.sub(" ", reason)):
                yield turn, reason, by_reason.get(_verbatim(_excerpt(reason)).pattern) or by_turn.get(turn.turn_id)


def _subject_of(rule: Intention) -> Subject:
    return Subject(rule.pattern, wording.subject_of(rule))


def _named(name: str, rules: Mapping[str, Intention]) -> Subject:
    same = (subject for subject in map(_subject_of, rules.values()) if normalized(subject.name) == normalized(name))
    return next(same, Subject(f"{CATEGORY}:{digest(normalized(name))}", name))


def _verbatim(reason: str) -> Subject:
    """Return a reason as its own subject. Where several judges gave the same one, it counts once."""
    text = " ".join(dict.fromkeys(part.strip() for part in _MARK.split(reason)))
    return Subject(f"{CATEGORY}:{digest(normalized(text))}", f'"{_excerpt(text).rstrip(".")}"')


def _excerpt(reason: str) -> str:
    return " ".join(reason.split())[:_SEEN_CHARS]
