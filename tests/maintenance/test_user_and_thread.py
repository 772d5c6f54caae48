"""A visitor whose thread id is a user's id, and that user: neither reads what the other has stored."""

import time
from datetime import UTC, datetime
from typing import Literal

import pytest
from langgraph.graph import START, StateGraph

from otel_novaberg import Action, Pair, Profile, ThreadPair, UsageError, connect
from otel_novaberg.contracts import Contract, Held, Result, checked, erase_case, read_case, review
from otel_novaberg.experiments import experiment
from otel_novaberg.model.record import Kind, Record, Stamp
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.store import events
from otel_novaberg.store.rows import to_line
from otel_novaberg.testing import capture
from tests.otel.support import RECORD, collect, collector_row, json_request, json_span, poster
from tests.reflection.support import EVEN, record, repeated, support

IDS = ("7", "support")
PAIRS = {"ursula": IDS, "theodor": ThreadPair(*IDS)}
TONES = {"ursula": "plain", "theodor": "formal"}
ONCE = {"refund": Action(about="order", once=True)}


class Routing(Result):
    office: Literal["roads", "parks"]


def routing(log):
    """Return a step whose every judgement waits for a person."""
    contract = Contract(name="routing", version=1, output=Routing, prompt="Which office?", model="none")
    return checked(log, contract, lambda task: {"office": "roads", "confidence": 0.5}, reads=["mail"])


def refunding(log, ran):
    @log.instrument
    def refund(order):
        ran.append(order)
        if order == "lost":
            raise TimeoutError

    return refund


def named_in(found):
    return [name for name in PAIRS if name in str(found)]


@pytest.fixture(scope="module")
def both(engine):
    """A log in which each has stored each kind of thing, with their name in it."""
    with engine.empty_store() as address, connect(address, support(window=4, min_turns=3, rare_window=4)) as log:
        for name, pair in PAIRS.items():
            record(log, repeated(EVEN, 3), pair=pair, objection=f"It offends {name}")
            log.remember("I order coffee", f"as {name} likes it", pair)
            log.set_core({"tone": {TONES[name]: 1}}, pair)
            log.score("note", name, conversation="chat", pair=pair)
            with log.turn(pair=pair), pytest.raises(Held):
                routing(log)({"case_id": "fair", "mail": name})
        for pair in PAIRS.values():
            log.reflect(pair)
        yield log


@pytest.mark.parametrize("name", PAIRS)
def test_each_reads_their_own_rows_rules_topics_judgements_and_core(both, name):
    pair = PAIRS[name]
    rules = both.intentions(pair)

    assert named_in(both.search({"where": {"key": "verdict"}}, pair).rows) == [name]
    assert sorted((rule.category, *named_in(rule)) for rule in rules) == [("habit", name), ("objection", name)]
    assert named_in(both.topics(pair)) == [name]
    assert named_in(read_case(both, "fair", pair=pair)) == [name]
    assert both.character(pair).core["tone"][TONES[name]] == 1


@pytest.mark.parametrize(
    ("name", "options", "config"),
    [
        ("theodor", {}, {"thread_id": "7"}),
        ("ursula", {}, {"user_id": "7"}),
        ("ursula", {"pair": Pair(*IDS)}, {}),
        ("ursula", {"pair": lambda state: IDS}, {"thread_id": "7"}),
    ],
)
def test_a_run_gets_its_own_prompt_and_core_even_if_it_names_its_ids(both, name, options, config):
    def reply(state):
        return {"prompts": [both.steering(pair).prompt_block() for pair in (None, IDS)], "own": both.steering()}

    graph = both.instrument(StateGraph(dict).add_node(reply).add_edge(START, "reply").compile(), **options)
    seen = graph.invoke({"n": 0}, {"configurable": config})

    assert list(map(named_in, seen["prompts"])) == [[name], [name]]
    assert seen["own"].character().core["tone"][TONES[name]] == 1


def test_all_that_is_stored_has_its_owners_mark_and_the_operator_reads_both(both, cli):
    [topic] = both.topics(PAIRS["theodor"])
    with pytest.raises(UsageError, match="no topic"):
        both.acknowledge(topic.id, IDS)
    [waiting] = read_case(both, "fair", pair=PAIRS["theodor"])["steps"]
    review(both, waiting["id"], "accept", reviewer="clerk", note="theodor is right")
    assert both.flush(60)

    rows = both.runtime.store.connection.rows("SELECT * FROM raw_spans WHERE user_id = '7'")
    assert {row["id_source"] for row in rows} == {"user", "thread"}
    assert {(row["id_source"], name) for row in rows for name in named_in(row)} == {
        ("user", "ursula"),
        ("thread", "theodor"),
    }
    address = both.runtime.settings.store
    for command in (("intentions",), ("topics",), ("search", "warn"), ("case", "fair")):
        ran = cli(*command, "--user", "7", "--character", "support", "--store", address, "--json")
        assert named_in(ran.json) == list(PAIRS), command


