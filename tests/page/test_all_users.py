"""The pages of all users: each number, the turns behind it, and the one box."""

from datetime import UTC, datetime

import pytest

from tests.page.conftest import client_of, remembering, visitor_of
from tests.page.reading import Page
from tests.page.shops import ODD


@pytest.fixture(scope="module")
def visit(forty_users):
    return remembering(visitor_of(forty_users), {})


def turns_behind(forty_users, link):
    return Page(client_of(forty_users).get(link.get("href"))).table()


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


def test_each_number_leads_to_as_many_turns(forty_users, visit):
    page = visit("/", period="all")
    links = [
        link
        for panel in ("tools", "models", "failures-by-cause", "scores")
        for link in page.root.find(f".//*[@id='{panel}']").iter("a")
    ]

    assert len(links) == 9
    assert [len(turns_behind(forty_users, link)) for link in links] == [int(link.text) for link in links]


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


def test_the_compare_page_offers_sides_and_says_when_there_is_too_little(forty_users, visit):
    page = Page(client_of(forty_users).get(visit("/compare").links["solved: false beside true"]))

    assert "A has 4 conversations, and B has 36" in page.text
    assert "too little data" in page.text


@pytest.mark.parametrize(("command", "key", "count"), [("turns", None, 41), ("coverage", "turns", 41)])
def test_a_command_reads_all_users_only_when_told_to(forty_users, cli, command, key, count):
    arguments = (command, "--store", forty_users.runtime.location, "--json", *(("--limit", 99) if key is None else ()))
    found = cli(*arguments, "--all-users").json

    assert (found[key] if key else len(found)) == count
    assert cli(*arguments).code == 2
