"""The rules of recent pairs, in memory. One background thread loads them and watches the store for changes."""

import itertools
import os
import threading
import time
import weakref
import zlib
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial

from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.faults import report
from otel_novaberg.support.threads import start_thread

MAX_PAIRS = 1024
FIRST_LOAD_SECONDS = 1.5
POLL_SECONDS = 3.0

_ARM_LOAD_SECONDS = 60  # an experiment can wait, and one unsteered turn would blur its result
_IDLE_SECONDS = 1800
_BUCKETS = 1024
_SHARED_BUCKET = -1

_caches: weakref.WeakSet["RuleCache"] = weakref.WeakSet()


@dataclass(slots=True)
class _Entry:
    rules: tuple[Intention, ...] = ()
    wanted: bool = True  # a reader waits for the next load
    ticket: int = -1  # a load that began before this ticket is out of date
    stamp: object = None


class RuleCache:
    """A cache whose reads never raise: while the store is down, the last known rules hold. Thread- and fork-safe."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._entries: OrderedDict[Pair, _Entry] = OrderedDict()
        self._tickets = itertools.count()
        self._closed = not runtime.settings.has_store
        self._read_at = time.monotonic()
        self._reset_thread_state()
        _caches.add(self)

    def _reset_thread_state(self) -> None:
        self._changed = threading.Condition()  # guards the entries and the fields below
        self._thread: threading.Thread | None = None
        self._stalled = False  # the store failed or was late, so no live turn waits for it

    def rules_of(self, pair: Pair) -> tuple[Intention, ...]:
        with self._changed:
            entry = self._entry(pair)
            self._read_at = time.monotonic()
            if not (self._closed or self._thread):
                self._thread = start_thread("steering", partial(_watch, weakref.ref(self)))
            if self._closed or not self._thread:
                return entry.rules
            if entry.wanted:
                self._changed.notify_all()
                seconds = _ARM_LOAD_SECONDS if arm_labels(pair) else 0 if self._stalled else FIRST_LOAD_SECONDS
                if not self._changed.wait_for(lambda: not entry.wanted or self._closed, seconds):
                    self._stalled = True
            return entry.rules

    def refresh(self, pair: Pair | None) -> None:
        """Drop the rules of *pair*, or with None of all pairs, from every cache of this process, and reload."""
        for cache in list(_caches):
            if cache._runtime.location == self._runtime.location:
                cache._forget(pair)
        if pair and not self._closed:
            with self._changed:
                entry = self._entry(pair)
            self._load(pair, entry)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _entry(self, pair: Pair) -> _Entry:
        entry = self._entries.setdefault(pair, _Entry())
        self._entries.move_to_end(pair)
        if len(self._entries) > MAX_PAIRS:
            self._entries.popitem(last=False)[1].wanted = False
        return entry

    def _forget(self, pair: Pair | None) -> None:
        """Empty the pair's entry until it is loaded again, so that a stopped rule cannot act once more."""
        with self._changed:
            for known, entry in self._entries.items():
                if pair in (None, known):
                    entry.rules, entry.wanted, entry.stamp, entry.ticket = (), True, None, next(self._tickets)

    def _serve_once(self) -> bool:
        """Load what readers wait for, or after a quiet while what has changed. False when the thread is to end."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._next_wanted(), POLL_SECONDS)
            if self._closed or time.monotonic() - self._read_at > _IDLE_SECONDS:
                self._thread = None
                if not self._closed:
                    self._entries.clear()
                return False
        self._load_wanted()
        return True

    def _next_wanted(self) -> tuple[Pair, _Entry] | None:
        with self._changed:
            return next(((pair, entry) for pair, entry in reversed(self._entries.items()) if entry.wanted), None)

    def _load_wanted(self) -> None:
        if not self._closed and (wanted := self._next_wanted()):
            self._load(*wanted)

    def _load_changed(self) -> None:
        try:
            rows = self._runtime.store.query("reflection/rule_stamps", buckets=_BUCKETS)
        except Exception as error:
            report("Intentions cannot be refreshed; the last known ones hold", error)
            return
        stamps = {row["bucket"]: row["stamp"] for row in rows}
        with self._changed:
            entries = list(reversed(self._entries.items()))
        for pair, entry in entries:
            stamp = (stamps.get(_SHARED_BUCKET), stamps.get(zlib.crc32(pair.user_id.encode()) % _BUCKETS))
            if entry.stamp != stamp:
                self._load_wanted()
                if self._closed or not self._load(pair, entry, stamp):
                    return

    def _load(self, pair: Pair, entry: _Entry, stamp: object = None) -> bool:
        ticket = next(self._tickets)
        try:
            loaded = tuple(repository.active(self._runtime, pair))
        except Exception as error:
            report("Intentions cannot be loaded; steering goes on with those last known, or is neutral", error)
            loaded = None
        with self._changed:
            if self._stalled and entry.wanted and loaded:
                report("The store was late with a pair's intentions, so a turn may have run without them")
            self._stalled = loaded is None
            if ticket > entry.ticket:
                entry.wanted = False
                if loaded is not None:
                    entry.rules, entry.ticket, entry.stamp = loaded, ticket, stamp
            self._changed.notify_all()
        return loaded is not None


def _watch(reference: "weakref.ref[RuleCache]") -> None:
    """Run the background thread. It holds the cache weakly, so it ends with a log that nobody closed."""
    polled_at = time.monotonic()
    while (cache := reference()) is not None and cache._serve_once():
        if time.monotonic() - polled_at >= POLL_SECONDS:
            cache._load_changed()
            polled_at = time.monotonic()
        del cache


def _after_fork() -> None:
    for cache in _caches:
        cache._reset_thread_state()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
