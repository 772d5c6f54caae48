import pytest

from otel_novaberg.testing import capture


@pytest.fixture
def captured():
    with capture() as log:
        yield log


@pytest.fixture(autouse=True)
def no_internal_fault(caplog):
    """Our guards keep a fault from the host, and so from a test too."""
    yield
    messages = [record.getMessage() for record in caplog.get_records("call")]
    assert not [message for message in messages if "Internal fault" in message or "Failed to detach" in message]
