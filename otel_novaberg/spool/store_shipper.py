"""Ships the spool to the store. Any step may be repeated, because a row that arrives twice counts once."""

import json
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from filelock import BaseFileLock, Timeout

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import KIB, MIB, Limits
from otel_novaberg.model.record import Kind, Record, Stamp
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool import segments
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.spool.shipper import Shipper, send_or_bisect
from otel_novaberg.spool.writer import Spool
from otel_novaberg.store import profiles
from otel_novaberg.store.connection import QueryFailed
from otel_novaberg.store.location import PAUSES_FOLDER, Location, remove_older_files, write_private
from otel_novaberg.store.retention import apply_retention_if_due, retention_days
from otel_novaberg.store.rows import to_line
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import found_pair
from otel_novaberg.support.times import END_OF_TIME_NS
from otel_novaberg.traces.publisher import opened_tree, prune_tree, publish
from otel_novaberg.traces.span import Span, line_of, split_lines
from otel_novaberg.traces.tree import now_seconds

_UPKEEP_EVERY_SECONDS = 3600
_FEW_SEARCHES_BYTES = 64 * KIB
BATCH_BYTES = 4 * MIB
WAIT_SECONDS = 60

# ClickHouse's codes for a row that it cannot parse, convert or accept. Any other error says nothing about the rows.
_BAD_ROW_CODES = frozenset({6, 25, 26, 27, 32, 33, 38, 41, 53, 69, 70, 72, 117, 130, 131, 321, 349, 407, 467, 469, 563})


class SpanSource(Protocol):
    def spool_running_spans(self) -> None:
        """Spool what running spans have said since they were last spooled, such as a user who was named late."""


class StoreShipper(Shipper):
    """Spools records for the store. `submit` neither waits for the store nor raises."""

    def __init__(self, store: Store, settings: Settings, finish_erasures: Callable[[Store], None]) -> None:
        self.store = store
        self.span_sources: weakref.WeakSet[SpanSource] = weakref.WeakSet()
        self._finish_erasures = finish_erasures
        # An insert costs ClickHouse about the same for one row as for a thousand. A reader on this machine ships
        # first, so only those who read a server from elsewhere wait for this.
        self.every_seconds = 5 if store.location.server else 10
        self._retention_days = settings.retention_days
        self._upkeep_at = float("-inf")
        self._refused_ns = time.time_ns()
        self._stuck = False
        super().__init__(Spool(store.location.spool, settings.limits.spool_bytes))

    def submit(self, stamp: Stamp, record: Record) -> None:
        try:
            self.spool.append(to_line(stamp, record), record.pair, stamp.time_ns)
        except Exception as error:
            report("A record could not be spooled; it is counted as lost", error)
            self.spool.count_loss(Cause.FAULT, record.pair, stamp.time_ns)
        self.start()

    def submit_span(self, span: Span) -> None:
        """Spool another instrumentation's span. Whose it is may not be known yet, so a loss may concern any pair."""
        self.spool.append(line_of(span), None, span.start_ns)
        self.start()

    def holds_only_searches(self) -> bool:
        """Whether all that waits in the spool, from any process, is the spans of a few searches."""
        spool = self.store.location.spool
        self._spool_running_spans()
        if not self.spool.seal() or segments.waiting_profiles(spool):
            return False
        if segments.backlog_bytes(spool) > _FEW_SEARCHES_BYTES:
            return False
        try:
            lines = [line for segment in segments.segments_in(spool) for line in segment.read_bytes().splitlines()]
        except OSError:  # shipped in the meantime
            return False
        kinds = {(segments.parse_line(line) or {}).get("kind") for line in lines}
        return kinds == {Kind.SEARCH} and not _has_waiting_spans(self.store)

    def _ship_once(self, *, waited_for: bool) -> bool:
        self._spool_running_spans()
        # While nothing can be shipped, sealing at each pass would only make many small files.
        sealed = (waited_for or not self._stuck) and self.spool.seal()
        self._stuck = True
        self.spool.retry()
        self._run_upkeep()
        try:
            ship_spool(self.store, for_a_reader=waited_for, wait_seconds=1 if waited_for else 0)
        except ShipperBusy:
            return False
        self._stuck = False
        self.spool.measure()
        if waited_for and sealed:
            self._refused_ns = max(self._refused_ns, _last_refusal_ns(self.store.location.spool))
        return waited_for and sealed

    def _spool_running_spans(self) -> None:
        for source in list(self.span_sources):
            source.spool_running_spans()

    def _losses(self) -> object:
        return self.spool.dropped, self._refused_ns

    def _report_failure(self, error: Exception) -> None:
        what = "does not answer" if isinstance(error, StoreUnavailable) else "takes no records"
        report(f"The store {what}; records wait in the spool", error)

    def _disconnect(self) -> None:
        self.store.close()

    def _run_upkeep(self) -> None:
        """At the first pass and then each hour: finish erasures that broke off, and apply retention."""
        if time.monotonic() - self._upkeep_at < _UPKEEP_EVERY_SECONDS:
            return
        try:
            self._finish_erasures(self.store)
            apply_retention_if_due(self.store, self._retention_days, datetime.now(UTC))
            prune_local_files(self.store, self._retention_days or retention_days(self.store))
        except StoreUnavailable:
            raise
        except Exception as error:  # say, a user who may insert but not delete
            report("Retention cannot be applied", error)
        self._upkeep_at = time.monotonic()


