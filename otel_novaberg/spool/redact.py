"""Takes a pair or a turn out of a spool. Lines are overwritten in place, so that a running writer can go on."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.spool import segments
from otel_novaberg.traces.span import Span, is_span_line, split_lines

_NAMES_A_PAIR = re.compile(rb'"user_id": ?("(?:[^"\\]|\\.)*"), ?"character_id": ?("(?:[^"\\]|\\.)*")')


def redact(spool: Path, matches: Callable[[bytes], bool]) -> int:
    """Overwrite each line that *matches* with newlines, and return their number. The caller holds the ship lock."""
    for draft in [*spool.glob(".*.draft"), *(spool / segments.SET_ASIDE_FOLDER).glob(".*.draft")]:
        draft.unlink()  # left by a shipper that was killed
    lines = 0
    for segment in segments.segments_in(spool):
        lines += _redact_file(segment, matches, with_tail=segments.is_sealed(segment))
    for path in segments.set_aside_in(spool):
        lines += _redact_file(path, matches, with_tail=True)
        if not path.read_bytes().strip():
            path.unlink()
    return lines


def move_spans(spool: Path, keep: Callable[[list[Span]], None]) -> None:
    """Hand the spans in the spool to *keep*, and then overwrite their lines. The caller holds the ship lock."""
    for segment in segments.segments_in(spool):
        lines = [line for line in segment.read_bytes().split(b"\n")[:-1] if is_span_line(line)]
        spans, damaged = split_lines(lines)
        keep(spans)
        _redact_file(segment, set(lines).difference(damaged).__contains__, with_tail=False)


def _redact_file(path: Path, matches: Callable[[bytes], bool], *, with_tail: bool) -> int:
    before = path.stat()
    redacted = offset = 0
    with path.open("r+b") as file:
        lines = file.read().split(b"\n")
        for line in lines if with_tail else lines[:-1]:
            if line.strip() and matches(line):
                file.seek(offset)
                file.write(b"\n" * len(line))
                redacted += 1
            offset += len(line) + 1
        if redacted:
            file.flush()
            os.fsync(file.fileno())
            # The time is restored, because a loss from this file may be dated by it.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return redacted


def may_be_of_pair(pair: Pair, turn_ids: frozenset[str], until_ns: int | None, line: bytes) -> bool:
    """Whether *line* may be the pair's, dated up to *until_ns*. One without a pair is, if it is in *turn_ids*."""
    if (row := segments.parse_line(line)) is None:
        return not _names_other_pairs_alone(line, pair)
    if is_span_line(line):
        return not split_lines([line])[0]  # a span that cannot be read can never be told to be another's
    if until_ns and isinstance(time_ns := row.get("time_ns"), int) and time_ns > until_ns:
        return False
    if row.get("user_id"):
        return (row["user_id"], row.get("character_id") or pair.character_id) == pair
    return _turn_of(row) in turn_ids


def may_be_of_turn(turn_id: str, pair: Pair | None, line: bytes) -> bool:
    if (row := segments.parse_line(line)) is not None:
        return _turn_of(row) == turn_id and (row.get("user_id", ""), row.get("character_id", "")) == (pair or NO_PAIR)
    return json.dumps(turn_id, ensure_ascii=False).encode() in line and not _names_other_pairs_alone(line, pair)


def _turn_of(row: dict[str, object]) -> str | None:
    attributes = row.get("attributes")  # of a span that waits for OTLP
    turn_id = attributes.get("novaberg.turn_id") if isinstance(attributes, dict) else row.get("turn_id")
    return turn_id if isinstance(turn_id, str) else None


def _names_other_pairs_alone(damaged: bytes, pair: Pair | None) -> bool:
    try:
        owners = [tuple(map(json.loads, ids)) for ids in _NAMES_A_PAIR.findall(damaged)]
    except ValueError:
        return False
    return bool(owners) and pair not in owners
