"""The pages of all users: each number, the turns behind it, and the one box."""

from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import connect
from otel_novaberg.web.server import create_app
from tests.page.conftest import client_of, visitor_of
from tests.page.reading import Page
from tests.support.browser import browser, served, tab  # noqa: F401
from tests.support.calls import call

# ruff: noqa: F811

YESTERDAY = datetime.now(UTC).replace(hour=10) - timedelta(days=1)
ODD = 'pay, "now" | later and x=1'


@pytest.fixture(scope="module")
def shop(engine):
    """Forty users with a turn of the same id each. One failed yesterday, and one crashed a week ago."""
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        for number in range(40):
            pair, at = (f"user-{number:02}", "shop"), YESTERDAY - timedelta(days=number)
            with log.turn("first", pair, at=at, conversation=f"chat-{number:02}", labels={"release": "ab"[number % 2]}):
                log.decision("reply")
                call(log, "gpt-4o" if number else "home-made", kind="model", provider="openai", tokens=1000)
                call(log, ODD, *(("failed", f"card {number} declined") if number in (0, 3, 35) else ()))
                log.score("solved", number > 3)
        with pytest.raises(KeyError), log.turn("crash", ("user-07", "shop"), at=YESTERDAY - timedelta(days=7)):  # noqa: PT012
            log.decision("reply")
            raise KeyError
        assert log.flush(60)
        yield log


@pytest.fixture(scope="module")
def visit(shop):
    return visitor_of(shop)


def turns_behind(shop, link):
    return Page(client_of(shop).get(link.get("href"))).table()


def test_the_overview_is_of_all_users_beside_the_period_before(visit):
    page = visit("/")

    assert page.figures == {
        "Turns": "31" if datetime.now(UTC).hour < 10 else "30",
        "Turns with a failure": "3",
        "Failed calls": "2",
    }
    assert "1 in the period before" in page.text
    assert [row[:5] for row in page.table("failures-by-cause")] == [
        [f"tool {ODD}", "card … declined", "2", "2", "2"],
        ["run", "KeyError", "1", "1", "1"],
    ]
    assert {row[0]: row[-1][0] for row in page.table("models")} == {"gpt-4o": "$", "home-made": "–"}


def test_each_number_leads_to_as_many_turns(shop, visit):
    page = visit("/", period="all")
    links = [
        link
        for panel in ("tools", "models", "failures-by-cause", "scores")
        for link in page.root.find(f".//*[@id='{panel}']").iter("a")
    ]

    assert len(links) == 9
    assert [len(turns_behind(shop, link)) for link in links] == [int(link.text) for link in links]


def test_a_filter_lives_in_the_address(visit):
    page = visit("/", period="all", where="label.release=b and score.solved=false")

    assert (page.figures["Turns"], page.figures["Failed calls"]) == ("2", "1")
    # The turn that crashed has no call of any model, which does not prove that it made none.
    assert [row[1] for row in visit("/turns", where="not model=gpt-4o").table()] == ["user-00"]
    assert visit("/turns", where="colour=red").status == 400


def test_a_crashed_turn_counts_as_failed_everywhere(visit):
    pair = ("user-07", "shop")

    assert visit("/", pair).figures["Failures"] == "1"
    assert [(row[0], row[-1]) for row in visit("/turns", pair, troubled=1).table()] == [("crash", "failed: whole run")]
    assert "This turn failed: KeyError" in visit("/turn", pair, id="crash").text
    assert visit("/", ("user-08", "shop")).figures["Failures"] == "0"


@pytest.mark.parametrize(("typed", "path"), [("user-39", "/"), ("chat-12", "/turns"), ("crash", "/turn")])
def test_the_box_leads_to_a_user_a_conversation_or_a_turn(visit, typed, path):
    page = visit("/search", q=typed)

    assert (page.status, page.address.path) == (200, path)
    assert typed in page.text


def test_the_box_lists_what_a_part_of_an_id_fits(visit):
    assert len(visit("/search", q="R-3").table()) == 10


def test_a_question_is_about_the_pages_period(visit):
    assert "in 4 of" in visit("/search", q="Did anything fail?").text
    assert "in 2 of" in visit("/search", q="Did anything fail?", period="7d").text


def test_the_compare_page_offers_sides_and_says_when_there_is_too_little(shop, visit):
    page = Page(client_of(shop).get(visit("/compare").links["solved: false beside true"]))

    assert "A has 4 conversations, and B has 36" in page.text
    assert "too little data" in page.text


@pytest.mark.parametrize(("command", "key", "count"), [("turns", None, 41), ("coverage", "turns", 41)])
def test_a_command_reads_all_users_only_when_told_to(shop, cli, command, key, count):
    arguments = (command, "--store", shop.runtime.location, "--json", *(("--limit", 99) if key is None else ()))
    found = cli(*arguments, "--all-users").json

    assert (found[key] if key else len(found)) == count
    assert cli(*arguments).code == 2


@pytest.mark.parametrize("width", [1280, 380])
def test_from_the_overview_to_yesterdays_failed_turn_in_two_steps(shop, tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    with served(create_app(shop.runtime)) as site:
        tab.goto(site)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        tab.get_by_role("link", name=f"Turns with a failure on {YESTERDAY.day} {YESTERDAY:%b %Y}").click()
        assert tab.get_by_text(f"{ODD} failed card 0 declined").is_visible()
        tab.get_by_role("link", name="first").click()

        assert "card 0 declined" in tab.locator(".waterfall").inner_text()
        tab.get_by_role("link", name="Whole conversation").click()
        assert tab.locator("h1").inner_text() == "Conversation chat-00"
