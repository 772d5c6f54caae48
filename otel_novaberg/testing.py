"""Assert on your own nodes' decisions and calls, without a store."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import Kind, Record, Stamp
from otel_novaberg.model.settings import Settings
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.loading import ProfileSource, load_profile, with_actions
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.emitter import SpanEmitter, StartedSpan
from otel_novaberg.store.rows import from_row
from otel_novaberg.traces.span import Span
from otel_novaberg.traces.tree import SpanTree, now_seconds
from otel_novaberg.traces.walk import Walk

__all__ = ["CapturedLog", "capture"]


class _InMemoryEmitter(SpanEmitter):
    def __init__(self) -> None:
        super().__init__(None, None)
        self.ended: list[Record] = []
        self.spans: list[Span] = []

    def store(self, stamp: Stamp, record: Record) -> None:
        self.ended.append(record)

    def store_span(self, span: Span) -> None:
        self.spans.append(span)

    def end(self, started: StartedSpan, record: Record, time_ns: int) -> None:
        self.ended.append(record)


def _records_of(spans: list[Span]) -> list[Record]:
    with closing(SpanTree(None)) as tree:
        tree.add(spans)
        Walk(tree, lambda _: {}, now_seconds(), release=True).run()
        rows = [from_row(json.loads(line)) for lines, _ in tree.unsent() for line in lines.splitlines()]
    return [record for stamp, record in sorted(rows, key=lambda row: row[0].time_ns + (row[0].duration_ns or 0))]


class CapturedLog(PipelineLog):
    """A `PipelineLog` that keeps its records in memory, in the order in which they ended."""

    def __init__(self, settings: Settings, profile: ProfileSource) -> None:
        self._emitter = _InMemoryEmitter()
        super().__init__(Runtime(settings, load_profile(profile), self._emitter))

    @property
    def records(self) -> list[Record]:
        """The decisions and the log entries. Those that come from other instrumentations' spans are last."""
        return self._of(Kind.DECISION, Kind.LOG)

    @property
    def calls(self) -> list[Record]:
        """The calls of tools and models, each with its name as its `step`. A call that waited is there twice."""
        return self._of(Kind.TOOL, Kind.MODEL)

    def decisions(self, node: str | None = None) -> list[Record]:
        """Return the decisions of *node*, under any of its names, or of all nodes."""
        wanted = node and self.runtime.profile.canonical_node(node)
        return [record for record in self.records if record.kind is Kind.DECISION and wanted in (None, record.node)]

    def _of(self, *kinds: Kind) -> list[Record]:
        return [record for record in self._emitter.ended + _records_of(self._emitter.spans) if record.kind in kinds]


@contextmanager
def capture(
    profile: ProfileSource = GENERIC, *, capture_content: bool = False, actions: Mapping[str, Action] | None = None
) -> Iterator[CapturedLog]:
    """Give a log that sends nothing anywhere. Its steering is neutral, and its search is `unavailable`."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.load(store="none", spool=Path(folder), capture_content=capture_content)
        with CapturedLog(settings, with_actions(load_profile(profile), actions)) as log:
            yield log
