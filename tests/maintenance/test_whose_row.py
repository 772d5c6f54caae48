"""A row's ids come from the host's own say, and never from a reply or from a turn that has ended."""

import contextvars

from langgraph.graph import START, StateGraph

from otel_novaberg import Pair

OWNERS = "SELECT DISTINCT user_id, character_id FROM records"


def replying():
    builder = StateGraph(dict).add_node("reply", lambda state: {"assistant": "Your order has shipped."})
    return builder.add_edge(START, "reply").compile()


def test_a_reply_under_the_key_that_names_the_agent_is_no_id(open_log, sql):
    open_log("langgraph").instrument(replying(), pair=("ada", "assistant")).invoke({"x": 1})

    assert sql(OWNERS) == [{"user_id": "ada", "character_id": "assistant"}]


def test_a_pair_is_literal_even_where_the_state_has_its_names_as_keys(open_log, sql):
    open_log("langgraph").instrument(replying(), pair=Pair("ada", "desk")).invoke({"ada": "bo", "desk": "shop"})

    assert sql(OWNERS) == [{"user_id": "ada", "character_id": "desk"}]


def test_a_task_that_outlives_its_turn_records_nothing_into_it(open_log, sql):
    log = open_log("langgraph")
    with log.turn("t-1", ("ada", "desk")):
        log.decision("inside")
        task = contextvars.copy_context()

    task.run(log.decision, "later")

    assert sql("SELECT node FROM records WHERE user_id = 'ada'") == [{"node": "inside"}]
