"""Frameworks that we know only by their GenAI or OpenInference spans, in the process, by OTLP and from a file."""

import json
import random

import pytest
from google.protobuf.json_format import MessageToDict
from langchain.agents import create_agent
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider

from tests.frameworks import episodes
from tests.frameworks.scripted import ADA, HELLO, TOOLS, Scripted
from tests.traces.support import AGENT, CHAT, TOOL, nest, sender, spans_of

ROWS = "SELECT user_id, conversation_id, agent, tool, status FROM tool_calls ORDER BY time"
ALL = "SELECT * FROM spans ORDER BY time, span_id"


@pytest.mark.parametrize(
    ("episode", "character", "refund"),
    [
        (episodes.in_langgraph, "langgraph", "not_run"),
        (episodes.in_pydantic_ai, "desk", "not_run"),
        (episodes.in_openai_agents, "desk", "unknown"),
    ],
    ids=["LangGraph", "Pydantic AI", "OpenAI Agents SDK"],
)
def test_one_episode_gives_the_same_rows_in_each_framework(log, provider, sql, episode, character, refund):
    episode(log, provider)

    assert [tuple(row.values()) for row in sql(ROWS)] == [
        ("ada", "c-1", "desk", tool, status)
        for tool, status in zip(episodes.ASKED, ("ok", "failed", refund), strict=True)
    ]
    models = sql("SELECT character_id, agent, model, status, input_tokens, output_tokens FROM model_calls")
    assert [tuple(row.values()) for row in models] == [(character, "desk", "gpt-4o", "ok", 10, 4)] * 4
    assert not sql("SELECT * FROM spans WHERE content IS NOT NULL")


def test_a_call_that_is_approved_in_a_later_trace_is_one_row(log, provider, calls):
    episodes.in_pydantic_ai(log, provider, approved=True)

    assert calls()[2:] == [("refund", "ok", None)]


@pytest.mark.parametrize("seed", range(3))
def test_spans_may_come_in_any_order_twice_and_to_a_restarted_server(log, sql, seed):
    spans = spans_of(lambda provider: episodes.in_pydantic_ai(None, provider))
    random.Random(seed).shuffle(spans)
    roots_last = sorted(spans, key=lambda span: span.parent is None) if seed == 0 else spans + spans[:4]

    send = sender(log)
    for span in roots_last:
        (sender(log) if seed == 0 else send)(span)

    assert [tuple(row.values())[:3] for row in sql(ROWS)] == [("ada", "c-1", "desk")] * 3
    assert [row["status"] for row in sql(ROWS)] == ["ok", "failed", "not_run"]
    assert sql("SELECT count() AS calls FROM model_calls") == [{"calls": 4}]
    assert log.search("Did anything fail?", ("ada", "desk")).status == "found"


def test_a_file_gives_the_same_rows_and_a_second_import_none(cli, sql, tmp_path):
    paths = []
    for number, span in enumerate(spans_of(lambda provider: episodes.in_openai_agents(None, provider))):
        request = MessageToDict(encode_spans([span]))
        ids = {"traceId": f"{span.context.trace_id:032x}", "spanId": f"{span.context.span_id:016x}"}
        request["resourceSpans"][0]["scopeSpans"][0]["spans"][0] |= ids | {
            "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else ""
        }
        paths.append(tmp_path / f"{number}.json")
        paths[-1].write_text(json.dumps(request))

    first, second = (cli("import", *paths, "--json").json for _ in range(2))

    assert [row["status"] for row in sql(ROWS)] == ["ok", "failed", "unknown"]
    assert (second["imported"], second["duplicates"]) == (0, first["imported"])


