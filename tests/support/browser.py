"""Headless Chromium, and the server on a loopback port for it to visit."""

import shutil
import socket
import threading
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec

import pytest
import uvicorn

from tests.support.tools import unavailable

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # The address bar's hidden pages take more than half of a window's CPU time. This replaces Playwright's own list.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,DestroyProfileOnBrowserClose,"
    "HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,Translate",
]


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
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if not (program and find_spec("playwright")):
        unavailable("Browser tests need the package playwright, and Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=_QUIET) as opened:
        yield opened


@pytest.fixture
def tab(browser, monkeypatch):
    """A Playwright page. The test fails if it asks another host for anything, or if a script opens a dialog."""
    from playwright.sync_api import Locator

    def click_and_load(locator, click=Locator.click, **options):
        """A click returns once the next page begins to arrive, and reads such as `all_inner_texts` do not wait."""
        click(locator, **options)
        locator.page.wait_for_load_state()

    monkeypatch.setattr(Locator, "click", click_and_load)
    page, offences = _window(browser)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
    yield page
    page.goto("about:blank")
    page.context.clear_cookies()
    found, offences[:] = offences[:], []
    assert found == []


@lru_cache(maxsize=1)
def _window(browser):
    """A new window costs as much as several pages, so a module's tests share one."""
    page, offences = browser.new_context().new_page(), []
    page.set_default_timeout(20_000)
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or offences.append(sent.url))
    page.on("dialog", lambda dialog: (offences.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Content Security Policy" in said.text and offences.append(said.text))
    return page, offences
