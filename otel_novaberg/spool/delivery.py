"""Carries the spool into the store. Any step may be repeated, because a row that arrives twice counts once."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, Timeout

from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import MIB, Limits
from otel_novaberg.spool import segments
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.spool.shipper import send_or_bisect
from otel_novaberg.store import profiles
from otel_novaberg.store.connection import QueryFailed
from otel_novaberg.store.location import PAUSES_FOLDER, Location, remove_older_files, write_private
from otel_novaberg.store.store import Store
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import found_pair
from otel_novaberg.support.times import END_OF_TIME_NS
from otel_novaberg.traces.publisher import opened_tree, prune_tree, publish
from otel_novaberg.traces.span import Span, split_lines

WAIT_SECONDS = 60
_BATCH_BYTES = 4 * MIB

# ClickHouse's codes for a row that it cannot parse, convert or accept. Any other error says nothing about the rows.
_BAD_ROW_CODES = frozenset({6, 25, 26, 27, 32, 33, 38, 41, 53, 69, 70, 72, 117, 130, 131, 321, 349, 407, 467, 469, 563})


class ShipperBusy(StoreUnavailable):
    """Another process is shipping this spool."""


class _Contents(NamedTuple):
    segment: Path
    is_sealed: bool
    spans: list[Span]
    rows: list[bytes]  # and whatever is damaged
    tail: bytes  # after the last whole line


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
        if refused := _store_good_rows(store, lines.splitlines()):
            _set_aside(store, Cause.REFUSED, refused, f"{digest(lines.decode())}.jsonl", time.time_ns())

    return insert


def prune_local_files(store: Store, retention_days: int) -> None:
    """Apply retention to what this machine keeps beside the store: the paused runs and the span tree."""
    remove_older_files(store.location.home / PAUSES_FOLDER, retention_days * 86_400)
    if store.location.span_tree.exists():
        with shipping(store.location), opened_tree(store) as tree:
            prune_tree(store, tree, max(time.time_ns() - retention_days * 86_400 * 10**9, 0))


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
    for segment, is_sealed in wanted.items():
        data = segment.read_bytes()
        *whole, tail = data.split(b"\n")
        batch.append(_Contents(segment, is_sealed, *split_lines(filter(bytes.strip, whole)), tail))
        size += len(data)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _ship(store: Store, batch: list[_Contents]) -> int:
    accepted = _accepts(store, [row for part in batch for row in part.rows])
    if spans := [span for part in batch for span in part.spans]:
        store.query("store/ping")  # the tree has no limit, so spans stay in the spool while the store is down
        with opened_tree(store) as tree:
            tree.add(spans)
    refusals = 0
    for segment, is_sealed, _, rows, tail in batch:
        torn: list[bytes] = []
        readable: list[bytes] = []
        for row in () if accepted else rows:
            (torn if segments.parse_line(row) is None else readable).append(row)
        refused = _store_good_rows(store, readable)
        refusals += len(refused)
        if is_sealed:  # in a live segment, the tail is a line that is still being written
            for cause, lines in ((Cause.TORN, [*torn, tail] if tail.strip() else torn), (Cause.REFUSED, refused)):
                if lines:
                    _set_aside(store, cause, lines, segment.name, segment.stat().st_mtime_ns or time.time_ns())
            segments.remove(segment)
    return refusals


def _accepts(store: Store, rows: list[bytes]) -> bool:
    try:
        if rows:
            store.insert_rows(b"\n".join([*rows, b""]))
    except QueryFailed as error:
        if error.code not in _BAD_ROW_CODES:
            raise
        return False
    return True


def _store_good_rows(store: Store, rows: list[bytes]) -> list[bytes]:
    """Store what can be stored, and return the rest."""
    return list(send_or_bisect(deque([rows]), partial(_accepts, store)))


def _set_aside(store: Store, cause: Cause, lines: list[bytes], file_name: str, written_ns: int) -> None:
    """Keep bad lines in a file for a person to look at, and store a loss for each."""
    folder = store.location.spool / segments.SET_ASIDE_FOLDER
    write_private(folder / f"{cause}-{file_name}", b"\n".join([*lines, b""]))
    losses = []
    for number, line in enumerate(lines):
        row = segments.parse_line(line) or {}
        if type(time_ns := row.get("time_ns")) is not int or not 0 < time_ns < END_OF_TIME_NS:
            time_ns = written_ns
        pair = found_pair(row.get("user_id"), row.get("character_id"), Limits())
        loss = Loss(cause=cause, pair=pair, first_ns=time_ns, last_ns=time_ns)
        losses.append(loss.line(digest(file_name, cause, str(number))))
    store.insert_rows(b"".join(losses))
    report(f"A {cause} record was counted and set aside in {folder}")
