import pytest

from tests.experiments.pipeline import PROFILE, Agent


@pytest.fixture
def log(open_log):
    return open_log(PROFILE)


@pytest.fixture
def agent(log):
    return Agent(log)
