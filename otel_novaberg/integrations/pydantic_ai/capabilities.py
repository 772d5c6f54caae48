"""Records one run through two capabilities, one outside the host's own and one inside them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, DeferredToolRequests, ModelRetry, ToolFailed, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, Instrumentation
from pydantic_ai.toolsets import WrapperToolset

from otel_novaberg.integrations.agent_loop import AgentDefinition, AgentRun, ToolRequest
from otel_novaberg.integrations.pydantic_ai.models import recording_model
from otel_novaberg.model.record import NotRun
from otel_novaberg.recording import attached
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises

# By the outcome of the answer to a call that never reached its tool.
_CAUSES = {"denied": NotRun.REJECTED, "skipped": NotRun.REPLACED}


class RunCapability(AbstractCapability[Any]):
    """The outermost capability. It records the run, and the calls that the host's capabilities stop.

    *answers* are the deferred results with which the host resumes an earlier run.
    """

    def __init__(self, agent: AgentDefinition, answers: Any) -> None:
        self.agent, self._answers = agent, answers
        self.run: AgentRun | None = None
        self.passed_the_hooks: set[str] = set()  # the ids of calls that are on their way to a toolset

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost", wraps=[Instrumentation])

    async def wrap_run(self, ctx: Any, *, handler: Any) -> Any:
        if (run := self._begin(ctx)) is None:
            return await handler()
        try:
            with attached(run.context):
                result = await handler()
        except BaseException as error:
            run.end(error)
            raise
        run.end(waiting=self._left_waiting(run, result) or ())
        return result

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        offered = request_context.model_request_parameters
        elsewhere = [name for name, tool in offered.tool_defs.items() if tool.kind in ("external", "output")]
        self.agent.refuse_rules_for(
            [*elsewhere, *(tool.kind for tool in offered.native_tools)], "it is an external, output or native tool"
        )
        self._settle(request_context.messages)
        return await handler(request_context)

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Any) -> Any:
        try:
            result = await handler(args)
        except Exception as error:
            if not isinstance(error, ApprovalRequired | CallDeferred):
                self._came_back(call.tool_call_id)
            raise
        self._came_back(call.tool_call_id)
        return result

    def _came_back(self, call_id: str) -> None:
        """Settle a call that has not reached its tool. If no hook stopped it, a wrapping toolset has answered it."""
        has_passed = call_id in self.passed_the_hooks
        self.passed_the_hooks.discard(call_id)
        if self.run:
            self.run.never_started(call_id, None if has_passed else NotRun.BLOCKED, may_have_run=has_passed)

    @never_raises
    def _begin(self, ctx: Any) -> AgentRun:
        verdicts = self._answers.approvals if self._answers else {}
        asked = {part.tool_call_id: part for part in _parts(ctx.messages if verdicts else (), "tool-call")}
        resumed = _requests(asked[call_id] for call_id in verdicts if call_id in asked)
        user = value_at(ctx, "user_id") or value_at(ctx.deps, "user_id")
        self.run = AgentRun(self.agent, ctx.deps, user, ctx.conversation_id, resumed)
        for call_id, verdict in verdicts.items():
            if verdict is False or value_at(verdict, "kind") == "tool-denied":
                self.run.never_started(call_id, NotRun.REJECTED)
        return self.run

    @never_raises
    def _left_waiting(self, run: AgentRun, result: Any) -> list[ToolRequest]:
        self._settle(result.all_messages())
        if not isinstance(result.output, DeferredToolRequests):
            return []
        for call in result.output.calls:
            run.never_started(call.tool_call_id, may_have_run=True)
        return _requests(result.output.approvals)

    @never_raises
    def _settle(self, messages: Sequence[Any]) -> None:
        """Settle the requests that the newest message answers, and that no tool has taken."""
        for part in _parts(messages[-1:], "tool-return", "retry-prompt") if self.run else ():
            assert self.run
            outcome = value_at(part, "outcome")
            # A result that passed none of our hooks was given from outside, perhaps by running the tool there.
            self.run.never_started(part.tool_call_id, _CAUSES.get(outcome), may_have_run=outcome == "success")


class CallCapability(AbstractCapability[Any]):
    """The innermost capability. It records the calls of models and tools that really run."""

    def __init__(self, outer: RunCapability) -> None:
        self._outer = outer

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def before_tool_execute(self, ctx: Any, *, call: Any, tool_def: Any, args: Any) -> Any:
        self._outer.passed_the_hooks.add(call.tool_call_id)
        return args

    def get_wrapper_model(self, model: Any) -> Any:
        return recording_model(model, self._outer.run) if self._outer.run else None

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return _RecordingToolset(toolset, self._outer)


@dataclass
class _RecordingToolset(WrapperToolset[Any]):
    recording: RunCapability

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: Any, tool: Any) -> Any:
        if (run := self.recording.run) is None:
            if refusal := self.recording.agent.refusal_unseen(name):
                raise ToolFailed(refusal)
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        call = run.start_tool(name, ctx.tool_call_id or "", tool_args)
        if refusal := await run.refusal(call, name):
            raise ToolFailed(refusal)  # unlike ModelRetry, it uses up none of the tool's retries
        try:
            with attached(run.context_in(call)):
                result = await self.wrapped.call_tool(name, tool_args, ctx, tool)
        except BaseException as error:
            run.end_tool(call, error=_underlying_error(error))
            raise
        run.end_tool(call, result.return_value if isinstance(result, ToolReturn) else result)
        return result


def _underlying_error(error: BaseException) -> BaseException:
    """Return the timeout behind a `ModelRetry`. A deferred call runs elsewhere, so it counts as cut off."""
    if isinstance(error, ModelRetry) and isinstance(error.__context__, TimeoutError):
        return error.__context__
    return GeneratorExit() if isinstance(error, CallDeferred) else error


def _parts(messages: Sequence[Any], *kinds: str) -> list[Any]:
    return [part for message in messages for part in message.parts if part.part_kind in kinds]


def _requests(calls: Iterable[Any]) -> list[ToolRequest]:
    return [ToolRequest(call.tool_call_id, call.tool_name, call.args) for call in calls]
