"""`pipeline_search`: reads a question, asks the store within a deadline, and records that it did."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from otel_novaberg.model.errors import StoreError, UsageError, needs_extra
from otel_novaberg.model.record import Decision, Kind, Pair
from otel_novaberg.recording.context import RecordContext, running_id
from otel_novaberg.runtime import Runtime
from otel_novaberg.search import backing
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.bounds import MAX_TEXT_CHARS, TOOL_NAME
from otel_novaberg.search.catalog import Catalog, Names
from otel_novaberg.search.evidence import PairLog
from otel_novaberg.search.language import about_self
from otel_novaberg.search.language.lexicon import Lexicon
from otel_novaberg.search.language.parser import guess_language
from otel_novaberg.search.language.query_builder import build_query
from otel_novaberg.search.query import NotUnderstood, Query
from otel_novaberg.search.render import AnswerRenderer
from otel_novaberg.search.tools import arguments
from otel_novaberg.search.wording import Wording
from otel_novaberg.store.connection import QueryFailed
from otel_novaberg.support.faults import report
from otel_novaberg.support.threads import start_thread

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

# A store that hangs keeps each search's thread. Past this many, a search waits for one of them to end.
_MAX_THREADS = 32
_TIMEOUT_EXCEEDED = 159
_TOO_MUCH = (158, 241, 396)  # rows read, memory, size of the result
# The pair's own names might make sense of such a question.
_LACKS_A_NAME = ("unplaced", "no_subject", "unmeasured", "two_things")


class Searcher:
    """Safe in threads. *clock* gives the time against which "yesterday" is read."""

    def __init__(self, runtime: Runtime, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._runtime = runtime
        self._clock = clock
        self._threads = threading.BoundedSemaphore(_MAX_THREADS)
        self._lexicon_of = lru_cache(maxsize=16)(lambda catalog: Lexicon(runtime.profile, catalog))
        self._catalog = Catalog.of(runtime.profile)

    @property
    def lexicon(self) -> Lexicon:
        """That of the profile alone."""
        return self._lexicon_of(self._catalog)

    def search(self, question: str | Mapping[str, Any], pair: object = None, zeitraum: str | None = None) -> Answer:
        """No question raises. A call without a pair, outside a turn, does."""
        whose = self._runtime.pair(pair)
        recorder = self._runtime.recorder
        opened = recorder.start(Kind.SEARCH, TOOL_NAME, self._scope(whose))
        answer = self.answer(question, whose, zeitraum)
        asked = {"status": str(answer.status), "matches": answer.matches, "rows": len(answer.rows)}
        content = None
        if self._runtime.settings.capture_content:
            content = {"question": str(question)[: self._runtime.settings.limits.question_chars]}
        recorder.end(
            opened, Decision(choice=asked | ({"kind": str(answer.plan.ask)} if answer.plan else {})), content=content
        )
        return answer

    def tool(self, pair: object = None) -> "BaseTool":
        """Without a *pair*, each call serves that of the turn in which it is made."""
        with needs_extra("langgraph"):
            from otel_novaberg.search.tools.langchain import langchain_tool
        fixed = None if pair is None else self._runtime.pair(pair)
        return langchain_tool(lambda question, zeitraum: self.search(question, fixed, zeitraum).text)

    def schema(self, style: str = "openai") -> dict[str, Any]:
        return arguments.schema(style, self.lexicon)

    def asks_about_self(self, text: str) -> bool:
        if not isinstance(text, str):
            return False
        return about_self.asks_about_self(
            text[-self._runtime.settings.limits.question_chars :], self.lexicon, self._now()
        )

    def check_reply(self, reply: str, answer: Answer) -> backing.Backing:
        if not isinstance(reply, str) or not isinstance(answer, Answer):
            raise UsageError("check_reply takes the reply as text, and the Answer that search returned.")
        names = [Names(node=row["node"]) for row in answer.rows]
        names += [Names(key=key, chosen=list(counts)) for key, counts in answer.counts.items()]
        names += [Names(key=key, chosen=[value]) for key, value in (answer.plan.on_offer if answer.plan else ())]
        lexicon = self._lexicon_of(self._catalog.with_names(names))
        found = backing.check(reply[: 5 * MAX_TEXT_CHARS], answer, lexicon, self._now())
        choice = {"status": str(answer.status), "statements": len(found.statements), "backed_share": found.share}
        self._runtime.recorder.instant(self._scope(answer.pair), Kind.SEARCH, "backing", Decision(choice=choice))
        return found

    def _now(self) -> datetime:
        return self._clock().astimezone(self._runtime.settings.zone)

    def _scope(self, pair: Pair) -> RecordContext:
        return self._runtime.recorder.context_for(None, pair)

    def answer(self, question: object, pair: Pair, zeitraum: object = None) -> Answer:
        """Like `search`, but nothing is recorded."""
        settings, now = self._runtime.settings, self._now()
        deadline = time.monotonic() + settings.limits.search_seconds
        language = guess_language(question[:200] if isinstance(question, str) else "", self.lexicon)
        plan = None

        def renderer() -> AnswerRenderer:
            return AnswerRenderer(Wording(plan.language if plan else language, settings.zone), pair, now)

        try:
            call = arguments.call_of(question, zeitraum, settings.limits.question_chars)
            language = call.language or guess_language(call.question, self.lexicon)
            plan = build_query(arguments.reading_of(call, self.lexicon, now, pair), self.lexicon)
        except NotUnderstood as refusal:
            if refusal.cause not in _LACKS_A_NAME:
                return renderer().not_understood(refusal, self._catalog)
        if not settings.has_store:
            return renderer().unavailable("no_store", plan)
        running = running_id(pair)
        self._runtime.recorder.release_held_spans(pair)
        try:
            return self._in_time(lambda: self._look_up(call, plan, renderer(), running, deadline), deadline)
        except TimeoutError:
            return renderer().unavailable("too_slow", plan)
        except StoreError as error:
            report("A search got no answer from the store", error)
            code = error.code if isinstance(error, QueryFailed) else 0
            cause = "too_much" if code in _TOO_MUCH else "too_slow" if code == _TIMEOUT_EXCEEDED else "no_store"
            return renderer().unavailable(cause, plan)

    def _look_up(
        self, call: arguments.Call, guess: Query | None, renderer: AnswerRenderer, running: str, deadline: float
    ) -> Answer:
        """*guess* is the query that the profile's names alone give."""
        runtime, pair, now = self._runtime, renderer.pair, renderer.now
        # No answer depends on the spans of earlier searches, and storing them takes longer than a search does.
        is_current = runtime.shipper and runtime.shipper.holds_only_searches()
        if not (is_current or runtime.catch_up(deadline - time.monotonic())):
            raise TimeoutError
        log = PairLog(runtime.store, pair, now, runtime.settings.zone, running, deadline)
        if guess:
            log.look_ahead(guess.period)
        # The pair's rows may hold names that the profile lacks, such as those of tools. A word alone names nothing.
        only_a_word = call.word and not (call.question or call.node or call.key or call.value or call.kind)
        catalog = self._catalog if only_a_word else log.with_recorded_names(self._catalog)
        lexicon = self._lexicon_of(catalog)
        try:
            plan = build_query(arguments.reading_of(call, lexicon, now, pair), lexicon)
        except NotUnderstood as refusal:
            return renderer.not_understood(refusal, catalog)
        return AnswerRenderer(Wording(plan.language, runtime.settings.zone), pair, now).answer(log.evidence(plan))

    def _in_time(self, work: Callable[[], Answer], deadline: float) -> Answer:
        """The client waits ten minutes for a store that hangs, so the work is done in a thread that can be left."""
        result: Future[Answer] = Future()

        def run() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)
            finally:
                self._threads.release()

        if not self._threads.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise TimeoutError
        if not start_thread("search", run):
            self._threads.release()
            raise TimeoutError
        return result.result(max(deadline - time.monotonic(), 0))
