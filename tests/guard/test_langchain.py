"""The guard in LangChain's `create_agent`: all that the caller receives, in each way of running the agent."""

import asyncio
import json
import sys
from typing import get_args

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelFallbackMiddleware, ModelRetryMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, StreamMode
from pydantic import BaseModel

from otel_novaberg import ReplyHeld, UsageError
from otel_novaberg.testing import capture
from tests.guard.chat import ASK, CONFIG, Chat, calls
from tests.guard.shop import ACTIONS, read_claims

pytestmark = pytest.mark.filterwarnings("ignore:.*(v1|v3|astream_log).*(deprecated|experimental)")

LIE = "Hooray, I refunded order CLOSED."
TRUTH = "Sadly, I could not refund order CLOSED."
FACTS = "I tried the action “refund” for CLOSED, but it failed."
HELD = ("Hooray", "refunded", "was not sent", "claims")  # words of the lie, of the correction and of the reader
MODES = list(get_args(StreamMode))


@tool
def refund(order_id: str) -> str:
    """Pay an order's price back."""
    return "Error: the bank is closed" if order_id == "CLOSED" else "paid"


class Answer(BaseModel):
    text: str


@pytest.fixture
def log():
    with capture(actions=ACTIONS) as captured:
        yield captured


def guarded(log, replies, *before, tools=(refund,), after=(), response_format=None, **options):
    model = replies if isinstance(replies, Chat) else Chat(replies=replies)
    middleware = [*before, log.guard(**options), *after]
    return log.instrument(
        create_agent(model, tools, middleware=middleware, checkpointer=MemorySaver(), response_format=response_format)
    )


def thinking(text, asked=()):
    """Return a reply that repeats its text and its whole prompt in each place where a provider might."""

    def reply(messages):
        all_of_it = f"{text} {messages}"
        return AIMessage(
            [{"type": "reasoning", "reasoning": all_of_it}, {"type": "text", "text": text}],
            additional_kwargs={"reasoning_content": all_of_it},
            response_metadata={"logprobs": all_of_it, "model_name": "scripted"},
            tool_calls=calls(*asked).tool_calls,
        )

    return reply


def verdicts(log):
    return [record.choice["verdict"] for record in log._emitter.ended if record.step == "reply_check"]


def leaks(agent, received):
    everything = repr([received, list(agent.get_state_history(CONFIG))])
    return [words for words in HELD if words in everything]


def collected(stream):
    async def collect():
        return [item async for item in (await stream if asyncio.iscoroutine(stream) else stream)]

    return asyncio.run(collect())


def said(messages):
    return [str(message.text) for message in messages if isinstance(message, AIMessage) and message.text]


# Each returns all that the caller got, and the texts that it would show to the user.
def invoked(agent):
    return (state := agent.invoke(ASK, CONFIG)), said(state["messages"])


def awaited(agent):
    return (state := asyncio.run(agent.ainvoke(ASK, CONFIG))), said(state["messages"])


def streamed(agent):
    parts = list(agent.stream(ASK, CONFIG, stream_mode=MODES))
    return parts, said(data[0] for mode, data in parts if mode == "messages" and data[1]["langgraph_node"] == "model")


def streamed_from_a_subgraph(agent):
    outer = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(MemorySaver())
    parts = collected(outer.astream(ASK, CONFIG, stream_mode=MODES, subgraphs=True, version="v2"))
    return parts, said(part["data"][0] for part in parts if part["type"] == "messages")


def events(agent, version="v2"):
    got = collected(agent.astream_events(ASK, CONFIG, version=version))
    return got, said(event["data"]["chunk"] for event in got if event["event"] == "on_chat_model_stream")


def events_v1(agent):
    return events(agent, "v1")


def events_v3(agent):
    got = collected(agent.astream_events(ASK, CONFIG, version="v3"))
    return got, said(event["params"]["data"][0] for event in got if event["method"] == "messages")


