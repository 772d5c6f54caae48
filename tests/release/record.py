"""Writes a release's fixtures and results: `python -m tests.release.record FOLDER`, in a checkout of that release."""

import json
import os
import shutil
import socket
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from otel_novaberg import Limits, connect
from tests.release import history, reads, traces
from tests.traces.support import sender, spans_of

_SPOOL_BYTES = 9000  # too few for the last turns, so that the spool holds a loss too


def write_store(folder, store):
    with connect(store, history.PROFILE, retention_days=history.RETENTION_DAYS) as log:
        history.record_history(log)
        traces.record_traces(log)
        sender(log)(*spans_of(traces.play_without_root))
        assert log.flush(60)
    reads.command(store, "export", folder / "export.jsonl.gz")
    reads.command(store, "intentions", "export", folder / "MEMORY.md", "--user", "ada", "--character", "bot")


def archive_store(folder, scratch):
    store = scratch / "written"
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(write_store, folder, store).result()
    while (store / "engine" / "socket").exists() or (store / "clickhouse" / "status").exists():
        time.sleep(1)  # the engine leaves half a minute after its last client
    with tarfile.open(folder / "store.tar.xz", "w:xz") as archive:
        archive.add(store, "store", filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False))


def write_spool(folder, scratch):
    """Record while the store is down: its port is taken, but nothing listens there."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        with connect(url, history.PROFILE, limits=Limits(spool_bytes=_SPOOL_BYTES)) as log:
            for number in range(8):
                history.record_turn(log, history.SPOOLED, number)
    [spool] = scratch.glob("spools/*/spool")
    shutil.copytree(spool, folder / "spool")


def results(folder, scratch):
    store, imported = reads.unpacked(folder, scratch), scratch / "imported"
    found = {read.__name__: read(store) for read in (reads.views, reads.commands, reads.searches, reads.memory)}
    found["pages"] = reads.pages(store)
    found["export"] = reads.imported_export(imported, folder / "export.jsonl.gz")
    found["changes"] = reads.changes(store, folder / "MEMORY.md", scratch)
    return found


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ |= reads.SETTINGS | {"NOVABERG_SPOOL": str(scratch / "spools")}
        os.environ["OTEL_SERVICE_NAME"] = "simulated-support"
        if not (folder / "store.tar.xz").exists():
            write_spool(folder, scratch)
            archive_store(folder, scratch)
        del os.environ["OTEL_SERVICE_NAME"]
        write_json(folder / "results.json", results(folder, scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
