"""Follows one run through the SDK's run hooks, and passes each event on to the host's own hooks."""

import asyncio
import time
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

from agents import (
    FunctionTool,
    Handoff,
    InputGuardrailTripwireTriggered,
    RunHooks,
    RunState,
    ToolInputGuardrailTripwireTriggered,
)
from opentelemetry import context

from otel_novaberg.integrations.agent_loop import AgentDefinition, AgentRun, ToolRequest
from otel_novaberg.integrations.openai_agents.responses import model_of, request_in, waiting_in
from otel_novaberg.model.record import NotRun
from otel_novaberg.recording import ModelSpan, ToolSpan, attached
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises

DEFINITION = "_otel_novaberg_definition"  # the attribute of an instrumented agent's class

_RUNNING = context.create_key("otel-novaberg-openai-agents-run")
_CONVERSATION = ("session.session_id", "conversation_id", "run_config.group_id")


class ApprovalRequired(Exception):
    """Stands for the pause of a call that we had started. It is never raised."""


class RunRecording(RunHooks[Any]):
    """Records one run. *input* and *options* are the arguments of `Runner.run`."""

    def __init__(self, agent: AgentDefinition, input: Any, options: Mapping[str, Any]) -> None:
        resumed = waiting_in(input.get_interruptions()) if isinstance(input, RunState) else []
        passed = options.get("context")
        passed = value_at(input, "_context.context") if passed is None and resumed else passed
        conversation = next(filter(None, (value_at(options, path) for path in _CONVERSATION)), None)
        self.run = AgentRun(agent, passed, value_at(passed, "user_id"), conversation, resumed)
        self.started_at: dict[str, float] = {}  # by call id; the SDK starts the clock of a timeout after this
        self.paused_inside: set[str] = set()  # the calls of agents as tools, whose own calls wait for a person
        self.admitted: dict[str, ToolSpan] = {}  # by id, the calls that their rules let pass, until their tools start
        self.tools: dict[str, Any] = {}  # of the running agent, by name
        self.guardrail: Any = None  # once it has guarded one agent of the run, it guards all that follow
        self._host, self._config = options.get("hooks") or RunHooks(), options.get("run_config")
        for hook in ("on_tool_end", "on_agent_start", "on_agent_end"):  # these tell us nothing
            setattr(self, hook, getattr(self._host, hook))
        self._asked: Sequence[ToolRequest] = resumed
        self._model: ModelSpan | None = None
        self._context: Any = None
        self._agent: Any = None

    @staticmethod
    def running() -> "RunRecording | None":
        return cast(RunRecording | None, context.get_value(_RUNNING))

    def apart(self, call: ToolSpan | None = None) -> attached:
        """Leave the run for a tool's own code, or for another agent's run, such as that of a guardrail."""
        return attached(context.set_value(_RUNNING, None, self.run.context_in(call)))

    @contextmanager
    def following(self) -> Iterator[None]:
        try:
            with attached(context.set_value(_RUNNING, self, self.run.context)):
                yield
        except BaseException as error:
            self.end(None, error)
            raise

    @never_raises
    def end(self, result: Any, error: BaseException | None = None) -> None:
        waiting = waiting_in(result.interruptions) if error is None else []
        self._context = self._context or value_at(result, "context_wrapper")
        self._settle(error, but={call.id for call in waiting} | self.paused_inside)
        if isinstance(error, InputGuardrailTripwireTriggered):  # it cancels the model that runs beside it
            self.run.fail_model(self._model, asyncio.CancelledError())
        self.run.end(error, waiting)

    @never_raises
    def end_with(self, task: asyncio.Task[Any], result: Any) -> None:
        """End a streamed run when its task does, whether or not anyone reads the stream."""
        task.add_done_callback(
            lambda _: self.end(result, asyncio.CancelledError() if task.cancelled() else result.run_loop_exception)
        )

    async def request_aside(self, request: Awaitable[Any]) -> Any:
        """Record a request to the agent's model whose response is no step of the run."""
        call = self.run.start_model(*model_of(self._agent, self._config), (), self._agent.name)
        try:
            response = await request
        except BaseException as error:
            self.run.fail_model(call, error)
            raise
        self.run.end_model(call, _tokens_of(response), ())
        return response

    def add_usage(self, response: Any) -> None:
        self._context.usage.add(response.usage)

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        self._context, self._agent = context, agent
        self.start_model()
        await self._host.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        self.end_model(response)
        await self._host.on_llm_end(context, agent, response)

    async def on_handoff(self, context: Any, from_agent: Any, to_agent: Any) -> None:
        self._hand_off(from_agent)
        await self._host.on_handoff(context, from_agent, to_agent)

    async def on_tool_start(self, context: Any, agent: Any, tool: Any) -> None:
        if not hasattr(agent, DEFINITION):
            self.run.definition.refuse_rules_for([tool.name], f"the agent {agent.name!r} is not instrumented")
        self.started_at[getattr(context, "tool_call_id", "")] = time.monotonic()
        await self._host.on_tool_start(context, agent, tool)

    @never_raises
    def start_model(self) -> None:
        """Begin a call of the model, unless one is open. The guard makes several between two of the SDK's hooks."""
        if self._model:
            return
        agent = self._agent
        self._settle()
        offered = [*(self.tools if hasattr(agent, DEFINITION) else ()), *hand_offs_of(agent)]
        self._model = self.run.start_model(*model_of(agent, self._config), offered, agent.name)

    @never_raises
    def end_model(self, response: Any) -> None:
        call, self._model = self._model, None
        agent, hand_offs = self._agent, hand_offs_of(self._agent)
        self._asked = [
            request._replace(watched=request.watched and hasattr(agent, DEFINITION) and request.tool not in hand_offs)
            for request in filter(None, map(request_in, response.output))
        ]
        self.run.end_model(call, _tokens_of(response), self._asked)

    @never_raises
    def _hand_off(self, agent: Any) -> None:
        """Record the hand-offs of the last reply. The SDK carries out only the first."""
        names = hand_offs_of(agent)
        for number, request in enumerate(request for request in self._asked if request.tool in names):
            if number:
                self.run.never_started(request.id, NotRun.REPLACED)
            else:
                self.run.end_tool(self.run.start_tool(request.tool, request.id, request.arguments, agent.name))

    @never_raises
    def _settle(self, error: BaseException | None = None, but: set[str] | None = None) -> None:
        """Settle the requests that no tool has taken. Only a person or a guardrail stops a call of a known tool."""
        while self.admitted:
            call_id, call = self.admitted.popitem()
            self.run.end_tool(call, error=ApprovalRequired()) if call_id in (but or ()) else call.never_ran(None)
        asked, self._asked = self._asked, ()
        for request in (request for request in asked if request.id not in (but or ())):
            tool = self.tools.get(request.tool)
            guards = (tool.tool_input_guardrails or ()) if isinstance(tool, FunctionTool) and request.watched else ()
            has_tripped = isinstance(error, ToolInputGuardrailTripwireTriggered) and error.guardrail in guards
            if self._context and self._context.is_tool_approved(request.tool, request.id) is False:
                self.run.never_started(request.id, NotRun.REJECTED)
            elif has_tripped or error is None:
                self.run.never_started(request.id, NotRun.BLOCKED if guards else None)


def _tokens_of(response: Any) -> list[object]:
    counts = (
        "input_tokens",
        "output_tokens",
        "input_tokens_details.cached_tokens",
        "input_tokens_details.cache_write_tokens",
    )
    return [value_at(response.usage, count) for count in counts]


def hand_offs_of(agent: Any) -> list[str]:
    return [each.tool_name if isinstance(each, Handoff) else Handoff.default_tool_name(each) for each in agent.handoffs]
