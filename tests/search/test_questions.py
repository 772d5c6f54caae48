"""Questions as people ask them, against a history whose truth is known."""

from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.questions import companion as history
from benchmarks.questions.companion import NOW, PAIR
from otel_novaberg.search import bounds
from otel_novaberg.search.language.parser import parse_period
from otel_novaberg.turns.dominance import dominance
from tests.search.labelled import labels
from tests.search.labelled.scoring import is_right

TRUTH = history.simulate(1, "a")
OPEN_SET = labels.read(Path(labels.__file__).parent / "questions.txt")
WORDS = sorted({word for label in OPEN_SET for word in label.question.split()})
MARK = "SELECT count() AS rows, (SELECT count() FROM events) AS events FROM raw_spans WHERE kind != 'search'"

texts = st.text() | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)
calls = st.dictionaries(
    st.sampled_from(["question", "zeitraum", "kind", "node", "key", "value", "word", "side", "turn_id", "user_id"]),
    st.sampled_from(["tribunal", "verdict", "warnung", "why", "user", "b-007", "bo", "gestern", 7, None]) | texts,
    max_size=3,
)


@pytest.mark.parametrize("label", [label for label in OPEN_SET if label.ask != "unanswerable"][::4], ids=repr)
def test_an_answer_is_what_a_recount_gives(searcher, label):
    answer = searcher.search(label.question, PAIR)

    assert is_right(label, answer, TRUTH), answer.text


@pytest.mark.parametrize("label", [label for label in OPEN_SET if label.ask != "unanswerable"][1::12], ids=repr)
def test_a_search_that_reads_in_parts_gives_the_same_answer(searcher, label, monkeypatch):
    in_python = searcher.search(label.question, PAIR)
    monkeypatch.setattr(bounds, "MAX_ROWS_HELD", 100)

    assert searcher.search(label.question, PAIR).as_dict() == in_python.as_dict()


def test_what_is_not_in_the_log_gets_no_rows_and_no_story(searcher):
    answers = [searcher.search(label.question, PAIR) for label in OPEN_SET if label.ask == "unanswerable"]

    assert {answer.status for answer in answers} == {"not_recorded", "not_understood"}
    assert all(not answer.rows and answer.text.startswith(("Das weiß ich nicht", "I don't know")) for answer in answers)


@pytest.mark.parametrize("dimension", ["tone", "strategy", "verdict"])
def test_the_search_counts_as_the_views_do(searcher, probed, dimension):
    (viewed,) = (row for row in dominance(probed.runtime.store, PAIR) if row["dimension"] == dimension)

    answer = searcher.search({"key": dimension, "kind": "most"}, PAIR, "last 50 turns")

    assert max(answer.counts[dimension].values()) / answer.turns == pytest.approx(viewed["top_share"])
    assert list(answer.never_used) == viewed["never_used"]


def test_a_cut_list_says_so_and_the_count_is_of_the_whole_period(searcher):
    objections = sum(bool(turn.objection) for turn in TRUTH)

    answer = searcher.search("Hat das Tribunal etwas beanstandet?", PAIR)

    assert (answer.matches, len(answer.rows)) == (objections, bounds.MAX_ROWS)
    assert f"{bounds.MAX_ROWS} von {objections}" in answer.text
    assert "Zähle die Turns mit dem Wert warnung oder ablehnen für verdict in tribunal" in answer.text


def test_a_period_that_begins_before_the_log_is_answered_for_the_overlap(searcher):
    overlapping, within = (searcher.search("objections", PAIR, zeitraum) for zeitraum in ("in July", "last week"))

    assert (overlapping.status, overlapping.complete, within.complete) == ("found", False, True)
    assert "The log only begins on 2026-07-15" in overlapping.text


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("Ich war in der Apotheke. Hat das Tribunal etwas beanstandet?", "found"),
        ("Ich war beim Anwalt. Gab es Einwände?", "not_recorded"),
        ("Ich war in der Apotheke. Hat das Tribunal dazu etwas beanstandet?", "not_understood"),
        ("Hat das Tribunal etwas beanstandet? Ich meine Vulkane.", "not_understood"),
    ],
)
def test_a_remark_is_left_out_only_before_a_question_that_stands_by_itself(searcher, question, status):
    answer = searcher.search(question, PAIR)

    assert (answer.status, "ohne die Vorbemerkung" in answer.text) == (status, status == "found")


