"""The page in headless Chromium."""

import pytest

from otel_novaberg.demo import PAIR
from otel_novaberg.web.server import create_app
from tests.page.history import AWKWARD, AWKWARD_TURN, MARKUP
from tests.support.browser import browser, served, tab  # noqa: F401

# ruff: noqa: F811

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


@pytest.mark.parametrize(
    "address",
    [
        "/?user=o'brien%5C",
        "/repertoire?user=demo",
        "/turns?user=demo",
        "/turn?id=demo-007",
        "/audit",
        "/?period=all",
        "/turns?where=status=failed",
        "/intentions?user=demo",
        "/search?user=demo&q=Hat das Tribunal etwas beanstandet?",
    ],
)
def test_a_page_fits_a_phone_and_reads_in_light_and_dark(tab, site, address):
    tab.set_viewport_size({"width": 360, "height": 740})
    assert tab.goto(site + address).ok
    grounds = set()

    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        grounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert tab.evaluate(LEAST_CONTRAST) >= 4.5

    assert len(grounds) == 2
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate(BROKEN_WORDS) == []


def test_a_question_leads_to_its_rows_and_those_to_their_turns(tab, site):
    tab.goto(f"{site}/?user=demo")
    tab.get_by_role("searchbox").fill("Hat das Tribunal etwas beanstandet?")
    follow(tab, tab.get_by_role("button", name="Ask"))
    link = tab.get_by_role("region", name="Answer").get_by_role("link").first
    turn_id = link.inner_text()

    follow(tab, link)

    assert heading(tab) == f"Turn {turn_id}"
    assert "corrector" in tab.locator(".waterfall").inner_text()


def test_a_question_about_something_unlogged_shows_no_rows(tab, site):
    tab.goto(f"{site}/search?user=demo&q=Was hast du geträumt?")

    assert "Das weiß ich nicht" in tab.get_by_role("region", name="Answer").inner_text()
    assert tab.get_by_role("table").count() == 0
