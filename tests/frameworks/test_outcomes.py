"""What came of a call in LangGraph, what it was about, and what an answer may then say."""

import uuid
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph

from otel_novaberg import Action, UsageError, connect
from otel_novaberg.recording import read_result
from tests.support.calls import call


@dataclass
class Receipt:
    success: bool


RESULTS = {
    "A17": "Paid back.",
    "B22": "Error: the window has closed",
    "C33": Receipt(success=False),
    "D44": TimeoutError(),
    "E55": "declined",
}


@tool
def refund(order: str):
    """Pay the money back."""
    if isinstance(RESULTS[order], Exception):
        raise RESULTS[order]
    return RESULTS[order]


@tool
def look_up(order: str):
    """Find an order."""
    return "Found."


@wrap_tool_call
def mark_errors(request, handler):
    try:
        answer = handler(request)
    except TimeoutError:
        return ToolMessage("Try later.", tool_call_id=request.tool_call["id"], status="error")
    return answer.model_copy(update={"status": "error"}) if answer.content == "declined" else answer


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def play(log, pair, *steps):
    """Run one turn. A step is a tool with its order, or the model's whole reply."""
    replies = deque(
        AIMessage("", tool_calls=[{"name": step[0], "args": {"order": step[1]}, "id": uuid.uuid4().hex}])
        if isinstance(step, tuple)
        else step
        for step in (*steps, "Done.")
    )
    agent = create_agent(Scripted(messages=iter(replies)), [refund, look_up], middleware=[mark_errors])
    log.instrument(agent, pair=pair).invoke({"messages": ["Go on."]})


@pytest.fixture(scope="module")
def shop(engine):
    with (
        engine.empty_store() as address,
        connect(address, "langgraph", actions={"refund": Action(about="order")}) as log,
    ):
        play(log, ("ada", "desk"), ("look_up", "A17"), *(("refund", order) for order in RESULTS))
        yield log


def succeeded(log, name, user="ada", **condition):
    return log.search({"where": [{"tool": name, "status": "ok", **condition}]}, (user, "desk"))


@pytest.mark.parametrize(
    ("order", "status", "calls"),
    [
        ("a17", "found", {"ok": 1}),
        ("B22", "none", {"failed": 1}),
        ("C33", "none", {"failed": 1}),
        ("D44", "not_recorded", {"failed": 1}),
        ("E55", "none", {"failed": 1}),
        ("Z99", "none", None),
    ],
)
def test_a_question_about_one_order_is_answered_by_its_own_call(shop, order, status, calls):
    answer = succeeded(shop, "refund", about=order)

    assert (answer.status, answer.calls.get("refund")) == (status, calls), answer.text
    assert ("may have taken effect" in answer.text) == (order == "D44")
    assert "window" not in answer.text


def test_the_subject_can_be_asked_for_in_words_and_in_compare(shop):
    answer = shop.search("Did you refund order B22?", ("ada", "desk"))

    assert (answer.status, '"B22"' in answer.reading) == ("none", True)
    assert [shop.compare(f"tool=refund,about={order}", "tool=look_up").both for order in ("B22", "Z99")] == [1, 0]


def test_only_a_declared_action_succeeded_and_only_it_has_a_subject(shop):
    assert "1 succeeded" in succeeded(shop, "refund").text
    assert "succeeded" not in (other := succeeded(shop, "look_up")).text
    assert other.complete
    assert succeeded(shop, "look_up", about="A17").status == "not_recorded"


@pytest.mark.parametrize("evidence", ["reported", None])
def test_a_call_whose_result_we_never_read_is_not_said_to_have_succeeded(shop, evidence):
    with shop.turn(pair=(str(evidence), "desk")):
        call(shop, "refund", evidence=evidence)

    answer = succeeded(shop, "refund", str(evidence))

    assert (answer.status, answer.complete, "succeeded" in answer.text) == ("found", False, False)
    assert succeeded(shop, "refund", str(evidence), about="A17").status == "not_recorded"
    rejected = succeeded(shop, "refund", str(evidence), status="not_run")
    assert rejected.status == ("not_recorded" if evidence else "none")


