"""Finds the model calls that two instrumentations saw, in spans of which neither lies below the other.

A framework's instrumentation may leave the current span as it is. The span of the provider's client then hangs from a
span further up, and only its time, its model and its answer show which call it is.
"""

from bisect import bisect_left
from collections.abc import Iterable

from otel_novaberg.traces.span import Role, Span
from otel_novaberg.traces.tree import Entry

_MAX_CANDIDATES = 100  # so that many calls at once cost no more for each


def find_duplicates(walk: Iterable[list[Entry]]) -> dict[int, Entry]:
    """Return the client's span of each such call, by the number of the framework's. No span is in two calls."""
    calls: list[tuple[Entry, set[str]]] = []  # each with the ids of the spans above it
    path: list[str] = []
    for entry in (entry for page in walk for entry in page):
        path[entry.depth :] = [entry.span.span_id]
        if entry.span.role is Role.MODEL and entry.span.end_ns is not None:
            calls.append((entry, set(path[:-1])))
    by_start = sorted((entry for entry, _ in calls), key=_place)
    found: dict[int, Entry] = {}
    taken: set[int] = set()
    # The call that ends first takes the span that began first. That leaves the most for calls which overlap with it.
    for outer, above in sorted(calls, key=lambda call: (call[0].span.end_ns, call[0].span.span_id)):
        start = bisect_left(by_start, (outer.span.trace_id, outer.span.start_ns, ""), key=_place)
        for inner in by_start[start : start + _MAX_CANDIDATES] if outer.number not in taken else ():
            hangs_above = inner.span.parent_id in above and inner.span.span_id not in above
            if hangs_above and inner.number not in taken and _is_same_call(outer.span, inner.span):
                found[outer.number] = inner
                taken |= {outer.number, inner.number}
                break
    return found


def _place(entry: Entry) -> tuple[str, int, str]:
    return entry.span.trace_id, entry.span.start_ns, entry.span.span_id


def _is_same_call(outer: Span, inner: Span) -> bool:
    """Whether *inner* is another instrumentation's, ends within *outer*, and agrees in all that both tell."""
    told = [(outer.row.get(name), inner.row.get(name)) for name in ("status", "input_tokens", "output_tokens")]
    told += [(outer.user, inner.user), (outer.chose, inner.chose)]
    return (
        outer.trace_id == inner.trace_id
        and "" != outer.seen_by != inner.seen_by != ""
        and (inner.end_ns or 0) <= (outer.end_ns or 0)
        and (outer.name in inner.name or inner.name in outer.name)  # one may add the version or the provider
        and all(one == other for one, other in told if one and other)
    )
