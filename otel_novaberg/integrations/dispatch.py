"""Chooses the integration for what is passed to `instrument`. A framework is imported only if the host uses it."""

import inspect
from typing import Any

from otel_novaberg.integrations import function
from otel_novaberg.integrations.turn_source import TurnOptions
from otel_novaberg.model.errors import UsageError, needs_extra
from otel_novaberg.recording import Recorder


def instrumented(target: Any, recorder: Recorder, pair: Any, turn_id: Any, labels: Any) -> Any:
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(target).__mro__}
    if any(package == "langgraph" for package, _ in bases):
        with needs_extra("langgraph"):
            from otel_novaberg.integrations.langgraph import instrument as graphs
        return graphs.instrumented(target, recorder, pair, turn_id, labels)
    options = TurnOptions(recorder.settings.limits, pair, turn_id, labels)
    if inspect.isfunction(target) or inspect.ismethod(target):
        return function.instrumented(target, recorder, options)
    if ("pydantic_ai", "AbstractAgent") in bases:
        with needs_extra("pydantic-ai"):
            from otel_novaberg.integrations.pydantic_ai import instrument as pydantic_agents
        return pydantic_agents.instrumented(target, recorder, options)
    if ("agents", "Agent") in bases:
        with needs_extra("openai-agents"):
            from otel_novaberg.integrations.openai_agents import instrument as openai_agents
        return openai_agents.instrumented(target, recorder, options)
    raise UsageError(
        "instrument needs a compiled LangGraph graph, an agent of Pydantic AI or the OpenAI Agents SDK, or a function, "
        f"not {type(target).__name__}. For any other framework, instrument its tools' functions, or use "
        "log.span_processor()."
    )
