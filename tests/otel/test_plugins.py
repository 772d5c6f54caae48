"""A provider of the user's own, and `opentelemetry-instrument`."""

import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from otel_novaberg.otel import NovabergSpanExporter, NovabergSpanProcessor
from tests.otel.support import RECORD, run_python

INSTRUMENT = Path(sys.executable).with_name("opentelemetry-instrument")
APP = """
import asyncio
from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    n: int

builder = StateGraph(State)
builder.add_node("count", lambda state: {"n": state["n"] + 1})
builder.add_edge(START, "count")
builder.add_edge("count", END)
graph = builder.compile()

def as_user(name):
    return {"configurable": {"user_id": name}}

def run(name):
    print(graph.invoke({"n": 1}, as_user(name)), asyncio.run(graph.ainvoke({"n": 2}, config=as_user(f"async {name}"))))
"""


def traced(processor, *all_attributes):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(processor)
    for attributes in all_attributes:
        provider.get_tracer("shop").start_span("work", attributes=attributes).end()
    return provider


def test_the_processor_stores_our_spans_and_no_others(store, sql):
    provider = traced(NovabergSpanProcessor(store, "novaberg"), RECORD | {"novaberg.node": "evaluate"}, {"db": "x"})

    assert provider.force_flush(60_000)
    assert sql("SELECT node, choice FROM spans") == [{"node": "tribunal", "choice": {"verdict": "warnung"}}]
    provider.shutdown()


@pytest.mark.expects_fault("makes no record.*Unknown side")
def test_a_bad_span_is_counted_and_never_raises(store, sql, caplog):
    provider = traced(NovabergSpanProcessor(store), RECORD | {"novaberg.side": "left"}, RECORD)

    assert not provider.force_flush(60_000)
    assert (len(sql("SELECT 1 FROM records")), sql("SELECT records FROM losses")) == (1, [{"records": 1}])
    assert "Unknown side 'left'" in caplog.text
    provider.shutdown()


def test_the_exporter_is_found_by_name_and_doubles_nothing_beside_the_processor(store, sql, monkeypatch):
    monkeypatch.setenv("NOVABERG_STORE", store)
    exporter = entry_points(group="opentelemetry_traces_exporter")["novaberg"].load()()
    provider = traced(BatchSpanProcessor(exporter), RECORD)
    provider.add_span_processor(NovabergSpanProcessor())
    provider.get_tracer("shop").start_span("both", attributes=RECORD).end()
    provider.shutdown()

    assert isinstance(exporter, NovabergSpanExporter)
    assert len(sql("SELECT 1 FROM records")) == 2


def test_the_hosts_provider_is_untouched_and_decisions_arrive_once(store, sql, tmp_path):
    script = tmp_path / "host.py"
    script.write_text(f"""
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from otel_novaberg import connect
from otel_novaberg.otel import NovabergSpanProcessor

provider, seen = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(seen))
provider.add_span_processor(NovabergSpanProcessor({store!r}))
trace.set_tracer_provider(provider)
first, log = connect({store!r}), connect({store!r})
with trace.get_tracer("host").start_as_current_span("request") as request:
    log.decision("router", {{"next": "a"}}, turn_id="t")
assert trace.get_tracer_provider() is provider
assert [span.name for span in seen.get_finished_spans()] == ["request"]
print(format(request.context.span_id, "016x"), end="")
""")

    parent = run_python(script).stdout

    assert sql("SELECT parent_span_id FROM spans") == [{"parent_span_id": parent}]


def test_under_the_launcher_an_unchanged_app_is_recorded_once_and_a_wrong_profile_does_not_stop_it(
    store, sql, tmp_path, monkeypatch
):
    others = {point.name for point in entry_points(group="opentelemetry_instrumentor")} - {"novaberg"}
    monkeypatch.setenv("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", ",".join(others))  # which the tests install
    monkeypatch.setenv("NOVABERG_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("NOVABERG_PROFILE", "no-such-profile")
    script = tmp_path / "app.py"
    script.write_text(f"""
import os, sys
assert "langgraph" not in sys.modules
{APP}
run("unrecorded")
os.environ.update(NOVABERG_STORE={store!r}, NOVABERG_PROFILE="")
run("app")
from otel_novaberg import connect
from otel_novaberg.instrumentor import NovabergInstrumentor
connect().instrument(graph).invoke({{"n": 1}}, as_user("twice"))
NovabergInstrumentor().uninstrument()
graph.invoke({{"n": 1}}, as_user("after"))
""")

    ran = run_python(script, INSTRUMENT)

    assert ran.stdout == "{'n': 2} {'n': 3}\n" * 2
    # The launcher's own sitecustomize hides the one that would catch a swallowed fault.
    assert ["not recorded" in line for line in ran.stderr.splitlines()] == [True]
    assert not (tmp_path / "store").exists()
    assert sql("SELECT user_id, node FROM records ORDER BY time") == [
        {"user_id": user, "node": "count"} for user in ("app", "async app", "twice")
    ]
