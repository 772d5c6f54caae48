"""The page beside an empty, a busy and a dead store, and behind the guard."""

import socket
import threading

import httpx
import pytest

from tests.page.conftest import client_of, visitor_of
from tests.page.test_pages import SECTIONS, record


def test_an_empty_store_says_how_to_get_data(log):
    visit = visitor_of(log)
    for page in (visit(path, pair) for path in SECTIONS for pair in (None, ("ada", "nova"))):
        assert page.status == 200
        assert "otel-novaberg import FILE" in page.text
        assert "--serve --port 0" in page.text  # the usual port is taken by the page that says this
        assert page.figures == {}


def test_a_store_that_is_down_says_so_and_keeps_its_password(open_log, monkeypatch):
    monkeypatch.setattr("otel_novaberg.web.page.frame._CATCH_UP_SECONDS", 0.1)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        log = open_log(store=f"http://ada:sesame@127.0.0.1:{unheard.getsockname()[1]}/novaberg")

        reply = client_of(log).get("/")

    assert reply.status_code == 503
    assert "The store is down" in reply.text
    assert "sesame" not in reply.text


@pytest.mark.expects_fault("The model gave no typed call")
def test_a_providers_error_is_said_without_its_text_and_the_box_goes_on_working(history, open_log, caplog):
    request = httpx.Request("POST", "http://provider.invalid/v1?key=sesame")
    errors = [
        *(
            httpx.HTTPStatusError("Wrong key: sesame", request=request, response=httpx.Response(status))
            for status in (401, 429, 503)
        ),
        httpx.ReadTimeout("sesame"),
    ]

    def model(prompt, schema):
        if errors:
            raise errors.pop()
        return {"answerable": False}

    client, question = client_of(open_log("novaberg", store=history, model=model)), "Wie mürrisch warst du so?"
    while errors:
        reply = client.get("/search", params={"q": question})
        assert "hat nicht brauchbar geantwortet" in reply.text
        assert f'value="{question}"' in reply.text
        assert "sesame" not in reply.text + caplog.text

    assert "nicht brauchbar" not in client.get("/search", params={"q": question}).text


def test_it_works_while_the_agent_writes(log, open_log):
    visit, stop, written = visitor_of(open_log("novaberg")), threading.Event(), ["first"]
    record(log, "first")
    assert log.flush(60)

    def write():
        while not stop.wait(0.05):
            written.append(f"t{len(written)}")
            record(log, written[-1], tone="direkt")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        statuses = [visit(path).status for path in ("/", "/repertoire", "/turns")]
    finally:
        stop.set()
        writer.join()
    assert log.flush(60)

    assert statuses == [200, 200, 200]
    assert visit("/").figures["Turns"] == str(len(written)) != "1"


@pytest.mark.parametrize("path", ["/turns", "/search?q=Ton", "/static/page.css"])
def test_only_this_machines_names_are_answered(history_log, path):
    client = client_of(history_log)

    assert client.get(path, headers={"Host": "rebound.example"}).status_code == 403
    assert client.get(path, headers={"Host": "127.0.0.1:4318"}).status_code == 200


def test_a_token_guards_the_page(history_log):
    client = client_of(history_log, token="sesame")

    for route in client.app.routes:
        for method in getattr(route, "methods", ["GET"]):
            assert client.request(method, route.path, auth=("anyone", "wrong")).status_code == 401
    assert client.get("/turns").status_code == 401
    assert client.get("/turns", headers={"Authorization": "Bearer sesame"}).status_code == 200


def test_no_route_that_changes_data_answers_another_site(history_log):
    client = client_of(history_log)
    changing = [route.path for route in client.app.routes if "POST" in getattr(route, "methods", ())]

    assert "/review" in changing
    for path in changing:
        assert client.post(path, headers={"Origin": "http://elsewhere.example"}).status_code == 403
        assert client.post(path, headers={"Origin": "http://localhost"}).status_code != 403


def test_the_browser_is_told_to_run_no_script(history_log):
    policy = client_of(history_log).get("/turns").headers["Content-Security-Policy"]

    assert "default-src 'none'" in policy
    assert "script" not in policy
