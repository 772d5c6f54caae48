import pytest

from otel_novaberg.contracts.leases import Lease
from tests.support.browser import browser, tab  # noqa: F401

_TAKE = Lease.take


@pytest.fixture(scope="module", autouse=True)
def as_on_an_embedded_store():
    """The shared engine stands in for the default store, on which the file lock is enough and no lease is taken."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lease, "take", lambda lease, deadline: None)
        yield


@pytest.fixture
def as_on_a_server(monkeypatch):
    monkeypatch.setattr(Lease, "take", _TAKE)


@pytest.fixture
def log(open_log):
    """With the generic profile."""
    return open_log()
