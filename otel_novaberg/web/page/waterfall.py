"""Arranges the spans of a turn: each under its parent, and placed in time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

from otel_novaberg.store.connection import Row
from otel_novaberg.web.page.charts import Scale, round_steps


@dataclass(frozen=True, kw_only=True)
class Bar:
    span: Row
    depth: int
    start_ms: float
    left: float
    width: float | None  # a log entry is a moment, and has none


@dataclass(frozen=True, kw_only=True)
class Waterfall:
    bars: list[Bar]
    ticks: list[tuple[float, float]]  # place and milliseconds


def waterfall(spans: Sequence[Row]) -> Waterfall:
    """*spans* are in order of time. One whose parent is not among them stands at the top level."""
    starts = [(span["time"] - spans[0]["time"]).total_seconds() * 1000 for span in spans]
    lengths = [(span["duration_ns"] or 0) / 1e6 for span in spans]
    length_ms = max(map(add, starts, lengths), default=0)
    scale = Scale(0, length_ms)
    bars = [
        Bar(
            span=spans[index],
            depth=depth,
            start_ms=starts[index],
            left=scale(starts[index]),
            width=None if spans[index]["duration_ns"] is None else scale(lengths[index]),
        )
        for index, depth in _depth_first(spans)
    ]
    return Waterfall(bars=bars, ticks=[(scale(step), step) for step in round_steps(length_ms)])


def _depth_first(spans: Sequence[Row]) -> list[tuple[int, int]]:
    ids = {span["span_id"] for span in spans}
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for index, span in enumerate(spans):
        children[span["parent_span_id"] if span["parent_span_id"] in ids else None].append(index)
    depths: dict[int, int] = {}
    # Spans from elsewhere may name each other as parents; no root leads to those, so each span is tried too.
    waiting = [(index, 0) for index in reversed([*children[None], *range(len(spans))])]
    while waiting:
        index, depth = waiting.pop()
        if index not in depths:
            depths[index] = depth
            waiting += [(child, depth + 1) for child in reversed(children.pop(spans[index]["span_id"], []))]
    return list(depths.items())
