"""Implements the reflection methods of `PipelineLog`: checks their arguments, and reads and writes the store."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair, member
from otel_novaberg.reflection import character, topics, window
from otel_novaberg.reflection.automatic import Automatic
from otel_novaberg.reflection.character import Character, Core, Step, StoredCharacter
from otel_novaberg.reflection.cycle import Cycle
from otel_novaberg.reflection.detectors.findings import Detector, Finding, Note
from otel_novaberg.reflection.rules import feedback, habits, repository
from otel_novaberg.reflection.rules.feedback import Feedback
from otel_novaberg.reflection.rules.intention import Intention, Owner, Scope
from otel_novaberg.reflection.topics import Knowledge, Notes, Topic
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.times import unix_ns

_CATCH_UP_SECONDS = 60
_NO_CORE = Note(kind="no_core", about="character", text="The host supplied no core, so the character's pull is off.")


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
    steps: Sequence[Step]
    notes: Sequence[Note]


class Reflector:
    """Reflection for one log. *on_change* gets the pair whose rules changed, or None for a shared rule."""

    def __init__(
        self,
        runtime: Runtime,
        detectors: Sequence[Detector] = (),
        knowledge: Knowledge | str | os.PathLike[str] | None = None,
        *,
        on_change: Callable[[Pair | None], None] = lambda _: None,
    ) -> None:
        if not isinstance(detectors, Sequence) or not all(map(callable, detectors)):
            raise UsageError("detectors= is a list of functions, each from a window of turns to findings.")
        if not (knowledge is None or callable(knowledge) or isinstance(knowledge, str | os.PathLike)):
            raise UsageError("knowledge= is a function of a topic, or a folder of notes.")
        self._runtime = runtime
        self._detectors = tuple(detectors)
        self._knowledge = Notes(knowledge) if isinstance(knowledge, str | os.PathLike) else knowledge
        self._on_change = on_change
        self.automatic = Automatic(runtime, self.reflect)

    def start(self) -> None:
        if self._runtime.profile.reflection.automatic and self._runtime.shipper:
            self.automatic.start()

    def close(self) -> None:
        self.automatic.close()

    def reflect(self, given: object, until: datetime | None = None) -> Reflection:
        runtime, settings = self._runtime, self._runtime.profile.reflection
        pair, now, store = runtime.pair(given), _given_or_now(until), runtime.store
        if not runtime.catch_up(_CATCH_UP_SECONDS):
            raise StoreUnavailable("Not all recorded turns have reached the store, so nothing was concluded.")
        turns = window.load(runtime, pair, limit=max(settings.window, settings.rare_window), until=until)
        owner = Owner(pair=pair)
        with repository.lock(store, owner):
            before, stored = repository.owned(store, owner), character.load(store, pair)
            core = stored.resolved(runtime.profile).shares
            seen, revised = Cycle(
                owner=owner,
                turns=turns,
                rules=before,
                profile=runtime.profile,
                core=core,
                detectors=self._detectors,
                now=now,
            ).run()
            shifted = stored
            for index, rule in enumerate(revised):
                if rule.change == "strengthened" and (moved := character.shifted(shifted, rule, runtime.profile, now)):
                    shifted, revised[index] = moved, rule.with_progress(renewals=0, renewed_since=None)
            # The rules go first: a crash between the two may lose a step, but cannot take one twice.
            saved = repository.save(store, revised, before, now)
            if shifted is not stored:
                character.save(store, pair, shifted, now)
        is_arm = bool(arm_labels(pair)) or any("arm" in turn.labels for turn in turns)
        saved += habits.fade_habits(runtime, pair, now, own_only=is_arm)  # an arm's clock may be simulated
        if saved:
            self._on_change(pair if all(rule.pair for rule in saved) else None)
        present = before | {rule.pattern: rule for rule in saved if rule.pair}
        proposals = [
            topics.proposed(finding.topic, present[pattern], pair, now)
            for pattern, finding in seen.findings.items()
            if finding.topic and present[pattern].active
        ]
        gated, failures = topics.submit(store, pair, proposals, self._knowledge, now)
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
            notes=[*seen.notes, *failures, *([] if core else [_NO_CORE])],
        )

    def intentions(self, given: object, inactive: bool) -> list[Intention]:
        found = repository.visible(self._runtime.store, self._runtime.pair(given), self._runtime.service_name)
        return [rule for rule in found if inactive or rule.active]

    def remember(self, when: object, then: object, given: object, scope: object, now: datetime | None) -> Intention:
        if (chosen := member(Scope, scope)) is Scope.PAIR:
            owner = Owner(pair=self._runtime.pair(given))
        elif given is not None:
            raise UsageError(f"A habit is for one pair or has the scope {chosen.value!r}, not both.")
        else:
            owner = Owner(project=self._runtime.service_name if chosen is Scope.PROJECT else None)
        rule = habits.remember(self._runtime, when, then, owner, _given_or_now(now))
        self._on_change(owner.pair)
        return rule

    def feedback(self, given: object, message: object, intention: object, now: datetime | None) -> Feedback:
        if isinstance(given, str) and message is None:
            given, message = None, given
        if not isinstance(message, str):
            raise UsageError(f"The message must be text, not {type(message).__name__}.")
        pair = self._runtime.pair(given)
        named = intention.id if isinstance(intention, Intention) else None if intention is None else str(intention)
        result = feedback.take_feedback(self._runtime, pair, message, named, _given_or_now(now))
        if result.changed:
            self._on_change(pair)
        return result

    def topics(self, given: object) -> list[Topic]:
        found = topics.of_pair(self._runtime.store, self._runtime.pair(given))
        return [topic for topic in found if topic.status == topics.WAITING]

    def acknowledge(self, topic: Topic | str, given: object) -> None:
        pair = topic.pair if isinstance(topic, Topic) and given is None else self._runtime.pair(given)
        topic_id = topic.id if isinstance(topic, Topic) else str(topic)
        topics.acknowledge(self._runtime.store, pair, topic_id, datetime.now(UTC))

    def character(self, given: object) -> Character:
        return character.load(self._runtime.store, self._runtime.pair(given)).resolved(self._runtime.profile)

    def set_core(self, core: Core, given: object) -> Character:
        shares = character.target_shares(core, self._runtime.profile)
        return self._revise_character(given, lambda stored: replace(stored, own_core=shares))

    def undo_shift(self, given: object) -> Character:
        return self._revise_character(given, lambda stored: character.without_last_step(stored, datetime.now(UTC)))

    def _revise_character(self, given: object, revise: Callable[[StoredCharacter], StoredCharacter]) -> Character:
        pair, store = self._runtime.pair(given), self._runtime.store
        with repository.lock(store, Owner(pair=pair)):
            before = character.load(store, pair)
            if (stored := revise(before)) != before:
                character.save(store, pair, stored, datetime.now(UTC))
        return stored.resolved(self._runtime.profile)


def _given_or_now(given: datetime | None) -> datetime:
    if given is None:
        return datetime.now(UTC)
    unix_ns(given)  # refuses a naive time
    return given.astimezone(UTC)
