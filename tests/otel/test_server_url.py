"""A server's URL with TLS and credentials, and the statements for a cluster."""

import logging
import re
import select
import socket
import ssl
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from otel_novaberg import UsageError, connect
from otel_novaberg.model.settings import Settings
from otel_novaberg.store import statements
from otel_novaberg.store.location import locate
from tests.otel.support import PAIR
from tests.support.stores import Relay

PASSWORD = "p@ss/Zebra#wört"
LOGIN = f"writer:{quote(PASSWORD, safe='')}"
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nX-ClickHouse-Exception-Code: 516\r\n"
REFUSAL += b"Connection: close\r\nContent-Length: 11\r\n\r\nwrong login"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now = datetime.now(UTC)
    built = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    built = built.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    path.write_bytes(
        built.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return path


class TlsRelay(Relay):
    """Ends TLS and asks for the password, as a server would."""

    refusal = REFUSAL

    def __init__(self, port, certificate):
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate)
        self.tls.load_verify_locations(certificate)
        super().__init__(lambda: socket.create_connection(("127.0.0.1", port)))

    def finish_request(self, request, client_address):
        with suppress(OSError), self.tls.wrap_socket(request, server_side=True) as client:
            head = client.recv(1 << 16)
            if b64encode(f"writer:{PASSWORD}".encode()) not in head:
                client.sendall(self.refusal)
                while client.recv(1 << 16):
                    pass
                return
            with self._upstream() as upstream:
                upstream.sendall(head)
                # One thread for both ways, as a TLS socket is not safe in two.
                while True:
                    source = client if client.pending() else select.select([client, upstream], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    (upstream if source is client else client).sendall(data)


@pytest.fixture
def relay(store, certificate):
    if urlsplit(store).username:
        pytest.skip("The relay stands in front of the embedded engine")
    relay = TlsRelay(urlsplit(store).port, certificate)
    relay.address = f"127.0.0.1:{relay.port}{urlsplit(store).path}"
    yield relay
    relay.close()


@pytest.mark.parametrize("mutual", [False, True])
def test_records_travel_over_tls_with_a_password(relay, certificate, sql, caplog, mutual):
    caplog.set_level(logging.DEBUG)
    relay.tls.verify_mode = ssl.CERT_REQUIRED if mutual else ssl.CERT_NONE
    url = f"https://{LOGIN}@{relay.address}?ca_cert={certificate}" + f"&client_cert={certificate}" * mutual

    with connect(url, "novaberg") as log:
        log.decision("tribunal", {"verdict": "ok"}, turn_id="t", pair=PAIR)
        assert log.flush(60)

    location = log.runtime.location
    on_disk = [f"{path}{path.read_bytes()}" for path in location.home.rglob("*") if path.is_file()]
    assert sql("SELECT node FROM records") == [{"node": "tribunal"}]
    assert "Zebra" not in f"{caplog.text}{location}{location!r}{log.runtime.settings!r}{on_disk}"


@pytest.mark.parametrize(
    ("url", "code", "cause"),
    [
        ("https://{login}@{address}", 1, "certificate"),
        ("https://{login}x@{address}?ca_cert={certificate}", 1, "wrong login"),
        ("https://{login}@{address}?ca_cert={certificate}.gone", 1, "No such file"),
        ("http://{login}@{address}", 1, "does not answer"),
        ("http://{login}@{address}?ca_cert={certificate}", 2, "https://"),
        ("https://{login}@{address}?cacert=x", 2, "Did you mean 'ca_cert'"),
        ("https://{address}?password=Zebra", 2, "user:password@host"),
        ("https://writer:p/Zebra#@{address}", 2, "percent-encoded"),
        ("clickhouse://{login}@{address}", 2, "HTTP interface"),
        ("{login}@{address}", 2, "looks like a server"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_password(relay, certificate, cli, caplog, url, code, cause):
    caplog.set_level(logging.DEBUG)
    url = url.format(login=LOGIN, address=relay.address, certificate=certificate)

    ran = cli("sql", "SELECT 1", "--store", url, "--profile", "novaberg")

    assert ran.code == code
    assert cause in ran.err
    assert "Zebra" not in ran.out + ran.err + caplog.text


def test_a_server_from_before_error_codes_is_called_too_old(relay, certificate, cli):
    relay.refusal = b"HTTP/1.1 404 Not Found\r\nContent-Length: 34\r\n\r\nCode: 47, e.what() = DB::Exception"

    ran = cli("sql", "SELECT 1", "--store", f"https://{relay.address}?ca_cert={certificate}", "--profile", "novaberg")

    assert (ran.code, "too old" in ran.err) == (1, True)


@pytest.mark.parametrize("folder", ["me@work", "runs/12:00@home", r"C:\Users\me@work", "store:1"])
def test_a_folder_is_not_taken_for_a_server(folder):
    assert locate(Settings(store=folder)).server is None


def test_a_cluster_needs_a_server():
    with pytest.raises(UsageError, match="needs a server's URL"):
        locate(Settings(cluster="main"))


def test_on_a_cluster_each_statement_parses_reaches_all_replicas_and_replicates_its_table(log):
    paths = [*statements.files_in("migrations"), *statements.files_in("views"), *statements.files_in("named")]
    rendered = [statements.render(path, "{cluster}") for path in paths]
    changes = [sql for sql in rendered if re.search(r"^(CREATE|DROP|RENAME)\b", sql, re.MULTILINE)]

    parsed = [log.runtime.store.query("store/canonical_sql", sql=sql)[0]["sql"] for sql in changes]

    assert len(parsed) > 20
    assert [sql[:60] for sql in parsed if "ON CLUSTER `{cluster}`" not in sql] == []
    engines = {engine for sql in parsed for engine in re.findall(r"ENGINE = `?(\w+)", sql)}
    assert {engine for engine in engines if not engine.startswith("Replicated")} == {"Null"}
