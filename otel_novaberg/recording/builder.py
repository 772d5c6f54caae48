"""Builds a record from a host's values. Every way in goes through here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from otel_novaberg.actions.subjects import subject_key
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import (
    NO_DECISION,
    Art,
    CallStatus,
    ChoiceValue,
    Decision,
    Kind,
    Outcome,
    Record,
    Side,
    Unchosen,
    as_text,
    member,
    source_to_store,
)
from otel_novaberg.recording.cleaning import CUT, SHORT_BYTES, Cleaner
from otel_novaberg.support.faults import report
from otel_novaberg.support.masking import MASK

_NAMED_BY_STEP = (Kind.TOOL, Kind.MODEL, Kind.SCORE)


@dataclass(frozen=True, slots=True)
class RecordBuilder:
    """Resolves a profile's aliases, masks secrets, and cuts what is past the limits."""

    profile: Profile
    limits: Limits

    def build(
        self,
        kind: Kind,
        step: str,
        decision: Decision = NO_DECISION,
        *,
        node: str = "",
        art: Art | None = None,
        content: object = None,
        labels: Mapping[str, object] | None = None,
        source: object = None,
        about: Mapping[str, object] | None = None,
        **fields: Any,
    ) -> Record:
        """Return the record for *step*. *about* has a call's subjects, by where each was found.

        *fields* are further fields of `Record`, and are taken as they are.
        """
        if art is Art.TURN_ROH and not fields.get("pair"):
            raise UsageError("A turn_roh record needs a pair.")
        budget = self.limits.turn_roh_bytes if art is Art.TURN_ROH else self.limits.record_bytes
        cleaner = Cleaner(budget_bytes=budget, nesting=self.limits.nesting)
        # The step of a call or a score names no node.
        node = self.profile.canonical_node(node if kind in _NAMED_BY_STEP else node or step)
        declared = self.profile.nodes.get(node)
        choice = {key: self._canonical(key, value) for key, value in cleaner.choices(decision.choice).items()}
        unchosen = _unchosen(cleaner, decision.unchosen, choice) if decision.unchosen else {}
        offered = self._offered(cleaner, decision.offered) if decision.offered else {}
        fields.setdefault("profile", self.profile.fingerprint)
        fields.setdefault("id_source", source_to_store(fields.get("pair")))
        labels = {**(labels or {}), **arm_labels(fields.get("pair"))}
        earlier_cuts = fields.pop("cut", 0)
        failed_call = Outcome.FAILED if fields.get("status") is CallStatus.FAILED else None
        return Record(
            kind=kind,
            art=art or (Art.SWITCH if kind is Kind.DECISION else None),
            node=node,
            step=step,
            side=member(Side, decision.side) if decision.side else declared.side if declared else Side.AGENT,
            outcome=_outcome(kind, art, decision.outcome or failed_call, choice, unchosen),
            error_type=cleaner.text(decision.error_type, SHORT_BYTES) if decision.error_type else "",
            about=_subjects(cleaner, about) if about else (),
            choice=choice,
            unchosen=unchosen,
            offered=offered,
            labels=cleaner.labels(labels) if labels else {},
            source=cleaner.text(source, SHORT_BYTES) if source else "",
            confidence=_confidence(decision.confidence),
            reason="" if decision.reason is None else cleaner.text(decision.reason),
            content="" if content is None else cleaner.content(content),
            cut=earlier_cuts + cleaner.cuts,
            **fields,
        )

    def subjects(self, about: Mapping[str, object] | None) -> list[str]:
        """Return a call's subjects as its record would hold them."""
        limits = self.limits
        return _subjects(Cleaner(budget_bytes=limits.record_bytes, nesting=limits.nesting), about) if about else []

    def subjects_by_key(self, about: Mapping[str, Sequence[object]]) -> dict[str, str]:
        """Return a call's subjects as they may be stored, each under a key that tells it from any other.

        One that is masked or cut gets a digest of its whole text, too short to find that text by trying.
        """
        keyed = {}
        for path, subjects in about.items():
            for subject in subjects:
                for stored in self.subjects({path: [subject]}):
                    is_whole = not (MASK in stored or stored.endswith(CUT))
                    mark = "" if is_whole else f" {digest(subject_key(str(subject)), size=2)}"
                    keyed[subject_key(stored) + mark] = stored
        return keyed

    def choices_in(self, art: Art, step: str, content: object) -> Decision:
        """Return the choices that the profile finds in the content of a log entry."""
        if self.profile.read_entry is None or not isinstance(content, Mapping):
            return NO_DECISION
        try:
            return self.profile.read_entry(art, self.profile.canonical_node(step), content) or NO_DECISION
        except Exception as error:
            report(f"The profile cannot read a {art} entry; it is kept without choices", error)
            return NO_DECISION

    def with_profile(self, profile: Profile) -> "RecordBuilder":
        return self if profile is self.profile else replace(self, profile=profile)

    def _offered(self, cleaner: Cleaner, offered: Mapping[str, object]) -> dict[str, list[str]]:
        return {key: _as_texts(self._canonical(key, values)) for key, values in cleaner.choices(offered).items()}

    def _canonical(self, key: str, value: ChoiceValue) -> ChoiceValue:
        if isinstance(value, list):
            return [self.profile.canonical_value(key, item) for item in value]
        return self.profile.canonical_value(key, value)


def _subjects(cleaner: Cleaner, about: Mapping[str, object]) -> list[str]:
    return list(dict.fromkeys(text for value in cleaner.choices(about).values() for text in _as_texts(value)))


def _unchosen(cleaner: Cleaner, unchosen: Mapping[str, str], choice: Mapping[str, object]) -> dict[str, str]:
    causes = ((key, why) for key, why in unchosen.items() if key not in choice)
    return {cleaner.text(key, SHORT_BYTES): member(Unchosen, why).value for key, why in causes}


def _outcome(
    kind: Kind, art: Art | None, given: str | None, choice: Mapping[str, object], unchosen: Mapping[str, str]
) -> Outcome | None:
    if given:
        return member(Outcome, given)
    if art is Art.FEHLER:
        return Outcome.FAILED
    if kind is not Kind.DECISION:
        return None
    if choice or not unchosen:
        return Outcome.DECIDED
    return Outcome.FALLBACK if Unchosen.FALLBACK in unchosen.values() else Outcome.IDLE


def _confidence(value: Any) -> float | None:
    try:
        return float(value) if value is not None and math.isfinite(value) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _as_texts(value: ChoiceValue) -> list[str]:
    return [as_text(item) for item in (value if isinstance(value, list) else [value])]
