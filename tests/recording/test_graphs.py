"""`instrument` with the generic profile."""

import asyncio
from dataclasses import dataclass

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda
from langgraph import types
from langgraph.checkpoint.memory import MemorySaver
from langgraph.constants import END, START
from langgraph.graph import StateGraph
from pydantic import BaseModel

from otel_novaberg import UsageError
from otel_novaberg.testing import capture
from tests.recording import graphs
from tests.recording.graphs import ADA, WAYS_TO_RUN, State, chain, choices, count, needs_commands, says

LOOP = [("work", {"next": "work"}), ("work", {"next": "done"}), ("done", {})]


@pytest.mark.parametrize("run", WAYS_TO_RUN.values(), ids=WAYS_TO_RUN)
def test_each_way_to_run_records_each_node_run_and_changes_no_result(captured, run):
    plain = graphs.looping().compile()
    recording = captured.instrument(plain)

    assert run(recording, {"n": 0}, ADA) == run(plain, {"n": 0}, ADA)
    assert list(recording.nodes) == list(plain.nodes)
    assert choices(captured) == LOOP
    assert [record.round for record in captured.records] == [1, 2, 1]
    assert len({(record.turn_id, record.pair) for record in captured.records}) == 1


def test_events_batches_and_copies_are_recorded_too(captured):
    graph = captured.instrument(graphs.looping().compile())

    async def events():
        return [event async for event in graph.astream_events({"n": 0}, ADA, version="v2")]

    assert asyncio.run(events())
    graph.batch([{"n": 0}], ADA)
    graph.with_config(ADA).invoke({"n": 0})

    assert choices(captured) == LOOP * 3
    assert {record.pair for record in captured.records} == {("ada", "langgraph")}
    assert len({record.turn_id for record in captured.records}) == 3


def test_instrumenting_twice_records_once(captured):
    captured.instrument(captured.instrument(graphs.looping().compile())).invoke({"n": 0}, ADA)

    assert choices(captured) == LOOP


def test_an_uncompiled_graph_is_refused(captured):
    with pytest.raises(UsageError, match="compile"):
        captured.instrument(graphs.looping())


class Names(BaseCallbackHandler):
    def __init__(self):
        self.started = []

    def on_chain_start(self, serialized, inputs, **kwargs):
        self.started.append(kwargs["name"])


@pytest.mark.parametrize(
    "run",
    [
        lambda graph, handler: graph.invoke({"n": 0}, {"callbacks": [handler]}),
        lambda graph, handler: graph.with_config(callbacks=[handler]).invoke({"n": 0}),
        lambda graph, handler: graph.with_config(callbacks=[Names()]).invoke({"n": 0}, {"callbacks": [handler]}),
        lambda graph, handler: RunnableLambda(lambda x: graph.invoke(x)).invoke({"n": 0}, {"callbacks": [handler]}),
        lambda graph, handler: (RunnableLambda(dict) | graph).invoke({"n": 0}, {"callbacks": [handler]}),
    ],
    ids=["given", "bound", "both", "inherited", "in a chain"],
)
def test_the_hosts_callbacks_see_what_they_saw_before(captured, run):
    plain, before, after = graphs.looping().compile(), Names(), Names()

    run(plain, before)
    run(captured.instrument(plain), after)

    assert after.started == before.started
    assert choices(captured) == LOOP


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
def test_parallel_branches_and_sends_get_a_record_each(captured, way):
    graph = StateGraph(State)
    graph.add_node("split", count)
    graph.add_node("part", lambda state: captured.decision("part", {"of": state["n"]}) or {"seen": [state["n"]]})
    graph.add_edge(START, "split")
    graph.add_conditional_edges("split", lambda state: [types.Send("part", {"n": n}) for n in range(3)], ["part"])
    graph.add_edge("part", END)

    WAYS_TO_RUN[way](captured.instrument(graph.compile()), {"n": 0}, ADA)

    parts = captured.decisions("part")
    assert captured.decisions("split")[0].choice == {"next": "part"}
    assert sorted(record.round for record in parts if record.round) == [1, 2, 3]
    assert sorted(record.choice["of"] for record in parts if record.choice) == [0, 1, 2]


@pytest.mark.parametrize("way", ["invoke", "ainvoke"])
@pytest.mark.parametrize("instrument_inner", [False, True])
def test_a_subgraphs_nodes_are_recorded_once_in_the_same_turn(captured, way, instrument_inner):
    inner = graphs.looping().compile()
    outer = chain(done=count, inner=captured.instrument(inner) if instrument_inner else inner).compile()

    WAYS_TO_RUN[way](captured.instrument(outer), {"n": -1}, ADA)

    assert choices(captured) == [("done", {}), *LOOP[:2], ("inner/done", {}), ("inner", {})]
    assert len({record.turn_id for record in captured.records}) == 1


