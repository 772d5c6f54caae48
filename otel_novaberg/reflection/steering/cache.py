"""The rules in memory. One background thread loads them ahead, and watches the store for changes.

Rules are held by buckets of users. A bucket without rules needs no read, so a new conversation waits for nothing.
"""

import asyncio
import math
import os
import threading
import time
import weakref
import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention, Progress
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import report
from otel_novaberg.support.threads import on_event_loop, start_thread

MAX_RULES = 20_000
FIRST_LOAD_SECONDS = 1.5
POLL_SECONDS = 3.0
LATE_SECONDS = 2.0  # once a look at the store is this much overdue, as after an idle time, a reader waits for it

_ARM_LOAD_SECONDS = 60  # an experiment can wait, and one unsteered turn would blur its result
_IDLE_SECONDS = 600  # after this long without a reader, the store is asked only that often
_HANGS_SECONDS = 10
_BUCKETS = 1024
_BUCKETS_AT_ONCE = 128
_SHARED = -1

_caches: weakref.WeakSet["RuleCache"] = weakref.WeakSet()


class _Bucket(NamedTuple):
    stamp: int | None  # changes with any of its rules
    rules: dict[Pair | None, list[Intention]]
    size: int


class RuleCache:
    """A cache whose reads never raise: while the store is down, the last known rules hold. Thread- and fork-safe."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stamps: dict[int, int | None] | None = None  # of each bucket that has rules; None before the first look
        self._buckets: OrderedDict[int, _Bucket] = OrderedDict()  # the one read last comes last
        self._closed = not runtime.settings.has_store
        self._read_at: float | None = None
        self._looked_at = -math.inf  # when the store last answered or failed
        self._reset_thread_state()
        _caches.add(self)

    def _reset_thread_state(self) -> None:
        self._changed = threading.Condition()  # guards the fields above and below
        self._loading = threading.Lock()  # so that an older read never replaces a newer one
        self._thread: threading.Thread | None = None
        self._wanted: set[int] = set()
        self._next_load: Future[None] = _running_future()
        self._stalled = False  # the store failed or was late, so no live turn waits for it
        self._has_failed = False
        self._asked_at = -math.inf  # when the store was last asked

    def start(self) -> None:
        with self._changed:
            if not (self._closed or self._thread):
                self._thread = start_thread("steering", partial(_watch, weakref.ref(self)))

    def rules_of(self, pair: Pair) -> list[Intention] | None:
        """Return the active rules of *pair*, or None if the store has not given them in time."""
        with self._changed:
            was_idle, self._read_at = self._is_idle(), time.monotonic()
            if was_idle or not self._thread:
                self.start()
                self._changed.notify_all()
            # An event loop waits only for a first load, or the first after an idle time. `preload` awaits the others.
            if (seconds := self._ask_for(pair)) and (self._is_outdated() or not on_event_loop()):
                self._stalled |= not self._changed.wait_for(
                    lambda: not self._lacking(pair) or self._closed or self._has_failed, seconds
                )
            if self._lacking(pair):
                return None if self._runtime.settings.has_store else []
            shared, own = (
                self._held(number).get(owner, []) for number, owner in ((_SHARED, None), (_bucket_of(pair), pair))
            )
        rules = repository.prevailing(repository.seen_by(pair, self._runtime.project, (*shared, *own)))
        return [rule for rule in rules if rule.active]

    async def preload(self, pair: Pair) -> None:
        """Await the rules of *pair*, so that its nodes find them in memory."""
        self.start()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ARM_LOAD_SECONDS if arm_labels(pair) else FIRST_LOAD_SECONDS):
                while True:
                    with self._changed:
                        if not self._ask_for(pair) or self._has_failed:
                            return
                        loaded = self._next_load
                    await asyncio.wrap_future(loaded)
        self._stalled = True

    def _reload(self, number: int) -> None:
        if not self._closed and not self._load([number]):
            with self._changed:  # so that a stopped rule cannot act once more
                self._buckets.pop(number, None)
                self._stamps = self._stamps and self._stamps | {number: None}

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _is_idle(self) -> bool:
        return self._read_at is None or time.monotonic() - self._read_at > _IDLE_SECONDS

    def _is_outdated(self) -> bool:
        """Whether a rule in memory may have been stopped or erased long ago. A store that hangs counts as down."""
        now = time.time()  # a monotonic clock stands still while the machine sleeps
        hangs = self._looked_at < self._asked_at < now - _HANGS_SECONDS
        return now - self._looked_at > POLL_SECONDS + LATE_SECONDS and not (hangs or self._closed)

    def _lacking(self, pair: Pair) -> set[int]:
        numbers = {_SHARED, _bucket_of(pair)}
        if self._is_outdated():
            return numbers
        return {
            number
            for number in numbers
            if number not in self._buckets and (self._stamps is None or number in self._stamps)
        }

    def _held(self, number: int) -> dict[Pair | None, list[Intention]]:
        if number not in self._buckets:
            return {}
        self._buckets.move_to_end(number)
        return self._buckets[number].rules

    def _ask_for(self, pair: Pair) -> float:
        """Have the thread load what *pair* lacks, and return how long that may be waited for."""
        if self._closed or not self._thread or not (lacking := self._lacking(pair)):
            return 0
        if self._is_outdated() and self._asked_at <= self._looked_at:
            self._stalled = self._has_failed = False  # that was long ago
        if not self._stalled and not lacking <= self._wanted:
            self._wanted |= lacking
            self._changed.notify_all()
        return _ARM_LOAD_SECONDS if arm_labels(pair) else 0 if self._stalled else FIRST_LOAD_SECONDS

    def _serve_once(self, is_first: bool) -> bool:
        """Load what readers wait for, or after a while what has changed. False when the thread is to end."""
        with self._changed:
            if not (is_first or self._closed or self._wanted):
                self._changed.wait(_IDLE_SECONDS if self._is_idle() else POLL_SECONDS)
            wanted, self._wanted = self._wanted, set()
            if self._closed:
                return False
        if self._load(wanted) and is_first and self._read_at is not None:
            repository.note_rules(self._runtime.location)
        return True

    def _load(self, wanted: Collection[int]) -> bool:
        """Load the *wanted* buckets, those that have changed, and as many others as there is room for."""
        with self._loading:
            self._asked_at = time.time()
            try:
                rows = self._runtime.store.query("reflection/rule_stamps", buckets=_BUCKETS)
                stamps: dict[int, int | None] = {row["bucket"]: row["stamp"] for row in rows}
                with self._changed:
                    held = {number: bucket.stamp for number, bucket in self._buckets.items()}
                stale = [number for number in stamps if held.get(number) != stamps[number]]
                known = stamps if self._stamps is None else self._stamps
                changed = {number for number in stamps if known.get(number) != stamps[number]}
                due = list(set(stale) & {*held, *wanted, *changed, _SHARED})
                self._hold(self._read(due, stamps), stamps)
                ahead = [number for number in stale if number not in due]
                for start in range(0, len(ahead), _BUCKETS_AT_ONCE):
                    if self._size() < MAX_RULES / 2:
                        self._hold(self._read(ahead[start : start + _BUCKETS_AT_ONCE], stamps), stamps)
            except Exception as error:
                if self._read_at is not None:
                    report("Intentions cannot be loaded; steering goes on with those last known, or is neutral", error)
                self._announce(failed=True)
                return False
        return True

    def _read(self, numbers: list[int], stamps: dict[int, int | None]) -> dict[int, _Bucket]:
        rows = (
            self._runtime.store.query("reflection/rules_in_buckets", buckets=_BUCKETS, wanted=numbers)
            if numbers
            else []
        )
        found = defaultdict(list)
        for row, rule in zip(rows, repository.rules_in(rows), strict=True):
            found[row["bucket"]].append(rule)
        return {number: _Bucket(stamps[number], _by_owner(found[number]), len(found[number])) for number in numbers}

    def _hold(self, buckets: dict[int, _Bucket], stamps: dict[int, int | None]) -> None:
        with self._changed:
            self._stamps = stamps
            kept = {
                number: bucket for number, bucket in self._buckets.items() if number in stamps and number not in buckets
            }
            self._buckets = OrderedDict(kept | buckets)
            size = self._size()
            for number in [number for number in kept if number != _SHARED]:
                size -= self._buckets.pop(number).size if size > MAX_RULES else 0
            self._announce(failed=False)

    def _size(self) -> int:
        with self._changed:
            return sum(bucket.size for bucket in self._buckets.values())

    def _announce(self, *, failed: bool) -> None:
        with self._changed:
            self._stalled = self._has_failed = failed
            self._looked_at = time.time()
            done, self._next_load = self._next_load, _running_future()
            self._changed.notify_all()
        done.set_result(None)


def _by_owner(rules: Iterable[Intention]) -> dict[Pair | None, list[Intention]]:
    """Group *rules*, without their evidence and the course of their trial, which steering does not need."""
    found = defaultdict(list)
    for rule in rules:
        trial = rule.trial and replace(rule.trial, course=())
        found[rule.pair].append(replace(rule, evidence=(), references=(), progress=Progress(), trial=trial))
    return dict(found)


def refresh_caches(runtime: Runtime, pair: Pair | None) -> None:
    """Load the rules of *pair*, or with None the shared ones, into every cache that this process has of the store."""
    for cache in list(_caches):
        if cache._runtime.location == runtime.location:
            cache._reload(_bucket_of(pair) if pair else _SHARED)


def _bucket_of(pair: Pair) -> int:
    return zlib.crc32(pair.user_id.encode()) % _BUCKETS


def _running_future() -> Future[None]:
    """Return a future that no waiter can cancel for the others."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


def _watch(reference: "weakref.ref[RuleCache]") -> None:
    """Run the background thread.

    It holds the cache weakly between two looks, so it ends with a log that nobody closed.
    """
    is_first = True
    while (cache := reference()) is not None and cache._serve_once(is_first):
        is_first = False
        del cache


def _after_fork() -> None:
    for cache in _caches:
        cache._reset_thread_state()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
