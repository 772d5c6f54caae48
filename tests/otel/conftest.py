import socket

import pytest

from tests.otel.support import grpc_sink, http_sink


@pytest.fixture
def sink(request, monkeypatch, tmp_path):
    """An OTLP endpoint that the standard variables name. It speaks HTTP unless the test asks for gRPC."""
    protocol = getattr(request, "param", "http/protobuf")
    with grpc_sink() if protocol == "grpc" else http_sink() as sink:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", sink.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
        monkeypatch.setenv("NOVABERG_SPOOL", str(tmp_path / "spool"))
        yield sink


@pytest.fixture
def dead_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
