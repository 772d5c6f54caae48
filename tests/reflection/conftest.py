import pytest

from tests.reflection.support import TOML


@pytest.fixture
def log(open_log):
    return open_log(TOML)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn a first load into a neutral turn."""
    monkeypatch.setattr("otel_novaberg.reflection.steering.cache.FIRST_LOAD_SECONDS", 60)
