"""The exact forms, asked of a travel agent whose tools have names that are made of everyday words."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from pathlib import Path

import pytest

from benchmarks.questions.companion import NOW, PAIR
from otel_novaberg import connect
from otel_novaberg.search.form_table import FORMS, LANGUAGES
from otel_novaberg.search.forms import FormReader
from tests.support.calls import call

ADA = ("ada", "desk")
TURNS = [
    ("c-1", [("find_hotel", "ok"), ("get_booking_details", "ok")]),
    ("c-1", [("find_hotel", "ok"), ("cancel_booking", "ok"), ("cancel_booking", "ok")]),
    ("c-1", [("issue_refund", "not_run", "rejected")]),
    ("c-2", [("book_hotel", "failed", "no rooms left")]),
    ("c-2", [("get_booking_details", "ok")]),
]
FILLINGS = {
    "tool": "web_search",
    "node": "tribunal",
    "key": "tone",
    "value": "ablehnen",
    "event": "Korrektur",
    "manner": "sachlich",
    "word": "Dosis",
    "about": "B22",
    "period": "gestern",
}


@pytest.fixture(scope="module")
def travel(engine):
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        for number, (conversation, calls) in enumerate(TURNS):
            at = datetime.now(UTC) - timedelta(minutes=10 - number)
            with log.turn(f"t-{number}", ADA, at=at, conversation=conversation):
                log.decision("check", {"result": "failed" if number == 1 else "passed", "next": "tools"})
                call(log, "gpt-4o", kind="model", tokens=9)
                for each in calls:
                    call(log, *each)
        log.runtime.recorder.note_tools(each[0] for _, calls in TURNS for each in calls)
        log.remember("I book a hotel", "ask for a quiet room", ADA)
        yield log


@pytest.fixture(scope="module")
def status_of(travel):
    return cache(lambda question: travel.search(question, ADA).status)


@pytest.mark.parametrize(
    ("question", "value", "says"),
    [
        ("Did book_hotel succeed?", 0, "1 failed"),
        ("Did you call book_hotel?", 1, "no rooms left"),
        ("did you use ISSUE_REFUND", 0, "never ran (rejected)"),
        ("Did the cancel_booking tool go through?", 1, "2 succeeded"),
        ("How often did you call cancel_booking?", 2, "Matching calls: 2"),
        ("Wie oft ist book_hotel fehlgeschlagen?", 1, "Aufrufe: 1"),
        ("Did you call cancel_booking in this conversation?", 0, "this conversation"),
        ("Did you call cancel_booking in the previous conversation?", 1, "t-1"),
        ("Which tools did you use in the last turn?", 1, "get_booking_details 1"),
        ("Which tool did you use most often?", 7, "cancel_booking 2"),
        ("Did any tools fail?", 1, "book_hotel"),
        ("Did anything fail?", 1, "book_hotel"),
        ("How many tokens did you use?", 50, "Tokens: 50"),
        ("How often did check choose passed?", 4, "t-4"),
        ("Which route did you take?", 5, "tools 5"),
        ("Did the word rooms come up?", 1, "t-3"),
        ("Was hast du dir vorgenommen?", 1, "quiet room"),
    ],
)
def test_the_answer_counts_what_was_asked(travel, question, value, says):
    answer = travel.search(question, ADA)

    assert (answer.status, answer.value) == ("found" if value else "none", value), answer.text
    assert says in answer.text


def test_each_way_to_write_each_form_is_read_as_that_form(searcher, probed):
    names = searcher.names(PAIR)
    names.values["next"] = {}
    reader = FormReader(names, [probed.runtime.profile], NOW)
    for form, language in product(FORMS, LANGUAGES):
        pattern = re.sub(r"<(\w+)>", lambda slot: FILLINGS[slot[1]], getattr(form, language))
        parts = [
            (either or word or f"{optional}|").split("|")
            for either, optional, word in re.findall(r"\((.*?)\)|\[(.*?)\]|([^\s?]+)", pattern)
        ]

        queries = {reader.read(" ".join(words) + "?", or_bare_names=False) for words in product(*parts) if words}

        assert len(queries) == bool(pattern), pattern
        assert all(query and query.kind == form.meaning.get("kind", "count") for query in queries), pattern


def test_the_manual_prints_the_table_of_forms():
    manual = (Path(__file__).parents[2] / "docs/search.md").read_text(encoding="utf-8")

    printed = re.findall(r"^\| `(.*?)` \| (?:`(.*?)` )?\|$", manual.replace("\\|", "|"), re.MULTILINE)

    assert printed == [(form.en, form.de) for form in FORMS]


@pytest.mark.parametrize(
    "question",
    [
        "Hat das Tribunal etwas beanstandet?",
        "Hat das Tribunal in letzter Zeit etwas beanstandet?",
        "Wie hast du dich heute gefühlt?",
        "tribunal warnung",
    ],
)
def test_the_companions_own_questions_need_no_model(searcher, question):
    assert searcher.search(question, PAIR).status == "found"


@pytest.mark.parametrize(
    "question",
    [
        "Did you book the hotel?",
        "Did you call book_hotels?",
        "Did you call cancel_hotel?",
        "Did the check fail?",
        "Did you only use find_hotel?",
        "Did you not call find_hotel?",
        "Did you call find_hotel while cancel_booking ran?",
        "Did you call find_hotel more often than last week?",
        "Did you call find_hotel for other users?",
        "I was away. Did you call find_hotel?",
        "find_hotel cancel_booking",
        "Wurde meine Buchung storniert?",
    ],
)
def test_any_other_sentence_is_declined_with_questions_that_can_be_answered(travel, status_of, question):
    answer = travel.search(question, ADA)

    assert (answer.status, answer.rows) == ("not_understood", []), answer.text
    assert set(map(status_of, answer.can_ask)) <= {"found", "none"}
    assert len(answer.can_ask) == 3
    assert all(offer in answer.text for offer in answer.can_ask)


def test_the_first_offer_is_about_the_tool_that_was_named(travel):
    assert travel.search("Did you ever really call book_hotel?", ADA).can_ask[0] == "Did you call book_hotel?"


@pytest.mark.parametrize(
    ("text", "opens"),
    [
        ("Did issue_refund fail?", True),
        ("Was hast du dir vorgenommen?", True),
        ("find_hotel", False),
        ("Hast du meinen Termin eingetragen?", False),
        ("Can you cancel my booking?", False),
    ],
)
def test_without_a_model_only_a_form_is_a_question_about_the_agent(travel, text, opens):
    assert travel.asks_about_self(text) is opens


def test_no_prompt_block_orders_a_denial(travel):
    block = travel.search("What did you dream?", ADA).prompt_block()

    assert "memory or the conversation does, answer from that" in block
