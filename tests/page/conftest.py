import pytest
from starlette.testclient import TestClient

from otel_novaberg import connect
from otel_novaberg.web.server import create_app
from tests.page.reading import Page


def client_of(log, **options):
    return TestClient(create_app(log.runtime, **options), base_url="http://localhost")


def visitor_of(log):
    client = client_of(log)

    def visit(path, pair=None, /, **query):
        named = {"user": pair[0], "character": pair[1]} if pair else {}
        return Page(client.get(path, params=named | query or None))

    return visit


@pytest.fixture(scope="module")
def history_log(history):
    with connect(history, "novaberg") as log:
        yield log


@pytest.fixture(scope="module")
def visit(history_log):
    """Opens a page of the shared history."""
    return visitor_of(history_log)


@pytest.fixture(autouse=True)
def patient_pages(monkeypatch):
    """On a busy machine, a page would be shown before the test's records have arrived."""
    monkeypatch.setattr("otel_novaberg.web.page.frame._CATCH_UP_SECONDS", 60)
