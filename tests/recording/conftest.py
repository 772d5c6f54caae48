import pytest

from otel_novaberg.testing import capture


@pytest.fixture
def captured():
    with capture() as log:
        yield log
