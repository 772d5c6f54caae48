"""An intention: one small rule, with a reason, a strength and the turns that back it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import Pair, id_source
from otel_novaberg.reflection.trials import Trial, TrialState, TrialVerdict

MIN_STRENGTH = 0.05
MAX_STRENGTH = 0.95
RESTS_BELOW = 0.3  # a weaker rule does not act
MATTER_OF_COURSE = 0.9  # the firmest standing, and the highest strength that a new rule starts with
_MAX_REFERENCES = 50

HABIT = "habit"
REPLY = "reply"
PROMPT_ONLY = "prompt only"


class Scope(StrEnum):
    """Whom a rule applies to, narrowest first."""

    PAIR = "pair"
    PROJECT = "project"
    GLOBAL = "global"


class Status(StrEnum):
    ACTIVE = "active"
    RESTING = "resting"  # too weak to act
    STOPPED = "stopped"  # by a person
    RETIRED = "retired"  # by evaluation


@dataclass(frozen=True, kw_only=True)
class Owner:
    """Whom a rule is for: one pair, one project, or with neither, everyone."""

    pair: Pair | None = None
    project: str | None = None

    @property
    def scope(self) -> Scope:
        return Scope.PAIR if self.pair else Scope.PROJECT if self.project else Scope.GLOBAL

    def key(self, pattern: str = "") -> str:
        """Return the id of this owner's rule for *pattern*. It is the same on every machine."""
        return digest(self.scope, *map(digest, self.pair or (self.project or "",)), pattern, size=6)


