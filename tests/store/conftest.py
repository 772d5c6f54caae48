import uuid
from urllib.parse import urlsplit

import pytest

from otel_novaberg.store.connection import Connection
from otel_novaberg.store.store import Store
from tests.spool.support import location_of


@pytest.fixture
def opened(store):
    with Store(location_of(store)) as made:
        yield made


@pytest.fixture
def unmigrated(engine):
    """The address of a database that does not exist yet, and that no later test gets."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    address = urlsplit(engine.url)._replace(path=f"/{name}").geturl()
    yield address
    Connection(location_of(address)).raw(f"DROP DATABASE IF EXISTS {name}", in_database=False)
