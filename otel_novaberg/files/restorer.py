"""Puts the events of an export back: those that the store lacks, and that no erasure keeps out."""

from contextlib import suppress

from otel_novaberg.files.loader import erasures
from otel_novaberg.model.errors import UsageError
from otel_novaberg.profiles.loading import restore_profile
from otel_novaberg.store import events, profiles
from otel_novaberg.store.events import Event
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import unix_ns

_BATCH_EVENTS = 500


class Restorer:
    def __init__(self, store: Store) -> None:
        self.restored = 0
        self.kept_own_retention = False
        self._store = store
        self._held: list[Event] = []
        self._had_rows = bool(store.query("import_state")[0]["has_rows"])

    def add(self, event: Event) -> None:
        # A shorter period from elsewhere would delete this store's own rows.
        if event.entity_type == "retention" and self._had_rows:
            self.kept_own_retention = True
            return
        self._held.append(event)
        if len(self._held) >= _BATCH_EVENTS:
            self.flush()

    def flush(self) -> None:
        """Call this before the rows that follow: they need their profiles, and must meet the tombstones."""
        held, self._held = self._held, []
        if not held:
            return
        erased_us = erasures(self._store, list({event.pair for event in held if event.pair}))
        allowed = [
            event for event in held if not event.pair or unix_ns(event.time) // 1000 > erased_us.get(event.pair, 0)
        ]
        before = self._count()
        events.append(self._store, *allowed)
        self.restored += self._count() - before
        if any(event.entity_type == "profile" for event in allowed) and not profiles.noted_profile(
            self._store.location
        ):
            self._note_last_profile()

    def _count(self) -> int:
        count: int = self._store.query("import_event_count")[0]["events"]
        return count

    def _note_last_profile(self) -> None:
        # A profile that this release cannot load still serves the views.
        with suppress(UsageError, KeyError):
            if definition := profiles.last_definition(self._store):
                profiles.note_last_used(self._store.location, restore_profile(definition))