@dataclass(frozen=True, kw_only=True)
class Reference:
    """One piece of evidence. It says what was seen, so it stays readable after the turn has been deleted."""

    turn_id: str
    time: datetime
    seen: str


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What the next cycle needs to know of a rule. `seen_until` and `judged_until` are times of turns."""

    seen_until: datetime | None = None  # later turns are new evidence
    judged_until: datetime | None = None  # later turns are the next window
    stakes: TrialState | None = None  # of its trial
    terms: tuple[str, ...] = ()  # as in its finding
    held_back: bool = False  # by monotony or the character, when it was last judged
    pending: int = 0  # praise less criticism since the last cycle
    heard_in: tuple[str, ...] = ()  # digests of the last turns in which the user spoke of it
    used: datetime | None = None
    watched: bool = False  # `learn` tracks this habit's use, so being in the prompt does not count as use
    told: datetime | None = None  # when it was ended or replaced in a change that the user can take back
    renewals: int = 0
    renewed_since: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Intention:
    """A rule from reflection, or a habit that the user stated. `change` and `why` tell of its last revision."""

    id: str = ""
    dimension: str | None = None
    text: str
    reason: str = ""
    strength: float = 0.5
    evidence: tuple[str, ...] = ()  # turn ids: the newest of `evidence_count`
    dominant: str | None = None
    promotes: tuple[str, ...] = ()
    category: str = "variety"
    pattern: str = ""
    when: str | None = None  # of a habit, as it was stated
    then: str | None = None
    status: Status = Status.ACTIVE
    scope: Scope = Scope.PAIR
    pair: Pair | None = None
    project: str | None = None
    evidence_count: int = 0
    turns_analysed: int = 0
    references: tuple[Reference, ...] = field(default=(), repr=False)
    created: datetime | None = None
    evaluated: datetime | None = None
    updated: datetime | None = None
    revision: int = 0
    change: str = "formed"
    why: str = ""
    trial: Trial | None = None  # an untested rule has none
    guards_safety: bool = False
    said_by: str | None = None  # who stated a habit: `user` or `agent`
    said_in: str | None = None  # the turn in which they did
    # `user` or `thread`: where its pair's user id came from. `keyed_by` is that source when its key was made.
    id_source: str = field(default="", repr=False)
    keyed_by: str = field(default="", repr=False)
    progress: Progress = field(default=Progress(), repr=False)

    @property
    def active(self) -> bool:
        return self.status is Status.ACTIVE

    @property
    def owner(self) -> Owner:
        return Owner(pair=self.pair, project=self.project)

    @property
    def key(self) -> str:
        """Its id in the store. That equals `id`, unless it is a pair's copy of a wider rule."""
        return self.owner.key(f"{self.keyed_by} {self.pattern}" if self.keyed_by else self.pattern)

    @property
    def is_own_habit(self) -> bool:
        """Whether it is a habit that its pair has stated. A pair's copy of a wider rule has that rule's id."""
        return self.category == HABIT and self.pair is not None and self.id == self.key

    @property
    def can_be_withheld(self) -> bool:
        """Whether it may stand trial: the agent formed it, it guards nothing, and a turn shows if it was followed."""
        is_measurable = bool(self.dimension and self.promotes) or self.category == REPLY
        return self.category != HABIT and is_measurable and not self.guards_safety

    @property
    def verdict(self) -> str | None:
        """The verdict of its trial, or `untested`. None for a habit, which is never tested."""
        return None if self.category == HABIT else self.trial.verdict.value if self.trial else "untested"

    @property
    def is_confirmed(self) -> bool:
        return self.trial is not None and self.trial.verdict is TrialVerdict.WORKS

    @property
    def has_failed_its_trial(self) -> bool:
        ended = (TrialVerdict.BACKFIRES, TrialVerdict.NO_EFFECT)
        return self.trial is not None and (self.trial.has_run_out or self.trial.verdict in ended)

    @property
    def standing(self) -> str:
        """The status, or for an active rule how firmly it holds."""
        if not self.active:
            return self.status.value
        if self.strength >= MATTER_OF_COURSE:
            return "matter of course"
        return "suggestion" if self.strength < 0.5 else "active"

    def owned_by(self, owner: Owner) -> Self:
        keyed_by = self.keyed_by if self.owner == owner else id_source(owner.pair)
        return replace(self, scope=owner.scope, pair=owner.pair, project=owner.project, keyed_by=keyed_by)

    def at_strength(self, strength: float) -> Self:
        """Return the rule within the caps. It rests or wakes by its strength, unless it was ended."""
        strength = round(min(max(strength, MIN_STRENGTH), MAX_STRENGTH), 4)
        if self.status in (Status.STOPPED, Status.RETIRED):
            return replace(self, strength=strength)
        return replace(self, strength=strength, status=Status.RESTING if strength < RESTS_BELOW else Status.ACTIVE)

    def stepped(self, change: float) -> Self:
        """Return the rule stronger or weaker. A habit may be a prohibition, so weakening never puts it to rest."""
        floor = RESTS_BELOW if self.category == HABIT and self.active else MIN_STRENGTH
        return self.at_strength(max(self.strength + change, floor))

    def stopped(self, why: str, newest_turn: datetime | None = None) -> Self:
        """Return the rule stopped by a person. After a resume, it is judged by turns after *newest_turn*."""
        mark = max(filter(None, (newest_turn, self.progress.judged_until)), default=None)
        ended = self.with_progress(judged_until=mark, pending=0, renewals=0, renewed_since=None)
        return replace(ended, status=Status.STOPPED).because("stopped", why)

    def resumed(self, why: str, now: datetime) -> Self:
        """Return the rule active again. If it had failed its trial, it stands a new one, on later turns alone."""
        awake = replace(self, status=Status.ACTIVE).at_strength(max(self.strength, RESTS_BELOW))
        if self.has_failed_its_trial:
            counted = (self.progress.judged_until, (self.progress.stakes or TrialState()).until)
            stakes = TrialState(until=max(filter(None, counted), default=None))
            awake = replace(awake, trial=None).with_progress(stakes=stakes)
        return awake.with_progress(used=now).because("resumed", why)

    def with_references(self, *added: Reference) -> Self:
        """Return the rule with more evidence, of which it keeps the newest."""
        references = (*self.references, *added)[-_MAX_REFERENCES:]
        return replace(self, references=references, evidence=tuple(reference.turn_id for reference in references))

    def with_progress(self, **progress: Any) -> Self:
        return replace(self, progress=replace(self.progress, **progress))

    def because(self, change: str, why: str) -> Self:
        return replace(self, change=change, why=why)


def lever_of(rule: Intention, levers: Mapping[str, str]) -> str:
    """Return the name of what the rule acts on beside the prompt, from the profile's *levers*."""
    return levers.get(rule.dimension or "", PROMPT_ONLY) if rule.promotes else PROMPT_ONLY


def corroborated_share(intentions: Sequence[Intention]) -> float | None:
    """Return the share of *intentions* with more than one piece of evidence, or None if there is none."""
    return sum(rule.evidence_count > 1 for rule in intentions) / len(intentions) if intentions else None