@pytest.mark.parametrize(
    ("levels", "pair"),
    [
        ([{"user.id": "ada"}, AGENT, {**AGENT, "gen_ai.agent.name": "billing"}, TOOL], ("ada", "desk")),
        ([AGENT | {"gen_ai.conversation.id": "c-1"}, TOOL | {"gen_ai.conversation.id": "inner"}], ("c-1", "desk")),
        ([TOOL | {"enduser.id": "ada"}], ("ada", "langgraph")),
        ([AGENT, TOOL], ("", "")),
    ],
    ids=["root agent", "conversation", "no agent", "nobody"],
)
def test_whose_a_trace_is(provider, sql, levels, pair):
    nest(provider, *levels)

    assert [tuple(row.values()) for row in sql("SELECT DISTINCT user_id, character_id FROM spans")] == [pair]
    assert sql("SELECT open FROM turns") == [{"open": False}]


def test_a_given_pair_and_a_running_turn_override_the_spans(log, provider, sql):
    other = TracerProvider(shutdown_on_exit=False)
    other.add_span_processor(log.span_processor(pair=("bob", "shop")))

    nest(other, AGENT | {"user.id": "ada"}, TOOL)
    with log.turn("t-1", ("cy", "shop"), conversation="c-9", labels={"release": "b"}):
        nest(provider, AGENT | {"user.id": "ada"}, TOOL)

    given, running = sql("SELECT * FROM tool_calls ORDER BY time")
    assert (given["user_id"], given["character_id"]) == ("bob", "shop")
    assert [running[key] for key in ("user_id", "turn_id", "conversation_id", "labels")] == [
        "cy",
        "t-1",
        "c-9",
        {"release": "b"},
    ]


def test_two_users_in_one_trace_keep_their_own_rows(provider, sql):
    with provider.get_tracer("shop").start_as_current_span("nightly job"):
        for user in ("ada", "bob"):
            nest(provider, AGENT | {"user.id": user}, TOOL)

    assert [row["user_id"] for row in sql(ROWS)] == ["ada", "bob"]


def test_a_call_is_stored_while_its_run_goes_on_once_its_user_is_known(provider, calls):
    with provider.get_tracer("shop").start_as_current_span("run", attributes=AGENT | {"user.id": "ada"}):
        nest(provider, TOOL)

        assert calls() == [("refund", "ok", None)]


def test_a_request_without_an_agent_stores_nothing(log, provider, sql):
    nest(provider, {"user.id": "ada", "http.route": "/"}, {"db.system": "sqlite"})

    assert log.flush(60)
    assert sql(ALL) == []


def test_a_client_within_a_frameworks_model_call_is_the_same_call(provider, sql):
    nest(provider, AGENT | {"user.id": "ada"}, CHAT, CHAT)

    assert sql("SELECT count() AS calls FROM model_calls") == [{"calls": 1}]


@pytest.mark.parametrize("way", ["in the process", "by OTLP"])
def test_a_call_that_we_and_another_instrumentor_saw_counts_once(log, provider, sql, way):
    class WithAClient(Scripted):
        def _generate(self, *arguments, **options):
            nest(provider, CHAT)
            return super()._generate(*arguments, **options)

    def run(its_provider):
        LangChainInstrumentor().instrument(tracer_provider=its_provider)
        try:
            log.instrument(create_agent(WithAClient(replies=["look_up"]), TOOLS)).invoke(HELLO, ADA)
        finally:
            LangChainInstrumentor().uninstrument()

    run(provider) if way == "in the process" else sender(log)(*spans_of(run))

    counts = "SELECT countIf(kind = 'tool') AS tools, countIf(kind = 'model') AS models, uniqExact(turn_id) AS turns"
    assert sql(f"{counts} FROM spans") == [{"tools": 1, "models": 2, "turns": 1}]


def test_a_visitor_in_the_trace_of_a_known_user_stays_a_visitor(log, provider, sql):
    with provider.get_tracer("shop").start_as_current_span("batch"):
        nest(provider, AGENT | {"user.id": "ada", "gen_ai.conversation.id": "c-1"}, TOOL)
        nest(provider, AGENT | {"gen_ai.conversation.id": "c-2"}, TOOL)

    assert [(row["user_id"], row["conversation_id"]) for row in sql(ROWS)] == [("ada", "c-1"), ("c-2", "c-2")]
