"""Each function sets one tracer up, and returns the graph to run and how to send off what it has gathered."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import released
from benchmarks.overhead.pipeline import NODES, TONES

Contender = tuple[Any, Callable[[], object]]


def nothing(graph: Any, target: str) -> Contender:
    return graph, lambda: None


def novaberg(graph: Any, target: str, *, store_is_down: bool = False) -> Contender:
    from otel_novaberg import Dimension, Node, Profile, connect

    profile = Profile(
        name="bench",
        turn_id="turn_id",
        pair=("user_id", "character_id"),
        nodes={name: Node(choice={"tone": "tone"}, reason="why") for name in NODES},
        dimensions={"tone": Dimension(values=TONES)},
    )
    log = connect(target, profile)

    def flush() -> None:
        if log.flush(0.1 if store_is_down else 60) == store_is_down:
            raise RuntimeError("The store is not in the state that this run is about.")

    return log.instrument(graph), flush


def novaberg_for_an_agent(graph: Any, target: str) -> Contender:
    from otel_novaberg import connect

    log = connect(target, "langgraph")
    return log.instrument(graph), lambda: log.flush(60)


def novaberg_store_down(graph: Any, target: str) -> Contender:
    return novaberg(graph, target, store_is_down=True)


def novaberg_released(graph: Any, target: str) -> Contender:
    sys.path.insert(0, str(released.extract(Path(f"{target}-package"))))
    return novaberg(graph, target)


def bare_span(graph: Any, target: str) -> Contender:
    from langchain_core.callbacks import BaseCallbackHandler

    provider = exporting_to(target)
    tracer = provider.get_tracer("bare")
    spans: dict[object, Any] = {}

    class OneSpan(BaseCallbackHandler):
        run_inline = True

        def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: object, **kwargs: Any) -> None:
            spans[run_id] = tracer.start_span(kwargs["name"])

        def on_chain_end(self, outputs: Any, *, run_id: object, **kwargs: Any) -> None:
            spans.pop(run_id).end()

        def on_call_start(self, serialized: Any, given: Any, *, run_id: object, **kwargs: Any) -> None:
            spans[run_id] = tracer.start_span(serialized["name"])

        on_chat_model_start = on_tool_start = on_call_start
        on_llm_end = on_tool_end = on_chain_end

    return graph.with_config(callbacks=[OneSpan()]), provider.force_flush


def openllmetry(graph: Any, target: str) -> Contender:
    os.environ["TRACELOOP_TRACE_CONTENT"] = "false"
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    provider = exporting_to(target)
    LangchainInstrumentor().instrument(tracer_provider=provider)
    return graph, provider.force_flush


def openinference(graph: Any, target: str) -> Contender:
    from openinference.instrumentation.langchain import LangChainInstrumentor

    provider = exporting_to(target)
    LangChainInstrumentor().instrument(tracer_provider=provider)
    return graph, provider.force_flush


def langfuse(graph: Any, target: str) -> Contender:
    from langfuse import Langfuse
    from langfuse.langchain import CallbackHandler

    client = Langfuse(public_key="bench", secret_key="bench", base_url=target)
    return graph.with_config(callbacks=[CallbackHandler()]), client.flush


def exporting_to(sink: str) -> Any:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint=f"{sink}/v1/traces")))
    return provider
