"""Typed queries, the page's filter and `compare`, beside a plain recount of a simulated history."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_novaberg import Pair, connect
from otel_novaberg.query.condition_text import read_conditions
from otel_novaberg.turns.reader import TurnReader
from tests.support.calls import call

ADA, BO = Pair("ada", "desk"), Pair("bo", "desk")
TOOLS, TONES, STATUSES = ("find", "book", "refund"), ("warm", "plain", "curt"), ("ok", "ok", "failed", "not_run")


def simulated(seed):
    """Return turns as (conversation, the tone of each round, calls as (tool, status, agent), tokens)."""
    dice = random.Random(seed)

    def calls():
        return [
            (dice.choice(TOOLS), dice.choice(STATUSES), dice.choice(("desk", "billing")))
            for _ in range(dice.randrange(4))
        ]

    return [
        (f"c-{number // 4}", dice.choices(TONES, k=dice.choice((0, 1, 1, 2))), calls(), dice.randrange(1, 99))
        for number in range(60)
    ]


HISTORY = simulated(1)


@pytest.fixture(scope="module")
def desk(engine):
    with engine.empty_store() as address, connect(address, "langgraph") as log:
        began = datetime.now(UTC) - timedelta(hours=2)
        for pair, history in ((ADA, HISTORY), (BO, simulated(2))):
            for number, (conversation, tones, calls, tokens) in enumerate(history):
                with log.turn(f"t-{number}", pair, at=began + timedelta(minutes=number), conversation=conversation):
                    log.decision("model")
                    call(log, "gpt-4o", kind="model", tokens=tokens)
                    for tone in tones:
                        log.decision("reply", {"tone": tone})
                    for tool, status, agent in calls:
                        call(log, tool, status, agent=agent)
        assert log.flush(60)
        yield log


def some(options):
    return st.lists(st.sampled_from(options), min_size=1, max_size=2, unique=True)


of_a_tool = st.fixed_dictionaries(
    {"tool": st.sampled_from([*TOOLS, "*"])},
    optional={"status": some(STATUSES[1:]), "agent": st.just("billing"), "not": st.booleans()},
)
of_a_tone = st.fixed_dictionaries({"key": st.just("tone"), "value": some(TONES)}, optional={"not": st.booleans()})
conditions = st.lists(of_a_tool | of_a_tone, min_size=1, max_size=3)


def matching_calls(condition, turns):
    """Return the place and the call of each match, in order."""
    return [
        (place, (tool, status, agent))
        for place, (tool, status, agent) in enumerate(each for _, _, calls, _ in turns for each in calls)
        if condition["tool"] in (tool, "*")
        and status in condition.get("status", ("ok", "failed"))
        and condition.get("agent", agent) == agent
    ]


def holds(condition, turns):
    if "tool" in condition:
        return bool(matching_calls(condition, turns)) != condition.get("not", False)
    tones = {tone for _, tones, _, _ in turns for tone in tones}
    return bool(tones) and tones.isdisjoint(condition["value"]) == condition.get("not", False)


def units(unit):
    return [[turn] for turn in HISTORY] if unit == "turn" else [HISTORY[start : start + 4] for start in range(0, 60, 4)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(conditions, st.sampled_from(["turn", "conversation"]))
def test_matches_are_those_of_a_recount(desk, where, unit):
    expected = sum(all(holds(condition, turns) for condition in where) for turns in units(unit))

    answer = desk.search({"where": where, "unit": unit}, ADA)

    assert (answer.status, answer.matches) == ("found" if expected else "none", expected), answer.text


@settings(max_examples=25, derandomize=True, deadline=None)
@given(conditions)
def test_a_filter_of_the_page_keeps_the_turns_that_the_search_counts(desk, where):
    reader = TurnReader.open(desk.runtime.store, ADA).where(read_conditions(where)[0])

    expected = {f"t-{number}" for number, turn in enumerate(HISTORY) if all(holds(each, [turn]) for each in where)}

    assert {turn.turn_id for turn in reader.newest(100)} == expected


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    of_a_tool.map(lambda first: first | {"not": False}),
    st.lists(of_a_tone, max_size=1),
    st.sampled_from(["tool", "status", "agent"]),
)
def test_calls_and_their_groups_are_those_of_a_recount(desk, first, others, group_by):
    turns = [turn for turn in HISTORY if all(holds(condition, [turn]) for condition in others)]
    expected = Counter(each[("tool", "status", "agent").index(group_by)] for _, each in matching_calls(first, turns))

    answer = desk.search({"where": [first, *others], "measure": "calls", "group_by": group_by}, ADA)

    assert (answer.value, answer.groups) == (expected.total(), expected)


@pytest.mark.parametrize("unit", ["turn", "conversation"])
@pytest.mark.parametrize(("order", "other"), [("before", "book"), ("after", "book"), ("before", "find")])
def test_an_order_is_that_of_a_recount(desk, unit, order, other):
    where = [{"tool": "find", order: 1}, {"tool": other}]

    def in_order(turns):
        own, others = ([place for place, _ in matching_calls(condition, turns)] for condition in where)
        return any(one < two if order == "before" else one > two for one in own for two in others)

    assert desk.search({"where": where, "unit": unit}, ADA).matches == sum(map(in_order, units(unit))) > 0
    if unit == "turn":
        assert len(TurnReader.open(desk.runtime.store, ADA).where(read_conditions(where)[0]).newest(100)) == sum(
            map(in_order, units(unit))
        )


@pytest.mark.parametrize(
    ("fields", "turns"),
    [
        ({}, HISTORY),
        ({"scope": "conversation"}, HISTORY[-4:]),
        ({"scope": "previous_conversation"}, HISTORY[-8:-4]),
        ({"scope": "earlier_conversations"}, HISTORY[:-4]),
        ({"scope": "first_conversation"}, HISTORY[:4]),
        ({"period": "last 3 conversations"}, HISTORY[-12:]),
        ({"period": "last turn"}, HISTORY[-1:]),
        ({"turn_id": "t-7"}, HISTORY[7:8]),
    ],
)
def test_tokens_are_summed_within_the_scope(desk, fields, turns):
    answer = desk.search({"where": [{"model": "*"}], "measure": "tokens", **fields}, ADA)

    assert answer.value == sum(tokens + 1 for *_, tokens in turns)


def test_the_calls_of_a_node_are_its_runs(desk):
    answer = desk.search({"where": [{"node": "reply"}], "measure": "calls"}, ADA)

    assert answer.value == sum(len(tones) for _, tones, _, _ in HISTORY) != answer.matches


def test_turns_are_grouped_by_a_key(desk):
    answer = desk.search({"where": [{"tool": "refund"}], "group_by": "key.tone"}, ADA)

    refunded = [turn for turn in HISTORY if holds({"tool": "refund"}, [turn])]
    assert answer.groups == Counter(tone for _, tones, _, _ in refunded for tone in set(tones))


def test_the_operator_counts_all_users_and_a_pair_only_itself(desk, cli):
    query = '{"where": [{"tool": "*"}], "measure": "calls"}'
    ran = [len(matching_calls({"tool": "*"}, history)) for history in (HISTORY, simulated(2))]

    assert cli("search", query, "--all-users", "--store", desk.runtime.location, "--json").json["value"] == sum(ran)
    assert desk.search(query, ADA).value == ran[0]


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ({"where": [{"tool": "refunds"}]}, "nearest names are: refund"),
        ({"where": [{"node": "refund"}]}, "belongs in the field tool"),
        ({"where": [{"tool": "reply"}]}, "belongs in the field node"),
        ({"where": [{"key": "tone", "value": "wram"}]}, "warm"),
        ({"where": [{"tool": "find", "user_id": "bo"}]}, "user_id"),
        ({"where": [{"label": "release"}]}, "label"),
        ({"where": [{"tool": "find", "before": 0}]}, "index"),
        ({"where": [{"tool": "find"}], "node": "reply"}, '"node"'),
        ({"key": "tone", "value": "warm"}, '"key"'),
        ({"where": [{"tool": "find"}], "zeitraum": "gestern"}, '"zeitraum"'),
    ],
)
def test_a_wrong_query_says_how_to_ask_again(desk, query, says):
    answer = desk.search(query | {"language": "en"}, ADA)

    assert (answer.status, answer.rows) == ("not_understood", [])
    assert says in answer.text


def test_a_pairs_own_names_are_offered_only_to_that_pair(desk):
    def choices(pair):
        return desk.search_schema("anthropic", pair)["input_schema"]["properties"]["where"]["items"]["properties"]

    assert set(choices(ADA)["value"]["items"]["enum"]) == set(TONES)
    assert "curt" not in str(choices(None)) + str(choices(("cy", "desk")))


def test_a_model_writes_the_query_and_may_correct_itself_once(desk):
    prompts = []

    def model(prompt, schema):
        prompts.append(prompt)
        return {"where": [{"tool": "refund" if len(prompts) > 1 else "repay", "status": ["ok"]}], "measure": "calls"}

    with connect(str(desk.runtime.location), model=model) as log:
        answer = log.search("How many times did I get my money back?", ADA)

    assert answer.value == len(matching_calls({"tool": "refund", "status": ["ok"]}, HISTORY))
    assert "repay" in prompts[1]
    assert not any("t-1" in prompt or "c-1" in prompt for prompt in prompts)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"answerable": False, "where": [{"tool": "refund"}]}, "not_understood"),
        ({"answerable": True, "turn_id": "t-3"}, "not_understood"),
        ({"where": [{"tool": "repay"}]}, "unavailable"),
        (None, "unavailable"),
    ],
)
def test_nothing_overrules_a_model_that_refuses_or_fails(desk, reply, status):
    with connect(str(desk.runtime.location), model=lambda prompt, schema: reply) as log:
        assert log.search("Did you call refund for my neighbour?", ADA).status == status


def test_an_exact_form_costs_no_call_of_the_model(desk):
    prompts = []

    with connect(str(desk.runtime.location), model=lambda prompt, schema: prompts.append(prompt)) as log:
        assert (log.search("Did you call refund?", ADA).status, prompts) == ("found", [])


@pytest.mark.parametrize(
    "asked",
    [
        "Which tools failed in this conversation?",
        {"where": [{"tool": "find", "before": 1}, {"tool": "book"}], "unit": "conversation"},
        {"where": [{"key": "tone"}], "kind": "why", "period": "last 5 turns"},
    ],
)
def test_a_search_sends_at_most_three_statements(desk, monkeypatch, asked):
    connection, sent = desk.runtime.store.connection, []
    rows = connection.rows
    monkeypatch.setattr(connection, "rows", lambda *given, **more: sent.append(given) or rows(*given, **more))

    assert desk.search(asked, ADA).status == "found"
    assert 0 < len(sent) <= 3
