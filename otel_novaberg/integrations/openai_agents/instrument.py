"""Makes an agent, and those that it hands off to, record their runs.

The SDK has no hook for a run that fails, pauses or is cancelled. So the two methods that `Runner` hands each run to
are wrapped, once, and pass the run of any other agent through as it is. To wrap `Runner` itself would be too late for
`Runner.run(log.instrument(agent))`, which has looked the method up by then.
"""

import copy
import functools
import weakref
from contextlib import nullcontext
from typing import Any

from agents import Agent, FunctionTool, Handoff
from agents.run import AgentRunner

from otel_novaberg.integrations.agent_loop import AgentDefinition, arguments_in
from otel_novaberg.integrations.copies import copy_with, plain_class_of
from otel_novaberg.integrations.openai_agents.hooks import DEFINITION, RunRecording, hand_offs_of
from otel_novaberg.integrations.openai_agents.model_guardrail import ModelGuardrail
from otel_novaberg.integrations.openai_agents.tools import note_nested_run, recording_tool, watch_mcp_calls
from otel_novaberg.integrations.turn_source import TurnOptions
from otel_novaberg.recording import Recorder, ToolShape, check_actions
from otel_novaberg.support.faults import never_raises


def instrumented(agent: Any, recorder: Recorder, options: TurnOptions) -> Any:
    """Return a copy of *agent* that hands off to copies, so that a run which starts at `last_agent` records too."""
    copies: dict[int, Any] = {}
    copied = _copy_of(agent, copies)
    every_tool = [tool for each in copies.values() for tool in each.tools]
    tools = {
        tool.name: ToolShape(
            arguments_in(tool.params_json_schema), tool.description, getattr(tool, "__wrapped__", None)
        )
        if isinstance(tool, FunctionTool)
        else ToolShape()
        for tool in every_tool
    }
    has_more = any(each.mcp_servers for each in copies.values()) or any(
        getattr(tool, "_is_agent_tool", False) or not isinstance(tool, FunctionTool) for tool in every_tool
    )
    hand_offs = {name: ToolShape() for each in copies.values() for name in hand_offs_of(each)}
    check_actions(recorder, hand_offs | tools, are_all=not has_more)
    definition = AgentDefinition(recorder, agent.name, list(tools), options, "openai_agents")
    definition.refuse_rules_for(hand_offs, "it is a hand-off. Give the rules to a tool of the agent that takes over")
    _refuse_rules_out_of_reach(definition, every_tool, set())
    # The SDK runs only the last agent's guardrails, and the next turn may begin at any agent.
    guards = [one for each in copies.values() for one in each.output_guardrails if isinstance(one, ModelGuardrail)]
    for each in copies.values():
        setattr(type(each), DEFINITION, definition)
        if guards and not any(isinstance(one, ModelGuardrail) for one in each.output_guardrails):
            each.output_guardrails = [*each.output_guardrails, guards[0]]
    _wrap_runner()
    watch_mcp_calls()
    return copied


def _refuse_rules_out_of_reach(definition: AgentDefinition, tools: list[Any], seen: set[int]) -> None:
    others = (tool.name for tool in tools if not isinstance(tool, FunctionTool))
    definition.refuse_rules_for(others, "it is no function tool")
    for inner in (getattr(tool, "_agent_instance", None) for tool in tools):
        if inner is not None and not hasattr(inner, DEFINITION) and id(inner) not in seen:
            seen.add(id(inner))
            _copy_of(inner, reached := dict[int, Any]())
            its_tools = [tool for each in reached.values() for tool in each.tools]
            why = f"the agent {inner.name!r} is not instrumented. Use log.instrument(agent).as_tool(...)"
            definition.refuse_rules_for((tool.name for tool in its_tools), why)
            _refuse_rules_out_of_reach(definition, its_tools, seen)


def _copy_of(agent: Any, copies: dict[int, Any]) -> Any:
    if id(agent) in copies:
        return copies[id(agent)]
    plain = plain_class_of(agent)

    async def get_all_tools(self: Any, run_context: Any) -> list[Any]:
        tools = await plain.get_all_tools(self, run_context)
        if (recording := RunRecording.running()) is not None:
            recording.tools = {tool.name: tool for tool in tools}
        definition = getattr(self, DEFINITION)
        return [
            recording_tool(tool, self.name, definition) if isinstance(tool, FunctionTool) else tool for tool in tools
        ]

    copied = copies[id(agent)] = copy_with(agent, get_all_tools=get_all_tools)
    copied.handoffs = [
        _copy_of(target, copies) if isinstance(target, Agent) else _hand_off_to_a_copy(target, copies)
        for target in agent.handoffs
    ]
    return copied


def _hand_off_to_a_copy(hand_off: Handoff[Any, Any], copies: dict[int, Any]) -> Handoff[Any, Any]:
    """Return a hand-off to the agent's copy. One not made by `handoff()` names no agent yet, so it is unchanged."""
    if (reference := getattr(hand_off, "_agent_ref", None)) is None or (target := reference()) is None:
        return hand_off
    copied, copied_target = copy.copy(hand_off), _copy_of(target, copies)

    async def on_invoke_handoff(context: Any, arguments: str) -> Any:
        chosen = await hand_off.on_invoke_handoff(context, arguments)
        return copied_target if chosen is target else chosen

    copied.on_invoke_handoff, copied._agent_ref = on_invoke_handoff, weakref.ref(copied_target)
    return copied


@functools.cache
def _wrap_runner() -> None:
    plain_run: Any = AgentRunner.run
    plain_streamed: Any = AgentRunner.run_streamed

    @functools.wraps(plain_run)
    async def run(self: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        if (recording := _begin(starting_agent, input, options)) is None:
            with outer.apart() if (outer := RunRecording.running()) else nullcontext():
                result = await plain_run(self, starting_agent, input, **options)
        else:
            with recording.following():
                result = await plain_run(self, starting_agent, input, **options | {"hooks": recording})
            recording.end(result)
        note_nested_run(result)
        return result

    @functools.wraps(plain_streamed)
    def run_streamed(self: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        if (recording := _begin(starting_agent, input, options)) is None:
            with outer.apart() if (outer := RunRecording.running()) else nullcontext():
                result = plain_streamed(self, starting_agent, input, **options)
        else:
            with recording.following():
                result = plain_streamed(self, starting_agent, input, **options | {"hooks": recording})
            recording.end_with(result.run_loop_task, result)
        note_nested_run(result)
        return result

    for method in (run, run_streamed):
        setattr(AgentRunner, method.__name__, method)


@never_raises
def _begin(agent: Any, input: Any, options: dict[str, Any]) -> RunRecording | None:
    definition = getattr(agent, DEFINITION, None)
    return RunRecording(definition, input, options) if definition else None
