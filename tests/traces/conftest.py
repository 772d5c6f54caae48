import pytest

from tests.frameworks.conftest import calls, provider  # noqa: F401


@pytest.fixture
def log(open_log):
    return open_log("langgraph")
