import pytest
from opentelemetry.sdk.trace import TracerProvider

CALLS = "SELECT tool, status, error FROM tool_calls ORDER BY time"


@pytest.fixture
def log(open_log):
    return open_log("langgraph")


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
