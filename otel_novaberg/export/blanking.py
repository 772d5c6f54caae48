"""Takes a pair's lines out of a spool. They are overwritten in place, so that a running writer can go on."""

import json
import os
import re
from pathlib import Path

from otel_novaberg.export import segments
from otel_novaberg.export.shipping import parsed
from otel_novaberg.model.attributes import TURN_ID
from otel_novaberg.model.record import Pair

_NAMES_A_PAIR = re.compile(rb'"user_id": ?("(?:[^"\\]|\\.)*"), ?"character_id": ?("(?:[^"\\]|\\.)*")')


def blank_pair(spool: Path, pair: Pair, turn_ids: frozenset[str]) -> int:
    """Return how many lines went. Those without a pair go if they lie in *turn_ids*. The caller holds the ship lock."""
    for draft in [*spool.glob(".*.draft"), *(spool / segments.SET_ASIDE_FOLDER).glob(".*.draft")]:
        draft.unlink()  # left by a shipper that was killed
    lines = 0
    for segment in segments.segments_in(spool):
        lines += _blank(segment, pair, turn_ids, with_tail=segments.is_sealed(segment))
    for path in segments.set_aside_in(spool):
        lines += _blank(path, pair, turn_ids, with_tail=True)
        if not path.read_bytes().strip():
            path.unlink()
    return lines


def _blank(path: Path, pair: Pair, turn_ids: frozenset[str], *, with_tail: bool) -> int:
    before = path.stat()
    blanked = offset = 0
    with path.open("r+b") as file:
        lines = file.read().split(b"\n")
        for line in lines if with_tail else lines[:-1]:
            if line.strip() and _may_be_of(line, pair, turn_ids):
                file.seek(offset)
                file.write(b"\n" * len(line))
                blanked += 1
            offset += len(line) + 1
        if blanked:
            file.flush()
            os.fsync(file.fileno())
            # The file's time dates its losses.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return blanked


def _may_be_of(line: bytes, pair: Pair, turn_ids: frozenset[str]) -> bool:
    if (row := parsed(line)) is not None:
        if row.get("user_id"):
            return (row["user_id"], row.get("character_id") or pair.character_id) == pair
        attributes = row.get("attributes")  # of a span that waits for OTLP
        turn_id = attributes.get(TURN_ID) if isinstance(attributes, dict) else row.get("turn_id")
        return isinstance(turn_id, str) and turn_id in turn_ids
    # A damaged line stays only if it names other pairs alone.
    try:
        owners = [tuple(map(json.loads, halves)) for halves in _NAMES_A_PAIR.findall(line)]
    except ValueError:
        return True
    return not owners or pair in owners
