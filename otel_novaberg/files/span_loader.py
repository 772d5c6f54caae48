"""Puts the agents' spans of an import into the span tree, and the rows that come of them into the store."""

import json
from collections.abc import Sequence

from otel_novaberg.files.loader import ImportSummary, RowLoader, incoming
from otel_novaberg.spool.delivery import ship_spans
from otel_novaberg.store.rows import from_row
from otel_novaberg.store.store import Store
from otel_novaberg.traces.span import WORK, Span

_BATCH_SPANS = 10_000


class SpanLoader:
    """Stores spans in batches, so that other processes can ship in between. *summary* is complete after `finish`."""

    def __init__(self, store: Store, summary: ImportSummary, rows: RowLoader) -> None:
        self._store = store
        self._summary = summary
        self._rows = rows
        self._batch: dict[tuple[str, str], Span] = {}

    def add(self, spans: Sequence[Span]) -> None:
        for span in spans:
            if len(self._batch) >= _BATCH_SPANS:
                self._ship(release=False)
            self._summary.duplicates += (span.trace_id, span.span_id) in self._batch and span.role in WORK
            self._batch[span.trace_id, span.span_id] = span

    def finish(self) -> None:
        """Store what is left, also where the spans above it were in none of the files."""
        if self._batch:
            self._ship(release=True)

    def _ship(self, *, release: bool) -> None:
        spans, self._batch = list(self._batch.values()), {}
        erased = ship_spans(self._store, spans, release=release, insert_new=self._insert_unless_stored)
        self._summary.erased += erased

    def _insert_unless_stored(self, lines: bytes) -> None:
        for line in lines.splitlines():
            self._rows.add(incoming(*from_row(json.loads(line))))
        self._rows.flush()
