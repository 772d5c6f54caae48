"""What is stored of an error: its type, its code and the programmer's own words, and nothing that a user wrote."""

import base64
import random
import string
from urllib.parse import quote

import httpx
import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import TracerProvider

from otel_novaberg import connect
from otel_novaberg.testing import capture
from tests.frameworks.episodes import in_openai_agents, in_pydantic_ai
from tests.frameworks.scripted import ADA, Scripted
from tests.maintenance.disk import files_with
from tests.page.conftest import visitor_of
from tests.traces.support import AGENT, TOOL, nest, sender, span, spans_of, write_file

FROM_A_DATABASE = {"name": "Ada of Elm Street", "card": "4111 1111 1111 1111"}
SPELLINGS = (
    str,
    repr,
    str.upper,
    quote,
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: text[::-1],
)


def refused(status):
    httpx.Response(status, request=httpx.Request("GET", "http://127.0.0.1/users/ada")).raise_for_status()


def formatted():
    raise ValueError(f"the card {FROM_A_DATABASE['card']} was declined")


def templated():
    raise ValueError("no address for %s in region %d" % (FROM_A_DATABASE["name"], 7))  # noqa: UP031


def wrapped():
    try:
        refused(429)
    except httpx.HTTPStatusError as error:
        raise RuntimeError("the bank is busy") from error


def a_short_literal_inside_a_word():
    raise LookupError({"Ad": FROM_A_DATABASE["name"]}["Ad"])


def reason_of(failing, **options):
    with capture(**options) as log:
        graph = StateGraph(dict).add_node("work", lambda state: failing()).add_edge(START, "work").compile()
        with pytest.raises(Exception):  # noqa: B017, PT011
            log.instrument(graph).invoke({"x": 1}, ADA)
        return log.decisions("work")[0].reason


@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        (formatted, "ValueError: the card […] was declined"),
        (templated, "ValueError: no address for […] in region […]"),
        (wrapped, "RuntimeError (HTTP 429): the bank is busy"),
        (a_short_literal_inside_a_word, "LookupError"),
        (lambda: open(FROM_A_DATABASE["name"]), "FileNotFoundError (errno 2)"),  # noqa: PTH123, SIM115
        (lambda: exec(f"raise ValueError({FROM_A_DATABASE['name']!r})"), "ValueError"),
    ],
)
def test_only_what_the_raising_code_says_itself_is_kept(failing, reason):
    assert reason_of(failing) == reason


def test_with_captured_content_the_whole_message_is_kept():
    assert "Ada of Elm Street" in reason_of(templated, capture_content=True)


def test_an_error_that_the_framework_handled_keeps_the_tools_own_words(log, calls):
    def send_mail(order: str):
        raise ToolException(f"the mailbox of {FROM_A_DATABASE['name']} is full")

    tool = StructuredTool.from_function(send_mail, description="Write.", handle_tool_error=True)
    log.instrument(create_agent(Scripted(replies=["send_mail"]), [tool])).invoke({"messages": ["Hi"]}, ADA)

    assert calls() == [("send_mail", "failed", "ToolException: the mailbox of […] is full")]


def test_anothers_span_gives_only_type_and_code(provider, calls):
    errors = {
        "Timeout (HTTP 504)": {"error.type": "Timeout", "http.response.status_code": 504},
        "card-declined": {"error.type": "card-declined"},
        "(HTTP 503)": {"error.type": "503"},
        None: {"error.type": "no account for Ada of Elm Street"},
    }
    for attributes in errors.values():
        nest(provider, TOOL | attributes)

    assert calls() == [("refund", "failed", error) for error in errors]


def test_the_operator_can_tell_one_status_from_another(log, provider):
    for user, status in (("ada", 401), ("bob", 503), ("bob", 503)):
        with span(provider, AGENT | {"user.id": user}), pytest.raises(httpx.HTTPError), span(provider, TOOL):
            refused(status)
    assert log.flush(60)

    causes = [(row[1], row[2]) for row in visitor_of(log)("/").table("failures-by-cause")]

    assert causes == [("HTTPStatusError (HTTP 503)", "2"), ("HTTPStatusError (HTTP 401)", "1")]


def test_random_private_text_is_in_no_byte_unless_content_is_captured(folder_store, cli, tmp_path, monkeypatch):
    chance, planted = random.Random(7), []

    def private():
        alphabet = chance.choice([string.ascii_letters, string.digits, "äöüßéж漢字"])
        text = "".join(chance.choices(alphabet, k=16))
        planted.extend([text, spelled := chance.choice(SPELLINGS)(text)])
        return spelled

    def failing_node(state):
        raise chance.choice([ValueError, KeyError, OSError])(f"cannot use {private()}", private())

    def foreign_spans(provider):
        in_pydantic_ai(None, provider, private(), private())
        in_openai_agents(None, provider, private(), private())
        for _ in range(5):
            content = {"input.value": private(), "output.value": private(), "gen_ai.input.messages": private()}
            with (
                pytest.raises(Exception, match="cannot use"),
                span(provider, AGENT | content),
                span(provider, TOOL | content),
            ):
                failing_node(None)

    for capture_content in (False, True):
        monkeypatch.setenv("NOVABERG_CAPTURE_CONTENT", str(capture_content))
        with connect(folder_store, "langgraph") as log:
            graph = log.instrument(
                StateGraph(MessagesState).add_node(failing_node).add_edge(START, "failing_node").compile()
            )
            for _ in range(10):
                with pytest.raises(Exception, match="cannot use"), log.turn(pair=("ada", "desk")):
                    graph.invoke({"messages": [private()]}, ADA)
            provider = TracerProvider(shutdown_on_exit=False)
            provider.add_span_processor(log.span_processor())
            assert log.flush(60)
            foreign_spans(provider)
            spooled = b"".join(path.read_bytes() for path in log.runtime.location.spool.glob("*.jsonl"))
            sender(log)(*spans_of(foreign_spans))
            cli("import", write_file(tmp_path / "spans.json", spans_of(foreign_spans)), "--store", folder_store)
            cli("export", tmp_path / f"{capture_content}.jsonl", "--store", folder_store)

            exported = (tmp_path / f"{capture_content}.jsonl").read_bytes()
            stored = bool(files_with(planted, folder_store))

        assert b"cannot use" in exported
        assert [any(text.encode() in place for text in planted) for place in (spooled, exported)] == [
            capture_content
        ] * 2
        assert stored == capture_content
