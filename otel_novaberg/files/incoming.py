"""A row on its way from a file into the store."""

import msgspec

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Art, Kind, Origin, Pair, Record, Stamp
from otel_novaberg.store.rows import to_line


class Incoming(msgspec.Struct, frozen=True, gc=False):
    """A batch holds tens of thousands, so they are kept out of the garbage collector's way."""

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
        expires=record.kind in (Kind.DECISION, Kind.LOG) and record.art is not Art.TURN_ROH,
        entry_key=record.entry_key if record.origin is Origin.IMPORT else "",
        turn_id=record.turn_id,
    )
