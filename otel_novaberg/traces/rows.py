"""Makes the rows of spans, on a walk down their tree: enter a `SpanVisit`, visit the children, and then leave it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import (
    NOBODY,
    TOKEN_COUNTS,
    TOOL,
    TOOL_ERROR,
    Art,
    CallStatus,
    Kind,
    NotRun,
    Outcome,
    Pair,
    id_source,
)
from otel_novaberg.support.times import TICK_NS, duration_ns
from otel_novaberg.traces.owner import SpanOwner
from otel_novaberg.traces.span import CALLS, WORK, ReportedCall, Role, Span
from otel_novaberg.traces.tool_requests import RequestMatcher, SpanCall

Row = dict[str, Any]

_MAX_CHOSEN = 1000
_MAX_TOKENS = 2**32 - 1
_TOKENS = ("input_tokens", "output_tokens")
_SHARED_FIELDS = ("service", "profile", "labels", "side", "origin", "evidence")  # a derived row has them from its span
_ENDINGS: dict[CallStatus, Row] = {  # of a call that has no span
    CallStatus.WAITING: {"outcome": Outcome.INTERRUPTED},
    CallStatus.NOT_RUN: {"reason": NotRun.REJECTED},
    CallStatus.FAILED: {"outcome": Outcome.FAILED, "reason": TOOL_ERROR, "error_type": TOOL_ERROR},
}


class SpanVisit:
    """A span with its owner, and with what the spans below it have told so far."""

    def __init__(self, span: Span, parent: "SpanVisit | None", *, is_whole: bool = False) -> None:
        """Enter *span*. *is_whole* says that it is over, and that the walk will visit all spans below it."""
        self.span, self.parent = span, parent
        self.owner: SpanOwner = (parent.owner if parent else SpanOwner.above(span)).below(span)
        self.pair: Pair | None = self.owner.pair(span.default_character)
        self.has_rows = True  # unless they wait for their owner, or are erased
        self.begins_turn = self.owner.began_by == span.span_id
        # A call that is a turn by itself still answers what the model beside it asked for.
        self.keeps_requests = parent is None or (self.begins_turn and span.role not in CALLS)
        self._requests: RequestMatcher[SpanVisit] = (
            parent._requests if parent and not self.keeps_requests else RequestMatcher(sees_all=is_whole)
        )
        self._outer: SpanVisit | None = parent and (parent._outer if parent.span.role is Role.OTHER else parent)
        self._agent: SpanVisit | None = self if span.role is Role.AGENT else parent and parent._agent
        self._chosen: list[str] = []
        self._tokens: Counter[str] = Counter()
        self._failed_within: list[bool] = []  # for each span of the same call below this one, as they ended
        self._added: Row = {}  # what other spans of the same call tell
        self.is_duplicate = False  # another span, which is not above it, stands for its call
        self._work: dict[Pair | None, SpanVisit] = {}  # each pair's first work at or below this span in this turn

    def leave(self) -> list[Row]:
        """Return the rows of the span. Call it after all its children were left."""
        rows: list[Row] = []
        if self.span.role in WORK and self.span.row and not (self.is_duplicate or self._repeats_a_call()):
            own_rows = list(self._rows_of_work())  # a span without rows still counts for its agent and its request
            if self.has_rows:
                rows, self._work[self.pair] = own_rows, self
        elif self.span.role is Role.RECORDED and self.span.name and self.span.end_ns is not None:
            # Our own hook has made the row of this call, so the model's request for it needs none.
            self._requests.answer(self._call(ReportedCall("", self.span.name)), CallStatus.OK)
        if self.keeps_requests:
            rows += [
                asker._row_of_request(call, CallStatus.UNKNOWN, call.stored_id)
                for call, asker in self._requests.unanswered()
                if asker.has_rows
            ]
        rows += self._frames()
        if self.parent and self.parent.owner.turn_id == self.owner.turn_id:
            for pair, work in self._work.items():
                self.parent._work.setdefault(pair, work)
        return rows

    def add(self, row: Row) -> None:
        """Take the *row* of another span of this call. It fills in what this span does not tell."""
        self._added |= {name: row[name] for name in ("provider", "about") if name in row}
        for name in filter(row.__contains__, TOKEN_COUNTS):
            self._added[name] = min(self._added.get(name, 0) + row[name], _MAX_TOKENS)

    @property
    def _closes_turn(self) -> bool:
        return (self.begins_turn or self.parent is None) and not self.owner.is_given_turn

    def _repeats_a_call(self) -> bool:
        """Whether this span duplicates the call of the span around it. An inner span that failed keeps its row."""
        span, outer = self.span, self._outer
        if span.role not in CALLS:
            return False
        has_failed = span.row.get("outcome") == Outcome.FAILED
        is_inner = outer and (outer.span.role, outer.pair) == (span.role, self.pair)
        if outer and is_inner and (span.role is Role.MODEL or outer.span.name == span.name):
            outer._failed_within.append(has_failed)
            if not has_failed:
                outer.add(self._added | span.row)
            return not has_failed
        return has_failed and any(self._failed_within)

    def _rows_of_work(self) -> Iterator[Row]:
        span = self.span
        for number, told in enumerate(span.verdicts):
            call, status = self._call(told, number), told.status or CallStatus.UNKNOWN
            yield self._row_of_request(call, status, self._requests.answer(call, status) or call.stored_id)
        if span.role is Role.AGENT:
            yield self._row(span.row | self._decision())
            return
        # An agent that serves several users must not be shown one user's choices, nor stand in for them.
        agent = self._agent if self._agent and self._agent.pair == self.pair else None
        row, call_id = self._added | span.row, ""
        if span.role is Role.TOOL:
            if row["status"] == CallStatus.OK and self._failed_within[-1:] == [True]:
                row["status"] = CallStatus.UNKNOWN  # it may only have passed the error on, as the text of its result
            if span.is_hand_off:
                row["step"] = self._requests.name_of_hand_off(self.pair, span.name)
            call = self._call(ReportedCall(span.call_id, row.get("step", ""), about=row.get("about", ())))
            call_id = self._requests.answer(call, CallStatus(row["status"]))
            row |= {"about": call.about} if call.about else {}
        else:
            for number, told in enumerate(span.asked_for):
                self._requests.ask(self._call(told, number), self)
            chooser = agent or self
            chooser._chosen += span.chose[: _MAX_CHOSEN + 1 - len(chooser._chosen)]
            chooser._tokens.update({name: row[name] for name in _TOKENS if name in row})
        yield self._row(row, node=self.owner.node, call_id=call_id)
        if not (agent or (span.given and span.given.node)):
            # A turn is made of its nodes' decisions, so a call that no agent's span lies over is a node itself.
            node = {"kind": Kind.DECISION, "art": Art.SWITCH, "outcome": Outcome.DECIDED, "node": span.role}
            yield self._row(self._shared() | node | self._decision(), step=span.role, span_id=self._derived_id("node"))

    def _decision(self) -> Row:
        """Return what an agent chose and spent, through the models below it."""
        row: Row = {name: min(count, _MAX_TOKENS) for name, count in self._tokens.items()}
        if self._chosen:
            row["choice"] = {TOOL: self._chosen[:_MAX_CHOSEN]}
        if len(self._chosen) > _MAX_CHOSEN:
            row["cut"] = 1
        return row | ({"closes_turn": True} if self._closes_turn else {})

    def _frames(self) -> Iterator[Row]:
        """Yield a row for each pair that worked under a workflow, or under the span that began the turn."""
        span = self.span
        if span.end_ns is None or not (span.role is Role.WORKFLOW or self._closes_turn):
            return
        is_taken = span.role in (*WORK, Role.RECORDED)  # its id is that of another row
        for number, (pair, work) in enumerate(self._work.items()):
            if work is self:
                continue
            # How the span failed is told only to the user that it names.
            is_own = not is_taken and span.row and self.owner.user == work.owner.user
            fields = span.row if is_own else work._shared() | {"kind": Kind.TURN}
            span_id = self._derived_id(*(pair or ("",))) if is_taken or number else span.span_id
            yield self._row(fields, whose=work, span_id=span_id, closes_turn=self._closes_turn)

    def _call(self, told: ReportedCall, number: int = 0) -> SpanCall:
        within = self.owner.conversation or self.span.trace_id.lstrip("0")
        place = f"{self.span.span_id}.{number}"
        return SpanCall(
            pair=self.pair,
            tool=told.tool,
            id=told.id,
            within=within,
            place=place,
            start_ns=self.span.start_ns,
            about=told.about,
        )

    def _row_of_request(self, call: SpanCall, status: CallStatus, call_id: str) -> Row:
        """Return a row for a call that has no span. It lies at the end of this span, which tells of it."""
        span = self.span
        return self._row(
            self._shared() | {"kind": Kind.TOOL, "step": call.tool, "status": status} | _ENDINGS.get(status, {}),
            node=self.owner.node,
            call_id=call_id,
            about=call.about,
            span_id=self._derived_id(call.stored_id),
            parent_span_id=span.span_id,
            time_ns=max((span.end_ns or 0) - TICK_NS, span.start_ns),
            duration_ns=None,
        )

    def _row(self, fields: Row, whose: "SpanVisit | None" = None, **changes: object) -> Row:
        span, owner, pair = self.span, (whose or self).owner, (whose or self).pair
        user_id, character_id = pair or ("", "")
        added = {
            "time_ns": span.start_ns,
            "trace_id": span.trace_id,
            "span_id": span.span_id,
            "parent_span_id": span.parent_id,
            "duration_ns": duration_ns(span.start_ns, span.end_ns or 0),
            "user_id": user_id,
            "character_id": character_id,
            "id_source": id_source(pair) if pair or owner.is_given_turn else NOBODY,
            "turn_id": owner.turn_id,
            "conversation_id": owner.conversation,
            "agent": self.owner.agent,
            **changes,
        }
        return {name: value for name, value in added.items() if value} | fields

    def _shared(self) -> Row:
        return {name: self.span.row[name] for name in _SHARED_FIELDS if name in self.span.row}

    def _derived_id(self, *what: str) -> str:
        """Return a span id that is the same whenever this span is delivered."""
        return digest(self.span.span_id.lstrip("0"), *what)
