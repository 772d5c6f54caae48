"""Keeps the running turn and node in OpenTelemetry's context, so that a record finds them wherever it is made."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN_CONTEXT, SpanContext

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Kind, Pair, Record
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.support.ids import checked_pair

_KEY = context.create_key("otel-novaberg-record-context")


@dataclass(kw_only=True, slots=True)
class Turn:
    """A turn while it runs."""

    turn_id: str = ""
    pair: Pair | None = None
    conversation_id: str = ""
    labels: Mapping[str, object] = field(default_factory=dict)
    offset_ns: int = 0  # added to the clock, where the host has dated the turn with `at`
    ended: bool = False
    # What steering has recorded in this turn, so that it does so once: each rule's draw, and that it had no rules.
    draws: dict[str, Any] = field(default_factory=dict)
    ran_unsteered: bool = False
    # The records of its actions and of the tools that they require, for the rules and the guard.
    calls: list[Record] = field(default_factory=list)
    began_here: bool = False  # its id is of our making, so no other process has calls of it
    is_resumed: bool = False
    was_corrected: bool = False  # the guard has sent its last reply back to the model
    # Fills in what is missing when a record needs it. A graph's state may name it only after a node has run.
    complete: Callable[["Turn"], None] | None = None

    def identity(self) -> tuple[str, Pair | None]:
        """Return the id and the pair. A turn that nobody has named gets a random id."""
        if self.complete:
            self.complete(self)
        if not self.turn_id:
            self.turn_id, self.began_here = os.urandom(16).hex(), True
        return self.turn_id, self.pair

    def meant_by(self, pair: Pair | None) -> Pair | None:
        """Return the turn's own pair for its two ids, else *pair*. So ids from a visitor's run never name a user."""
        if self.complete:
            self.complete(self)
        return self.pair if pair == self.pair else pair

    def share_calls_with(self, outer: "Turn") -> None:
        """Let a turn that runs within *outer*, and may be the same one, see its calls and add to them."""
        self.calls, self.is_resumed = outer.calls, self.is_resumed or outer.is_resumed
        self.began_here = outer.began_here and self.turn_id == outer.turn_id


@dataclass(kw_only=True, slots=True)
class Rerun:
    """Spots the records that a node repeats when it is resumed, since a paused node runs again from its start."""

    earlier: Counter[str] = field(default_factory=Counter)
    seen: list[str] = field(default_factory=list)

    def repeats(self, record_digest: str) -> bool:
        self.seen.append(record_digest)
        self.earlier[record_digest] -= 1
        return self.earlier[record_digest] >= 0


@dataclass(kw_only=True, slots=True)
class RecordContext:
    """What a record takes from the place where it is made: the turn, the profile and the running node."""

    turn: Turn
    builder: RecordBuilder
    owner: object  # the recorder that the builder belongs to
    step: str = ""
    agent: str = ""
    rerun: Rerun | None = None
    labels: dict[str, str] = field(default_factory=dict)  # what a node adds to its own records
    ids: SpanContext = INVALID_SPAN_CONTEXT  # of our span that is running here
    # The calls that an integration is recording here right now. Another instrumentor's spans would repeat them.
    open_calls: list[tuple[Kind, str]] = field(default_factory=list)
    followed_scope: str = ""  # the tracer of a framework whose run we follow here, so that all its spans repeat ours

    def apart(self, open_calls: list[tuple[Kind, str]]) -> "RecordContext":
        """Return a copy with its own *open_calls*, so that calls in parallel do not see each other's."""
        return RecordContext(
            turn=self.turn,
            builder=self.builder,
            owner=self.owner,
            step=self.step,
            agent=self.agent,
            rerun=self.rerun,
            labels=self.labels,
            ids=self.ids,
            open_calls=open_calls,
        )


class attached:
    """Makes a context the current one for a block. It is a class, because `contextmanager` is slower."""

    def __init__(self, inside: Context) -> None:
        self._inside = inside

    def __enter__(self) -> None:
        self._token = context.attach(self._inside)

    def __exit__(self, *_: object) -> None:
        context.detach(self._token)


def current_record_context() -> RecordContext | None:
    return cast(RecordContext | None, context.get_value(_KEY))


def running_turn() -> Turn | None:
    """Return the current turn, or None once it has ended: a task may outlive its turn and then serve someone else."""
    where = current_record_context()
    return where.turn if where and not where.turn.ended else None


def running_pair() -> Pair | None:
    return turn.identity()[1] if (turn := running_turn()) else None


def running_id(pair: Pair | None) -> str:
    """Return the id of the running turn, unless it is another pair's."""
    turn = running_turn()
    return turn.identity()[0] if turn and pair in (None, running_pair()) else ""


def named_pair(given: object, limits: Limits) -> Pair | None:
    """Return the pair that a caller gave, checked, or None if they gave none."""
    if given is None:
        return None
    pair = checked_pair(given, limits)
    return turn.meant_by(pair) if (turn := running_turn()) else pair


def pair_or_running(pair: object, limits: Limits) -> Pair:
    """Return *pair*, checked, or else that of the running turn."""
    if found := named_pair(pair, limits) or running_pair():
        return found
    where = "The running turn has no pair" if running_turn() else "No turn is running"
    raise UsageError(f"{where}, so pass pair=(user_id, character_id).")


def parent_ids() -> SpanContext:
    """Return the ids of the span that a new one of ours goes under: ours if one is running, else the host's."""
    where = current_record_context()
    if where and not where.turn.ended and where.ids.is_valid:
        return where.ids
    return trace.get_current_span().get_span_context()


def otel_context_for(where: RecordContext, outer: Context | None = None) -> Context:
    """Return the context in which *where* is running.

    The current span stays the host's. Under one of ours, its spans would have a parent that its backend never gets.
    """
    return context.set_value(_KEY, where, outer)
