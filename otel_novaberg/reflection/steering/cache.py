"""The rules and characters in memory, by user. One background thread loads them ahead, and polls for changes."""

import asyncio
import math
import os
import threading
import time
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial

from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection import character
from otel_novaberg.reflection.character import StoredCharacter
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention, Progress
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import on_event_loop, start_thread

MAX_USERS = 5000  # whose rules are held; half of the places are kept for those who were served last
USERS_AT_ONCE = 500  # so that no reader waits until all are loaded
FIRST_LOAD_SECONDS = 1.5
POLL_SECONDS = 3.0

_LATE_SECONDS = 2.0  # once a poll is this much overdue, as after an idle time, the rules have expired
_ARM_LOAD_SECONDS = 60  # an experiment can wait, and one unsteered turn would blur its result
_IDLE_SECONDS = 600  # after this long without a reader, the store is asked only that often
_HANGS_SECONDS = 10  # a store that has not answered for this long counts as down
_SHARED = ""  # the user id of the rules of a project or of everyone

_caches: weakref.WeakSet["RuleCache"] = weakref.WeakSet()


@dataclass(frozen=True)
class _Held:
    """One user's cached rules and characters. A change to either changes the user's stamp."""

    rules: list[Intention] = field(default_factory=list)
    characters: dict[str, StoredCharacter] = field(default_factory=dict)  # by character id


@dataclass(frozen=True)
class _Snapshot:
    """What the store held at one poll. It is replaced and never changed."""

    version: int | None = None  # of all rules; None while some are yet to be loaded
    stamps: Mapping[str, int | None] = field(default_factory=dict)  # by user; each changes with any of their rules
    lists_everyone: bool = False  # then a user without a stamp has no rules, and needs no read
    rules: Mapping[str, _Held] = field(default_factory=dict)

    def knows(self, user: str) -> bool:
        return user in self.rules or (self.lists_everyone and user not in self.stamps)

    def updated(self, store: Store, wanted: Sequence[str]) -> "_Snapshot":
        """Return the present snapshot, for the *wanted* users first. It reads only the rules that have changed."""
        version = store.query("reflection/rules_version")[0]["version"]
        if version == self.version and all(map(self.knows, wanted)):
            return self
        rows = store.query("reflection/rule_stamps", wanted=_checksums(wanted), limit=MAX_USERS)
        stamps = {row["user_id"]: row["stamp"] for row in rows}
        rules = {
            user: its for user, its in self.rules.items() if user in stamps and stamps[user] == self.stamps.get(user)
        }
        rules |= {user: _Held() for user in wanted if user not in stamps}
        missing = [user for user in stamps if user not in rules]
        rules |= _read_rules(store, missing[:USERS_AT_ONCE])
        return _Snapshot(version if len(missing) <= USERS_AT_ONCE else None, stamps, len(stamps) < MAX_USERS, rules)

    def without(self, user: str) -> "_Snapshot":
        rules = {other: its for other, its in self.rules.items() if other != user}
        return _Snapshot(None, {**self.stamps, user: None}, self.lists_everyone, rules)


