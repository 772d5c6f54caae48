"""A call's evidence, subjects, provider and cached tokens outlast each way out of a store and back."""

import json

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from starlette.testclient import TestClient

from otel_novaberg import Action, connect
from otel_novaberg.testing import capture
from otel_novaberg.web.server import create_app
from tests.otel.support import PROTOBUF
from tests.support.calls import call

PAIR = ("ada", "desk")
FIELDS = """
    SELECT step, evidence, about, provider, cached_tokens, cache_write_tokens
    FROM spans WHERE status != '' ORDER BY time
"""
STORED = [
    {
        "step": "refund",
        "evidence": "declared",
        "about": ["B22", "7"],
        "provider": None,
        "cached_tokens": None,
        "cache_write_tokens": None,
    },
    {
        "step": "gpt-4o",
        "evidence": "observed",
        "about": [],
        "provider": "openai",
        "cached_tokens": 0,
        "cache_write_tokens": 4,
    },
    {"step": "old", "evidence": None, "about": [], "provider": None, "cached_tokens": None, "cache_write_tokens": None},
]


def make_calls(log):
    with log.turn("t-1", PAIR):
        call(log, "refund", about=["B22", 7])
        call(
            log,
            "gpt-4o",
            kind="model",
            evidence="observed",
            tokens=9,
            provider="openai",
            cached_tokens=0,
            cache_write_tokens=4,
        )
        call(log, "old", evidence=None)
    assert log.flush(60)


def test_they_come_back_from_an_export(log, cli, sql, engine, tmp_path):
    make_calls(log)
    cli("export", tmp_path / "all.jsonl")

    with engine.empty_store() as other:
        assert cli("import", tmp_path / "all.jsonl", "--store", other, "--json").json["rejected"] == 0

        assert sql(FIELDS, other) == sql(FIELDS) == STORED
    assert sql("SELECT provider, cached_tokens, evidence FROM model_calls") == [
        {"provider": "openai", "cached_tokens": 0, "evidence": "observed"}
    ]


def test_langchains_counts_of_cache_writes_are_read_in_both_spellings(log, sql):
    by_lifetime = {"cache_creation": 0, "ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 1}
    usage = {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10}
    replies = [
        AIMessage("Hello.", usage_metadata=usage | {"input_token_details": details})
        for details in ({"cache_creation": 5}, by_lifetime, {"cache_creation": 0}, {})
    ]
    model = GenericFakeChatModel(messages=iter(replies))
    graph = StateGraph(MessagesState).add_node("ask", lambda _: {"messages": [model.invoke("?") for _ in replies]})

    log.instrument(graph.add_edge(START, "ask").compile(), pair=PAIR).invoke({"messages": []})

    written = sql("SELECT cache_write_tokens AS count FROM model_calls ORDER BY time")
    assert [row["count"] for row in written] == [5, 4, 0, None]


def test_a_secret_in_an_edited_export_s_subject_is_masked(cli, sql, tmp_path):
    row = {"time_ns": 1_790_000_000 * 10**9, "trace_id": "a" * 32, "span_id": "b" * 16, "kind": "tool", "step": "x"}
    lines = [
        {"format": "otel-novaberg", "version": 3},
        row | {"about": ["B22", "DB_PASS=made-up-1"]},
        {"format": "otel-novaberg", "end": {"rows": 1, "events": 0}},
    ]
    (tmp_path / "edited.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    cli("import", tmp_path / "edited.jsonl")

    assert sql("SELECT about FROM tool_calls") == [{"about": ["B22", "DB_PASS=[masked]"]}]


def test_they_come_back_from_our_own_spans(sink, log, sql):
    with connect("none") as sender:
        make_calls(sender)
    assert sql(FIELDS) == []

    with TestClient(create_app(log.runtime), base_url="http://localhost") as client:
        for request in sink.requests:
            assert client.post("/v1/traces", content=request.SerializeToString(), headers=PROTOBUF).is_success

    assert log.flush(60)
    assert sql(FIELDS) == STORED


def test_a_captured_log_has_them():
    with capture(actions={"refund": Action(about="order")}) as captured:
        make_calls(captured)

    assert [(record.step, list(record.about)) for record in captured.calls] == [(r["step"], r["about"]) for r in STORED]
    assert captured.runtime.profile.actions["refund"].about == ("order",)
    assert captured.records == []
