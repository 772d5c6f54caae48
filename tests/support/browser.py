"""Headless Chromium, and the server on a loopback port for it to visit."""

import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def served(app):
    """Yield the address at which *app* answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)


# Playwright keeps an event loop running in this thread, which would break `asyncio.run` in other modules' tests.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, _NAMES)), None)):
        pytest.skip("There is no Chromium on PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=_QUIET) as opened:
        yield opened


@pytest.fixture
def tab(browser):
    """A Playwright page. The test fails if it asks another host for anything, or if a script opens a dialog."""
    offences = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or offences.append(sent.url))
        page.on("dialog", lambda dialog: (offences.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Content Security Policy" in said.text and offences.append(said.text))
        yield page
    assert offences == []
