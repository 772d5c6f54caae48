"""Puts the agents' spans of an import into the span tree, and counts the rows that come of them."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime

from otel_novaberg.files.loader import ImportSummary, RowLoader, incoming
from otel_novaberg.spool.delivery import ship_spans
from otel_novaberg.store.rows import from_row
from otel_novaberg.store.store import Store
from otel_novaberg.traces.span import WORK, Span

_BATCH_SPANS = 10_000


class SpanLoader:
    """Stores spans in batches, so that other processes can ship in between. *summary* is complete after `finish`."""

    def __init__(self, store: Store, summary: ImportSummary, due_before: Callable[[], datetime]) -> None:
        self._store = store
        self._summary = summary
        self._due_before = due_before
        self._batch: dict[tuple[str, str], Span] = {}
        self._has_spans = False

    def add(self, spans: Sequence[Span]) -> None:
        for span in spans:
            if len(self._batch) >= _BATCH_SPANS:
                self._ship(release=False)
            self._summary.duplicates += (span.trace_id, span.span_id) in self._batch and span.role in WORK
            self._batch[span.trace_id, span.span_id] = span
            self._has_spans = True

    def finish(self) -> None:
        """Store what is left, also where the spans above it were in none of the files."""
        if self._has_spans:
            self._ship(release=True)

    def _ship(self, *, release: bool) -> None:
        spans, self._batch = list(self._batch.values()), {}
        erased = ship_spans(self._store, spans, release=release, insert_new=self._insert_unless_stored)
        self._summary.erased += erased

    def _insert_unless_stored(self, lines: bytes) -> None:
        loader = RowLoader(self._store, self._summary, due_before=self._due_before())
        for line in lines.splitlines():
            loader.add(incoming(*from_row(json.loads(line))))
        loader.finish()
