import pytest

from examples.permit.office import PROFILE, Office
from tests.support.browser import browser, tab  # noqa: F401


@pytest.fixture
def log(open_log):
    """With the generic profile."""
    return open_log()


@pytest.fixture
def office(open_log, tmp_path):
    office = Office(open_log(PROFILE), tmp_path / "outbox")
    office.calibrate()
    return office
