import pytest

from benchmarks.questions import companion as history
from otel_novaberg import connect
from otel_novaberg.search.searcher import Searcher


@pytest.fixture(scope="module")
def probed(engine):
    """A log of the simulated companion's four weeks, for two pairs."""
    with engine.empty_store() as address, connect(address, "novaberg", retention_days=36_500) as log:
        history.record(log, history.PAIR, history.simulate(1, "a"))
        history.record(log, history.OTHER_PAIR, history.simulate(2, "b"))
        assert log.flush(60)
        yield log


@pytest.fixture(scope="module")
def searcher(probed):
    return Searcher(probed.runtime, clock=lambda: history.NOW)