class ShipperBusy(StoreUnavailable):
    """Another process is shipping this spool."""


@dataclass(frozen=True, slots=True)
class _Contents:
    segment: Path
    sealed: bool
    lines: bytes  # its rows, and whatever is damaged
    spans: list[Span]
    modified_ns: int


def ship_lock(location: Location) -> BaseFileLock:
    """Return the lock that a process must hold to read or delete the spool's segments."""
    return location.lock("ship")


@contextmanager
def shipping(location: Location, wait_seconds: float = WAIT_SECONDS) -> Iterator[None]:
    """Hold the ship lock. A file that cannot be used meanwhile counts as an outage."""
    try:
        with ship_lock(location).acquire(timeout=wait_seconds, poll_interval=0.01):
            yield
    except Timeout:
        raise ShipperBusy(f"Another process is still shipping the spool of {location}.") from None
    except OSError as error:
        raise StoreUnavailable(f"The spool {location.spool} cannot be shipped: {error}") from None


def ship_spool(store: Store, *, for_a_reader: bool = True, wait_seconds: float = WAIT_SECONDS) -> int:
    """Ship what any process has spooled, and return how many rows the store refused.

    *for_a_reader* also sends the segments that are still being written, and leaves them in place. And it stores the
    rows that wait for their owner, as things stand.
    """
    spool, tree_file = store.location.spool, store.location.span_tree
    if not (segments.segments_in(spool) or segments.waiting_profiles(spool) or tree_file.exists()):
        return 0
    with shipping(store.location, wait_seconds):
        # Listed before the profiles are, so that no sealed row arrives ahead of its profile.
        found = {segment: segments.is_sealed(segment) for segment in segments.segments_in(spool)}
        _register_profiles(store)
        wanted = {segment: sealed for segment, sealed in found.items() if sealed or for_a_reader}
        refusals = sum(_ship(store, batch) for batch in _batches(wanted))
        if tree_file.exists():
            with opened_tree(store) as tree:
                publish(store, tree, row_inserter(store), release=for_a_reader)
        return refusals


def ship_spans(
    store: Store, spans: list[Span], *, release: bool = False, insert_new: Callable[[bytes], None] | None = None
) -> int:
    """Put spans into the tree and store their rows, without the spool. The options and the result are `publish`'s."""
    with shipping(store.location), opened_tree(store) as tree:
        store.query("store/ping")  # the tree has no limit, so it takes nothing while the store is down
        tree.add(spans)
        return publish(store, tree, row_inserter(store), release=release, insert_new=insert_new)


def row_inserter(store: Store) -> Callable[[bytes], None]:
    """Return a function that stores rows. One that the store refuses is set aside, or it would hold up all others."""

    def insert(lines: bytes) -> None:
        if not _accepts(store, lines):
            part = _Contents(Path(f"{digest(lines.decode())}.jsonl"), True, lines, [], time.time_ns())
            _set_aside(store, part, Cause.REFUSED, _store_good_lines(store, lines.split(b"\n"))[1])

    return insert


def prune_local_files(store: Store, retention_days: int) -> None:
    """Apply retention to what this machine keeps beside the store: the paused runs and the span tree."""
    remove_older_files(store.location.home / PAUSES_FOLDER, retention_days * 86_400)
    if store.location.span_tree.exists():
        with shipping(store.location), opened_tree(store) as tree:
            prune_tree(store, tree, max(time.time_ns() - retention_days * 86_400 * 10**9, 0))


