"""Runs one cycle of reflection for a pair: reads its turns and rules, has them judged, and stores what changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import PAIR_TYPES, Pair, id_source, readable_by
from otel_novaberg.reflection import character, topics, trials, window
from otel_novaberg.reflection.character import CharacterStep
from otel_novaberg.reflection.cycle import Cycle
from otel_novaberg.reflection.detectors import objections
from otel_novaberg.reflection.detectors.findings import Detector, Finding, Note
from otel_novaberg.reflection.rules import fading, repository
from otel_novaberg.reflection.rules.intention import Intention, Owner
from otel_novaberg.reflection.topics import Knowledge, Topic
from otel_novaberg.reflection.trial_scores import with_scores
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import erasures

_CATCH_UP_SECONDS = 60
_LISTS = ("findings", "formed", "changed", "topics", "steps", "notes")
_NO_CORE = Note(kind="no_core", about="character", text="The host supplied no core, so the character's pull is off.")
_NOT_GROUPED = Note(
    kind="grouping_failed", about="objections", text="The model did not group the objections, so only equal ones count."
)


@dataclass(frozen=True, kw_only=True)
class Reflection:
    """What one cycle did. `status` is `reflected` or `not_enough_data`."""

    status: str
    pair: Pair
    turns: int
    findings: Sequence[Finding]
    formed: Sequence[Intention]
    changed: Sequence[Intention]
    topics: Sequence[Topic]
    steps: Sequence[CharacterStep]
    notes: Sequence[Note]


@dataclass(frozen=True)
class CycleRunner:
    """Runs cycles against the store. *on_change* gets the pair whose rules changed, or None for a shared rule."""

    runtime: Runtime
    detectors: Sequence[Detector]
    knowledge: Knowledge | None
    on_change: Callable[[Pair | None], None]

    def reflect(self, pair: Pair, until: datetime | None) -> Reflection:
        """Reflect on the turns before *until*. Those of a run's user and of a thread with its id are kept apart."""
        runtime = self.runtime
        with suppress(erasures.PairErased), erasures.deriving():
            rows = runtime.in_time(lambda: runtime.store.query("reflection/id_sources", **readable_by(pair)))
            if not runtime.catch_up(_CATCH_UP_SECONDS):
                raise StoreUnavailable("Not all recorded turns have reached the store, so nothing was concluded.")
            rows = rows or runtime.store.query("reflection/id_sources", **readable_by(pair))
            readers = [PAIR_TYPES[row["id_source"]](*pair) for row in rows if not id_source(pair)] or [pair]
            cycles = [self._cycle(reader, until) for reader in readers]
            lists: dict[str, Any] = {
                name: [item for cycle in cycles for item in getattr(cycle, name)] for name in _LISTS
            }
            return replace(cycles[0], **lists)
        return Reflection(status="not_enough_data", pair=pair, turns=0, **dict.fromkeys(_LISTS, ()))

    def _turns(self, pair: Pair, until: datetime | None) -> list[window.TurnFacts]:
        """Return the turns that the detectors need, and any earlier ones that a trial has yet to count."""
        runtime, settings = self.runtime, self.runtime.profile.reflection
        load = partial(window.load, runtime, pair, until=until)
        turns = load(limit=(limit := max(settings.window, settings.rare_window)))
        if len(turns) < limit or not trials.holdout_for(pair, settings):
            return turns
        rules = repository.owned(runtime.store, Owner(pair=pair)).values()
        states = [rule.progress.stakes for rule in rules if rule.active and rule.can_be_withheld]
        is_behind = any(not state or not state.until or state.until < turns[0].time for state in states)
        return load(limit=max(limit, trials.MAX_TURNS)) if is_behind else turns

    def _cycle(self, pair: Pair, until: datetime | None) -> Reflection:
        runtime, store, now = self.runtime, self.runtime.store, until or datetime.now(UTC)
        turns, holdout = self._turns(pair, until), trials.holdout_for(pair, runtime.profile.reflection)
        owner, grouping_failed = Owner(pair=pair), False
        if runtime.language_model:  # before the lock is taken, so that no wish waits for the model
            grouped = objections.with_subjects(runtime, turns, repository.owned(store, owner))
            turns, grouping_failed = grouped or turns, grouped is None
        with repository.lock(store, owner):
            before, stored = repository.owned(store, owner), character.load(store, pair)
            core = stored.resolved(runtime.profile).shares
            seen, revised = Cycle(
                owner=owner,
                turns=turns,
                rules=before,
                profile=runtime.profile,
                core=core,
                detectors=self.detectors,
                grouping_failed=grouping_failed,
                now=now,
            ).run()
            revised = [with_scores(store, rule, holdout) for rule in revised]
            shifted = stored
            for index, rule in enumerate(revised):
                if rule.change == "strengthened" and (moved := character.shifted(shifted, rule, runtime.profile, now)):
                    shifted, revised[index] = moved, rule.with_progress(renewals=0, renewed_since=None)
            # The rules go first: a crash between the two may lose a step, but cannot take one twice.
            saved = repository.save(store, revised, before, now)
            if shifted is not stored:
                character.save(store, pair, shifted, now)
        is_arm = bool(arm_labels(pair))
        saved += fading.fade_habits(runtime, pair, now, own_only=is_arm)  # an arm's clock may be simulated
        if saved:
            self.on_change(pair if all(rule.pair for rule in saved) else None)
        present = before | {rule.pattern: rule for rule in saved if rule.pair}
        proposals = [
            topics.proposed(finding.topic, present[pattern], pair, now)
            for pattern, finding in seen.findings.items()
            if finding.topic and present[pattern].active
        ]
        gated, failures = topics.submit(store, pair, proposals, self.knowledge, now)
        lacking = {note.about for note in seen.notes if note.kind == "not_enough_data"}
        varying = {name for name, dimension in runtime.profile.dimensions.items() if dimension.variety}
        too_few = not seen.findings and ("turns" in lacking or (bool(varying) and varying <= lacking))
        return Reflection(
            status="not_enough_data" if too_few else "reflected",
            pair=pair,
            turns=len(turns),
            findings=list(seen.findings.values()),
            formed=[rule for rule in saved if rule.change == "formed"],
            changed=[rule for rule in saved if rule.change != "formed"],
            topics=gated,
            steps=shifted.steps[len(stored.steps) :],
            notes=[*seen.notes, *failures, *([_NOT_GROUPED] if grouping_failed else []), *([] if core else [_NO_CORE])],
        )
