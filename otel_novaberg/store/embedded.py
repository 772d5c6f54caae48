"""Reaches the engine process of a store's folder, and starts it when there is none."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import urllib3
from filelock import Timeout
from urllib3.connection import HTTPConnection

from otel_novaberg.model.errors import StoreUnavailable, UsageError
from otel_novaberg.store.engine import LOG_FILE, RUN_FOLDER, SOCKET_FILE, release
from otel_novaberg.store.location import Location, private_folder, write_private

START_SECONDS = 60
_STATUS_SECONDS = 10
_POLL_SECONDS = 0.02
_MAX_SOCKET_PATH_BYTES = 100  # macOS allows 104, Linux 108
_MAX_LOG_CHARS = 500
_PACKAGE_PARENT = Path(__file__).resolve().parents[2]


class EnginePool(urllib3.PoolManager):
    """Sends every request to the engine's socket, whatever host it names."""

    def __init__(self, folder: Path) -> None:
        super().__init__(maxsize=32)

        class Connection(HTTPConnection):
            def _new_conn(self) -> socket.socket:
                timeout = self.timeout if isinstance(self.timeout, int | float) else None
                return _connect(folder / SOCKET_FILE, timeout)

        class Pool(urllib3.HTTPConnectionPool):
            ConnectionCls = Connection

        self.pool_classes_by_scheme = {"http": Pool}


def engine_status(pool: EnginePool) -> dict[str, Any] | None:
    """Return the running engine's `release`, `pid` and `id`, or None if there is no engine."""
    try:
        status: dict[str, Any] = pool.request("GET", "http://engine/", retries=False, timeout=_STATUS_SECONDS).json()
    except urllib3.exceptions.ReadTimeoutError:
        raise StoreUnavailable("The engine process is running, but does not answer.") from None
    except (urllib3.exceptions.HTTPError, ValueError):
        return None
    return status


def stop_engine(pool: EnginePool) -> None:
    """Ask the engine to finish its running queries and exit. The next client starts a new one."""
    with suppress(urllib3.exceptions.HTTPError):
        pool.request("DELETE", "http://engine/", retries=False, timeout=_STATUS_SECONDS)
    pool.clear()


def check_installed() -> None:
    if find_spec("chdb") is None:
        raise UsageError(
            "A folder as the store needs the embedded ClickHouse. Install otel-novaberg with the extra [embedded], "
            "which runs on Linux and macOS. Or set the store to a server's URL, or to 'none' to only send spans."
        )


def ensure_engine(location: Location, pool: EnginePool) -> dict[str, Any]:
    """Return the engine's status. An engine is started if there is none, and replaced if it is of an older release."""
    check_installed()
    if status := _status_if_up_to_date(pool):
        return status
    location.check_user()
    location.prepare()
    try:
        with location.lock("engine-start").acquire(timeout=START_SECONDS):
            if status := _status_if_up_to_date(pool):  # another process has started one meanwhile
                return status
            stop_engine(pool)
            return _wait_until_up(_spawn(location.home), location, pool)
    except Timeout:
        raise StoreUnavailable(f"Another process is still starting the engine of {location}.") from None


def _status_if_up_to_date(pool: EnginePool) -> dict[str, Any] | None:
    """Return the status of an engine of this release or a later one. An older engine counts as none."""
    status = engine_status(pool)
    return status if status and status["release"] >= release() else None


def _spawn(folder: Path) -> subprocess.Popen[bytes]:
    private_folder(folder / RUN_FOLDER)
    write_private(folder / LOG_FILE, b"")
    # The engine runs in the store's folder, so a package that was found by a relative path would be lost.
    search_path = [str(_PACKAGE_PARENT)] if "site-packages" not in _PACKAGE_PARENT.parts else []
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    # `opentelemetry-instrument` hooks in through this path, and would instrument the engine too.
    search_path += [str(Path(entry).absolute()) for entry in inherited if Path(entry).name != "auto_instrumentation"]
    with (folder / LOG_FILE).open("ab") as log:
        engine = subprocess.Popen(
            [_python_executable(), "-P", "-m", "otel_novaberg.store.engine"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C for one client must not end the engine of all
        )
    threading.Thread(target=engine.wait, name="otel-novaberg-reaper", daemon=True).start()
    return engine


def _python_executable() -> str:
    """Return the interpreter's path. In a server that embeds Python, such as uWSGI, `sys.executable` is that server."""
    return sys.executable if Path(sys.executable).name.lower().startswith("py") else f"{sys.prefix}/bin/python3"


def _wait_until_up(engine: subprocess.Popen[bytes], location: Location, pool: EnginePool) -> dict[str, Any]:
    deadline = time.monotonic() + START_SECONDS
    while not (status := _status_if_up_to_date(pool)):
        if engine.returncode is not None or time.monotonic() > deadline:
            raise StoreUnavailable(
                f"The engine of {location} did not start. {_last_log_message(location.home)}".strip()
            )
        time.sleep(_POLL_SECONDS)
    return status


def _last_log_message(folder: Path) -> str:
    """Return the message that ends the engine's log, without the traceback before it."""
    log = (folder / LOG_FILE).read_text(errors="replace")
    return " ".join(re.split(r"^  .*\n", log, flags=re.MULTILINE)[-1].split())[:_MAX_LOG_CHARS]


def _connect(path: Path, timeout: float | None) -> socket.socket:
    """Connect to a unix socket. A path that is too long for that is reached through a short, temporary link."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        if len(bytes(path)) <= _MAX_SOCKET_PATH_BYTES:
            connection.connect(str(path))
        else:
            # /tmp comes first, as the path of TMPDIR may be too long as well.
            with tempfile.TemporaryDirectory(dir="/tmp" if os.access("/tmp", os.W_OK) else None) as short:
                link = Path(short, "socket")
                link.symlink_to(path)
                connection.connect(str(link))
    except OSError:
        connection.close()
        raise
    return connection
