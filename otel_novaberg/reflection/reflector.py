"""Implements the reflection methods of `PipelineLog`: checks their arguments, and reads and writes the store."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair, member
from otel_novaberg.reflection import character, topics
from otel_novaberg.reflection.character import Character, Core, StoredCharacter
from otel_novaberg.reflection.cycle_runner import CycleRunner, Reflection
from otel_novaberg.reflection.detectors.findings import Detector
from otel_novaberg.reflection.knowledge import Notes
from otel_novaberg.reflection.rules import feedback, habits, repository
from otel_novaberg.reflection.rules.feedback import Feedback
from otel_novaberg.reflection.rules.intention import Intention, Owner, Scope
from otel_novaberg.reflection.rules.learning import Learned, learn
from otel_novaberg.reflection.rules.memory_tools import MemoryTools
from otel_novaberg.reflection.scheduler import ReflectionScheduler
from otel_novaberg.reflection.topics import Knowledge, Topic
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import erasures
from otel_novaberg.support.parallel import within
from otel_novaberg.support.times import unix_ns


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
        self._runtime, self._pair, self._in_time = runtime, runtime.pair, runtime.in_time
        self._on_change = on_change
        source = Notes(knowledge) if isinstance(knowledge, str | os.PathLike) else knowledge
        self._cycles = CycleRunner(runtime, tuple(detectors), source, on_change)
        self.automatic = ReflectionScheduler(runtime, self.reflect)

    def start(self) -> None:
        if self._runtime.profile.reflection.automatic and self._runtime.shipper:
            self.automatic.start()

    def close(self) -> None:
        self.automatic.close()

    def reflect(self, given: object, until: datetime | None = None) -> Reflection:
        return self._cycles.reflect(self._pair(given), until and _given_or_now(until))

    def intentions(self, given: object, inactive: bool) -> list[Intention]:
        found = self._in_time(
            partial(repository.visible, self._runtime.store, self._pair(given), self._runtime.project)
        )
        return [rule for rule in found if inactive or rule.active]

    def remember(
        self, when: object, then: object, given: object, scope: object, now: datetime | None, add: bool
    ) -> Intention:
        if (chosen := member(Scope, scope)) is Scope.PAIR:
            owner = Owner(pair=self._pair(given))
        elif given is not None:
            raise UsageError(f"A habit is for one pair or has the scope {chosen.value!r}, not both.")
        else:
            owner = Owner(project=self._runtime.project if chosen is Scope.PROJECT else None)
        remember = partial(habits.remember, self._runtime, when, then, owner, _given_or_now(now), add=add)
        rule = self._in_time(erasures.deriving()(remember))
        self._announce(owner.pair)
        return rule

    def feedback(self, given: object, message: object, intention: object, now: datetime | None) -> Feedback:
        if isinstance(given, str) and message is None:
            given, message = None, given
        if not isinstance(message, str):
            raise UsageError(f"The message must be text, not {type(message).__name__}.")
        pair = self._pair(given)
        named = intention.id if isinstance(intention, Intention) else None if intention is None else str(intention)
        with erasures.deriving():
            result = feedback.take_feedback(self._runtime, pair, message, named, _given_or_now(now))
        if result.changed:
            self._announce(pair)
        return result

    def learn(self, message: object, given: object, now: datetime | None, every_message: bool) -> Learned:
        pair = self._pair(given)
        with erasures.deriving():
            learned = learn(self._runtime, pair, message, _given_or_now(now), every_message=every_message)
        if learned.changed:
            self._announce(pair)
        return learned

    def memory_tools(self, given: object) -> MemoryTools:
        return MemoryTools(self._runtime, None if given is None else self._pair(given), self._on_change)

    def topics(self, given: object) -> list[Topic]:
        found = self._in_time(partial(topics.of_pair, self._runtime.store, self._pair(given)))
        return [topic for topic in found if topic.status == topics.WAITING]

    def acknowledge(self, topic: Topic | str, given: object) -> None:
        pair = topic.pair if isinstance(topic, Topic) and given is None else self._pair(given)
        topic_id = topic.id if isinstance(topic, Topic) else str(topic)
        self._in_time(partial(topics.acknowledge, self._runtime.store, pair, topic_id, datetime.now(UTC)))

    def character(self, given: object) -> Character:
        stored = self._in_time(partial(character.load, self._runtime.store, self._pair(given)))
        return stored.resolved(self._runtime.profile)

    def set_core(self, core: Core, given: object) -> Character:
        shares = character.target_shares(core, self._runtime.profile)
        return self._revise_character(given, lambda stored: replace(stored, own_core=shares))

    def undo_shift(self, given: object) -> Character:
        return self._revise_character(given, lambda stored: character.without_last_step(stored, datetime.now(UTC)))

    def _revise_character(self, given: object, revise: Callable[[StoredCharacter], StoredCharacter]) -> Character:
        pair, store = self._pair(given), self._runtime.store

        @erasures.deriving()
        def revised() -> StoredCharacter:
            with repository.lock(store, Owner(pair=pair)):
                before = character.load(store, pair)
                if (stored := revise(before)) != before:
                    character.save(store, pair, stored, datetime.now(UTC))
            return stored

        stored = self._in_time(revised)
        self._announce(pair)
        return stored.resolved(self._runtime.profile)

    def _announce(self, pair: Pair | None) -> None:
        with suppress(TimeoutError):  # the change is stored, and steering's next poll brings it
            within(self._runtime.settings.limits.store_seconds, partial(self._on_change, pair))


def _given_or_now(given: datetime | None) -> datetime:
    if given is None:
        return datetime.now(UTC)
    unix_ns(given)  # refuses a naive time
    return given.astimezone(UTC)
