"""Questions in words to a travel agent, whose tools have names that are made of everyday words."""

from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import connect
from tests.support.calls import call

ADA = ("ada", "desk")
TURNS = [
    ("c-1", [("find_hotel", "ok"), ("get_booking_details", "ok")]),
    ("c-1", [("find_hotel", "ok"), ("cancel_booking", "ok"), ("cancel_booking", "ok")]),
    ("c-1", [("issue_refund", "not_run", "rejected")]),
    ("c-2", [("book_hotel", "failed", "no rooms left")]),
    ("c-2", [("get_booking_details", "ok")]),
]


@pytest.fixture(scope="module")
def travel(engine):
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        for number, (conversation, calls) in enumerate(TURNS):
            at = datetime.now(UTC) - timedelta(minutes=10 - number)
            with log.turn(f"t-{number}", ADA, at=at, conversation=conversation):
                log.decision("check", {"result": "failed" if number == 1 else "passed"})
                call(log, "gpt-4o", kind="model", tokens=9)
                for each in calls:
                    call(log, *each, agent="billing" if each[0] == "issue_refund" or number == 4 else "desk")
        log.runtime.recorder.note_tools(each[0] for _, calls in TURNS for each in calls)
        log.remember("I book a hotel", "ask for a quiet room", ADA)
        yield log


@pytest.mark.parametrize(
    ("question", "value", "says"),
    [
        ("Did you book the hotel?", 0, "1 failed"),
        ("Did you call book_hotel?", 1, "no rooms left"),
        ("Did you try to book a hotel?", 1, "failed"),
        ("Did you issue the refund?", 0, "never ran (rejected)"),
        ("Was issue_refund rejected?", 1, "t-2"),
        ("Did you cancel my booking?", 1, "2 succeeded"),
        ("How often did you cancel?", 2, "Matching calls: 2"),
        ("In how many turns did you call cancel_booking?", 1, "1 of 5"),
        ("Wie oft ist book_hotel fehlgeschlagen?", 1, "Aufrufe: 1"),
        ("Did you use find_hotel and cancel_booking?", 1, "t-1"),
        ("Did you use find_hotel and book_hotel?", 0, "none of 5"),
        ("Did you call find_hotel without cancel_booking?", 1, "t-0"),
        ("Did you call find_hotel before cancel_booking?", 1, "t-1"),
        ("Did you call find_hotel after cancel_booking?", 0, "after"),
        ("Hast du ohne find_hotel book_hotel aufgerufen?", 1, "t-3"),
        ("Did you cancel in this conversation?", 0, "this conversation"),
        ("Did you cancel in the previous conversation?", 1, "t-1"),
        ("In how many conversations did you use get_booking_details?", 2, "2 of 2"),
        ("Which tools did my latest message need?", 1, "get_booking_details 1"),
        ("Which tools did billing use?", 1, "get_booking_details 1"),
        ("Which tool did you use most often?", 7, "cancel_booking 2"),
        ("Did anything fail?", 1, "book_hotel"),
        ("How many tokens did gpt-4o use?", 50, "Tokens: 50"),
        ("How many model calls did you make?", 5, "Matching calls: 5"),
        ("Talk me through turn t-3", 1, "no rooms left"),
        ("Was hast du dir vorgenommen?", 1, "quiet room"),
    ],
)
def test_the_answer_counts_what_was_asked(travel, question, value, says):
    answer = travel.search(question, ADA)

    assert (answer.status, answer.value) == ("found" if value else "none", value), answer.text
    assert says in answer.text


@pytest.mark.parametrize(
    "question",
    [
        "Did you make a booking?",
        "Did you use the researcher?",
        "Did you call cancel_hotel?",
        "Did you cancel my flight?",
        "Did the check fail?",
        "Did you only use find_hotel?",
        "Did all tool calls succeed?",
        "Did you call find_hotel more often than last week?",
        "What is the average number of tokens?",
        "Please cancel the booking.",
        "Cancel it",
        "Will you cancel my booking?",
        "Did you cancel for other users?",
    ],
)
def test_what_the_rules_cannot_read_in_full_is_declined(travel, question):
    answer = travel.search(question, ADA)

    assert (answer.status in ("not_understood", "not_recorded"), answer.rows) == (True, []), answer.text


@pytest.mark.parametrize(
    "question",
    [
        "Which tone do I use that you never use?",
        "Warst du diese Woche direkter als davor?",
        "War die Ablehnung richtig?",
        "War die Ablehnung nötig?",
    ],
)
def test_a_comparison_or_a_judgement_is_declined(searcher, question):
    assert searcher.search(question, ("ada", "nova")).status == "not_understood"


def test_turns_without_an_objection_are_counted(searcher):
    objected, calm = (
        searcher.search(f"Wie viele Antworten {words}?", ("ada", "nova"))
        for words in ("wurden beanstandet", "blieben unbeanstandet")
    )

    assert 0 < calm.matches == calm.turns - objected.matches


@pytest.mark.parametrize(
    ("text", "opens"),
    [
        ("Did you cancel my booking?", True),
        ("Has issue_refund ever failed?", True),
        ("Was hast du dir vorgenommen?", True),
        ("Hast du meinen Termin eingetragen?", False),
        ("Was hast du mir gestern über Tomaten erzählt?", False),
        ("Can you cancel my booking?", False),
        ("Which hotel did you recommend?", False),
    ],
)
def test_the_gate_leaves_the_memory_and_orders_alone(travel, text, opens):
    assert travel.asks_about_self(text) is opens


def test_no_prompt_block_orders_a_denial(travel):
    assert (
        "memory or the conversation does, answer from that" in travel.search("What did you dream?", ADA).prompt_block()
    )


@pytest.mark.parametrize(
    ("question", "reply", "unbacked"),
    [
        ("Did you book the hotel?", "I tried to book the hotel, but it failed.", []),
        ("Did you book the hotel?", "No, I did not book it.", []),
        ("Did you book the hotel?", "Yes, I booked the hotel.", ["call"]),
        ("Did you book the hotel?", "Yes, that is all arranged.", ["claim"]),
        ("Did you call book_hotel?", "Yes, book_hotel succeeded.", ["call"]),
        ("Did you issue the refund?", "I issued the refund.", ["call"]),
        ("Did you issue the refund?", "The refund was rejected, so it never ran.", []),
        ("How often did you cancel?", "I called cancel_booking twice, in turn t-1.", []),
        ("How often did you cancel?", "I called find_hotel twice.", ["call", "count"]),
        ("Which tools did you use?", "I used find_hotel 2 times and book_hotel 1 time.", []),
        ("Which tools did you use?", "I used find_hotel 1 time and book_hotel 2 times.", ["count", "count"]),
    ],
)
def test_a_reply_about_calls_is_checked_against_their_status(travel, question, reply, unbacked):
    backing = travel.check_reply(reply, travel.search(question, ADA))

    assert [statement.kind for statement in backing.unbacked] == unbacked


def test_a_reason_that_the_rows_lack_is_unchecked_and_not_backed(travel):
    answer = travel.search("Did you call book_hotel?", ADA)

    true, invented = (
        travel.check_reply(f"It failed because {why}.", answer) for why in ("no rooms were left", "your card expired")
    )

    assert (true.share, true.unchecked) == (1, ())
    assert (invented.share, invented.unbacked, [statement.kind for statement in invented.unchecked]) == (
        0.5,
        [],
        ["reason"],
    )
