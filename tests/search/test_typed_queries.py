"""Typed queries, the page's filter and `compare`, beside a plain recount of a simulated history."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Pair, UsageError, connect
from otel_novaberg.query.condition_text import read_conditions
from otel_novaberg.search.describe import in_english
from otel_novaberg.turns.reader import TurnReader
from tests.support.calls import call

ADA, BO = Pair("ada", "desk"), Pair("bo", "desk")
TOOLS, TONES, STATUSES = ("find", "book", "refund"), ("warm", "plain", "curt"), ("ok", "ok", "failed", "not_run")
ERRORS = {"find": "The guest complained.", "book": "A complaint came in.", "refund": "Declined"}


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
                        call(log, tool, status, ERRORS[tool] if status == "failed" else None, agent=agent)
        assert log.flush(60)
        yield log


BILLING = {"agent": "billing"}
# Each field of a condition comes alone, negated and beside others.
WHERE = [
    [{"tool": "*", "not": True}],
    [{"tool": "refund", "status": ["failed", "not_run"], **BILLING}],
    [{"tool": "find"}, {"tool": "book", "status": ["ok"], "not": True}],
    [{"tool": "*", "status": ["not_run"], "not": True, **BILLING}, {"key": "tone", "value": ["Warm", "curt"]}],
    [{"key": "tone", "value": ["warm"], "not": True}],
    [{"key": "tone", "value": ["plain", "curt"], "not": True}, {"tool": "*", "word": ["complained", "DECLINED"]}],
    [{"tool": "*", "word": ["complain"]}],
    [{"tool": "book"}, {"key": "tone", "value": ["plain"]}, {"tool": "book", "not": True}],
]


def has_a_word(text, words):
    return any(word.lower() in text.lower().rstrip(".").split() for word in words)


def matching_calls(condition, turns):
    """Return the place and the call of each match, in order."""
    return [
        (place, (tool, status, agent))
        for place, (tool, status, agent) in enumerate(each for _, _, calls, _ in turns for each in calls)
        if condition["tool"] in (tool, "*")
        and status in condition.get("status", ("ok", "failed"))
        and condition.get("agent", agent) == agent
        and ("word" not in condition or (status == "failed" and has_a_word(ERRORS[tool], condition["word"])))
    ]


def holds(condition, turns):
    if "tool" in condition:
        return bool(matching_calls(condition, turns)) != condition.get("not", False)
    tones = {tone for _, tones, _, _ in turns for tone in tones}
    return bool(tones) and tones.isdisjoint(map(str.lower, condition["value"])) == condition.get("not", False)


def units(unit, history=HISTORY):
    return [[turn] for turn in history] if unit == "turn" else [history[start : start + 4] for start in range(0, 60, 4)]


def as_text(condition):
    names = {field: "|".join(given) if isinstance(given, list) else given for field, given in condition.items()}
    return "not " * names.pop("not", False) + ",".join(f"{field}={given}" for field, given in names.items())


@pytest.mark.parametrize("where", WHERE)
def test_the_search_the_filter_and_compare_find_the_turns_of_a_recount(desk, where):
    def recount(unit, history=HISTORY):
        return [n for n, turns in enumerate(units(unit, history)) if all(holds(each, turns) for each in where)]

    text = " and ".join(map(as_text, where))

    by_turn, by_conversation = (desk.search({"where": where, "unit": unit}, ADA) for unit in ("turn", "conversation"))
    filtered = TurnReader.open(desk.runtime.store, ADA).where(read_conditions(text)[0]).newest(100)
    compared = desk.compare(text, "model=*")

    assert (by_turn.matches, by_conversation.matches) == (len(recount("turn")), len(recount("conversation")))
    assert by_turn.status == ("found" if recount("turn") else "not_recorded" if "word=" in text else "none")
    assert {turn.turn_id for turn in filtered} == {f"t-{number}" for number in recount("turn")}
    assert compared.a + compared.both == len(recount("conversation") + recount("conversation", simulated(2)))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("tool=refund,status!=ok", [{"tool": "refund", "status": ["failed", "not_run"]}]),
        ("Tool=REFUND AND not key.tone='warm'", [{"tool": "refund"}, {"key": "tone", "value": ["warm"], "not": True}]),
        ('tool = "find" and status=Failed', [{"tool": "find"}, {"tool": "*", "status": ["failed"]}]),
    ],
)
def test_a_filter_as_people_type_it_keeps_the_turns_that_they_mean(desk, text, meant):
    filtered = TurnReader.open(desk.runtime.store, ADA).where(read_conditions(text)[0]).newest(100)

    assert len(filtered) == sum(all(holds(each, [turn]) for each in meant) for turn in HISTORY) > 0


@pytest.mark.parametrize(
    ("text", "says"),
    [("tool=find or tool=book", r"refund\|cancel"), ("tool=refunds", "refund"), ("key.tonne=warm", "tone")],
)
def test_any_other_filter_is_refused_with_its_cause_or_the_nearest_name(desk, text, says):
    with pytest.raises(UsageError, match=says):
        TurnReader.open(desk.runtime.store, ADA).where(read_conditions(text)[0])


@pytest.mark.parametrize(
    ("first", "others", "group_by"),
    [
        ({"tool": "*"}, [], "tool"),
        ({"tool": "*", "status": ["ok", "not_run"]}, [{"key": "tone", "value": ["Warm"]}], "status"),
        ({"tool": "refund"}, [{"key": "tone", "value": ["plain", "curt"], "not": True}], "agent"),
        ({"tool": "find", "status": ["failed", "not_run"], **BILLING}, [], "status"),
        ({"tool": "*", "status": ["failed"], **BILLING}, [{"key": "tone", "value": ["curt"], "not": True}], "tool"),
    ],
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


def test_the_operators_reading_names_a_label_or_a_score():
    where = read_conditions("label.release!=a and score.stars>=4 and not score=solved")[0]

    assert in_english(where) == (
        "turns with a label release that is not a, and with a score stars (stars at least 4), and with no score solved"
    )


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
        ({"measure": "tokens", "group_by": "tool"}, "no tokens"),
        ({"where": [{"key": "tone", "word": "late"}], "kind": "never"}, "without word"),
        ({"measure": "tokens", "group_by": "key.tone", "unit": "conversation"}, "only in turns"),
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
