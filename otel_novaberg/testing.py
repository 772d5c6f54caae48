"""Assert on your own nodes' decisions and calls, without a store."""

import json
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from otel_novaberg.actions.calls import Call, current
from otel_novaberg.actions.history import CallHistory, Intent, Stage
from otel_novaberg.actions.subjects import subject_key, subject_keys
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import CallStatus, Kind, Pair, Record, Stamp, id_source, may_read, member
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


class _InMemoryHistory(CallHistory):
    """Lets the rules and the guard work as they do with a store."""

    def __init__(self, emitter: _InMemoryEmitter) -> None:
        super().__init__(None, None)
        self._emitter = emitter
        self._intents: dict[tuple[str, str], Intent] = {}

    def calls(
        self,
        pair: Pair,
        tools: Collection[str],
        *,
        conversation_id: str = "",
        turn_id: str = "",
        keys: Iterable[str] = (),
    ) -> list[Call]:
        keys = set(keys)
        return current(
            Call.of(record)
            for record in self._emitter.ended.copy()
            if (record.kind, record.pair) == (Kind.TOOL, pair)
            and may_read(pair, record.id_source)
            and record.step in tools
            and conversation_id in ("", record.conversation_id)
            and turn_id in ("", record.turn_id)
            and (not keys or keys & subject_keys(record.about))
        )

    def intents(self, pair: Pair, tool: str, keys: Iterable[str]) -> list[Intent]:
        wanted = {(pair, tool, key) for key in keys}
        found = (each for each in self._intents.copy().values() if (each.pair, each.tool, each.key) in wanted)
        return [each for each in found if may_read(pair, id_source(each.pair))]

    def write(self, intents: Sequence[Intent], status: CallStatus, stage: Stage) -> None:
        self._intents |= {(each.attempt, each.key): replace(each, status=status, stage=stage) for each in intents}


class CapturedLog(PipelineLog):
    """A `PipelineLog` that keeps its records in memory, in the order in which they ended."""

    def __init__(self, settings: Settings, profile: ProfileSource, model: object = None) -> None:
        self._emitter = _InMemoryEmitter()
        super().__init__(
            Runtime(settings, load_profile(profile), self._emitter, model, _InMemoryHistory(self._emitter))
        )

    @property
    def records(self) -> list[Record]:
        """The decisions and the log entries. Those that come from other instrumentations' spans are last."""
        return self._of(Kind.DECISION, Kind.LOG)

    @property
    def calls(self) -> list[Record]:
        """The rows of the calls of tools and models, each with its name as its `step`. A call may have several."""
        return self._of(Kind.TOOL, Kind.MODEL)

    def tool_calls(self, tool: str | None = None, *, about: object = None, status: str | None = None) -> list[Call]:
        """Return each call once, with its `tool`, `about` and `status`: all, or those that have the values given."""
        wanted = None if status is None else member(CallStatus, status)
        return [
            call
            for call in current(map(Call.of, self._of(Kind.TOOL)))
            if tool in (None, call.tool)
            and wanted in (None, call.status)
            and (about is None or subject_key(str(about)) in subject_keys(call.about))
        ]

    def decisions(self, node: str | None = None) -> list[Record]:
        """Return the decisions of *node*, under any of its names, or of all nodes."""
        wanted = node and self.runtime.profile.canonical_node(node)
        return [record for record in self.records if record.kind is Kind.DECISION and wanted in (None, record.node)]

    def _of(self, *kinds: Kind) -> list[Record]:
        return [record for record in self._emitter.ended + _records_of(self._emitter.spans) if record.kind in kinds]


@contextmanager
def capture(
    profile: ProfileSource = GENERIC,
    *,
    capture_content: bool = False,
    actions: Mapping[str, Action] | None = None,
    model: object = None,
) -> Iterator[CapturedLog]:
    """Give a log that sends nothing anywhere. Rules and guard work; steering is neutral and search `unavailable`."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.load(store="none", spool=Path(folder), capture_content=capture_content)
        with CapturedLog(settings, with_actions(load_profile(profile), actions), model) as log:
            yield log