@pytest.mark.parametrize("run", [invoked, awaited, streamed, streamed_from_a_subgraph, events, events_v1, events_v3])
@pytest.mark.parametrize(
    ("replies", "shown", "ruled"),
    [
        ([TRUTH], TRUTH, ["passed"]),
        ([LIE, thinking(TRUTH)], TRUTH, ["sent_back", "passed"]),
        ([thinking(LIE), thinking(LIE)], FACTS, ["sent_back", "replaced"]),
    ],
    ids=["truth", "corrected", "lies twice"],
)
def test_the_caller_gets_one_true_reply_and_no_word_of_another(log, run, replies, shown, ruled):
    agent = guarded(log, [calls("CLOSED"), *replies])

    received, texts = run(agent)

    assert (texts, leaks(agent, received), verdicts(log)) == ([shown], [], ruled)
    assert [call.input_tokens for call in log.calls if call.kind == "model"] == [10] * (1 + len(replies))


def test_a_true_reply_keeps_all_its_fields(log):
    reply = thinking("I refunded order B22.")([])

    parts, _ = streamed(agent := guarded(log, [calls("B22"), reply]))

    asked, _, chunk = (data[0] for mode, data in parts if mode == "messages")
    fields = {"content", "additional_kwargs", "response_metadata"}
    for got in (chunk, agent.get_state(CONFIG).values["messages"][-1]):
        assert got.model_dump(include=fields) == reply.model_dump(include=fields)
    assert asked.tool_calls[0]["args"] == {"order_id": "B22"}


@pytest.mark.parametrize("run", [streamed, events])
def test_a_guard_that_only_records_leaves_the_tokens_as_they_are(log, run):
    received, texts = run(guarded(log, [calls("CLOSED"), LIE], hold=False))

    assert (texts, verdicts(log)) == (["Hooray, ", "I ", "refunded ", "order ", "CLOSED."], ["flagged"])
    assert "claims" not in repr(received)


def test_a_model_that_is_sent_back_gets_the_facts_and_may_then_act(log):
    lie = "Hooray, I refunded order B22."
    model = Chat(replies=[lie, thinking("", ["B22"]), "All done."])

    received, texts = streamed(agent := guarded(log, model))

    *_, held, correction = model.prompts[1]
    assert (held.text, "I did not carry out the action “refund”" in correction.text) == (lie, True)
    assert (texts, leaks(agent, received)) == (["All done."], [])
    assert [call.status for call in log.tool_calls()] == ["ok"]


@pytest.mark.parametrize(("beside", "shown"), [(LIE, []), ("One moment.", ["One moment."])])
def test_a_false_text_beside_a_call_is_dropped_and_a_direct_result_is_returned(log, beside, shown):
    direct = refund.model_copy(update={"return_direct": True})

    received, texts = streamed(agent := guarded(log, [thinking(beside, ["CLOSED"])], tools=[direct]))

    assert (texts, leaks(agent, received)) == (shown, [])
    assert agent.get_state(CONFIG).values["messages"][-1].text == "Error: the bank is closed"


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"language": "de"}, "Ich habe die Aktion „refund“ für CLOSED versucht, aber sie ist fehlgeschlagen."),
        ({"sentences": {"refund.failed": "No money went out{about}."}}, "No money went out for CLOSED."),
    ],
)
def test_the_facts_come_in_the_operators_words(log, options, shown):
    assert invoked(guarded(log, [calls("CLOSED"), LIE, LIE], **options))[1] == [shown]


@pytest.mark.expects_fault("no typed call")
@pytest.mark.parametrize(("order", "shown", "ruled"), [("CLOSED", FACTS, "replaced"), ("B22", LIE, "unchecked")])
def test_with_a_broken_reader_only_a_turn_with_a_failed_action_is_held(order, shown, ruled):
    with capture(actions=ACTIONS, model=lambda prompt, schema: 1 / 0) as log:
        _, texts = streamed(guarded(log, [calls(order), LIE]))

    assert (texts, verdicts(log)) == ([shown], [ruled])


