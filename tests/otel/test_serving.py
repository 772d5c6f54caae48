"""Who may ask, and the command `serve`."""

import json
import signal
import subprocess
import sys
from base64 import b64encode

import pytest
import urllib3
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from otel_novaberg.web.access import AccessControl
from tests.otel.support import json_request, json_span


def answer(method, headers, token=None):
    client = TestClient(AccessControl(PlainTextResponse("inside"), token), base_url="http://localhost:4318")
    return client.request(method, "/", headers=headers)


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {}, 200),
        ("GET", {"Host": "[::1]:4318"}, 200),
        ("GET", {"Host": "127.0.0.1"}, 200),
        ("GET", {"Host": "localhost.example.org"}, 403),
        ("GET", {"Host": "["}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site"}, 200),
        ("POST", {}, 200),
        ("POST", {"Sec-Fetch-Site": "same-origin"}, 200),
        ("POST", {"Origin": "http://localhost:4318"}, 200),
        ("POST", {"Sec-Fetch-Site": "same-site"}, 403),
        ("POST", {"Origin": "http://localhost:3000"}, 403),
        ("DELETE", {"Origin": "null"}, 403),
    ],
)
def test_without_a_token_only_this_machine_and_this_site_count(method, headers, status):
    reply = answer(method, headers)

    assert (reply.status_code, reply.text == "inside") == (status, status == 200)
    assert reply.headers["X-Frame-Options"] == "DENY"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer sesam"}, 401),
        ({"Authorization": "Basic ?"}, 401),
        ({"Authorization": "bearer sesame", "Host": "agents.example.org"}, 200),
        ({"Authorization": "Basic " + b64encode(b"anyone:sesame").decode()}, 200),
        ({"Authorization": "Bearer sesame", "Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_a_token_is_asked_of_every_request(headers, status):
    reply = answer("POST", headers, "sesame")

    assert (reply.status_code, "WWW-Authenticate" in reply.headers) == (status, status == 401)


def test_another_address_needs_a_token(cli, monkeypatch):
    monkeypatch.setattr("otel_novaberg.web.server._listening", lambda *_: pytest.fail("It must not listen."))

    ran = cli("serve", "--host", "0.0.0.0")

    assert (ran.code, "NOVABERG_TOKEN" in ran.err) == (2, True)


def test_a_port_in_use_is_named(cli, dead_port):
    ran = cli("serve", "--port", dead_port)

    assert (ran.code, f"port {dead_port}" in ran.err) == (1, True)


def test_what_serve_acknowledged_outlives_its_kill(store, sql):
    command = [sys.executable, "-m", "otel_novaberg", "serve", "--port", "0", "--store", store, "--profile", "novaberg"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[1]
            reply = urllib3.request("POST", f"{url}v1/traces", json=json_request(json_span()), timeout=120)
        finally:
            server.send_signal(signal.SIGKILL)

    assert url.startswith("http://127.0.0.1:")
    assert json.loads(reply.data) == {}
    assert sql("SELECT node FROM records") == [{"node": "tribunal"}]
    assert len(sql("SELECT 1 FROM events WHERE entity_type = 'profile'")) == 1
