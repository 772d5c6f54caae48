"""Fills a store for each pipeline that the questions are about."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.probe import history
from benchmarks.questions import desk
from otel_novaberg import Pair, connect
from otel_novaberg.search.searcher import Searcher
from tests.support import tau

AIRLINE_USER = "sophia_silva_7557"


class Pipeline(NamedTuple):
    searcher: Searcher
    pair: Pair


@contextmanager
def pipelines(tau_file: Path | None) -> Iterator[dict[str, Pipeline]]:
    """The airline is a replay of one user's conversations in tau-bench, and is left out without that file."""
    with ExitStack() as stack:

        def opened(profile: object):
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            return stack.enter_context(connect(folder, profile, timezone=history.ZONE.key, retention_days=36_500))

        history.record(companion := opened("novaberg"), history.PAIR, history.simulate(1, "a"))
        desk.record(help_desk := opened(desk.PROFILE), desk.simulate())
        found = {
            "companion": Pipeline(Searcher(companion.runtime, clock=lambda: history.NOW), history.PAIR),
            "desk": Pipeline(Searcher(help_desk.runtime, clock=lambda: history.NOW), desk.PAIR),
        }
        if tau_file:
            tau.replay(airline := opened("langgraph"), tau.conversations(tau_file), only_user=AIRLINE_USER)
            found["airline"] = Pipeline(Searcher(airline.runtime), Pair(AIRLINE_USER, "langgraph"))
        yield found
