"""Without `capture_content`, no chat text is in any byte that we write or send, whichever way it tries to get in."""

import logging

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import TracerProvider
from pydantic import BaseModel

from otel_novaberg import connect
from otel_novaberg.support.masking import masked
from tests.frameworks.episodes import in_openai_agents, in_pydantic_ai
from tests.frameworks.scripted import ADA, Scripted
from tests.maintenance.disk import files_with
from tests.otel.support import http_sink

MARK = "Zwetschgenkuchen"
SAID = f"My neighbour bakes {MARK} at night"
QUOTING = (lambda text: text, repr, str.upper, lambda text: f"cannot read {text!r}: line 1", lambda text: text[13:35])


class Order(BaseModel):
    count: int


def in_langgraph(log, provider, text, order):
    @tool
    def send_mail(order: str):
        """Write to the customer."""
        raise ConnectionError(f"the relay is down, for {order} and {text}")

    model = Scripted(
        replies=["send_mail", "unknown_tool", ValueError(f"the model refused {text}")], arguments={"order": order}
    )
    agent = create_agent(model, [send_mail], middleware=[ToolRetryMiddleware(max_retries=1, initial_delay=0)])
    runs = [log.instrument(agent)]

    def quoting(quote):
        def node(state):
            raise RuntimeError(quote(state["messages"][-1].content))

        return node

    failing = [
        *map(quoting, QUOTING),
        lambda state: JsonOutputParser().invoke(AIMessage(f"Here is your {MARK}")),
        lambda state: Order(count=f"three {MARK}"),
    ]
    runs += [
        log.instrument(StateGraph(MessagesState).add_node("reply", node).add_edge(START, "reply").compile())
        for node in failing
    ]
    for run in runs:
        with pytest.raises(Exception, match=f"(?i){MARK}"), log.turn(pair=("ada", "desk")):
            run.invoke({"messages": [{"role": "user", "content": text}]}, ADA)


def test_a_marker_in_every_message_argument_and_error_is_stored_only_on_request(
    folder_store, cli, sql, tmp_path, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG, "otel_novaberg")
    for capture in (False, True):
        with http_sink() as sink:
            monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", sink.url)
            monkeypatch.setenv("OTEL_TRACES_EXPORTER", "otlp")
            with connect(folder_store, "langgraph", capture_content=capture) as log:
                provider = TracerProvider(shutdown_on_exit=False)
                provider.add_span_processor(log.span_processor())
                for episode in (in_langgraph, in_pydantic_ai, in_openai_agents):
                    episode(log, provider, SAID, f"order of {MARK}")
                log.search(f"Did you mention {MARK}?", ("ada", "desk"))
                assert log.flush(60)
                on_disk = [path for spelling in (MARK, MARK.upper()) for path in files_with(spelling, folder_store)]
        cli("export", tmp_path / f"{capture}.jsonl", "--store", folder_store)

        places = (str(sink.spans), (tmp_path / f"{capture}.jsonl").read_text())
        assert [bool(on_disk), *(MARK.lower() in place.lower() for place in places)] == [capture] * 3
        assert not any(
            MARK in record.getMessage() for record in caplog.records if record.name.startswith("otel_novaberg")
        )
        assert any(
            "the relay is down" in (row["error"] or "")
            for row in sql("SELECT error FROM tool_calls WHERE status = 'failed'", folder_store)
        )


@pytest.mark.parametrize(
    "form",
    [
        "Authorization: Token {}",
        "Cookie: theme=dark; id={}",
        "GET /v1?key={}&q=x",
        "DB_PASS={}",
        '{{"api_keys": ["{}"]}}',
        "with gsk_{}",
        "mysql -u root -p{}",
        "Incorrect key {}",
    ],
)
def test_a_secret_is_masked_in_its_common_forms(form):
    secret = "aB3dE5" * 3

    assert secret not in masked(form.format(secret))


@pytest.mark.parametrize(
    "text",
    [
        "das Passwort ist falsch",
        "max_tokens=4096",
        f"commit {'9f2c' * 10}",
        "key=tone",
        f"cache_key={'9f2c' * 8}",
        "sk-learn-style-estimators",
        "bypass=true",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert masked(text) == text