@dataclass
class DataState:
    n: int = 0


class ModelState(BaseModel):
    n: int = 0


@pytest.mark.parametrize("schema", [DataState, ModelState])
def test_a_state_may_be_an_object(tmp_path, schema):
    profile = tmp_path / "p.toml"
    profile.write_text('name = "p"\n[nodes.step]\nchoice = { n = "n" }')
    with capture(profile) as log:
        log.instrument(chain(schema, step=lambda state: schema(n=state.n + 1)).compile()).invoke({"n": 1}, ADA)

    assert choices(log) == [("step", {"n": 2})]


def test_a_failing_node_is_recorded_and_its_error_reaches_the_host(captured):
    graph = captured.instrument(chain(first=count, second=lambda state: 1 / 0, third=count).compile())

    with pytest.raises(ZeroDivisionError):
        graph.invoke({"n": 0}, ADA)

    assert [(record.node, record.outcome, record.reason) for record in captured.records] == [
        ("first", "decided", ""),
        ("second", "failed", "ZeroDivisionError"),
    ]


def test_the_text_that_a_chain_node_makes_is_not_taken_for_a_route(captured):
    node = RunnableLambda(lambda state: "hello") | graphs.ToolCaller() | StrOutputParser() | (lambda text: {"n": 1})

    captured.instrument(chain(answer=node).compile()).invoke({"n": 0}, ADA)

    assert choices(captured) == [("answer", {})]
    assert (captured.records[0].input_tokens, captured.records[0].output_tokens) == (7, 3)


@needs_commands
def test_a_commands_goto_is_the_next_node(captured):
    graph = StateGraph(State)
    graph.add_node("pick", lambda state: types.Command(goto="b", update={"n": 1}), destinations=("a", "b"))
    graph.add_node("a", count)
    graph.add_node("b", count)
    graph.add_edge(START, "pick")

    captured.instrument(graph.compile()).invoke({"n": 0}, ADA)

    assert choices(captured) == [("pick", {"next": "b"}), ("b", {})]
    assert captured.records[0].offered == {"next": ["a", "b"]}


def test_an_unmodified_tool_agent_is_recorded_for_each_user(open_log, cli, sql):
    agent = open_log().instrument(graphs.tool_agent().compile(checkpointer=MemorySaver()))
    ada, bob = {"configurable": {"thread_id": "1", "user_id": "ada"}}, {"configurable": {"thread_id": "bob"}}

    agent.invoke(says("the weather, please"), ada)
    agent.invoke(says("calculator and calendar"), bob)
    agent.invoke(says("thanks"), ada)

    def counts(user):
        rows = cli("dominance", "--user", user, "--character", "langgraph", "--json").json
        return {row["dimension"]: {key: n for key, n in row["agent_counts"].items() if n} for row in rows}

    assert counts("ada") == {"tool": {"weather": 1}, "next": {"tools": 1, "__end__": 2}}
    assert counts("bob") == {"tool": {"calculator": 1, "calendar": 1}, "next": {"tools": 1, "__end__": 1}}
    assert cli("coverage", "--user", "ada", "--character", "langgraph", "--json").json["coverage"] == 1
    spans = sql("SELECT * FROM spans ORDER BY step")
    assert [(span["step"], span["outcome"]) for span in spans if span["kind"] == "tool"] == [
        ("calculator", None),
        ("calendar", "failed"),
        ("weather", None),
    ]
    assert sql("SELECT sum(input_tokens) AS n, countIf(mapContains(choice, 'tool')) AS m FROM records") == [
        {"n": 35, "m": 2}
    ]
    assert not any(text in str(spans) for text in ("please", "Tromsø", "coat"))


def test_chat_text_is_stored_when_it_is_asked_for(open_log, sql):
    open_log(capture_content=True).instrument(graphs.tool_agent().compile()).invoke(says("weather"), ADA)

    stored = str(sql("SELECT content FROM spans"))
    assert "Rain in Tromsø" in stored
    assert "Pack a coat." in stored


def test_a_run_without_a_user_has_no_pair_and_is_still_listed(open_log, cli, caplog):
    open_log().instrument(graphs.looping().compile()).invoke({"n": 0})

    assert "has no pair" in caplog.text
    assert [turn["user_id"] for turn in cli("turns", "--json").json] == [""]
    assert cli("coverage", "--json").json["turns"] == 0
