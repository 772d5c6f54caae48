"""Makes the records of one trace, which is one turn."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from otel_novaberg.integrations.genai.mapping import Role, Step, arguments_and_result, is_hidden, parsed
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import (
    NO_DECISION,
    TOOL,
    CallStatus,
    Decision,
    Kind,
    NotRun,
    Outcome,
    Pair,
    Record,
    Stamp,
    ThreadPair,
    UserPair,
)
from otel_novaberg.recording import RecordContext, Recorder
from otel_novaberg.support.ids import found_id, found_pair
from otel_novaberg.support.times import TICK_NS

StampedRecord = tuple[Stamp, Record]

CALLS = (Role.MODEL, Role.TOOL)
_WORK = (*CALLS, Role.AGENT)
_OPEN = (CallStatus.WAITING, CallStatus.UNKNOWN)
_MAX_DEPTH = 200


@dataclass(slots=True)
class _Request:
    """A tool call that a model asked for, or that was made before we heard of its request."""

    id: str
    tool: str
    stored_id: str  # ties its rows together
    asked_in: Step | None = None
    status: CallStatus | None = None  # of its newest row


@dataclass(kw_only=True)
class Trace:
    """Holds each span until the spans above it have told whose it is. The caller holds a lock.

    *running* is the place in our own turn where the spans began, if there was one. *pair* overrides what they say.
    """

    recorder: Recorder
    pair: Pair | None = None
    running: RecordContext | None = None
    touched_at: float = 0
    steps: dict[int, Step] = field(default_factory=dict)  # by span id
    under_way: dict[int, Step] = field(default_factory=dict)  # the host's spans above them that have not ended
    held: list[Step] = field(default_factory=list)
    has_work: bool = False  # it is an agent's trace, and not just any request of the host's
    _character: str = ""
    _requests: list[_Request] = field(default_factory=list)
    _chosen: dict[int, list[str]] = field(default_factory=dict)  # the tools that each agent's span asked for
    _tokens: dict[int, Counter[str]] = field(default_factory=dict)  # and the tokens that its models used
    _failed_within: set[int] = field(default_factory=set)
    _content: deque[Mapping[str, Any]] = field(default_factory=lambda: deque(maxlen=4))  # of the newest model calls

    def add(self, step: Step) -> bool:
        """Take a span. False if it has come before."""
        if step.stamp.span_id in self.steps:
            return False
        self.steps[step.stamp.span_id] = step
        self.under_way.pop(step.stamp.span_id, None)
        self.has_work |= step.role in _WORK
        if step.role is not Role.RECORDED and (step.role is not Role.OTHER or step.is_root):
            self.held.append(step)
        if step.role is Role.MODEL and step.content:
            self._content.append(step.content)
        return True

    def is_known(self, step: Step) -> bool:
        """Whether no span that is still to come can change whose *step* is."""
        line = self._with_ancestors(step)
        if line[-1].is_root and line[-1].stamp.span_id in self.steps:
            return True
        has_a_user = self.pair or self.running or any(above.user for above in line)
        return bool(line[-1].is_root and has_a_user and self.names_its_agent(step))

    def names_its_agent(self, step: Step) -> bool:
        """Whether an agent above *step* is under way and has said its name. Some do that only as they end."""
        return any(
            above.role is Role.AGENT and above.stamp.span_id in self.under_way for above in self._with_ancestors(step)
        )

    def release(self, steps: list[Step], *, for_good: bool = False) -> list[StampedRecord]:
        """Return the rows of these held *steps*. Once the root has ended, a request that nothing answered has one."""
        if not self.has_work:
            return []
        released = {step.stamp.span_id for step in steps}
        self.held = [step for step in self.held if step.stamp.span_id not in released]
        rows = [row for step in sorted(steps, key=lambda step: step.end_ns) for row in self._rows(step)]
        for step in steps:
            step.content = {}
        if for_good or (steps and any(step.is_root for step in self.steps.values())):
            self._content.clear()
            for request in self._requests:
                if request.status is None and request.asked_in:
                    rows.append(self._row_of_request(request, request.asked_in, CallStatus.UNKNOWN))
        return rows

    def pair_of(self, step: Step) -> Pair | None:
        if pair := self.pair or (self.running and self.running.turn.identity()[1]):
            return pair
        everything = [*self.steps.values(), *self.under_way.values()]
        conversation = self._conversation_of(step)
        # A span that names no user takes that of the trace, unless it belongs to another conversation.
        users = [above.user for above in self._with_ancestors(step) if above.user][:1] or {
            other.user
            for other in everything
            if other.user and (not conversation or self._conversation_of(other) in ("", conversation))
        }
        agents = (other for other in everything if other.agent)
        character = self._character or next(
            (
                other.agent
                for other in sorted(agents, key=lambda other: (other.role is not Role.AGENT, other.stamp.time_ns))
            ),
            self.recorder.profile.name,
        )
        limits = self.recorder.settings.limits
        if users:  # in a trace that serves several users, a span that names none is nobody's
            return found_pair(min(users), character, limits, UserPair) if len(users) == 1 else None
        return found_pair(conversation, character, limits, ThreadPair)

    def _with_ancestors(self, step: Step) -> list[Step]:
        """Return *step* and the spans above it, as far as they are known."""
        line = [step]
        while not line[-1].is_root and len(line) < _MAX_DEPTH:
            parent_id = line[-1].stamp.parent_span_id
            if (parent := self.steps.get(parent_id) or self.under_way.get(parent_id)) is None:
                break
            line.append(parent)
        return line

    def _conversation_of(self, step: Step) -> str:
        """A subagent may have a conversation of its own, so the outermost counts."""
        if found := [above.conversation for above in self._with_ancestors(step) if above.conversation]:
            return found[-1]
        others = {other.conversation for other in self.steps.values()} - {""}
        return others.pop() if len(others) == 1 else ""

    def _rows(self, step: Step) -> Iterator[StampedRecord]:
        line = self._with_ancestors(step)
        if self._repeats_a_call(step, line):
            return
        agent_span = next((above for above in line if above.role is Role.AGENT), None)
        chosen = self._chosen.setdefault((agent_span or step).stamp.span_id, [])
        spent = self._tokens.setdefault((agent_span or step).stamp.span_id, Counter())
        ending = self._ending(step)
        self.recorder.note_tools([step.name] if step.role is Role.TOOL else step.offered)
        for call_id, tool, status in step.verdicts:
            yield self._row_of_request(self._request(step, call_id, tool), step, status)
        if step.role is Role.MODEL:
            chosen += [tool for _, tool in step.asked_for]
            self._note_requests(step)
            tokens = {"input_tokens": step.input_tokens, "output_tokens": step.output_tokens}
            spent.update({name: count for name, count in tokens.items() if count is not None})
            offer = replace(ending, offered={TOOL: step.offered})
            yield self._row(step, Kind.MODEL, step.name, offer, status=step.status, **tokens)
        elif step.role is Role.TOOL:
            yield self._row_of_tool(step, ending)
        closes = step.is_root and not self.running
        if step.role is Role.AGENT:
            decision = replace(ending, choice={TOOL: chosen})
            yield self._row(step, Kind.DECISION, step.name or "agent", decision, closes_turn=closes, **spent)
        elif step.role not in CALLS:
            yield self._row(step, Kind.RUN if step.name else Kind.TURN, step.name, ending, closes_turn=closes)
        elif not (agent_span or (self.running and self.running.step)):
            # A turn is made of its nodes' decisions, so a call that no agent's span lies over is a node itself.
            stamp, record = self._row(
                step, Kind.DECISION, step.role, Decision(choice={TOOL: chosen}), closes_turn=closes, **spent
            )
            yield replace(stamp, span_id=_derived_id(step, "node")), record

    def _repeats_a_call(self, step: Step, line: list[Step]) -> bool:
        """Two instrumentors see one call as a span within a span. The outer counts, and each inner one that failed."""
        if step.role not in CALLS:
            return False
        outer = next((above for above in line[1:] if above.role is not Role.OTHER), None)
        if outer and outer.role is step.role and (step.role is Role.MODEL or outer.name == step.name):
            if step.failure:
                self._failed_within.add(outer.stamp.span_id)
            return not step.failure
        return bool(step.failure) and step.stamp.span_id in self._failed_within

    def _ending(self, step: Step) -> Decision:
        if step.failure:
            content = [parsed(value) for told in (step.content, *self._content) for value in told.values()]
            content = [] if any(map(is_hidden, content)) else content
            return self.recorder.ending_for_failure(step.failure, content)
        if step.status is CallStatus.WAITING:
            return Decision(outcome=Outcome.INTERRUPTED)
        return Decision(reason=step.not_run) if step.not_run else NO_DECISION

    def _note_requests(self, step: Step) -> None:
        for number, (call_id, tool) in enumerate(step.asked_for):
            early = (known for known in self._requests if not known.asked_in and known.tool == tool)
            if request := next((known for known in early if known.id in ("", call_id)), None):
                request.asked_in = step
            else:
                self._requests.append(self._new_request(step, call_id, tool, number))
                self._requests[-1].asked_in = step

    def _request(self, step: Step, call_id: str, tool: str) -> _Request:
        """Return the request that *step* answers: one that has no row yet, else one that is open, else a new one."""
        fitting = [
            known for known in self._requests if known.tool == tool and (not call_id or known.id in ("", call_id))
        ]
        for wanted in ((None,), _OPEN):
            if request := next((known for known in fitting if known.status in wanted), None):
                return request
        self._requests.append(self._new_request(step, call_id, tool))
        return self._requests[-1]

    def _new_request(self, step: Step, call_id: str, tool: str, number: int = 0) -> _Request:
        within = self._conversation_of(step) or f"{step.stamp.trace_id:x}"
        return _Request(call_id, tool, digest(within, tool, call_id or f"{step.stamp.span_id:x}.{number}"))

    def _row_of_tool(self, step: Step, ending: Decision) -> StampedRecord:
        request = self._request(step, step.call_id, step.name)
        has_one_row = request.asked_in and request.status is None and step.status not in _OPEN
        request.status = step.status
        content = arguments_and_result(step) if self.recorder.settings.capture_content else None
        call_id = "" if has_one_row else request.stored_id
        return self._row(step, Kind.TOOL, step.name, ending, status=step.status, call_id=call_id, content=content)

    def _row_of_request(self, request: _Request, step: Step, status: CallStatus) -> StampedRecord:
        """Return a row for a call that has no span. It lies at the end of the *step* that tells of it."""
        request.status = status
        ending = Decision(
            outcome=Outcome.INTERRUPTED if status is CallStatus.WAITING else None,
            reason=NotRun.REJECTED if status is CallStatus.NOT_RUN else None,
        )
        stamp, record = self._row(step, Kind.TOOL, request.tool, ending, status=status, call_id=request.stored_id)
        time_ns, span_id = max(step.end_ns - TICK_NS, stamp.time_ns), _derived_id(step, request.stored_id)
        return replace(stamp, span_id=span_id, parent_span_id=stamp.span_id, time_ns=time_ns, duration_ns=None), record

    def _row(self, step: Step, kind: Kind, name: str, decision: Decision, **fields: Any) -> StampedRecord:
        limits, running, pair = self.recorder.settings.limits, self.running, self.pair_of(step)
        if pair:
            self._character = pair.character_id
        agent = found_id(next((above.agent for above in self._with_ancestors(step) if above.agent), ""), limits)
        record = (running or self.recorder).builder.build(
            kind,
            found_id(name, limits),
            decision,
            node=(agent or (running.step if running else "")) if kind in (Kind.TOOL, Kind.MODEL) else "",
            agent=agent,
            pair=pair,
            turn_id=running.turn.identity()[0] if running else f"{step.stamp.trace_id:032x}",
            conversation_id=(running and running.turn.conversation_id) or found_id(self._conversation_of(step), limits),
            labels=running.turn.labels if running else None,
            **fields,
        )
        return replace(step.stamp, time_ns=step.stamp.time_ns + (running.turn.offset_ns if running else 0)), record


def _derived_id(step: Step, what: str) -> int:
    """Return a span id that is the same whenever *step* is delivered."""
    return int(digest(f"{step.stamp.span_id:x}", what), 16)
