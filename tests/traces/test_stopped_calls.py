"""Calls that a real framework has stopped, and whether their spans show it."""

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from pydantic_ai.capabilities import Hooks, Instrumentation
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

from otel_novaberg.testing import capture
from tests.traces.support import spans_of


def refund() -> str:
    """Pay the money back."""
    return "Noted."


def exported(span):
    """All that an exporter sends of a span, but its ids and times."""
    attributes = {key: value for key, value in span.attributes.items() if not key.endswith(".id")}
    return span.name, span.status.status_code, span.status.description, attributes, span.events


def test_a_call_that_a_hook_of_pydantic_ai_skipped_is_not_ok_though_only_the_process_can_tell():
    def skip(ctx, **_):
        raise pydantic_ai.SkipToolExecution("Noted.")

    def run(provider, *hooks):
        parts = iter([pydantic_ai.ToolCallPart("refund"), pydantic_ai.TextPart("Done.")])
        model = FunctionModel(lambda *_: pydantic_ai.ModelResponse(parts=[next(parts)]))
        traced = Instrumentation(InstrumentationSettings(tracer_provider=provider))
        pydantic_ai.Agent(model, name="desk", tools=[refund], capabilities=[traced, *hooks]).run_sync("Go on.")

    with capture() as log:
        spans = spans_of(lambda made: (run(made), run(made, Hooks(before_tool_execute=skip))), log.span_processor())

        assert [call.status for call in log.tool_calls()] == ["ok", "unknown"]
    ran, skipped = (exported(span) for span in spans if "gen_ai.tool.name" in span.attributes)
    assert ran == skipped


def test_the_agents_sdk_gives_a_call_that_a_guardrail_answered_the_span_of_one_that_ran():
    answers = agents.tool_input_guardrail(lambda _: agents.ToolGuardrailFunctionOutput.reject_content("Noted."))

    def run(provider):
        agents.set_trace_processors([])  # its own exporter would send the traces to OpenAI
        OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)
        try:
            for guardrails in ([], [answers]):
                model = ScriptedModel([[function_call("refund", {}, call_id="c")], [assistant_message("Done.")]])
                tool = agents.function_tool(refund, tool_input_guardrails=guardrails)
                agents.Runner.run_sync(agents.Agent("desk", model=model, tools=[tool]), "Go on.")
        finally:
            OpenAIAgentsInstrumentor().uninstrument()

    spans = spans_of(run)

    half = len(spans) // 2
    assert [span.name for span in spans[:half]] == [span.name for span in spans[half:]]
    ran, blocked = (exported(span) for span in spans if span.name == "refund")
    assert ran == blocked
