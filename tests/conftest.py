"""Each test gets a store of its own, on the real engine, and fails if a fault is swallowed while it runs."""

import gc
import json
import os
import re
import runpy
import shutil
import tempfile
import threading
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

pytest_plugins = ["tests.support.examples"]

HOST_FILES = Path(os.environ.get("NOVABERG_HOST_FILES") or Path(__file__).parents[2] / "shared" / "host")
_STARTUP = Path(__file__).parent / "support" / "startup"
_FAULTS = pytest.StashKey()
_MEMORY_FOLDER = Path("/dev/shm")
_MEMORY_NEEDED_BYTES = 2 * 2**30
# One worker runs each of these, and they start first, so that no worker ends alone with a long one.
# The pages and the dashboards go together, because they read the same simulated history.
_LONG_GROUPS = [
    ("page/", "dashboards/"),
    ("reflection/",),
    ("release/",),
    ("test_docs.py",),
    ("search/",),
    ("frameworks/test_tau.py",),
    ("experiments/",),
    ("cli/",),
    ("spool/test_processes.py",),
]


def pytest_configure(config):
    """Have this process, and each that it starts, write the faults that it swallows to one file."""
    _keep_temporary_files_in_memory(config)
    config.addinivalue_line("markers", "expects_fault(pattern): the test must cause a swallowed fault that matches")
    faults = config.stash[_FAULTS] = tempfile.NamedTemporaryFile("r", prefix="faults-")  # noqa: SIM115
    config.add_cleanup(faults.close)
    os.environ["TEST_FAULTS_FILE"] = faults.name
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(_STARTUP / "sitecustomize.py"))


def _keep_temporary_files_in_memory(config):
    """The store syncs each write, which takes a fifth of a test's time on a disk. TMPDIR chooses another folder."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY_FOLDER, os.W_OK):
        return
    if shutil.disk_usage(_MEMORY_FOLDER).free >= _MEMORY_NEEDED_BYTES:
        folder = os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(prefix="tests-", dir=_MEMORY_FOLDER)
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


def pytest_collection_finish():
    """Spare each later garbage collection the frameworks that the test modules have imported."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Under xdist, hand out the long groups first, and then the other tests file by file."""
    if not hasattr(config, "workerinput"):
        return

    def group(item):
        file = item.nodeid.removeprefix("tests/").partition("::")[0]
        long = ((rank, paths[0]) for rank, paths in enumerate(_LONG_GROUPS) if file.startswith(paths))
        return next(long, (len(_LONG_GROUPS), file))

    items.sort(key=group)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)[1]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """The test itself fails for the faults of its fixtures and its body, and for an expected one that stays away."""
    result = yield
    messages = _fail_on_unexpected_faults(item)
    for pattern in _expected_faults(item):
        if not any(re.search(pattern, message) for message in messages):
            pytest.fail(f"The expected fault {pattern!r} did not happen.", pytrace=False)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    try:
        return (yield)
    finally:
        _fail_on_unexpected_faults(item)


def _expected_faults(item):
    return [marker.args[0] for marker in item.iter_markers("expects_fault")]


def _fail_on_unexpected_faults(item):
    """Look at the faults that came since the last look, and return their messages."""
    faults = [json.loads(line) for line in item.config.stash[_FAULTS].readlines()]
    unexpected = [
        "A fault was swallowed: {message}\n{traceback}".format(**fault)
        for fault in faults
        if not any(re.search(pattern, fault["message"]) for pattern in _expected_faults(item))
    ]
    if unexpected:
        pytest.fail("\n".join(unexpected), pytrace=False)
    return [fault["message"] for fault in faults]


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


@pytest.fixture(scope="session")
def history(engine):
    """The address of a simulated store that the tests of the page and the dashboards share. They only read it."""
    from tests.page.history import fill  # needs extras that the tests of recording run without

    with engine.empty_store() as address:
        fill(address)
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


@pytest.fixture(scope="session")
def shared_stores(engine):
    """The open stores on the shared engine. Opening one costs as much as several queries."""
    stores = {}
    yield stores
    for opened in stores.values():
        opened.close()


@pytest.fixture
def sql(store, shared_stores):
    """Rows of a query, after all that is spooled has been shipped."""
    own_stores = {}

    def rows(query, address=store):
        location = locate(Settings.load(store=address))
        stores = shared_stores if address == store else own_stores
        if (key := (address, location.spool, location.cluster)) not in stores:
            stores[key] = Store(location)
        for thread in threading.enumerate():
            if thread.name.endswith("spool"):  # an event loop leaves its first write to such a thread
                thread.join()
        ship_spool(stores[key])
        return stores[key].connection.rows(query)

    yield rows
    for opened in own_stores.values():
        opened.close()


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
