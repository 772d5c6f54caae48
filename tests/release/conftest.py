import json
import shutil
from pathlib import Path

import pytest

from tests.release import reads

FIXTURES = Path(__file__).parents[1] / "fixtures" / "0.1.0"


def recorded(name):
    return json.loads((FIXTURES / name).read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    for name, value in reads.SETTINGS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def old_store(tmp_path_factory):
    """The release's store, with its unshipped spool. Removing the folder ends its engine."""
    store = reads.unpacked(FIXTURES, tmp_path_factory.mktemp("release"))
    yield store
    shutil.rmtree(store, ignore_errors=True)
