"""Moves the spool into the store. Any step may be repeated: a row that arrives twice counts once."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, Timeout

from otel_novaberg.export import segments
from otel_novaberg.export.losses import Cause, Loss
from otel_novaberg.model.errors import StoreUnavailable
from otel_novaberg.model.faults import report
from otel_novaberg.model.ids import digest, found_pair
from otel_novaberg.model.limits import MIB, Limits
from otel_novaberg.model.times import END_OF_TIME, unix_ns
from otel_novaberg.store import profiles
from otel_novaberg.store.connection import QueryFailed
from otel_novaberg.store.location import Location, write_private
from otel_novaberg.store.store import Store

BATCH_BYTES = 4 * MIB
WAIT_SECONDS = 60

# ClickHouse's codes for a row that it cannot parse, convert or accept. Any other error says nothing about the rows.
_BAD_ROW_CODES = frozenset({6, 25, 26, 27, 32, 33, 38, 41, 53, 69, 70, 72, 117, 130, 131, 321, 349, 407, 467, 469, 563})


class ShipperBusy(StoreUnavailable):
    """Another process is shipping this spool."""


@dataclass(frozen=True, slots=True)
class _Part:
    segment: Path
    sealed: bool
    lines: bytes
    modified_ns: int


def ship_lock(location: Location) -> BaseFileLock:
    """Whoever holds it is the only one to read or delete segments."""
    return location.lock("ship")


def drain(store: Store, *, with_live: bool = True, wait_seconds: float = WAIT_SECONDS) -> int:
    """Ship what any process has spooled, and return how many rows the store refused.

    *with_live* also sends the segments that are still being written, and leaves them in place.
    """
    spool = store.location.spool
    if not segments.segments_in(spool) and not _profile_files(spool):
        return 0
    try:
        with ship_lock(store.location).acquire(timeout=wait_seconds):
            # Listed before the profiles are, so that no sealed row arrives ahead of its profile.
            found = {segment: segments.is_sealed(segment) for segment in segments.segments_in(spool)}
            _register_profiles(store)
            wanted = {segment: sealed for segment, sealed in found.items() if sealed or with_live}
            return sum(_ship(store, batch) for batch in _batches(wanted))
    except Timeout:
        raise ShipperBusy(f"Another process is still shipping the spool of {store.location}.") from None
    except OSError as error:
        raise StoreUnavailable(f"The spool {spool} cannot be shipped: {error}") from None


def _profile_files(spool: Path) -> list[Path]:
    return list((spool / segments.PROFILES_FOLDER).glob("*.json"))


def _register_profiles(store: Store) -> None:
    for path in sorted(_profile_files(store.location.spool), key=lambda path: path.stat().st_mtime_ns):
        try:
            profiles.register(store, path.read_text(encoding="utf-8"))
        except ValueError as error:
            report("A profile in the spool is damaged; its turns are judged by the profile used last", error)
        path.unlink()


def _batches(wanted: dict[Path, bool]) -> Iterator[list[_Part]]:
    batch: list[_Part] = []
    size = 0
    for segment, sealed in wanted.items():
        lines = segment.read_bytes()
        batch.append(_Part(segment, sealed, lines, segment.stat().st_mtime_ns))
        size += len(lines)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _ship(store: Store, batch: list[_Part]) -> int:
    whole = [part.lines[: part.lines.rfind(b"\n") + 1] for part in batch]
    accepted = _accepts(store, b"".join(whole))
    refusals = 0
    for part, lines in zip(batch, whole, strict=True):
        refused = [] if accepted else _refused_among(store, lines.split(b"\n"))
        # In a live segment, a tail is a line that is still being written.
        if part.sealed:
            tail = part.lines[len(lines) :]
            _set_aside(store, part, {Cause.REFUSED: refused, Cause.TORN: [tail] if tail.strip() else []})
            segments.remove(part.segment)
        refusals += sum(_parsed(line) is not None for line in refused)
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


def _refused_among(store: Store, lines: list[bytes]) -> list[bytes]:
    """Store the good lines, and return the others. Those that are no JSON need no trip to the store."""
    readable: list[bytes] = []
    unreadable: list[bytes] = []
    for line in lines:
        if line.strip():
            (unreadable if _parsed(line) is None else readable).append(line)
    return unreadable + _by_halves(store, readable)


def _by_halves(store: Store, lines: list[bytes]) -> list[bytes]:
    if _accepts(store, b"\n".join(lines)):
        return []
    middle = len(lines) // 2
    return _by_halves(store, lines[:middle]) + _by_halves(store, lines[middle:]) if middle else lines


def _set_aside(store: Store, part: _Part, by_cause: dict[Cause, list[bytes]]) -> None:
    if not (kept := [line for lines in by_cause.values() for line in lines]):
        return
    folder = store.location.spool / segments.SET_ASIDE_FOLDER
    write_private(folder / part.segment.name, b"\n".join(kept) + b"\n")
    store.insert_rows(
        b"".join(
            _loss_of(line, cause, part).line(digest(part.segment.name, cause, str(number)))
            for cause, lines in by_cause.items()
            for number, line in enumerate(lines)
        )
    )
    report(f"A torn or refused record was counted and set aside in {folder}")


def _loss_of(line: bytes, cause: Cause, part: _Part) -> Loss:
    row = _parsed(line) or {}
    time_ns = row.get("time_ns")
    if type(time_ns) is not int or not 0 < time_ns < unix_ns(END_OF_TIME):
        time_ns = part.modified_ns or time.time_ns()
    pair = found_pair(row.get("user_id"), row.get("character_id"), Limits())
    return Loss(cause=cause, pair=pair, first_ns=time_ns, last_ns=time_ns)


def _parsed(line: bytes) -> dict[str, object] | None:
    try:
        row = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