class RuleCache:
    """A cache whose reads never raise: while the store is down, the last known rules hold. Thread- and fork-safe."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._snapshot = _Snapshot()
        self._recent_users: OrderedDict[str, None] = OrderedDict()
        self._closed = not runtime.settings.has_store
        # Times are the wall clock's, as a monotonic clock stands still while the machine sleeps.
        self._read_at = -math.inf
        self._polled_at = -math.inf  # when the store last answered or failed
        self._reset_thread_state()
        _caches.add(self)
        runtime.recorder.before_async_run = self.preload
        self.start()

    def _reset_thread_state(self) -> None:
        self._lock = threading.RLock()  # guards the fields above and below
        self._polling = threading.Lock()  # so that an older read never replaces a newer one
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._next_poll = _running_future()
        self._polling_since: float | None = None
        self._has_failed = False
        self._is_late = False  # one reader has waited in vain, so no other live turn waits

    def start(self) -> None:
        with self._lock:
            if not (self._closed or self._thread):
                self._thread = start_thread("steering", partial(_watch, weakref.ref(self)))

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._release_readers()

    def rules_of(self, pair: Pair) -> list[Intention] | None:
        """Return the active rules of *pair*, or None if the store has not given them in time."""
        deadline = time.monotonic() + _wait_seconds(pair)
        try:
            # An event loop waits only for a first poll, or the first after an idle time. `preload` awaits the others.
            while (poll := self._poll_to_await(pair)) and (self._has_expired() or not on_event_loop()):
                poll.result(deadline - time.monotonic())
        except TimeoutError:
            self._is_late = True
        with self._lock:
            if not self._can_serve(pair):
                return None if self._runtime.settings.has_store else []
            held = [rule for user in (_SHARED, pair.user_id) for rule in self._held(user).rules]
        rules = repository.prevailing(repository.seen_by(pair, self._runtime.project, held))
        return [rule for rule in rules if rule.active]

    def character_of(self, pair: Pair) -> StoredCharacter:
        """Return what is known of the pair's character, without waiting. Ask for its rules first."""
        with self._lock:
            held = self._held(pair.user_id) if self._can_serve(pair) else _Held()
        return stored.of(pair) if (stored := held.characters.get(pair.character_id)) else StoredCharacter()

    def _held(self, user: str) -> _Held:
        return self._snapshot.rules.get(user) or _Held()

    async def preload(self, pair: Pair) -> None:
        """Await the rules of *pair*, so that its nodes find them in memory."""
        try:
            async with asyncio.timeout(_wait_seconds(pair)):
                while poll := self._poll_to_await(pair):
                    await asyncio.wrap_future(poll)
        except TimeoutError:
            self._is_late = True

    def _poll_to_await(self, pair: Pair) -> Future[None] | None:
        """Note a reader, and return the poll that may bring its rules. None if it need not wait, or should not."""
        with self._lock:
            self.start()
            self._remember(pair.user_id)
            if self._is_idle():
                self._wake.set()
            self._read_at = time.time()
            if self._can_serve(pair) or self._closed or not self._thread:
                return None
            if self._has_expired() and self._polling_since is None:
                self._has_failed = self._is_late = False  # that was long ago
            if self._has_failed or (self._is_late and not arm_labels(pair)):
                return None
            self._wake.set()
            return self._next_poll

    def _remember(self, user: str) -> None:
        self._recent_users[user] = None
        self._recent_users.move_to_end(user)
        if len(self._recent_users) > MAX_USERS // 2:
            self._recent_users.popitem(last=False)

    def _can_serve(self, pair: Pair) -> bool:
        return self._snapshot.knows(_SHARED) and self._snapshot.knows(pair.user_id) and not self._has_expired()

    def _is_idle(self) -> bool:
        return time.time() - self._read_at > _IDLE_SECONDS

    def _has_expired(self) -> bool:
        """Whether a rule in memory may have been stopped or erased more than a few seconds ago."""
        now, since = time.time(), self._polling_since
        hangs = since is not None and now - since > _HANGS_SECONDS
        return now - self._polled_at > POLL_SECONDS + _LATE_SECONDS and not (hangs or self._closed)

    def _poll(self, changed_user: str | None = None) -> None:
        """Bring the snapshot up to date. If that fails, forget *changed_user*, so that no stopped rule acts again."""
        with self._polling:
            with self._lock:
                if changed_user:
                    self._remember(changed_user)
                wanted, self._polling_since = [_SHARED, *self._recent_users], time.time()
            try:
                snapshot, failed = self._snapshot.updated(self._runtime.store, wanted), False
            except Exception as error:
                if math.isfinite(self._read_at):
                    report("Intentions cannot be loaded; steering goes on with those last known, or is neutral", error)
                snapshot = self._snapshot if changed_user is None else self._snapshot.without(changed_user)
                failed = True
            with self._lock:
                self._snapshot, self._has_failed, self._is_late = snapshot, failed, False
                self._polled_at, self._polling_since = time.time(), None
        if snapshot.version is None and not failed:
            self._wake.set()
        self._release_readers()

    def _release_readers(self) -> None:
        with self._lock:
            done, self._next_poll = self._next_poll, _running_future()
        done.set_result(None)


def refresh_caches(runtime: Runtime, pair: Pair | None) -> None:
    """Load the rules of *pair*, or with None the shared ones, into every cache that this process has of the store."""
    for cache in list(_caches):
        if cache._runtime.location == runtime.location and not cache._closed:
            cache._poll(pair.user_id if pair else _SHARED)


def _read_rules(store: Store, users: Sequence[str]) -> dict[str, _Held]:
    """Return what to hold of *users*. Steering never needs a rule's evidence, or the course of its trial."""
    found = {user: _Held() for user in users}
    for row in store.query("reflection/rules_of_users", wanted=_checksums(users)) if users else []:
        if (held := found.get(row["user_id"])) is None:  # another user may have the same checksum
            continue
        if row["entity_type"] == character.ENTITY:
            held.characters[row["character_id"]] = character.from_row(row)
        else:
            [rule] = repository.rules_in([row])
            trial = rule.trial and replace(rule.trial, course=())
            held.rules.append(replace(rule, evidence=(), references=(), progress=Progress(), trial=trial))
    return found


def _checksums(users: Iterable[str]) -> list[int]:
    return [zlib.crc32(user.encode()) for user in users]


def _wait_seconds(pair: Pair) -> float:
    return _ARM_LOAD_SECONDS if arm_labels(pair) else FIRST_LOAD_SECONDS


def _running_future() -> Future[None]:
    """Return a future that no waiter can cancel for the others."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


def _watch(reference: "weakref.ref[RuleCache]") -> None:
    """Poll until the cache is closed. Between polls it is held weakly, so this ends with a log that nobody closed."""
    has_marked = False
    while (cache := reference()) is not None and not cache._closed:
        cache._poll()
        if not (has_marked or cache._is_idle() or cache._has_failed):
            repository.note_rules(cache._runtime.location)  # so that the next process loads them before its first turn
            has_marked = True
        wake, seconds = cache._wake, _IDLE_SECONDS if cache._is_idle() else POLL_SECONDS
        del cache
        wake.wait(seconds)
        wake.clear()


def _after_fork() -> None:
    for cache in _caches:
        cache._reset_thread_state()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