def test_typed_fields_give_the_answer_of_the_question(searcher):
    fields = {"node": "tribunal", "value": "warnung", "kind": "count", "zeitraum": "letzte Woche"}

    assert (
        searcher.search(fields, PAIR).rows == searcher.search("Wie oft gab es letzte Woche Warnungen?", PAIR).rows != []
    )


@pytest.mark.parametrize("call", [{"turn_id": "b-007"}, {"question": "tribunal", "user_id": "bo"}, "Warum Turn b-007?"])
def test_no_call_reaches_another_pair(searcher, call):
    assert searcher.search(call, PAIR).rows == []


@settings(max_examples=120, derandomize=True, deadline=None)
@given(texts | calls, st.none() | texts)
def test_no_question_raises_leaves_its_pair_writes_or_passes_a_bound(searcher, probed, question, zeitraum):
    before = probed.runtime.store.connection.rows(MARK)

    answer = searcher.search(question, PAIR, zeitraum if zeitraum and len(zeitraum) % 4 == 0 else None)

    assert answer.status != "unavailable"
    assert all(row["turn_id"].startswith("a-") for row in answer.rows)
    assert len(answer.rows) <= bounds.MAX_CHAIN_ROWS
    assert len(answer.text) <= bounds.MAX_TEXT_CHARS
    assert probed.runtime.store.connection.rows(MARK) == before


@pytest.mark.parametrize(
    ("said", "since", "until"),
    [
        ("gestern Abend", "08-11T17", "08-12"),
        ("letzte Woche", "08-03", "08-10"),
        ("seit Montag", "08-10", None),
        ("am 3.8.", "08-03", "08-04"),
        ("vom 1.8. bis 5.8.", "08-01", "08-06"),
        ("vom 20. bis 24. Juli", "07-20", "07-25"),
        ("July 20-24", "07-20", "07-25"),
        ("last Friday between 2 and 4 pm", "08-07T14", "08-07T16"),
        ("in den letzten drei Tagen", "08-09T15", None),
        ("vorhin", "08-12T12", None),
    ],
)
def test_a_period_is_read_on_the_users_clock(said, since, until):
    period = parse_period(said, NOW)

    assert [period.since, period.until] == [
        end and datetime.fromisoformat(f"2026-{end}").replace(tzinfo=history.ZONE) for end in (since, until)
    ]


@pytest.mark.parametrize("zeitraum", ["am 31.2.", "zu Ostern", "morgen"])
def test_a_period_that_cannot_be_read_is_not_replaced_by_the_whole_log(searcher, zeitraum):
    assert searcher.search("tribunal warnung", PAIR, zeitraum).status == "not_understood"


@pytest.mark.parametrize(("side", "key"), [("user", "user.tone"), ("agent", "tone")])
def test_groups_are_of_the_side_that_was_asked_for(searcher, side, key):
    answer = searcher.search({"where": [{"key": "tone", "side": side}], "group_by": "key.tone"}, PAIR)

    assert answer.groups == Counter(turn.facts[key][0] for turn in TRUTH)


@pytest.mark.parametrize(
    "question",
    [
        "What query did thinker give web_search this morning?",
        "Was hat memory_search gestern gefunden?",
        "Hatte das tribunal mit seiner letzten warnung recht?",
        "What did I tell you when I was sad last night?",
        "In wie vielen Turns nach dem letzten verdict ablehnen hat das tribunal noch eine warnung ausgesprochen?",
    ],
)
def test_a_question_that_asks_more_than_a_count_is_declined(searcher, question):
    assert searcher.search(question, PAIR).status == "not_understood"


def test_the_last_turn_with_something_is_not_the_last_turn(searcher):
    *_, last = (turn.id for turn in TRUTH if "ablehnen" in turn.facts["verdict"])
    answer = searcher.search("Which was the last turn with the verdict ablehnen?", PAIR)

    assert [row["turn_id"] for row in answer.rows] == [last]
    assert not searcher.check_reply(f"That was turn {last}.", answer).unbacked
    assert searcher.check_reply("That was turn a-001.", answer).unbacked