def test_a_visitors_turn_neither_reads_nor_erases_the_users_case(both):
    with both.turn(pair=PAIRS["theodor"]):
        assert named_in(read_case(both, "fair", pair=IDS)) == ["theodor"]
        with pytest.raises(UsageError, match="each have such a case"):
            erase_case(both, "fair")

    assert named_in(read_case(both, "fair", pair=IDS)) == ["ursula"]


def test_a_threads_habit_stays_the_threads_when_its_line_is_edited(log, cli, tmp_path):
    log.remember("I order coffee", "add oat milk", PAIRS["theodor"])
    cli("intentions", "export", path := tmp_path / "MEMORY.md")
    path.write_text(path.read_text().replace("I order coffee", "I order any coffee"))

    assert cli("intentions", "import", path).code == 0
    assert [[rule.when for rule in log.intentions(pair)] for pair in PAIRS.values()] == [[], ["I order any coffee"]]


def test_an_experiments_arm_that_runs_as_a_thread_gets_its_intention(open_log):
    profile = Profile(name="coach", nodes={"reply": {}}, dimensions={"strategy": {"values": ["soothe", "ask"]}})
    log = open_log(profile, reflection={"levers": {"strategy": "weights"}})

    def run_turn(pair, text):
        with log.turn(pair=ThreadPair(*pair)):
            log.decision("reply", {"strategy": log.steering().choose("strategy", {"soothe": 6, "ask": 2}, seed=text)})

    report = experiment(log, run_turn, {"a": ["Hi"], "b": ["Hi"]}, "strategy=ask", arms=["intention"])

    assert [arms["intention"].steered_turns for arms in report.readings.values()] == [1, 1]


def test_neither_blocks_or_settles_the_others_action_even_after_the_operator_has(open_log, cli):
    log, ran = open_log(actions=ONCE), []
    refund = refunding(log, ran)
    with log.turn(pair=PAIRS["theodor"]), pytest.raises(TimeoutError):
        refund("lost")
    with pytest.raises(UsageError, match="no call"):
        log.settle("refund", "lost", IDS, took_effect=True)
    assert cli("settle", "refund", "lost", "--took-effect").code == 0

    with log.turn(pair=IDS), pytest.raises(TimeoutError):
        refund("lost")
    for pair in (IDS, PAIRS["theodor"], IDS):
        with log.turn(pair=pair):
            refund("A1")

    assert ran == ["lost", "lost", "A1", "A1"]


def test_a_captured_log_keeps_them_apart_too():
    with capture(actions=ONCE) as log:
        refund = refunding(log, ran := [])
        for pair in [*PAIRS.values()] * 2:
            with log.turn(pair=pair):
                refund("A1")

    assert ran == ["A1", "A1"]


def test_a_span_that_names_a_pair_is_the_users_unless_it_says_thread(log, sql):
    spans = [RECORD, RECORD | {"novaberg.id_source": "thread"}]

    poster(log)(json=json_request(*(json_span(number, span) for number, span in enumerate(spans))))
    collect(log, [collector_row(span, SpanId=f"f{number:015x}") for number, span in enumerate(spans)])

    assert [row["id_source"] for row in sql("SELECT id_source FROM raw_spans ORDER BY span_id")] == [
        "user",
        "thread",
    ] * 2


def test_both_still_read_a_row_and_a_core_that_an_earlier_release_left_unmarked(open_log):
    log, pair = open_log(support()), Pair(*IDS)
    old = Record(kind=Kind.DECISION, node="reply", choice={"tone": "warm"}, turn_id="old", pair=pair)
    log.runtime.store.insert_rows(to_line(Stamp(trace_id=1, span_id=1, time_ns=time.time_ns()), old))
    core = {"own_core": {"tone": {"warm": 1}}, "steps": []}
    events.append(
        log.runtime.store, events.Event("character", Owner(pair=pair).key(), 0, datetime.now(UTC), core, pair)
    )

    assert [log.search({"where": {"key": "tone"}}, pair).matches for pair in PAIRS.values()] == [1, 1]
    log.set_core({"tone": {"plain": 1}}, IDS)
    assert [log.character(pair).core["tone"]["warm"] for pair in PAIRS.values()] == [0, 1]
