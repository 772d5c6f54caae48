import json
import shutil
from pathlib import Path

import pytest

from tests.release import reads
from tests.support.erasing import quick_erasures  # noqa: F401

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(autouse=True)
def settings(monkeypatch, quick_erasures):  # noqa: F811
    for name, value in reads.SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def release(request):
    """The folder of a release's fixtures."""
    return FIXTURES / request.param


@pytest.fixture(scope="module")
def results(release):
    return json.loads((release / "results.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def old_store(release, tmp_path_factory):
    """The release's store, with its unshipped spool. Removing the folder ends its engine."""
    store = reads.unpacked(release, tmp_path_factory.mktemp("release"))
    yield store
    shutil.rmtree(store, ignore_errors=True)