def _has_waiting_spans(store: Store) -> bool:
    if not store.location.span_tree.exists():
        return False
    with suppress(StoreUnavailable), shipping(store.location, 0), opened_tree(store) as tree:
        return tree.has_work(now_seconds(), with_held=True)
    return True


def _last_refusal_ns(spool: Path) -> int:
    """Return when the store last refused a row of this spool, whichever process shipped it; 0 for never."""
    times = [0]
    for path in segments.set_aside_in(spool):
        if path.name.startswith(Cause.REFUSED):
            with suppress(OSError):
                times.append(path.stat().st_mtime_ns)
    return max(times)


def _register_profiles(store: Store) -> None:
    for path in sorted(segments.waiting_profiles(store.location.spool), key=lambda path: path.stat().st_mtime_ns):
        try:
            definition = path.read_text(encoding="utf-8")
            if "name" not in dict(json.loads(definition)):
                raise ValueError("it has no name")
            profiles.register(store, definition)
        except (ValueError, TypeError, RecursionError) as error:
            report("A profile in the spool is damaged; its turns are judged by the profile used last", error)
            path.unlink()
        else:
            path.replace(path.with_suffix(segments.SENT_PROFILE_SUFFIX))


def _batches(wanted: dict[Path, bool]) -> Iterator[list[_Contents]]:
    batch: list[_Contents] = []
    size = 0
    for segment, sealed in wanted.items():
        data = segment.read_bytes()
        *whole, tail = data.split(b"\n")
        spans, others = split_lines(whole)
        batch.append(_Contents(segment, sealed, b"\n".join([*others, tail]), spans, segment.stat().st_mtime_ns))
        size += len(data)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _ship(store: Store, batch: list[_Contents]) -> int:
    whole = [part.lines[: part.lines.rfind(b"\n") + 1] for part in batch]
    accepted = _accepts(store, b"".join(whole))
    if spans := [span for part in batch for span in part.spans]:
        store.query("store/ping")  # the tree has no limit, so spans stay in the spool while the store is down
        with opened_tree(store) as tree:
            tree.add(spans)
    refusals = 0
    for part, lines in zip(batch, whole, strict=True):
        torn, refused = ([], []) if accepted else _store_good_lines(store, lines.split(b"\n"))
        # In a live segment, a tail is a line that is still being written.
        if part.sealed:
            tail = part.lines[len(lines) :]
            _set_aside(store, part, Cause.TORN, [*torn, tail] if tail.strip() else torn)
            _set_aside(store, part, Cause.REFUSED, refused)
            segments.remove(part.segment)
        refusals += len(refused)
    return refusals


def _accepts(store: Store, lines: bytes) -> bool:
    try:
        if lines and not lines.isspace():
            store.insert_rows(lines)
    except QueryFailed as error:
        if error.code not in _BAD_ROW_CODES:
            raise
        return False
    return True


def _store_good_lines(store: Store, lines: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """Store what can be stored. Return the torn lines, which are not valid JSON, and the lines that it refuses."""
    readable: list[bytes] = []
    torn: list[bytes] = []
    for line in lines:
        if line.strip():
            (torn if segments.parse_line(line) is None else readable).append(line)
    return torn, send_or_bisect(readable, lambda batch: _accepts(store, b"\n".join(batch)))


def _set_aside(store: Store, part: _Contents, cause: Cause, lines: list[bytes]) -> None:
    """Keep bad lines in a file for a person to look at, and store a loss for each."""
    if not lines:
        return
    folder = store.location.spool / segments.SET_ASIDE_FOLDER
    write_private(folder / f"{cause}-{part.segment.name}", b"\n".join(lines) + b"\n")
    store.insert_rows(
        b"".join(
            _loss_of(line, cause, part).line(digest(part.segment.name, cause, str(number)))
            for number, line in enumerate(lines)
        )
    )
    report(f"A {cause} record was counted and set aside in {folder}")


def _loss_of(line: bytes, cause: Cause, part: _Contents) -> Loss:
    row = segments.parse_line(line) or {}
    time_ns = row.get("time_ns")
    if type(time_ns) is not int or not 0 < time_ns < END_OF_TIME_NS:
        time_ns = part.modified_ns or time.time_ns()
    pair = found_pair(row.get("user_id"), row.get("character_id"), Limits())
    return Loss(cause=cause, pair=pair, first_ns=time_ns, last_ns=time_ns)
