import sys
from contextlib import contextmanager

import pytest

from otel_novaberg.novaberg import install
from tests.novaberg.host import Host

PATIENCE_SECONDS = 60


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not change a result."""
    monkeypatch.setattr("otel_novaberg.reflection.steering.cache.FIRST_LOAD_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setattr("otel_novaberg.novaberg.installer.FINISH_SECONDS", PATIENCE_SECONDS)
    monkeypatch.setenv("NOVABERG_LIMITS__SEARCH_SECONDS", str(PATIENCE_SECONDS))


@pytest.fixture
def host(monkeypatch):
    stand_in = Host()
    for name, module in stand_in.modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    yield stand_in
    stand_in.received()
    stand_in.loop.close()


@contextmanager
def installed(log, **options):
    """After this block, all background work for its turns is done, so a test can also see that nothing happened."""
    undo = install(log, **options)
    try:
        yield
    finally:
        undo()
