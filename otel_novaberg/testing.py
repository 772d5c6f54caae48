"""Assert on your own nodes' decisions, without a store."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.record import Kind, Record, Stamp
from otel_novaberg.model.settings import Settings
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.loading import ProfileSource, load_profile
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.emitter import SpanEmitter, StartedSpan

__all__ = ["CapturedLog", "capture"]


class _InMemoryEmitter(SpanEmitter):
    def __init__(self) -> None:
        super().__init__(None, None)
        self.ended: list[Record] = []

    def store(self, stamp: Stamp, record: Record) -> None:
        self.ended.append(record)

    def end(self, started: StartedSpan, record: Record, time_ns: int) -> None:
        self.ended.append(record)


class CapturedLog(PipelineLog):
    """A `PipelineLog` that keeps its records in memory, in the order in which they ended."""

    def __init__(self, settings: Settings, profile: ProfileSource) -> None:
        self._emitter = _InMemoryEmitter()
        super().__init__(Runtime(settings, load_profile(profile), self._emitter))

    @property
    def records(self) -> list[Record]:
        """The decisions and the log entries."""
        return [record for record in self._emitter.ended if record.kind in (Kind.DECISION, Kind.LOG)]

    def decisions(self, node: str | None = None) -> list[Record]:
        """Return the decisions of *node*, under any of its names, or of all nodes."""
        wanted = node and self.runtime.profile.canonical_node(node)
        return [record for record in self.records if record.kind is Kind.DECISION and wanted in (None, record.node)]


@contextmanager
def capture(profile: ProfileSource = GENERIC, *, capture_content: bool = False) -> Iterator[CapturedLog]:
    """Give a log that sends nothing anywhere. Its steering is neutral, and its search is `unavailable`."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.load(store="none", spool=Path(folder), capture_content=capture_content)
        with CapturedLog(settings, profile) as log:
            yield log
