"""Matches the tool calls that models asked for with the spans that tell what came of them."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.record import CallStatus, Pair

OPEN = (CallStatus.WAITING, CallStatus.UNKNOWN)

_Asker = TypeVar("_Asker")


@dataclass(kw_only=True, slots=True)
class SpanCall:
    """A tool call, as one span tells of it."""

    pair: Pair | None
    tool: str
    id: str  # as the model gave it, if the span has that
    within: str  # the conversation, or else the trace
    place: str  # tells it from the other calls that have no id
    start_ns: int  # of that span
    about: Sequence[str] = ()

    @property
    def stored_id(self) -> str:
        """The id that ties the rows of one call together, also across turns."""
        return digest(self.within, self.tool, self.id or self.place)


@dataclass(slots=True)
class _OpenRequest(Generic[_Asker]):
    call: SpanCall
    asker: _Asker | None
    status: CallStatus | None = None  # of its newest row


class RequestMatcher(Generic[_Asker]):
    """The open requests of one turn. Tell it of the turn's spans in the order in which they ended.

    Unless it *sees_all* of them, it takes a call that it was not told of for one that a model of the turn asked for.
    """

    def __init__(self, *, sees_all: bool) -> None:
        self.sees_all = sees_all
        self._open: defaultdict[tuple[Pair | None, str], list[_OpenRequest[_Asker]]] = defaultdict(list)
        # Calls that ended before the span of the model that asked for them: one that streams, or that lies around them.
        self._early: defaultdict[tuple[Pair | None, str], deque[SpanCall]] = defaultdict(lambda: deque(maxlen=1000))
        self._latest: list[_OpenRequest[_Asker]] = []  # those of the last model that asked

    def ask(self, call: SpanCall, asker: _Asker) -> None:
        early = self._early[call.pair, call.tool]
        if answer := next((known for known in early if _is_answer_to(call, known)), None):
            early.remove(answer)
        else:
            if self._latest and self._latest[0].asker is not asker:
                self._latest = []
            self._latest.append(_OpenRequest(call, asker))
            self._open[call.pair, call.tool].append(self._latest[-1])

    def name_of_hand_off(self, pair: Pair | None, usual: str) -> str:
        """Return the tool by which a model handed over. Its other calls end before, and its first hand-off counts."""
        left = [known.call.tool for known in self._latest if known.status is None and known.call.pair == pair]
        return left[0] if left and usual not in left else usual

    def answer(self, call: SpanCall, status: CallStatus) -> str:
        """Note what came of *call*. Return the `call_id` of its row, which is "" if the call has no other row.

        A *call* without subjects gets those of its request.
        """
        requests = self._open[call.pair, call.tool]
        # A request that has no row yet comes before one that was left open. Only the newest are looked at, so that a
        # turn full of open calls costs no more for each.
        fitting = [known for known in requests[-100:] if not call.id or known.call.id in ("", call.id)]
        request = min(fitting, key=lambda known: (known.status is not None, known.asker is None), default=None)
        if request is None or (request.asker is None and status in OPEN and not call.id):
            return self._answer_unasked(call, status)
        has_one_row = request.status is None and status not in OPEN
        if request.status is None:
            request.call.id = request.call.id or call.id  # a later turn knows the call only by this
        request.status, call.about = status, call.about or request.call.about
        if status not in OPEN:
            del requests[next(place for place in range(-1, -101, -1) if requests[place] is request)]
        return "" if has_one_row else request.call.stored_id

    def unanswered(self) -> Iterator[tuple[SpanCall, _Asker]]:
        for requests in self._open.values() if self.sees_all else ():
            yield from ((known.call, known.asker) for known in requests if known.asker and known.status is None)

    def _answer_unasked(self, call: SpanCall, status: CallStatus) -> str:
        self._early[call.pair, call.tool].append(call)
        if status in OPEN:
            self._open[call.pair, call.tool].append(_OpenRequest(call, None, status))
        return call.stored_id if status in OPEN or (call.id and self.sees_all) else ""


def _is_answer_to(request: SpanCall, call: SpanCall) -> bool:
    """Whether *call* answers *request*: by their ids, or without ids if it began after the model did."""
    return call.id == request.id if call.id and request.id else call.start_ns > request.start_ns
