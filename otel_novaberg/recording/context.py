"""What is running: the turn, and the node within it. It travels in OpenTelemetry's context."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import cast

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN_CONTEXT, NonRecordingSpan, SpanContext

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Pair
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.support.ids import checked_pair

_SCOPE = context.create_key("otel-novaberg-scope")


@dataclass(kw_only=True, slots=True)
class Turn:
    turn_id: str = ""
    pair: Pair | None = None
    labels: Mapping[str, object] = field(default_factory=dict)
    offset_ns: int = 0  # from the clock to the time that `at` gave
    ended: bool = False
    # A graph's state may name the turn only once a node has run, so it is asked when the first record needs it.
    complete: Callable[["Turn"], None] | None = None

    def identity(self) -> tuple[str, Pair | None]:
        if self.complete and not (self.turn_id and self.pair):
            self.complete(self)
        self.turn_id = self.turn_id or os.urandom(16).hex()
        return self.turn_id, self.pair


@dataclass(kw_only=True, slots=True)
class Rerun:
    """LangGraph runs a paused node again from its start. What it recorded the first time must not count twice."""

    earlier: Counter[str] = field(default_factory=Counter)
    seen: list[str] = field(default_factory=list)

    def repeats(self, mark: str) -> bool:
        self.seen.append(mark)
        self.earlier[mark] -= 1
        return self.earlier[mark] >= 0


@dataclass(frozen=True, kw_only=True, slots=True)
class RecordContext:
    turn: Turn
    builder: RecordBuilder
    owner: object  # the recorder that the builder belongs to
    step: str = ""
    rerun: Rerun | None = None
    labels: dict[str, str] = field(default_factory=dict)  # what a node adds to its own records


def current_record_context(within: Context | None = None) -> RecordContext | None:
    return cast(RecordContext | None, context.get_value(_SCOPE, within))


def running_turn() -> Turn | None:
    """A task that was started in a turn keeps its context, and may later serve someone else. So ended is none."""
    scope = current_record_context()
    return scope.turn if scope and not scope.turn.ended else None


def running_pair() -> Pair | None:
    return turn.identity()[1] if (turn := running_turn()) else None


def running_id(pair: Pair | None) -> str:
    """Return the id of the running turn, unless it is another pair's."""
    turn = running_turn()
    return turn.identity()[0] if turn and pair in (None, running_pair()) else ""


def pair_or_running(pair: object, limits: Limits) -> Pair:
    """Return *pair*, checked, or else that of the running turn."""
    if pair is not None:
        return checked_pair(pair, limits)
    if running := running_pair():
        return running
    where = "The running turn has no pair" if running_turn() else "No turn is running"
    raise UsageError(f"{where}, so pass pair=(user_id, character_id).")


def otel_context_for(
    scope: RecordContext, ids: SpanContext = INVALID_SPAN_CONTEXT, parent: Context | None = None
) -> Context:
    """Return the context in which *scope* is running, and the host's own spans sit under the span with these *ids*."""
    inside = context.set_value(_SCOPE, scope, parent)
    # Not a span that records: the host could end it, or add attributes that nothing masks.
    return trace.set_span_in_context(NonRecordingSpan(ids), inside) if ids.is_valid else inside
