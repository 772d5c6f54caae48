"""The page in headless Chromium. All tests that need it are here, as it takes seconds to start."""

import socket
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from otel_novaberg.demo import PAIR
from otel_novaberg.web.server import create_app
from tests.page.history import AWKWARD, AWKWARD_TURN, MARKUP
from tests.page.shops import ODD, YESTERDAY
from tests.page.test_pages import ADA, record
from tests.support.browser import browser, served, tab  # noqa: F401
from tests.support.stores import Relay

# ruff: noqa: F811

ON_A_PHONE = (
    "/?user=o'brien%5C",
    "/repertoire?user=demo",
    "/turns?user=demo",
    "/turn?id=demo-007",
    "/audit",
    "/?period=all",
    "/turns?where=status=failed",
    "/intentions?user=demo",
    "/search?user=demo&q=Hat das Tribunal etwas beanstandet?",
)

# The least contrast of any text with what lies behind it, by WCAG's formula.
LEAST_CONTRAST = """() => {
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => channels(colour).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = element => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour.startsWith("rgb(") ? colour : behind(element.parentElement);
    };
    return Math.min(...[...document.body.querySelectorAll(":not(title)")]
        .filter(element => [...element.childNodes].some(node => node.nodeType == 3 && node.data.trim()))
        .map(element => light(getComputedStyle(element).color) / light(behind(element)))
        .map(ratio => Math.max(ratio, 1 / ratio)));
}"""

