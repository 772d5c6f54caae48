import shutil

import pytest
from opentelemetry.sdk.trace import TracerProvider

from otel_novaberg import connect

CALLS = "SELECT tool, status, error FROM tool_calls ORDER BY time"


@pytest.fixture(scope="module")
def kept_log(engine):
    """Opening a log takes more statements than most tests here, so those of a file share one."""
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        yield address, log


@pytest.fixture
def store(kept_log):
    """The kept log's store, without the rows and the pauses of earlier tests."""
    address, log = kept_log
    yield address
    assert log.flush(60)
    shutil.rmtree(log.runtime.location.home / "paused", ignore_errors=True)
    for table in ("raw_spans", "turn_facts"):
        log.runtime.store.connection.raw(f"TRUNCATE TABLE {table}")


@pytest.fixture
def log(kept_log, store):
    return kept_log[1]


@pytest.fixture
def calls(sql):
    """The tool, status and error of each row of `tool_calls`."""
    return lambda: [tuple(row.values()) for row in sql(CALLS)]


@pytest.fixture
def provider(log):
    """A host's own provider, which only we listen to."""
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(log.span_processor())
    return provider
