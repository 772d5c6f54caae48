import pytest
from starlette.testclient import TestClient

from otel_novaberg import connect
from otel_novaberg.web.server import create_app
from tests.page import shops
from tests.page.history import PAGES_READ
from tests.page.reading import Page


def client_of(log, **options):
    return TestClient(create_app(log.runtime, **options), base_url="http://localhost")


def visitor_of(log):
    client = client_of(log)

    def visit(path, pair=None, /, **query):
        named = {"user": pair[0], "character": pair[1]} if pair else {}
        return Page(client.get(path, params=named | query or None))

    return visit


def remembering(visit, pages):
    """Return a visitor that opens each page once, for a store that does not change."""

    def once(*address, **query):
        if (key := (address, tuple(sorted(query.items())))) not in pages:
            pages[key] = visit(*address, **query)
        return pages[key]

    return once


@pytest.fixture(scope="package")
def forty_users(engine):
    with engine.empty_store() as address, shops.forty_users(address) as log:
        yield log


@pytest.fixture(scope="package")
def refunds(engine):
    with engine.empty_store() as address, shops.refunds(address) as log:
        yield log


@pytest.fixture(scope="module")
def history_log(history):
    with connect(history, "novaberg") as log:
        yield log


@pytest.fixture(scope="module")
def visit(history_log):
    """Opens a page of the shared history."""
    return remembering(visitor_of(history_log), PAGES_READ)


@pytest.fixture(autouse=True)
def patient_pages(monkeypatch):
    """On a busy machine, a page would be shown before the test's records have arrived."""
    monkeypatch.setattr("otel_novaberg.web.page.frame._CATCH_UP_SECONDS", 60)