# The words that are split over two lines. A name may wrap between its parts.
BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\b[A-Z]?[a-z]{2,16}\\b/g)) {
        if (!texts.currentNode.parentElement.checkVisibility()) continue;
        const range = new Range();
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
    }
    return broken;
}"""


@pytest.fixture(scope="module")
def site(history_log):
    with served(create_app(history_log.runtime)) as address:
        yield address


def follow(tab, link):
    with tab.expect_navigation():
        link.click()


def heading(tab):
    return tab.locator("h1").inner_text()


def test_from_the_overview_to_a_turn_and_back_by_its_bookmark(tab, site):
    tab.goto(f"{site}/?user=demo")
    follow(tab, tab.get_by_role("link", name="demo-040"))
    bookmark, waterfall = tab.url, tab.locator(".waterfall").inner_text()
    follow(tab, tab.get_by_role("link", name="Earlier turn"))
    assert heading(tab) == "Turn demo-039"

    tab.goto(bookmark)

    assert heading(tab) == "Turn demo-040"
    assert tab.locator(".waterfall").inner_text() == waterfall
    assert "verdict" in waterfall


def test_an_intention_leads_to_its_evidence(tab, site, history_log):
    rule = history_log.intentions(PAIR)[0]
    tab.goto(f"{site}/intentions?user=demo")
    follow(tab, tab.get_by_role("link", name=rule.text))
    evidence = tab.get_by_role("region", name="Evidence").get_by_role("link")
    turn_ids = evidence.all_inner_texts()

    follow(tab, evidence.first)

    assert sorted(turn_ids) == sorted(rule.evidence)
    assert heading(tab) == f"Turn {turn_ids[0]}"


def test_a_script_in_a_reason_is_shown_as_text(tab, site):
    tab.goto(f"{site}/turns?user=demo")
    tab.locator("summary", has_text="Pair:").click()
    follow(tab, tab.get_by_role("link", name=AWKWARD.user_id))
    follow(tab, tab.get_by_role("link", name=AWKWARD_TURN))

    assert tab.locator(".reason").all_inner_texts() == [MARKUP, MARKUP]
    assert tab.locator("script, main img").count() == 0


def test_the_keyboard_reaches_a_turn_and_the_focus_shows(tab, site):
    tab.goto(f"{site}/turns?user=demo")
    tab.keyboard.press("Tab")
    assert tab.locator(":focus").inner_text() == "Skip to content"
    tab.keyboard.press("Enter")

    for _ in range(25):
        tab.keyboard.press("Tab")
        assert tab.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
        if tab.locator(":focus").inner_text().startswith("demo-"):
            break
    with tab.expect_navigation():
        tab.keyboard.press("Enter")

    assert heading(tab).startswith("Turn demo-")


def test_each_page_fits_a_phone_and_reads_in_light_and_dark(tab, site):
    tab.set_viewport_size({"width": 360, "height": 740})
    for address in ON_A_PHONE:
        assert tab.goto(site + address).ok, address
        grounds = set()
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            grounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert tab.evaluate(LEAST_CONTRAST) >= 4.5, (address, scheme)

        assert len(grounds) == 2, address
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, address
        assert tab.evaluate(BROKEN_WORDS) == [], address


def test_a_question_leads_to_its_rows_and_their_turns_unless_nothing_is_logged(tab, site):
    tab.goto(f"{site}/?user=demo")
    tab.get_by_role("searchbox").fill("Hat das Tribunal etwas beanstandet?")
    follow(tab, tab.get_by_role("button", name="Ask"))
    link = tab.get_by_role("region", name="Answer").get_by_role("link").first
    turn_id = link.inner_text()

    follow(tab, link)

    assert heading(tab) == f"Turn {turn_id}"
    assert "corrector" in tab.locator(".waterfall").inner_text()

    tab.goto(f"{site}/search?user=demo&q=Was hast du geträumt?")

    assert "Das weiß ich nicht" in tab.get_by_role("region", name="Answer").inner_text()
    assert tab.get_by_role("table").count() == 0


def test_from_the_overview_to_yesterdays_failed_turn_in_two_steps(forty_users, tab):
    with served(create_app(forty_users.runtime)) as site:
        for width in (1280, 380):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(site)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            tab.get_by_role("link", name=f"Turns with a failure on {YESTERDAY.day} {YESTERDAY:%b %Y}").click()
            assert tab.get_by_text(f"{ODD} failed card 0 declined").is_visible()
            tab.get_by_role("link", name="first").click()

            assert "card 0 declined" in tab.locator(".waterfall").inner_text()
            tab.get_by_role("link", name="Whole conversation").click()
            assert tab.locator("h1").inner_text() == "Conversation chat-00"


def test_three_steps_lead_from_the_first_screen_to_the_story_and_a_wrong_filter_is_mended(refunds, tab):
    tab.set_viewport_size({"width": 1280, "height": 800})
    with served(create_app(refunds.runtime)) as site:
        tab.goto(site)
        cause = tab.get_by_role("row", name="tool_error").get_by_role("link")
        assert cause.bounding_box()["y"] < 780
        for link in (cause, *(tab.get_by_role("link", name=name) for name in ("first-try", "Whole conversation"))):
            with tab.expect_navigation():
                link.press("Enter")
        assert "never ran" in tab.get_by_role("region", name="Story").inner_text()

        tab.goto(f"{site}/turns?where=tool%3Dtrak")
        tab.reload()
        assert tab.get_by_label("Filter").input_value() == "tool=trak"
        assert "track" in tab.get_by_role("alert").inner_text()
        tab.get_by_label("Filter").fill("tool=track")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
        assert tab.locator("tbody tr").count() == 4


def test_a_person_stops_a_rule_unless_it_has_changed_since_they_looked(log, tab):
    rule = log.remember("I order coffee", "with milk", ADA)
    with served(create_app(log.runtime)) as site:
        tab.goto(f"{site}/intention?id={rule.id}")
        log.remember("I order coffee", "black", ADA, add=False)
        tab.get_by_label("Your name").fill("clerk")
        tab.get_by_role("button", name="Stop it").click()
        assert "has changed since" in tab.get_by_role("alert").inner_text()
        assert log.intentions(ADA)

        tab.get_by_role("button", name="Stop it").click()
        assert "Stopped by clerk" in tab.get_by_role("status").inner_text()
        assert not log.intentions(ADA)


def test_an_open_page_outlives_an_outage_of_the_store(store, open_log, tab, monkeypatch):
    server, is_down, connections = urlsplit(store), threading.Event(), []

    def upstream():
        if is_down.is_set():
            raise ConnectionRefusedError
        connections.append(socket.create_connection((server.hostname, server.port)))
        return connections[-1]

    with closing(Relay(upstream)) as relay:
        login = "".join(server.netloc.rpartition("@")[:2])
        log = open_log("novaberg", store=server._replace(netloc=f"{login}127.0.0.1:{relay.port}").geturl())
        record(log, "before")
        with served(create_app(log.runtime)) as site:
            assert tab.goto(f"{site}/turns?user=ada&character=nova").ok
            is_down.set()
            for connection in connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            record(log, "during")
            with monkeypatch.context() as patch:
                patch.setattr("otel_novaberg.web.page.frame._CATCH_UP_SECONDS", 0.1)
                assert tab.reload().status == 503
            assert tab.locator("h1").inner_text() == "The store is down"

            is_down.clear()
            with tab.expect_navigation():
                tab.get_by_role("link", name="Try again").click()

            assert tab.locator("a.id").all_inner_texts() == ["during", "before"]
        log.close()


def test_a_browser_that_has_the_token_gets_styles_links_and_forms(history_log, browser):
    login = {"username": "anyone", "password": "sesame"}
    with (
        served(create_app(history_log.runtime, token="sesame")) as site,
        browser.new_context(http_credentials=login) as context,
    ):
        tab = context.new_page()
        assert tab.goto(site).ok
        assert tab.evaluate("getComputedStyle(document.body).display") == "flex"
        tab.get_by_label("Ask the log").fill("demo-007")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

        assert tab.locator("h1").inner_text() == "Turn demo-007"
        assert "sesame" not in tab.content() + tab.url
