"""Puts the rows and events of an import into the store, in batches, and leaves out those that it already has."""

import time
from bisect import bisect_left
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Art, Origin, Pair, Record, Stamp
from otel_novaberg.profiles.loading import restore_profile
from otel_novaberg.store import events, profiles
from otel_novaberg.store.events import Event
from otel_novaberg.store.rows import to_line
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import unix_ns

# An insert has a fixed cost, and each one leaves a part for ClickHouse to merge.
BATCH_BYTES = 24 * MIB

_MINUTE_US = 60_000_000
_DAY_US = 24 * 60 * _MINUTE_US
# A server takes 128 KiB in one parameter.
_IDS_IN_A_QUERY = 7_000
_PAIRS_IN_A_QUERY = 50
_BATCH_EVENTS = 500
# Both times come from the host's clock, but a spreadsheet drops the seconds.
_SAME_MOMENT_US = 61_000_000
# Equal entries lie close together in a file, so the oldest matches can be forgotten and memory stays flat.
_MAX_MATCHES = 100_000
_KEEPS_RETENTION = "The store already had rows, so it keeps its own retention setting."

_Item = TypeVar("_Item", "Incoming", Event)
_time_of = attrgetter("time_us")


@dataclass(kw_only=True, slots=True)
class ImportSummary:
    """The result of an import. Each row of its files is imported, a duplicate, or rejected."""

    imported: int = 0
    duplicates: int = 0
    rejected: int = 0
    erased: int = 0  # of the rejected: older than the erasure of their pair, and written nowhere
    due: int = 0  # of the imported: already past retention
    events: int = 0
    ignored: int = 0  # OTLP spans that are not meant for us
    problems: list[dict[str, Any]] = field(default_factory=list)  # the first rejected rows: file, line, cause
    errors: list[str] = field(default_factory=list)  # files that could not be read to their end
    notes: list[str] = field(default_factory=list)
    retention_days: int = 0
    kept_until: datetime | None = None  # the earliest time at which a log deletes the rows that are due
    rejects_file: str | None = None


class Incoming(msgspec.Struct, frozen=True, gc=False):
    """A row that is ready for the store. A batch holds tens of thousands, so the garbage collector skips them."""

    identity: str  # span id and trace id, in hex
    time_us: int
    line: bytes
    pair: Pair | None
    expires: bool
    entry_key: str  # set where the bridge may have recorded the same entry
    turn_id: str


def incoming(stamp: Stamp, record: Record) -> Incoming:
    try:
        line = to_line(stamp, record)
    except UnicodeEncodeError:
        raise UsageError("it holds text that is not valid Unicode") from None
    return Incoming(
        identity=f"{stamp.span_id:016x}{stamp.trace_id:032x}",
        time_us=stamp.time_ns // 1000,
        line=line,
        pair=record.pair,
        expires=record.art is not Art.TURN_ROH,
        entry_key=record.entry_key if record.origin is Origin.IMPORT else "",
        turn_id=record.turn_id,
    )


