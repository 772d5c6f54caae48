"""`pipeline_search`: makes a query of what was asked, runs it within a deadline, and records that it did."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from otel_novaberg.model.errors import StoreError, needs_extra
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Decision, Kind, Pair
from otel_novaberg.query.compiler import SEARCH_TOOL, Conversations, Selection
from otel_novaberg.query.context import LogContext, Needs
from otel_novaberg.query.names import Names, NoCalls, NoSubjects, UnknownName
from otel_novaberg.query.periods import Period, UnknownPeriod, read_period
from otel_novaberg.recording.context import running_id, running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.search import bounds, tool_schema
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.evidence import evidence_of
from otel_novaberg.search.forms import FormReader
from otel_novaberg.search.model_reader import ModelFailed, is_about_itself, read_with_model
from otel_novaberg.search.query import Ask, NotUnderstood, Query, Scope, Unit, query_of
from otel_novaberg.search.render import AnswerRenderer
from otel_novaberg.search.wording import Wording
from otel_novaberg.store.connection import QueryFailed, Row
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import within

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

_TIMEOUT_EXCEEDED = 159
_TOO_MUCH = (158, 241, 396)  # rows read, memory, size of the result
_ALL_NAMES = Needs(steps=True, choices=True)

_Result = TypeVar("_Result")


class Searcher:
    """Runs searches. Safe in threads. *intentions* lists a pair's rules, and *clock* gives the current time."""

    def __init__(
        self,
        runtime: Runtime,
        intentions: Callable[[Pair], Sequence[Row]] = lambda pair: (),
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._runtime = runtime
        self._intentions = intentions
        self._clock = clock

    def search(self, question: str | Mapping[str, Any], pair: object = None, zeitraum: str | None = None) -> Answer:
        """Answer from the pair's log, and record the search. It raises only without a pair, outside a turn."""
        whose, recorder = self._runtime.pair(pair), self._runtime.recorder
        opened = recorder.start(Kind.SEARCH, SEARCH_TOOL, recorder.context_for(None, whose))
        answer = self.answer(question, whose, zeitraum)
        asked = {"status": str(answer.status), "matches": answer.matches, "rows": len(answer.rows)}
        asked |= {"kind": str(answer.query.kind)} if answer.query else {}
        content = None
        if self._runtime.settings.capture_content:
            content = {"question": str(question)[: self._runtime.settings.limits.question_chars]}
        recorder.end(opened, Decision(choice=asked), content=content)
        return answer

    def answer(self, asked: object, pair: Pair | None, zeitraum: str | None = None, *, else_period: str = "") -> Answer:
        """Like `search`, but nothing is recorded. With None for the pair, it is the operator's search of all users.

        *zeitraum* replaces the period that was asked for, and *else_period* stands in where none was.
        """
        return self._new_search(pair).answer(asked, zeitraum, else_period)

    def tool(self, pair: object = None) -> "BaseTool":
        """Return the LangChain tool. Without a *pair*, each call searches that of the running turn."""
        with needs_extra("langgraph"):
            from otel_novaberg.support.langchain_tool import langchain_tool
        fixed = None if pair is None else self._runtime.pair(pair)
        context = fixed and self._context_of(fixed)

        def parameters() -> dict[str, Any]:
            return tool_schema.parameters(self._new_search(fixed, context).names)

        return langchain_tool(
            SEARCH_TOOL, tool_schema.DESCRIPTION, parameters, lambda asked: self.search(asked, fixed).text
        )

    def schema(self, style: str = "openai", pair: object = None) -> dict[str, Any]:
        return tool_schema.tool_schema(style, self.names(None if pair is None else self._runtime.pair(pair)))

    def names(self, pair: Pair | None = None) -> Names:
        """Return the names of the profile and of the instrumented graphs, and those in the rows of *pair*."""
        return self._new_search(pair, pair and self._context_of(pair)).names

    def asks_about_self(self, text: str, *, with_model: bool = True) -> bool:
        limits, model = self._runtime.settings.limits, self._runtime.language_model
        if not (isinstance(text, str) and text.strip()):
            return False
        search = self._new_search(None)
        names = search.names
        names.tools.update(dict.fromkeys(self._runtime.recorder.tools_seen.copy()))
        # A message such as "ok" may be a bare name too.
        if FormReader(names, search.profiles, search.now).read(text[: limits.question_chars], or_bare_names=False):
            return True
        ending = text[-limits.question_chars :]
        return bool(model and with_model and is_about_itself(model, ending, limits.search_seconds))

    def _context_of(self, pair: Pair) -> LogContext | None:
        try:
            return self._new_search(pair).read_context(_ALL_NAMES) if self._runtime.settings.has_store else None
        except (TimeoutError, StoreError) as error:
            report("The store gave no names for the search tool, so it offers only the profile's", error)
            return None

    def _new_search(self, pair: Pair | None, context: LogContext | None = None) -> "_Search":
        settings = self._runtime.settings
        now, deadline = self._clock().astimezone(settings.zone), time.monotonic() + settings.limits.search_seconds
        return _Search(self._runtime, self._intentions, pair, now, deadline, context)


@dataclass
class _Search:
    """One search. Every statement gets the pair from here. *deadline* is a time of `time.monotonic`."""

    runtime: Runtime
    intentions: Callable[[Pair], Sequence[Row]]
    pair: Pair | None
    now: datetime
    deadline: float
    context: LogContext | None
    query: Query | None = None  # as far as it has been read

    @property
    def profiles(self) -> list[Profile]:
        """The profiles that the pair's rows came under. This process may have a newer version of them."""
        own, ours = self.context.own_profiles if self.context else [], self.runtime.profile
        if own and all(profile.name != ours.name for profile in own):
            return list(own)
        return [ours, *own, *self.runtime.recorder.profiles.copy().values()]

    @property
    def names(self) -> Names:
        return self.context.names(self.profiles) if self.context else Names.of(self.profiles)

    def answer(self, asked: object, zeitraum: str | None, else_period: str) -> Answer:
        settings = self.runtime.settings
        try:
            self.query = asked if isinstance(asked, Query) else query_of(asked, settings.limits.question_chars)
            if not settings.has_store:
                return self._renderer().unavailable("no_store")
            query = self._read(self.query)
            query = self.query = query.but(period=str(zeitraum or "") or query.period).completed()
            if not (query.period or query.turn_id or query.scope is not Scope.ALL):
                query = self.query = query.but(period=else_period)
            return self._look_up(query, read_period(query.period, self.now) if query.period else Period())
        except (NotUnderstood, UnknownName, UnknownPeriod, NoCalls, NoSubjects) as refusal:
            return self._refused(refusal)
        except ModelFailed:
            return self._renderer().unavailable("no_model")
        except TimeoutError:
            return self._renderer().unavailable("too_slow")
        except StoreError as error:
            report("A search got no answer from the store", error)
            code = error.code if isinstance(error, QueryFailed) else 0
            cause = "too_much" if code in _TOO_MUCH else "too_slow" if code == _TIMEOUT_EXCEEDED else "no_store"
            return self._renderer().unavailable(cause)

    def read_context(self, needs: Needs) -> LogContext:
        """Wait until all that is recorded can be queried, and read the pair's context."""

        def read() -> LogContext:
            # No answer depends on the spans of earlier searches, and storing them takes longer than a search does.
            is_current = self.runtime.shipper and self.runtime.shipper.holds_only_searches()
            if not (is_current or self.runtime.catch_up(self.deadline - time.monotonic())):
                raise TimeoutError
            return LogContext.read(self.runtime.store, self.pair, needs, self._settings)

        self.context = self._in_time(read)
        return self.context

    def _read(self, asked: Query) -> Query:
        """Read the context, and the question if there is one: by an exact form, or else by the model."""
        if not asked.model_fields_set:
            raise NotUnderstood("no_subject")
        # The names in a pair's rows take a read of its whole log. Those that this process's profile has spare it.
        query = self._without_a_model(asked)
        self.read_context(needs := self._needs(query))
        if query is None or self.profiles[0] is not self.runtime.profile:
            query = self._without_a_model(asked)
            if needs not in (_ALL_NAMES, self._needs(query)):
                self.read_context(_ALL_NAMES)
                query = self._without_a_model(asked)
        if query is None:
            names, model = self.names, self.runtime.language_model
            if model is None:
                raise NotUnderstood("no_form")
            began = time.monotonic()
            query = read_with_model(model, asked.question, names, self.now, self.runtime.settings.limits.search_seconds)
            self.deadline += time.monotonic() - began  # a model has a deadline of its own
        beside = {name: value for name, value in vars(asked).items() if value != Query.model_fields[name].default}
        return query.but(**beside)

    def _without_a_model(self, asked: Query) -> Query | None:
        if asked.where or not asked.question or asked.kind is Ask.INTENTIONS:
            return asked
        return FormReader(self.names, self.profiles, self.now).read(asked.question)

    def _needs(self, query: Query | None) -> Needs:
        if query is None:
            return _ALL_NAMES
        return Needs.of([*query.completed().where, *filter(None, [query.grouping])], Names.of(self.profiles))

    def _look_up(self, query: Query, period: Period) -> Answer:
        assert self.context is not None
        if query.kind is Ask.INTENTIONS:
            if (pair := self.pair) is None:
                raise NotUnderstood("no_subject")
            return self._renderer().intentions(query, self._in_time(partial(self.intentions, pair)))
        for field in tool_schema.OPERATOR_FIELDS if self.pair else ():
            if any(getattr(condition, field) for condition in query.where):
                raise NotUnderstood("no_field", field)
        names, context = self.names, self.context
        query = self.query = query.resolved(names)
        selection = self._selection(query, period)
        read = partial(self.runtime.store.query, settings=self._settings)
        found = self._in_time(lambda: evidence_of(query, selection, context, self.runtime.settings.zone.key, read))
        return self._renderer(proves_success=found.proves_success).answer(found, names, self.profiles)

    def _selection(self, query: Query, period: Period) -> Selection:
        """Return the rows that the scope and the period select. Outside a turn, "this" conversation is the newest."""
        turn, turn_id = running_turn(), running_id(self.pair) if self.pair else ""
        running = turn.conversation_id if turn and turn_id else ""
        if period.last_conversations and query.scope is not Scope.ALL:
            raise NotUnderstood("bad_field", "scope", detail="the period already names conversations")
        conversations = {
            Scope.ALL: Conversations(period.last_conversations) if period.last_conversations else None,
            Scope.CONVERSATION: Conversations(),
            Scope.PREVIOUS_CONVERSATION: Conversations(1, int(not running), running),
            Scope.EARLIER_CONVERSATIONS: Conversations(2**32 - 1, int(not running), running),
            Scope.FIRST_CONVERSATION: Conversations(from_the_first=True),
        }[query.scope]
        has_expired = self.context and self.context.has_expired and query.scope is Scope.FIRST_CONVERSATION
        if conversations and (self.pair is None or (turn_id and not running) or has_expired):
            raise NotUnderstood("no_conversation")
        is_running = running and query.scope is Scope.CONVERSATION
        return Selection(
            pair=self.pair,
            period=period,
            turn_id=query.turn_id,
            conversation_id=running if is_running else "",
            conversations=None if is_running else conversations,
            by_conversation=query.unit is Unit.CONVERSATION,
            running_turn=turn_id,
        )

    def _refused(self, refusal: Exception) -> Answer:
        question = self.query.question if self.query else ""
        renderer = self._renderer(getattr(refusal, "language", None))
        offers = FormReader(self.names, self.profiles, self.now).offers(question, renderer.say.language)
        return renderer.refusal(refusal, self.context, self.names, offers)

    def _renderer(self, language: str | None = None, proves_success: bool = False) -> AnswerRenderer:
        language = (self.query.language if self.query else None) or language or self.profiles[0].language
        return AnswerRenderer(Wording(language, self.runtime.settings.zone, proves_success), self.pair, self.now)

    def _in_time(self, work: Callable[[], _Result]) -> _Result:
        return within(self.deadline - time.monotonic(), work)

    @property
    def _settings(self) -> Mapping[str, int | float | str]:
        return bounds.settings_within(self.deadline - time.monotonic())
