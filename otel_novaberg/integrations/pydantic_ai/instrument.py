"""Makes an agent record its runs. `run`, `run_sync` and the streams all go through `iter`."""

from typing import Any

from pydantic_ai.toolsets import FunctionToolset

from otel_novaberg.integrations.agent_loop import AgentDefinition, arguments_in
from otel_novaberg.integrations.copies import copy_with, plain_class_of
from otel_novaberg.integrations.pydantic_ai.capabilities import CallCapability, RunCapability
from otel_novaberg.integrations.turn_source import TurnOptions
from otel_novaberg.recording import Recorder, ToolShape, check_actions

SCOPE = "pydantic-ai"


def instrumented(agent: Any, recorder: Recorder, options: TurnOptions) -> Any:
    """Return a copy of *agent* that adds our capabilities to each run. It shares its tools with the original."""
    known = [toolset for toolset in agent.toolsets if isinstance(toolset, FunctionToolset)]
    tools = {
        name: ToolShape(arguments_in(tool.function_schema.json_schema), tool.description, tool.function)
        for each in known
        for name, tool in each.tools.items()
    }
    check_actions(recorder, tools, are_all=len(known) == len(agent.toolsets))
    definition = AgentDefinition(recorder, agent.name, list(tools), options, SCOPE)
    plain = plain_class_of(agent)

    def iter_recording(self: Any, *args: Any, capabilities: Any = None, **kwargs: Any) -> Any:
        recording = RunCapability(definition, kwargs.get("deferred_tool_results"))
        return plain.iter(
            self, *args, capabilities=[recording, *(capabilities or ()), CallCapability(recording)], **kwargs
        )

    return copy_with(agent, iter=iter_recording)
