"""`pipeline_search`: makes a query of what was asked, runs it within a deadline, and records that it did."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from otel_novaberg.model.errors import StoreError, UsageError, needs_extra
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL, Decision, Kind, Pair
from otel_novaberg.recording.context import running_id, running_turn
from otel_novaberg.runtime import Runtime
from otel_novaberg.search import backing, tool_schema
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.bounds import MAX_TEXT_CHARS, TOOL_NAME
from otel_novaberg.search.candidates import TooMuch
from otel_novaberg.search.catalog import Catalog, Names
from otel_novaberg.search.evidence import Asker, PairLog
from otel_novaberg.search.language import about_self
from otel_novaberg.search.language.lexicon import Lexicon
from otel_novaberg.search.language.parser import guess_language, parse_period
from otel_novaberg.search.language.query_builder import read_with_rules
from otel_novaberg.search.model_reader import read_with_model
from otel_novaberg.search.query import Ask, NotUnderstood, Period, Query
from otel_novaberg.search.render import AnswerRenderer
from otel_novaberg.search.request import SearchRequest, request_of, typed_query, with_typed_fields
from otel_novaberg.search.wording import Wording
from otel_novaberg.store.connection import QueryFailed, Row
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import within

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

_TIMEOUT_EXCEEDED = 159
_TOO_MUCH = (158, 241, 396)  # rows read, memory, size of the result
# The pair's own names might make sense of such a question.
_LACKS_A_NAME = ("unplaced", "no_subject", "unmeasured", "two_things", "unknown_name")


class Searcher:
    """Safe in threads. *intentions* lists a pair's rules, and *clock* is what "yesterday" is read against."""

    def __init__(
        self,
        runtime: Runtime,
        intentions: Callable[[Pair], Sequence[Row]] = lambda pair: (),
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        profile: Profile | None = None,
    ) -> None:
        self._runtime = runtime
        self._profile = profile or runtime.profile
        self._intentions = intentions
        self._clock = clock
        self._lexicon_of = lru_cache(maxsize=16)(lambda catalog: Lexicon(self._profile, catalog))
        self._of_the_profile = Catalog.of(self._profile)

    def search(self, question: str | Mapping[str, Any], pair: object = None, zeitraum: str | None = None) -> Answer:
        """Answer from the pair's log, and record the search. It raises only without a pair, outside a turn."""
        whose, recorder = self._runtime.pair(pair), self._runtime.recorder
        opened = recorder.start(Kind.SEARCH, TOOL_NAME, recorder.context_for(None, whose))
        answer = self.answer(question, whose, zeitraum)
        asked = {"status": str(answer.status), "matches": answer.matches, "rows": len(answer.rows)}
        asked |= {"kind": str(answer.query.ask)} if answer.query else {}
        content = None
        if self._runtime.settings.capture_content:
            content = {"question": str(question)[: self._runtime.settings.limits.question_chars]}
        recorder.end(opened, Decision(choice=asked), content=content)
        return answer

    def tool(self, pair: object = None) -> "BaseTool":
        """Without a *pair*, each call serves that of the turn in which it is made."""
        with needs_extra("langgraph"):
            from otel_novaberg.support.langchain_tool import langchain_tool
        fixed = None if pair is None else self._runtime.pair(pair)
        own = self.names(fixed) if fixed else None

        def parameters() -> dict[str, Any]:
            return tool_schema.parameters(
                own.with_profiles(self._runtime.recorder.profiles.values()) if own else self.names()
            )

        return langchain_tool(
            TOOL_NAME, tool_schema.DESCRIPTION, parameters, lambda asked: self.search(asked, fixed).text
        )

    def schema(self, style: str = "openai", pair: object = None) -> dict[str, Any]:
        return tool_schema.tool_schema(style, self.names(None if pair is None else self._runtime.pair(pair)))

    def names(self, pair: Pair | None = None) -> Catalog:
        """Return the names of the profile and of the instrumented graphs, and those in the rows of *pair*."""
        shared = self._of_the_profile.with_profiles(list(self._runtime.recorder.profiles.values()))
        if pair is None or not self._runtime.settings.has_store:
            return shared
        seconds = self._runtime.settings.limits.search_seconds
        try:
            return (lambda work, seconds: within(seconds, work))(
                lambda: self._open(pair, Asker(), time.monotonic() + seconds).with_recorded_names(shared), seconds
            )
        except (TimeoutError, StoreError) as error:
            report("The store gave no names for the search tool, so it offers only the profile's", error)
            return shared

    def asks_about_self(self, text: str) -> bool:
        if not isinstance(text, str):
            return False
        tail = text[-self._runtime.settings.limits.question_chars :]
        seen = Names(key=TOOL, chosen=sorted(self._runtime.recorder.tools_seen.copy()))
        catalog = self.names().with_names([seen] if seen.chosen else [])
        return about_self.asks_about_self(
            tail, self._lexicon_of(replace(catalog, lacks_calls=not seen.chosen)), self._now()
        )

    def check_reply(self, reply: str, answer: Answer) -> backing.Backing:
        if not isinstance(reply, str) or not isinstance(answer, Answer):
            raise UsageError("check_reply takes the reply as text, and the Answer that search returned.")
        lexicon = self._lexicon_of(answer.catalog or self.names())
        found = backing.check(reply[: 5 * MAX_TEXT_CHARS], answer, lexicon, self._now())
        choice = {"status": str(answer.status), "statements": len(found.statements), "backed_share": found.share}
        recorder = self._runtime.recorder
        if answer.pair:
            recorder.instant(recorder.context_for(None, answer.pair), Kind.SEARCH, "backing", Decision(choice=choice))
        return found

    def answer(self, question: object, pair: Pair | None, zeitraum: object = None) -> Answer:
        """Like `search`, but nothing is recorded. With None for the pair, it is the operator's search of all users."""
        settings, now, lexicon = self._runtime.settings, self._now(), self._lexicon_of(self._of_the_profile)
        renderer = self._renderer(
            guess_language(question[:200] if isinstance(question, str) else "", lexicon), pair, now
        )
        try:
            request = request_of(question, zeitraum, settings.limits.question_chars)
            renderer = self._renderer(request.language or guess_language(request.question, lexicon), pair, now)
            period = parse_period(request.period, now)
        except NotUnderstood as refusal:
            return renderer.not_understood(refusal, lexicon.catalog)
        query = None
        try:
            if not settings.has_store:
                return renderer.unavailable("no_store", self._read(request, lexicon, renderer, with_model=False))
            turn, deadline = running_turn(), time.monotonic() + settings.limits.search_seconds
            asker = Asker(turn_id, turn.conversation_id) if turn and pair and (turn_id := running_id(pair)) else Asker()
            log, lexicon = (lambda work, seconds: within(seconds, work))(
                partial(self._with_names, request, period, pair, asker, deadline), deadline - time.monotonic()
            )
            began = time.monotonic()
            query = self._read(request, lexicon, renderer, with_model=True)
            log.deadline += time.monotonic() - began  # a model has a deadline of its own
            renderer = self._renderer(query.language, pair, now)
            answer = (lambda work, seconds: within(seconds, work))(
                partial(self._look_up, log, query, lexicon.catalog, renderer), log.deadline - time.monotonic()
            )
            return replace(answer, catalog=lexicon.catalog)
        except NotUnderstood as refusal:
            if settings.has_store or refusal.cause not in _LACKS_A_NAME:
                return renderer.not_understood(refusal, lexicon.catalog)
            return renderer.unavailable("no_store", None)
        except (TimeoutError, TooMuch) as error:
            return renderer.unavailable("too_much" if isinstance(error, TooMuch) else "too_slow", query)
        except StoreError as error:
            report("A search got no answer from the store", error)
            code = error.code if isinstance(error, QueryFailed) else 0
            cause = "too_much" if code in _TOO_MUCH else "too_slow" if code == _TIMEOUT_EXCEEDED else "no_store"
            return renderer.unavailable(cause, query)

    def _now(self) -> datetime:
        return self._clock().astimezone(self._runtime.settings.zone)

    def _renderer(self, language: str, pair: Pair | None, now: datetime) -> AnswerRenderer:
        return AnswerRenderer(Wording(language, self._runtime.settings.zone), pair, now)

    def _open(self, pair: Pair | None, asker: Asker, deadline: float) -> PairLog:
        runtime = self._runtime
        # No answer depends on the spans of earlier searches, and storing them takes longer than a search does.
        is_current = runtime.shipper and runtime.shipper.holds_only_searches()
        if not (is_current or runtime.catch_up(deadline - time.monotonic())):
            raise TimeoutError
        return PairLog(runtime.store, self._profile, pair, self._now(), runtime.settings.zone, asker, deadline)

    def _with_names(
        self, request: SearchRequest, period: Period | None, pair: Pair | None, asker: Asker, deadline: float
    ) -> tuple[PairLog, Lexicon]:
        """Open the pair's log. Its rows may hold names that the profile lacks, but a word alone needs none of them."""
        log = self._open(pair, asker, deadline)
        log.look_ahead(period or Period())
        catalog = self._of_the_profile
        if not request.is_only_words:
            # Another graph of this process may have other tools. Their names are known, but were not on offer here.
            catalog = log.with_recorded_names(replace(self.names(), on_offer=catalog.on_offer))
        return log, self._lexicon_of(catalog)

    def _read(self, request: SearchRequest, lexicon: Lexicon, renderer: AnswerRenderer, *, with_model: bool) -> Query:
        """There are three ways to a query: as it was given, by the host's model, and by the rules."""
        now, language, model = renderer.now, renderer.say.language, self._runtime.language_model
        if request.is_typed:
            return typed_query(request, lexicon, now, language)
        query = None
        if model and with_model and request.question and not request.has_flat_fields:
            query = read_with_model(
                model, request, lexicon, now, language, self._runtime.settings.limits.search_seconds
            )
        return with_typed_fields(query or read_with_rules(request, lexicon, now, renderer.pair), request, lexicon)

    def _look_up(self, log: PairLog, query: Query, catalog: Catalog, renderer: AnswerRenderer) -> Answer:
        if query.ask is not Ask.INTENTIONS:
            return renderer.answer(log.evidence(query), catalog)
        if renderer.pair is None:
            raise NotUnderstood("no_subject")
        return renderer.intentions(query, self._intentions(renderer.pair))
