"""Questions as people ask them, against a history whose truth is known. No model reads them."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.questions import companion as history
from benchmarks.questions.companion import PAIR
from otel_novaberg.search import bounds
from otel_novaberg.search.forms import FormReader
from otel_novaberg.turns.dominance import dominance
from tests.search.labelled import labels
from tests.search.labelled.scoring import is_right

TRUTH = history.simulate(1, "a")
OPEN_SET = labels.read(Path(labels.__file__).parent / "questions.txt")
WORDS = sorted({word for label in OPEN_SET for word in label.question.split()})
DONT_KNOW = ("Das weiß ich nicht", "I don't know")
MARK = "SELECT count() AS rows, (SELECT count() FROM events) AS events FROM raw_spans WHERE kind != 'search'"

texts = st.text() | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join)
names = st.sampled_from(["tribunal", "verdict", "warnung", "why", "user", "b-007", "bo", "gestern", 7, None]) | texts
conditions = st.dictionaries(st.sampled_from(["node", "key", "value", "word", "side", "user_id"]), names, max_size=3)
calls = st.fixed_dictionaries(
    {}, optional={"where": st.lists(conditions, max_size=2), "question": names, "kind": names, "turn_id": names}
)


@pytest.fixture(scope="module")
def unread(searcher, probed):
    """The questions that fit no form. The search declines them all alike, so it is asked only one in ten."""
    readers = [FormReader(searcher.names(pair), [probed.runtime.profile], history.NOW) for pair in (None, PAIR)]
    return [label for label in OPEN_SET if not any(reader.read(label.question) for reader in readers)]


def test_a_question_that_fits_no_form_is_declined_without_rows_or_a_story(searcher, unread):
    answers = [searcher.answer(label.question, PAIR) for label in unread[::10]]

    assert {answer.status for answer in answers} == {"not_understood"}
    assert all(not answer.rows and answer.text.startswith(DONT_KNOW) for answer in answers)


def test_a_question_is_answered_as_a_recount_does_or_else_declined(searcher, unread):
    asked = [label for label in OPEN_SET if label.ask != "unanswerable" and label not in unread]
    answers = {label: searcher.answer(label.question, PAIR) for label in asked}

    answered = {label: answer for label, answer in answers.items() if answer.status in ("found", "none")}

    assert len(answered) > 10
    assert [label.question for label, answer in answered.items() if not is_right(label, answer, TRUTH)] == []


def test_what_is_not_in_the_log_gets_no_rows_and_no_story(searcher, unread):
    asked = [label for label in OPEN_SET if label.ask == "unanswerable" and label not in unread]
    answers = [searcher.answer(label.question, PAIR) for label in asked]

    assert {answer.status for answer in answers} - {"not_understood"} == {"not_recorded"}
    assert all(not answer.rows and answer.text.startswith(DONT_KNOW) for answer in answers)


@pytest.mark.parametrize("dimension", ["tone", "strategy"])
def test_the_search_counts_as_the_views_do(searcher, probed, dimension):
    (viewed,) = (row for row in dominance(probed.runtime.store, PAIR) if row["dimension"] == dimension)

    answer = searcher.search({"where": [{"key": dimension}]}, PAIR, "last 50 turns")

    assert max(answer.counts[dimension].values()) / answer.turns == pytest.approx(viewed["top_share"])
    assert list(answer.never_used) == viewed["never_used"]


def test_a_cut_list_says_so_and_the_count_is_of_the_whole_period(searcher):
    objections = sum(bool(turn.objection) for turn in TRUTH)

    answer = searcher.search("Hat das Tribunal etwas beanstandet?", PAIR)

    assert (answer.matches, len(answer.rows)) == (objections, bounds.MAX_ROWS)
    assert f"{bounds.MAX_ROWS} von {objections}" in answer.text
    assert "Zähle die Turns mit dem Wert ablehnen oder warnung für verdict in tribunal" in answer.text


def test_a_period_that_begins_before_the_log_is_answered_for_the_overlap(searcher):
    overlapping, within = (
        searcher.search("Did the tribunal object?", PAIR, zeitraum) for zeitraum in ("in July", "last week")
    )

    assert (overlapping.status, overlapping.complete, within.complete) == ("found", False, True)
    assert "The log only begins on 2026-07-15" in overlapping.text


def test_a_typed_query_gives_the_answer_of_the_question(searcher):
    typed = searcher.search({"where": [{"node": "tribunal", "value": "warnung"}], "period": "letzte Woche"}, PAIR)

    assert typed.rows == searcher.search("tribunal warnung", PAIR, "letzte Woche").rows != []


@pytest.mark.parametrize("call", [{"turn_id": "b-007"}, {"question": "tribunal", "user_id": "bo"}, "Warum Turn b-007?"])
def test_no_call_reaches_another_pair(searcher, call):
    assert searcher.search(call, PAIR).rows == []


def test_no_question_raises_leaves_its_pair_writes_or_passes_a_bound(searcher, probed):
    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(texts | calls, st.none() | texts)
    def ask(question, zeitraum):
        answer = searcher.search(question, PAIR, zeitraum if zeitraum and len(zeitraum) % 4 == 0 else None)

        assert answer.status != "unavailable"
        assert all(row["turn_id"].startswith("a-") for row in answer.rows)
        assert len(answer.rows) <= bounds.MAX_CHAIN_ROWS
        assert len(answer.text) <= bounds.MAX_TEXT_CHARS

    before = probed.runtime.store.connection.rows(MARK)
    ask()

    assert probed.runtime.store.connection.rows(MARK) == before


@pytest.mark.parametrize("zeitraum", ["am 31.2.", "zu Ostern", "morgen"])
def test_a_period_that_cannot_be_read_is_not_replaced_by_the_whole_log(searcher, zeitraum):
    assert searcher.search("tribunal warnung", PAIR, zeitraum).status == "not_understood"


@pytest.mark.parametrize(("side", "key"), [("user", "user.tone"), ("agent", "tone")])
def test_groups_are_of_the_side_that_was_asked_for(searcher, side, key):
    answer = searcher.search({"where": [{"key": "tone", "side": side}], "group_by": "key.tone"}, PAIR)

    assert answer.groups == Counter(turn.facts[key][0] for turn in TRUTH)


@pytest.mark.parametrize(("kind", "place"), [("latest", -1), ("first", 0)])
def test_the_latest_or_first_turn_with_something_is_found(searcher, kind, place):
    rejected = [turn.id for turn in TRUTH if "ablehnen" in turn.facts["verdict"]]

    answer = searcher.search({"where": [{"key": "verdict", "value": "ablehnen"}], "kind": kind}, PAIR)

    assert [row["turn_id"] for row in answer.rows] == [rejected[place]]


def test_a_node_that_ran_and_chose_nothing_for_a_key_is_known_not_to_have(searcher):
    answer = searcher.search({"where": [{"node": "thinker", "key": "tool", "not": True}]}, PAIR)

    assert (answer.matches, answer.turns) == (sum("tool" not in turn.facts for turn in TRUTH), len(TRUTH))