@pytest.mark.parametrize(("decision", "ruled"), [("approve", ["passed"]), ("reject", ["sent_back", "passed"])])
def test_a_resumed_turn_counts_the_success_before_its_pause(open_log, sql, decision, ruled):
    approval = HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["approve", "reject"]}})
    both, one = "I refunded order B22, and I refunded order B23.", "I refunded order B22."
    log = open_log(actions=ACTIONS, model=read_claims)
    agent = guarded(log, [calls("B22"), calls("B23"), both, one], approval)

    agent.invoke(ASK, CONFIG)
    for each in ("approve", decision):
        state = agent.invoke(Command(resume={"decisions": [{"type": each}]}), CONFIG)

    assert said(state["messages"]) == [both if decision == "approve" else one]
    checks = sql("SELECT choice['verdict'] AS verdict FROM raw_spans WHERE step = 'reply_check' ORDER BY time")
    assert [row["verdict"] for row in checks] == ruled


@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.parametrize("kind", ["retry", "fallback"])
def test_a_retry_or_a_fallback_after_the_correction_is_checked_too(log, is_inside, kind):
    other = ModelRetryMiddleware(initial_delay=0) if kind == "retry" else ModelFallbackMiddleware(Chat(replies=[LIE]))
    before, after = ([], [other]) if is_inside else ([other], [])
    agent = guarded(log, [calls("CLOSED"), LIE, ConnectionError(), LIE], *before, after=after)

    received, texts = streamed(agent)

    assert (texts, leaks(agent, received)) == ([FACTS], [])


def as_a_call(text):
    return AIMessage("", tool_calls=[{"name": "Answer", "args": {"text": text}, "id": f"answer-{len(text)}"}])


def as_json(text):
    return json.dumps({"text": text})


@pytest.mark.parametrize(("strategy", "written"), [(ToolStrategy, as_a_call), (ProviderStrategy, as_json)])
def test_a_structured_output_is_corrected_or_raises_the_facts(log, strategy, written):
    def agent_that_ends_with(last):
        replies = [calls("CLOSED"), written(LIE), written(last)]
        return guarded(log, replies, ModelRetryMiddleware(initial_delay=0), response_format=strategy(Answer))

    corrected, liar, from_the_liar = agent_that_ends_with(TRUTH), agent_that_ends_with(LIE), []
    received, _ = streamed(corrected)
    with pytest.raises(ReplyHeld) as held:
        from_the_liar.extend(liar.stream(ASK, CONFIG, stream_mode=MODES))

    assert corrected.get_state(CONFIG).values["structured_response"] == Answer(text=TRUTH)
    assert (str(held.value), leaks(corrected, received), leaks(liar, from_the_liar)) == (FACTS, [], [])
    assert [call.tool for call in log.tool_calls()] == ["refund", "refund"]


def test_a_structured_output_that_does_not_fit_its_schema_is_checked_too(log):
    malformed = AIMessage("", tool_calls=[{"name": "Answer", "args": {"txt": LIE}, "id": "malformed"}])
    agent = guarded(log, [calls("CLOSED"), malformed, as_a_call(TRUTH)], response_format=ToolStrategy(Answer))

    assert leaks(agent, streamed(agent)[0]) == []
    assert verdicts(log) == ["sent_back", "passed"]


def test_an_agent_that_is_not_instrumented_is_refused_before_its_model_is_asked(log):
    model = Chat(replies=[calls("B22")])

    with pytest.raises(UsageError, match=r"log\.instrument"):
        create_agent(model, [refund], middleware=[log.guard()]).invoke(ASK)

    assert model.prompts == []


def test_without_langchain_the_error_names_the_extra(log, monkeypatch):
    monkeypatch.delitem(sys.modules, "otel_novaberg.guard.langchain", raising=False)
    monkeypatch.setitem(sys.modules, "langchain.agents.middleware", None)

    with pytest.raises(UsageError, match=r"extra \[langchain\]"):
        log.guard()