class RowLoader:
    """Stores rows, one batch while the next is read. *summary* is complete after `flush`."""

    def __init__(self, store: Store, summary: ImportSummary, retention_days: int | None) -> None:
        self._summary = summary
        self._store = store
        self._retention_days = retention_days  # None stands for the store's
        self._matched: OrderedDict[int, str] = OrderedDict()  # a bridged row's span id, and the file's row for it
        self._batch: list[Incoming] = []
        self._batch_bytes = 0
        self._storing: Future[None] | None = None

    def add(self, row: Incoming) -> None:
        self._batch.append(row)
        self._batch_bytes += len(row.line)
        if self._batch_bytes >= BATCH_BYTES:
            self._submit_batch()

    def flush(self) -> None:
        """Store what is left, and wait for it."""
        self._submit_batch()
        self._wait()

    def _submit_batch(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        self._wait()
        if batch:
            self._storing = in_background(lambda: self._load(batch))

    def _wait(self) -> None:
        storing, self._storing = self._storing, None
        if storing:
            storing.result()

    def _load(self, batch: list[Incoming]) -> None:
        state = self._store.query("import/state")[0]
        allowed = _without_erased(self._store, batch, _time_of) if state["has_erasures"] else batch
        by_identity = {row.identity: row for row in allowed}
        for identity in self._stored_identities(allowed):
            by_identity.pop(identity, None)
        if state["has_bridged"]:
            for identity in self._bridged_identities(list(by_identity.values())):
                by_identity.pop(identity, None)
        new = by_identity.values()
        if new:
            self._store.insert_rows(b"".join([row.line for row in new]))
        self._summary.imported += len(new)
        self._summary.duplicates += len(allowed) - len(new)
        self._summary.erased += len(batch) - len(allowed)
        due_before_us = time.time_ns() // 1000 - (self._retention_days or state["retention_days"]) * _DAY_US
        self._summary.due += len([row for row in new if row.time_us < due_before_us and row.expires])

    def _stored_identities(self, rows: Sequence[Incoming]) -> list[str]:
        """Return the identities of those *rows* that the store has, and perhaps of other stored rows."""
        if not rows:
            return []
        times = [row.time_us for row in rows]
        # The same row may be there with a time that another tool has shortened.
        period: dict[str, Any] = {"from_us": min(times) - _MINUTE_US, "to_us": max(times) + _MINUTE_US}
        limit = 2 * len(rows) + _IDS_IN_A_QUERY
        found = self._store.query("import/stored_in_period", limit=limit, **period)[0]["identities"].split()
        if len(found) < limit:
            return list(found)
        return [
            row["identity"]
            for span_ids in _id_batches([row.identity[:16] for row in rows])
            for row in self._store.query("import/stored_among", span_ids=span_ids, **period)
        ]

    def _bridged_identities(self, rows: Sequence[Incoming]) -> Iterator[str]:
        """Yield the identities of the *rows* that the log bridge has recorded. Equal entries match one to one."""
        by_key: defaultdict[str, list[Incoming]] = defaultdict(list)
        for row in sorted(rows, key=_time_of):
            by_key[row.entry_key].append(row)
        for entry_keys in _id_batches([key for key in by_key if key]):
            for bridged in self._store.query("import/bridged", entry_keys=entry_keys):
                span_id, equal = bridged["span_id"], by_key[bridged["entry_key"]]
                if identity := self._matched.get(span_id) or _take_nearest(equal, bridged["time_us"]):
                    self._matched[span_id] = identity
                    yield identity
                if len(self._matched) > _MAX_MATCHES:
                    self._matched.popitem(last=False)


class EventLoader:
    """Stores the events of an export: those that the store lacks, and that no erasure keeps out."""

    def __init__(self, store: Store, summary: ImportSummary) -> None:
        self._store = store
        self._summary = summary
        self._batch: list[Event] = []

    def add(self, event: Event) -> None:
        self._batch.append(event)
        if len(self._batch) >= _BATCH_EVENTS:
            self.flush()

    def flush(self) -> None:
        """Store the events so far. Call it before the rows that follow, as profiles and erasures apply to those."""
        if not self._batch:
            return
        store = self._store
        allowed, self._batch = _without_erased(store, self._batch, lambda event: unix_ns(event.time) // 1000), []
        # A shorter period from elsewhere would delete this store's own rows.
        others = [event for event in allowed if event.entity_type != "retention"]
        if others != allowed and store.query("import/state")[0]["has_rows"]:
            allowed = others
            if _KEEPS_RETENTION not in self._summary.notes:
                self._summary.notes.append(_KEEPS_RETENTION)
        before = store.query("import/event_count")[0]["events"]
        events.append(store, *allowed)
        self._summary.events += store.query("import/event_count")[0]["events"] - before
        if any(event.entity_type == "profile" for event in allowed) and not profiles.noted_profile(store.location):
            # A profile that this release cannot load still serves the views.
            with suppress(UsageError, KeyError):
                if definition := profiles.last_definition(store):
                    profiles.note_last_used(store.location, restore_profile(definition))


def register_profile(store: Store, profile: Profile) -> None:
    """Make *profile* known to the views, and the default of later commands."""
    store.location.prepare()
    profiles.register(store, profile.definition)
    profiles.note_last_used(store.location, profile)


def _without_erased(store: Store, items: list[_Item], time_us: Callable[[_Item], int]) -> list[_Item]:
    """Return the rows or events that are newer than the last erasure of their pair."""
    pairs, erased_us = list({item.pair for item in items if item.pair}), {}
    for start in range(0, len(pairs), _PAIRS_IN_A_QUERY):
        users, characters = zip(*pairs[start : start + _PAIRS_IN_A_QUERY], strict=True)
        for row in store.query("import/erasures", users=list(users), characters=list(characters)):
            erased_us[Pair(row["user_id"], row["character_id"])] = row["erased_us"]
    return [item for item in items if not item.pair or time_us(item) > erased_us.get(item.pair, 0)]


def _take_nearest(equal: list[Incoming], time_us: int) -> str | None:
    """Take the row nearest to *time_us* out of *equal*, which is sorted by time, and return its identity."""
    if not equal:
        return None
    after = bisect_left(equal, time_us, key=_time_of)
    neighbours = range(len(equal))[max(after - 1, 0) : after + 1]
    distance_us, place = min((abs(equal[place].time_us - time_us), place) for place in neighbours)
    # A turn id without a digit is the name of a job, which logs the same entry day after day.
    names_one_turn = any(map(str.isdigit, equal[place].turn_id))
    return equal.pop(place).identity if names_one_turn or distance_us < _SAME_MOMENT_US else None


def _id_batches(ids: Sequence[str]) -> Iterator[str]:
    for start in range(0, len(ids), _IDS_IN_A_QUERY):
        yield " ".join(ids[start : start + _IDS_IN_A_QUERY])
