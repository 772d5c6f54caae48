"""Runs the engine in the current folder, until it is idle, is asked to stop, or its folder is removed.

This module's name must stay: an agent of an earlier release that outlives an upgrade starts the engine by it.
"""

import fcntl
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from otel_novaberg.store.engine import DATA_FOLDER, LOCK_FILE, SOCKET_FILE
from otel_novaberg.store.engine.front import Front

# A client keeps its connection open, so this counts from when the last one has left.
IDLE_SECONDS = 30
_POLL_SECONDS = 0.25
_PREDECESSOR_SECONDS = 20
# By default ClickHouse measures its own memory many times a second, which is nearly all that an idle engine does.
_SERVER_SETTINGS = "memory_worker_period_ms=1000"


def main() -> None:
    os.umask(0o077)
    lock_path = Path(LOCK_FILE).absolute()
    with lock_path.open("a") as lock:
        _wait_for_predecessor(lock.fileno())
        # Keep chDB from importing these. It does not need them, they load slowly and may not fit the host's NumPy.
        sys.modules.update(pandas=None, pyarrow=None)  # type: ignore[call-overload]
        import chdb

        # chDB shuts down when its last connection closes, so this one stays open.
        keep_alive = chdb.connect(f"{DATA_FOLDER}?{_SERVER_SETTINGS}")
        Path(SOCKET_FILE).unlink(missing_ok=True)
        front = Front(
            SOCKET_FILE, lambda: chdb.connect(DATA_FOLDER), lambda: _exit_if_store_removed(lock_path, lock.fileno())
        )
        signal.signal(signal.SIGTERM, lambda *_: front.asked_to_stop.set())
        threading.Thread(target=front.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        while not front.asked_to_stop.wait(_POLL_SECONDS) and front.idle_seconds() < IDLE_SECONDS:
            front.exit_if_store_removed()
            # Without its socket, no new client can reach this engine. The next client starts one that it can.
            if not Path(SOCKET_FILE).exists():
                break
        Path(SOCKET_FILE).unlink(missing_ok=True)
        front.finish()
        keep_alive.close()
        os._exit(0)


def _wait_for_predecessor(lock: int) -> None:
    """Take the lock on the store's data, which an engine that is shutting down may still hold."""
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                sys.exit("Another engine process owns this store.")
            time.sleep(0.05)


def _exit_if_store_removed(lock_path: Path, lock: int) -> None:
    """Exit at once if the lock file is no longer the one that this engine holds.

    An orderly shutdown would write into the folder, and one of the same name may be another engine's by now.
    """
    with suppress(OSError):
        if os.path.samestat(lock_path.stat(), os.fstat(lock)):
            return
    os._exit(0)


if __name__ == "__main__":
    main()
