"""The rule that says whose a span is. It reads the span and those above it, and never a sibling."""

from copy import copy

import msgspec

from otel_novaberg.model.record import PAIR_TYPES, Pair, ThreadPair, UserPair
from otel_novaberg.traces.span import Span


class SpanOwner(msgspec.Struct, kw_only=True, gc=False):
    """The pair, turn and agent that a span and its ancestors give. Start with `above`, and descend by `below`."""

    turn_id: str  # the trace's id, until a span begins a turn
    began_by: str = ""  # the id of that span
    is_given_turn: bool = False  # it is a running turn of ours, which closes itself
    given_pair: Pair | None = None
    user: str = ""  # the nearest
    conversation: str = ""  # the outermost, as a subagent may have one of its own
    character: str = ""  # the outermost named agent
    agent: str = ""  # the nearest
    node: str = ""
    erased: dict[str, int] = {}
    reaches_root: bool  # no span above is still to come
    is_final: bool  # nor does one still run

    @classmethod
    def above(cls, top: Span) -> "SpanOwner":
        """Return what holds above the topmost span that is known."""
        return cls(turn_id=top.trace_id, reaches_root=not top.parent_id, is_final=not top.parent_id)

    def below(self, span: Span) -> "SpanOwner":
        """Return the owner of *span*, whose parent has this one."""
        owner = copy(self)
        owner.is_final &= span.end_ns is not None
        if span.user or span.erased:
            if span.erased or self.user not in ("", span.user):
                owner.conversation = ""  # it is another user's
            owner.user, owner.given_pair, owner.erased = span.user, None, span.erased
        owner.conversation = owner.conversation or span.conversation
        if span.agent:
            owner.character, owner.agent, owner.node = self.character or span.agent, span.agent, span.node
        if given := span.given:
            owner.conversation = given.conversation_id or owner.conversation
            owner.node = owner.node if owner.agent else given.node
            if given.pair:
                owner.given_pair, owner.erased = PAIR_TYPES[given.id_source](*given.pair), {}
            if given.turn_id and given.turn_id != self.turn_id:
                owner.turn_id, owner.began_by = given.turn_id, span.span_id
            owner.is_given_turn |= bool(given.turn_id)
        if span.may_begin_turn and not (owner.began_by or owner.is_given_turn):
            owner.began_by = span.span_id
            owner.turn_id = f"{span.trace_id}-{span.span_id}" if span.parent_id else span.trace_id
        return owner

    def pair(self, default_character: str) -> Pair | None:
        """Return the pair, or None for nobody. Where no span names a user, the conversation stands in."""
        if self.given_pair:
            return self.given_pair
        if self.user:
            return UserPair(self.user, self.character or default_character)
        return ThreadPair(self.conversation, self.character or default_character) if self.conversation else None

    @property
    def is_known(self) -> bool:
        """Whether the spans that are still to come, or to end, are unlikely to change the pair."""
        return self.is_final or bool(self.given_pair or (self.user and (self.character or self.reaches_root)))
