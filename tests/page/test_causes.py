"""From a symptom to its cause: the overview's first screen, the story of a conversation, the box and the filter."""

from contextlib import suppress
from datetime import datetime, timedelta

import pytest

from otel_novaberg.support.formatting import dollars
from otel_novaberg.turns.comparison_text import label
from tests.guard.shop import ADA, BO, ONCE, Shop
from tests.page.conftest import remembering, visitor_of
from tests.page.reading import text_of
from tests.page.shops import BEGAN, CY, ORDER
from tests.recording.graphs import chain


@pytest.fixture(scope="module")
def visit(refunds):
    return remembering(visitor_of(refunds), {})


def story(page):
    return [[text_of(event) for event in turn.iterfind(".//ul/li")] for turn in page.root.iterfind(".//ol/li")]


def test_each_status_is_a_cause_with_its_users_and_its_first_and_last_time(visit):
    rows = visit("/", period="all", where="tool=track").table("failures-by-cause")

    assert [row[1:] for row in rows] == [
        ["Got HTTP 503 for order …", "2", "2", "2", "2026-03-04 10:00", "2026-03-05 10:00"],
        ["Got HTTP 401 for order …", "1", "1", "1", "2026-03-02 10:00", "2026-03-02 10:00"],
        ["Got HTTP 429 for order …", "1", "1", "1", "2026-03-03 10:00", "2026-03-03 10:00"],
    ]


def test_the_overview_says_what_needs_a_person_and_leads_there(visit):
    page = visit("/", period="all")
    links = [link.get("href") for link in page.root.find(".//*[@id='needs-a-person']").iter("a")]

    assert [row[:2] for row in page.table("needs-a-person")] == [
        ["unknown outcome 1 call of refund may have taken effect", "1"],
        ["flagged reply The guard found a false claim, and did not hold the reply, in 1 turn", "1"],
        ["held reply The guard held a reply in 1 turn", "1"],
    ]
    assert "refund about B7" in visit(links[0]).text
    assert [[row[0] for row in visit(link).table()] for link in links[1:]] == [["first-try"], ["held"]]
    assert [len(visit("/turns", reply="flagged", where=where).table()) for where in ("tool=refund", "tool=track")] == [
        1,
        0,
    ]
    assert [row[0][:4] for row in visit("/", BO).table("needs-a-person")] == ["unkn", "held"]
    assert "No record tells of a failure, a held reply or" in visit("/", CY).text


def test_an_unknown_outcome_waits_in_any_period_until_it_is_settled(open_log):
    log = open_log("langgraph", actions=ONCE)
    with log.turn("slow", ADA), suppress(TimeoutError):
        log.decision("model")
        Shop(log).refund("B7", TimeoutError())
    visit = visitor_of(log)

    assert "1 call of refund" in visit("/", to="2026-01-01").text
    log.settle("refund", "B7", ADA, took_effect=True)
    assert "Needs a person" not in visit("/").text


def test_a_log_entry_gives_its_own_cause(log):
    with log.turn("t-1", ("ada", "nova")):
        for segment in (1, 2):
            log.record("fehler", "salience", {"grund": "json_parsing", "segment": segment})
    visit = visitor_of(log)

    assert [row[:3] for row in visit("/").table("failures-by-cause")] == [["node salience", "json_parsing", "2"]]
    assert "salience failed json_parsing" in visit("/turns", failed="salience", cause="json_parsing").text


def test_a_tools_crash_is_not_its_nodes_too_but_a_nodes_own_crash_is(open_log):
    log = open_log("langgraph")

    @log.instrument
    def pay():
        raise KeyError

    def tools(state):
        if state["ticket"].startswith("tool"):
            pay()
        raise KeyError

    graph = chain(tools=tools, reply=lambda state: {}).compile()
    graph = log.instrument(
        graph,
        pair=lambda state, config: (state["ticket"], "desk"),
        turn_id="ticket",
        labels=lambda state, config: {"by": state["ticket"][:4]},
    )
    for ticket in (f"{by}-{number}" for by in ("tool", "node") for number in range(5)):
        with pytest.raises(KeyError):
            graph.invoke({"ticket": ticket})
    visit = visitor_of(log)

    assert [row[:3] for row in visit("/").table("failures-by-cause")] == [
        ["tool pay", "KeyError", "5"],
        ["node tools", "KeyError", "5"],
    ]
    assert {row[0][:4] for row in visit("/turns", failed="tools", cause="KeyError").table()} == {"node"}
    assert [row[3] for row in visit("/turns", where="tool=pay").table()] == ["pay failed KeyError"] * 5
    assert visit("/", ("tool-0", "desk")).figures["Failures"] == "1"
    found = log.compare("label.by=tool", "label.by=node", keys=["failure"]).differences
    assert {each.value: (each.a, each.b) for each in found} == {"*": (5, 5), "pay": (5, 0), "tools": (0, 5)}