@pytest.mark.parametrize(
    ("result", "status"),
    [
        *((each, "failed") for each in ("Error: no", " ERROR", {"ok": False}, '{"success": false}', {"error": "no"})),
        *((each, "failed") for each in ({"status": "error"}, {"status_code": 422}, {"isError": True, "content": []})),
        ([{"type": "text", "text": "Error: no"}], "failed"),
        *((each, "ok") for each in ("Errors are mended.", "Error-free", "{broken", None, 0, [{"error": "disk"}])),
        *((each, "ok") for each in ({"ok": True, "error": None}, '{"error": ""}', {"status_code": 200}, {"ok": 0.5})),
    ],
)
def test_the_default_reading_of_a_result(result, status):
    assert read_result(result).status == status


@pytest.mark.expects_fault("`succeeded` of 'book' failed")
def test_the_operator_says_what_success_is():
    action = Action(succeeded=lambda result: result["state"] == "confirmed")
    results = ('{"state": "confirmed", "error": "a note"}', {"state": "queued"}, "no JSON")

    assert [read_result(result, "book", action).status for result in results] == ["ok", "failed", "unknown"]


@pytest.mark.parametrize(
    ("actions", "says"), [({"refunds": Action()}, "'refund'"), ({"refund": Action(about="order_id")}, "'order'")]
)
def test_a_misspelled_action_is_refused_at_set_up_with_the_nearest_name(open_log, actions, says):
    with pytest.raises(UsageError, match=says):
        play(open_log("langgraph", store="none", actions=actions), ("ada", "desk"))


def run_node(log, user, work):
    graph = StateGraph(dict).add_node("work", lambda state: {"done": work()}).add_edge(START, "work").compile()
    log.instrument(graph, pair=(user, "desk")).invoke({})


def test_a_tool_in_a_thread_without_context_is_not_denied(shop):
    with ThreadPoolExecutor(1) as pool:
        run_node(shop, "pooled", lambda: pool.submit(refund.invoke, "A17").result())
        pool.submit(refund.invoke, "A17").result()
        run_node(shop, "idle", Scripted(messages=iter(["Hello."])).invoke("Hi").text.upper)
    play(shop, ("idle", "desk"))

    assert [succeeded(shop, "refund", user).status for user in ("pooled", "idle")] == ["not_recorded", "none"]


def test_a_tool_that_the_provider_ran_and_a_malformed_call_have_rows(shop):
    blocks = [
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []},
    ]
    malformed = [{"name": "refund", "args": "{", "id": "c1", "error": None}]
    reply = AIMessage(blocks, invalid_tool_calls=malformed, response_metadata={"model_provider": "anthropic"})
    play(shop, ("tides", "desk"), reply)

    assert succeeded(shop, "*", "tides").calls == {"web_search": {"ok": 1}, "refund": {"not_run": 1}}


def test_a_model_that_hands_on_makes_no_call_of_its_own_but_two_in_a_row_make_two(shop):
    def inner():
        return Scripted(messages=iter(["Hello."])).invoke("Hi")

    class Router(Scripted):
        def _generate(self, messages, stop=None, run_manager=None, **options):
            return ChatResult(generations=[ChatGeneration(message=inner())])

    run_node(shop, "routed", lambda: Router(messages=iter([])).invoke("Hi").text)
    run_node(shop, "twice", lambda: [inner().text for _ in Scripted(messages=iter(["Hello."])).stream("Hi")])

    calls = {"where": [{"model": "*"}], "measure": "calls"}
    assert [shop.search(calls, (user, "desk")).value for user in ("routed", "twice")] == [1, 2]


@pytest.mark.parametrize(("error_type", "is_in_doubt"), [("DeadlineExceeded", True), ("CardDeclined", False)])
def test_the_turn_and_the_search_agree_on_which_failure_may_have_taken_effect(shop, cli, error_type, is_in_doubt):
    with shop.turn(error_type, (error_type, "desk")):
        call(shop, "refund", "failed", error_type=error_type)

    answer = succeeded(shop, "refund", error_type)
    [shown] = cli("turn", error_type, "--json", "--store", shop.runtime.location).json["tool_calls"]

    assert (answer.status == "not_recorded", shown["may_have_taken_effect"]) == (is_in_doubt, is_in_doubt)
