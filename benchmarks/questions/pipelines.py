"""Fills a store for each pipeline that the questions are about."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.questions import companion, desk
from otel_novaberg import Limits, Pair, PipelineLog, connect
from otel_novaberg.search.searcher import Searcher
from tests.support import tau

AIRLINE_USER = "sophia_silva_7557"


class Pipeline(NamedTuple):
    log: PipelineLog
    searcher: Searcher
    pair: Pair
    conversation: str | None  # the newest


@contextmanager
def pipelines(tau_file: Path | None, model: object = None) -> Iterator[dict[str, Pipeline]]:
    """The airline is a replay of one user's conversations in tau-bench, and is left out without that file."""
    with ExitStack() as stack:

        def opened(profile: object) -> PipelineLog:
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            settings = {"timezone": companion.ZONE.key, "retention_days": 36_500, "model": model}
            return stack.enter_context(connect(folder, profile, limits=Limits(search_seconds=600), **settings))

        def simulated(log: PipelineLog, pair: Pair, conversation: str | None) -> Pipeline:
            return Pipeline(log, Searcher(log.runtime, clock=lambda: companion.NOW), pair, conversation)

        companion.record(nova := opened("novaberg"), companion.PAIR, companion.simulate(1, "a"))
        desk.record(help_desk := opened(desk.PROFILE), turns := desk.simulate())
        found = {
            "companion": simulated(nova, companion.PAIR, None),
            "desk": simulated(help_desk, desk.PAIR, turns[-1].conversation),
        }
        if tau_file:
            recorded = tau.conversations(tau_file)
            tau.replay(airline := opened("langgraph"), recorded, only_user=AIRLINE_USER)
            *_, newest = (key for key, entry in recorded.items() if entry["info"]["task"]["user_id"] == AIRLINE_USER)
            found["airline"] = Pipeline(airline, Searcher(airline.runtime), Pair(AIRLINE_USER, "langgraph"), newest)
        yield found