def test_only_the_nodes_after_a_crash_are_not_reached(log, cli):
    for turn_id in ("crashed", "silent"):
        with suppress(KeyError), log.turn(turn_id, ("ada", "nova")):
            log.decision("router")
            if turn_id == "crashed":
                raise KeyError
    visit = visitor_of(log)

    for turn_id, later in (("crashed", "not reached"), ("silent", "missing")):
        states = {row[0]: row[-1] for row in visit("/turn", id=turn_id).table()}
        assert (states["perzeption"], states["responder"]) == ("missing", later)
        assert ("Not reached" in cli("turn", turn_id).out) == (turn_id == "crashed")
    assert ["not reached" in row[-1] for row in visit("/turns").table()] == [False, True]


def test_today_stands_beside_the_same_hours_of_yesterday(log, monkeypatch):
    class Noon(datetime):
        @classmethod
        def now(cls, tz=None):
            return BEGAN + timedelta(days=1, hours=2)

    for hours in (0, 1, 12, 24):
        with log.turn(f"t{hours}", ("ada", "nova"), at=BEGAN + timedelta(hours=hours)):
            log.decision("router")
    monkeypatch.setattr("otel_novaberg.web.page.frame.datetime", Noon)
    visit = visitor_of(log)

    today, week = visit("/calls", **{"from": "2026-03-03", "to": "2026-03-03"}), visit("/calls", period="7d")

    assert (today.figures["Turns"], text_of(today.root.find(".//dl/div")[2])) == ("1", "2 in the period before")
    assert "The period before is 2026-03-02 00:00 to 2026-03-02 12:00." in today.text
    assert "The period before is 2026-02-17 12:00 to 2026-02-24 12:00." in week.text
    assert "period before" not in visit("/calls").text


def test_the_releases_on_offer_are_the_last_two_by_first_use(visit):
    assert [text for text in visit("/compare").links if "release" in text] == ["release: 1.9 beside 1.10"]


def test_a_conversation_reads_as_a_story(visit):
    first, second, third = story(visit("/search", q="chat-of-ada"))

    assert first[0] == f"refund about {ORDER} failed tool_error"
    assert first[1].startswith("guard 1 false claim of 1: refund. The reply was flagged")
    assert second == [f"refund about {ORDER} succeeded", "guard 1 claim, none found false. The reply went out."]
    assert third == [f"refund about {ORDER} never ran blocked"]
    assert story(visit("/turns", BO, conversation="chat-of-ada")) == []


def test_the_box_takes_a_subject_and_any_part_of_an_id(visit):
    assert len(story(visit("/search", q=ORDER.lower()))) == 3
    assert story(visit("/turns", BO, about=ORDER)) == []
    assert [row[0] for row in visit("/search", q="104").table()] == [f"subject {ORDER}"]
    assert [row[0] for row in visit("/search", q="OND-tr").table()] == ["turn second-try"]
    assert [row[0] for row in visit("/search", q="of-b").table()] == ["conversation chat-of-bo"]
    assert "No user, conversation, turn or subject has" in visit("/search", q="Z99").text


def test_a_list_of_calls_that_never_ran_says_so(visit):
    [never], paid = (visit("/turns", where=f"tool=refund,status={status}").table() for status in ("not_run", "ok"))

    assert "never ran" in never[3]
    assert [("succeeded" in row[3], "never ran" in row[3]) for row in paid] == [(True, False)] * 2


@pytest.mark.parametrize("path", ["/", "/turns"])
def test_the_filter_says_what_it_understood(visit, path):
    page = visit(path, period="all", where="tool=TRACK,status=failed and label.release!=1.8")

    assert "Read as: turns with a call of track that failed, and with a label release that is not 1.8." in page.text
    assert "Read as" not in visit(path).text


@pytest.mark.parametrize(
    ("path", "typed"),
    [
        ("/calls", {"where": 'tool="<b>'}),
        ("/turns", {"where": "tool=trak"}),
        ("/compare", {"a": "tool=track", "b": "x"}),
    ],
)
def test_what_was_mistyped_stays_in_its_box(visit, path, typed):
    page = visit(path, ADA, period="7d", **typed)
    fields = {field.get("name"): field.get("value") for field in page.root.find(".//main").iter("input")}

    assert page.status == 400
    assert fields == typed | {"user": "ada", "character": "shop", "period": "7d"}


def test_an_empty_list_leads_on(visit):
    page = visit("/turns", to="2026-01-01", where="tool=track")

    assert page.table() == []
    assert len(visit(page.links["Show all time"]).table()) == 4
    assert "Show all time" not in visit("/turns").links


def test_a_flag_and_a_small_price_are_put_plainly(open_log):
    log = open_log("langgraph")
    for number in range(6):
        with log.turn(f"t{number}", (f"user-{number}", "shop"), labels={"side": "ab"[number % 2]}):
            log.decision("model", {"size": number % 2})
            log.score("solved", number > 1)

    assert set(map(label, log.compare("label.side=a", "label.side=b").differences)) >= {
        "score.solved is true",
        "size is 1",
    }
    assert [dollars(amount) for amount in (0.00002, 0, 0.0123, None)] == ["<$0.0001", "$0.00", "$0.0123", "–"]
