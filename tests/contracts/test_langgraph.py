"""Steps as the nodes of a real graph."""

import asyncio
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from otel_novaberg.contracts import Held, review
from tests.contracts.support import STATE, Judge, contract, routing, steps

THREAD = {"configurable": {"thread_id": "thread-1"}}


class Case(TypedDict, total=False):
    case_id: str
    mail: str
    routing: dict
    desk: str


def graph_of(step):
    graph = StateGraph(Case)
    graph.add_node(step)
    graph.add_node("forward", lambda state: {"desk": state["routing"]["office"]})
    graph.add_edge(START, "routing")
    graph.add_edge("routing", "forward")
    return graph.compile(MemorySaver())


def test_a_result_that_passes_does_not_interrupt(log):
    done = graph_of(routing(log)).invoke(STATE, THREAD)

    assert done["desk"] == "roads"
    assert "__interrupt__" not in done


@pytest.mark.parametrize("is_async", [False, True], ids=["invoke", "ainvoke"])
def test_a_waiting_case_interrupts_and_only_a_review_lets_it_resume(log, sql, is_async):
    judge = Judge()

    async def async_judge(task):
        return judge(task)

    graph = log.instrument(graph_of(routing(log, async_judge if is_async else judge, approvals=1)))

    def invoke(given):
        return asyncio.run(graph.ainvoke(given, THREAD)) if is_async else graph.invoke(given, THREAD)

    (pause,) = invoke(STATE)["__interrupt__"]
    assert (pause.value["case"], pause.value["step"], pause.value["state"]) == ("c-1", "routing", "waiting")
    assert "desk" not in invoke(Command(resume="accept"))

    review(log, pause.value["judgement"], "correct", reviewer="clerk", changes={"office": "parks"})

    assert invoke(Command(resume=True))["desk"] == "parks"
    assert len(judge.asked) == 1
    records = sql("SELECT outcome, choice FROM records ORDER BY time")
    assert "failed" not in {record["outcome"] for record in records}
    assert [one["choice"]["handover"] for one in records if "handover" in one["choice"]] == ["waiting", "corrected"]


def test_a_rejected_case_ends_the_run(log):
    graph = graph_of(routing(log, approvals=1))
    graph.invoke(STATE, THREAD)
    review(log, steps(log)[0]["id"], "reject", reviewer="clerk")

    with pytest.raises(Held, match="rejected"):
        graph.invoke(Command(resume=True), THREAD)


def test_every_span_of_a_step_has_the_fingerprint_and_no_other_span(log, sql):
    def judge(task):
        log.decision("lookup", {"source": "map"})
        return {"office": "roads", "confidence": 1}

    log.instrument(graph_of(routing(log, judge))).invoke(STATE, THREAD)

    found = sql("SELECT node, labels['contract_fingerprint'] AS fingerprint FROM records")
    assert {(row["node"], row["fingerprint"]) for row in found} == {
        ("routing", contract().fingerprint),
        ("lookup", contract().fingerprint),
        ("forward", ""),
    }
