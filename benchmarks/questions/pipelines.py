"""Fills a store for each pipeline that the questions are about."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import Context
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks.questions import companion, desk
from otel_novaberg import Answer, Limits, Pair, PipelineLog, connect
from otel_novaberg.guard.backing import Backing
from otel_novaberg.guard.checker import ReplyChecker
from otel_novaberg.guard.facts import Sentences
from otel_novaberg.search.searcher import Searcher
from tests.support import tau

AIRLINE_USER = "sophia_silva_7557"


class Pipeline(NamedTuple):
    checker: ReplyChecker
    searcher: Searcher
    pair: Pair
    turn: Context  # in it, a turn of the newest conversation is running, as when the agent asks

    def ask(self, asked: object) -> Answer:
        return self.turn.run(self.searcher.answer, asked, self.pair)

    def check(self, reply: str, answer: Answer) -> Backing:
        return self.turn.run(self.checker.check_and_record, reply, answer, self.searcher)


@contextmanager
def pipelines(tau_file: Path | None, model: object = None) -> Iterator[dict[str, Pipeline]]:
    """The airline is a replay of one user's conversations in tau-bench, and is left out without that file."""
    with ExitStack() as stack:

        def opened(profile: object, actions: object = None) -> PipelineLog:
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            settings = {"timezone": companion.ZONE.key, "retention_days": 36_500, "model": model, "actions": actions}
            return stack.enter_context(connect(folder, profile, limits=Limits(search_seconds=600), **settings))

        def asking(log: PipelineLog, pair: Pair, conversation: str | None, now: datetime = companion.NOW) -> Pipeline:
            context, turn = Context(), log.turn(pair=pair, conversation=conversation, at=now)
            context.run(turn.__enter__)
            stack.callback(context.run, turn.__exit__, None, None, None)
            checker = ReplyChecker(log.runtime, Sentences("en"), log.runtime.profile.actions)
            return Pipeline(checker, Searcher(log.runtime, clock=lambda: now), pair, context)

        companion.record(nova := opened("novaberg"), companion.PAIR, companion.simulate(1, "a"))
        desk.record(help_desk := opened(desk.PROFILE), turns := desk.simulate())
        found = {
            "companion": asking(nova, companion.PAIR, None),
            "desk": asking(help_desk, desk.PAIR, turns[-1].conversation),
        }
        if tau_file:
            recorded = tau.conversations(tau_file)
            tau.replay(airline := opened("langgraph", tau.ACTIONS), recorded, only_user=AIRLINE_USER)
            *_, newest = (key for key, entry in recorded.items() if entry["info"]["task"]["user_id"] == AIRLINE_USER)
            found["airline"] = asking(airline, Pair(AIRLINE_USER, "langgraph"), newest, datetime.now(UTC))
        yield found
