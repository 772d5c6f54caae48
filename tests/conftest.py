"""Each test gets a store of its own, on the real engine. NOVABERG_TEST_SERVER points the suite at a server."""

import json
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from otel_novaberg import connect
from otel_novaberg.cli.main import main
from otel_novaberg.model.settings import Settings
from otel_novaberg.spool.store_shipper import ship_spool
from otel_novaberg.store.location import locate
from otel_novaberg.store.store import Store
from tests.support.stores import SharedEngine

HOST_FILES = Path(os.environ.get("NOVABERG_HOST_FILES") or Path(__file__).parents[2] / "shared" / "host")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """No test sees the developer's store, settings or collector."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("NOVABERG_", "OTEL_")) and name != "NOVABERG_TEST_SERVER":
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        patch.setenv("NOVABERG_STORE", str(folder / "default-store"))
        patch.setenv("NOVABERG_SPOOL", str(folder / "spools"))
        patch.setenv("NOVABERG_TIMEZONE", "Europe/Berlin")
        yield


@pytest.fixture(autouse=True)
def every_warning(monkeypatch):
    """A warning comes once an hour, which would hide it from all tests but the first."""
    monkeypatch.setattr("otel_novaberg.support.faults._last_reported", {})


@pytest.fixture(scope="session")
def engine(own_environment, tmp_path_factory):
    """Starting an engine takes seconds, so most tests share one, each with a database of its own."""
    with SharedEngine(tmp_path_factory.mktemp("engine")) as shared:
        yield shared


@pytest.fixture
def store(engine):
    """The address of an empty store, for `connect` and `--store`."""
    with engine.empty_store() as address:
        yield address


@pytest.fixture
def folder_store(tmp_path):
    """An empty store with an engine process of its own. Removing the folder ends that process."""
    folder = tmp_path / f"store-{uuid.uuid4().hex[:8]}"
    yield str(folder)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def open_log(store):
    """`connect`, on the test's store. Each log is closed afterwards."""
    logs = []

    def opened(profile=None, **options):
        logs.append(connect(options.pop("store", store), profile, **options))
        return logs[-1]

    yield opened
    for log in logs:
        log.close()


@pytest.fixture
def log(open_log):
    return open_log("novaberg")


@pytest.fixture
def sql(store):
    """Rows of a query, after all that is spooled has been shipped."""

    def rows(query, address=store):
        with Store(locate(Settings.load(store=address))) as opened:
            ship_spool(opened)
            return opened.connection.rows(query)

    return rows


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, store):
    """Runs the command in this process. The test's store is the default."""
    monkeypatch.setenv("NOVABERG_STORE", store)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def host_files():
    if not HOST_FILES.is_dir():
        pytest.skip("Novaberg's recordings are not here; NOVABERG_HOST_FILES names their folder")
    return HOST_FILES
