"""One embedded engine behind a loopback port, so that it is reached as a ClickHouse server is."""

import os
import shutil
import socket
import socketserver
import threading
import uuid
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from otel_novaberg.model.settings import Settings
from otel_novaberg.spool import shipper, store_shipper
from otel_novaberg.store import embedded
from otel_novaberg.store.connection import Connection
from otel_novaberg.store.engine import SOCKET_FILE
from otel_novaberg.store.location import locate

_FILLED_TABLES = """
    SELECT DISTINCT table FROM system.parts WHERE database = {name:String} AND active AND table != 'schema_migrations'
"""


class Relay(socketserver.ThreadingTCPServer):
    """Passes each connection on to the one that *upstream* opens."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), None)
        self._upstream = upstream
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def port(self):
        return self.server_address[1]

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), self._upstream() as upstream:
            threading.Thread(target=_pump, args=(request, upstream), daemon=True).start()
            _pump(upstream, request)

    def close(self):
        self.shutdown()
        self.server_close()


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class SharedEngine:
    def __init__(self, folder):
        self._folder = folder
        self._relay = None
        self._databases = []
        self._free = []
        self.url = os.environ.get("NOVABERG_TEST_SERVER")

    def __enter__(self):
        self._owner = Connection(locate(Settings(store=self.url or str(self._folder), spool=self._folder)))
        # Its open connection also keeps the engine from leaving.
        version = self._owner.raw("SELECT version()", in_database=False).decode()
        assert version.startswith(os.environ.get("TEST_CLICKHOUSE_RELEASE", "")), version
        if not self.url:
            self._relay = Relay(lambda: embedded._connect(self._folder / SOCKET_FILE, None))
            self.url = f"http://127.0.0.1:{self._relay.port}"
        return self

    def __exit__(self, *_):
        for database in self._databases:
            self._owner.raw(f"DROP DATABASE IF EXISTS {database}", in_database=False)
        self._owner.close()
        if self._relay:
            self._relay.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def empty_store(self):
        """Migrating takes most of a second, so a database is emptied and used again."""
        if not self._free:
            self._databases.append(f"test_{uuid.uuid4().hex[:12]}")
            self._free.append(self._databases[-1])
        database = self._free.pop()
        address = urlsplit(self.url)._replace(path=f"/{database}").geturl()
        try:
            yield address
        finally:
            _close_logs_of(database)
            shutil.rmtree(locate(Settings(store=address)).home, ignore_errors=True)
            for table in self._owner.raw(_FILLED_TABLES, {"name": database}, in_database=False).decode().split():
                self._owner.raw(f"TRUNCATE TABLE {database}.{table}", in_database=False)
            self._free.append(database)


def _close_logs_of(database):
    """A log that a test left open would write into the next test's store."""
    for left in list(shipper._shippers):
        server = isinstance(left, store_shipper.StoreShipper) and left.store.location.server
        if server and server.database == database:
            thread = left._thread
            left.retire()
            if thread:
                thread.join(10)
