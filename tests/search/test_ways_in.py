"""The search in a graph, as a tool, as a schema, by MCP and at the command line."""

import asyncio
import os
import sys

import jsonschema
import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from mcp import Client, StdioServerParameters

from otel_novaberg.demo import PAIR, Companion, play_history
from tests.recording.graphs import ToolCaller, calculator, says, tool_agent, weather

QUESTION = "Hat das Tribunal etwas beanstandet?"


def unset(schema):
    """What a model that must fill in every field gives for those that it does not need."""
    empty = {"array": [], "boolean": False, "string": ""}
    return {name: field.get("enum", [empty.get(field.get("type"))])[0] for name, field in schema["properties"].items()}


def parts_of(schema):
    yield schema
    for part in (
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *filter(None, [schema.get("items")]),
    ):
        yield from parts_of(part)


@pytest.fixture
def warned(log):
    for user in ("ada", "bo"):
        with log.turn(f"{user}-1", (user, "nova")):
            log.decision("tribunal", {"verdict": "warnung"}, reason=f"Grund bei {user}")
    return log


def test_the_demo_graph_answers_from_its_rows(log, sql):
    companion = Companion(log)
    play_history(companion, turns=15)
    objected = {row["turn_id"] for row in sql("SELECT turn_id FROM records WHERE choice['verdict'] NOT IN ('', 'ok')")}

    state = companion.run_turn(PAIR, QUESTION)

    assert objected
    assert all(turn_id in state["response"] for turn_id in objected)
    of_turn = f"FROM spans WHERE turn_id = '{state['turn_id']}'"
    assert sql(f"SELECT step {of_turn} AND kind = 'tool'") == [{"step": "pipeline_search"}]


def test_the_demo_graph_does_not_know_what_is_not_logged(log):
    companion = Companion(log)
    play_history(companion, turns=3)

    state = companion.run_turn(PAIR, "Hat das Tribunal vor 300 Tagen etwas beanstandet?")

    assert state["response"].startswith("Das weiß ich nicht")


def test_one_compiled_agent_answers_each_user_from_their_own_rows(open_log):
    log = open_log()

    def agent(state):
        last = state["messages"][-1]
        if last.type == "human" and last.content.startswith("Which"):
            call = {"name": "pipeline_search", "args": {"question": last.content}, "id": "search"}
            return {"messages": [AIMessage("", tool_calls=[call])]}
        return {"messages": [AIMessage(last.content) if last.type == "tool" else ToolCaller().invoke([last])]}

    graph = (
        StateGraph(MessagesState).add_node(agent).add_node("tools", ToolNode([weather, calculator, log.search_tool()]))
    )
    graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
    app = log.instrument(graph.compile(checkpointer=MemorySaver()))
    used = {"ada": "weather", "bo": "calculator"}
    for user, tool in used.items():
        app.invoke(says(tool), {"configurable": {"thread_id": user}})

    for user, tool in used.items():
        asking = app.ainvoke(says("Which tools did you use?"), {"configurable": {"thread_id": user}})
        reply = asyncio.run(asking)["messages"][-1].content
        assert [name for name in (*used.values(), "pipeline_search") if name in reply] == [tool]


def test_a_tool_that_failed_is_found_by_its_name(open_log):
    log = open_log()
    log.instrument(tool_agent().compile(), pair=PAIR).invoke(says("weather and calendar"))

    failed, worked = (log.search(f"Did the {tool} tool fail?", PAIR) for tool in ("calendar", "weather"))

    assert [(row["choice"], row["outcome"]) for row in failed.rows] == [({"tool": "calendar"}, "failed")]
    assert worked.status == "none"
    assert log.search("Did the calendar tool succeed?", PAIR).status == "none"


@pytest.mark.parametrize(
    ("text", "is_about_self"),
    [
        (QUESTION, True),
        ("Warum warst du vorhin so sachlich?", True),
        ("Warum hat das Tribunal in Den Haag so entschieden?", False),
        ("Which tools did you use?", True),
        ("Wie wird das Wetter?", False),
        ("Hast du gewusst, dass Hummeln zählen können?", False),
        ("Mein Antrag wurde abgelehnt.", False),
    ],
)
def test_only_a_question_about_the_agent_wakes_the_search(open_log, text, is_about_self):
    assert open_log("novaberg", store="none").asks_about_self(text) is is_about_self


@pytest.mark.parametrize("style", ["openai", "anthropic", "ollama"])
def test_arguments_that_fit_the_schema_are_answered(warned, style):
    tool = warned.search_schema(style)
    schema = tool["input_schema"] if style == "anthropic" else tool["function"]["parameters"]
    condition = unset(schema["properties"]["where"]["items"]) | {"node": ["tribunal"], "value": ["warnung"]}
    arguments = unset(schema) | {"where": [condition | {"key": ["verdict"]}], "kind": "latest"}

    jsonschema.validate(arguments, schema)

    assert warned.search(arguments, ("ada", "nova")).status == "found"
    assert not {"pair", "user_id"} & set(schema["properties"])


@pytest.mark.parametrize("profile", ["langgraph", "novaberg"])
def test_the_schema_keeps_to_what_each_provider_documents(open_log, profile):
    """OpenAI's and Anthropic's strict modes need closed objects, and Gemini refuses an empty choice."""
    parts = list(parts_of(open_log(profile, store="none").search_schema("anthropic")["input_schema"]))

    known = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf", "description"}
    assert {keyword for part in parts for keyword in part} <= known
    assert all(all(part["enum"]) and part["enum"] and part["type"] == "string" for part in parts if "enum" in part)
    objects = [part for part in parts if part.get("type") == "object"]
    assert all(part["required"] == list(part["properties"]) and not part["additionalProperties"] for part in objects)
    assert sum("anyOf" in part for part in parts) <= 16  # Anthropic's limit on unions


def test_the_official_mcp_client_gets_the_answer_of_one_pair(warned, store):
    arguments = ["-m", "otel_novaberg", "mcp", "--store", store, "--user", "ada", "--character", "nova"]
    assert warned.flush()

    async def ask():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            return await client.list_tools(), await client.call_tool("pipeline_search", {"question": QUESTION})

    listed, called = asyncio.run(ask())

    assert [tool.name for tool in listed.tools] == ["pipeline_search"]
    assert "Grund bei ada" in called.content[0].text
    assert "bo-1" not in called.content[0].text


def test_the_command_gives_status_text_and_rows(warned, cli):
    answer = cli("search", "tribunal", "warnung", "--user", "bo", "--character", "nova", "--json").json

    assert (answer["status"], [row["turn_id"] for row in answer["rows"]]) == ("found", ["bo-1"])
    assert "Grund bei bo" in answer["text"]


def test_asking_about_a_pair_does_not_make_it_one(warned, cli):
    assert cli("search", QUESTION, "--user", "typo", "--character", "nova", "--json").json["status"] == "not_recorded"
    assert "holds 2 pairs" in cli("search", QUESTION).err
