"""Records an agent that takes turns between a model and its tools. Each framework's adapter reports to it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from opentelemetry.context import Context

from otel_novaberg.integrations.model_calls import token_count
from otel_novaberg.integrations.turn_source import GivenTurn, TurnOptions
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import NO_DECISION, TOOL, CallStatus, Decision, Kind, NotRun
from otel_novaberg.recording import (
    AskedCall,
    GraphShape,
    ModelSpan,
    NodeSpan,
    Recorder,
    Run,
    ToolSpan,
    Workflow,
    otel_context_for,
    refusal_unseen,
)
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import found_id

MODEL_NODE, TOOLS_NODE = "model", "tools"


class ToolRequest(NamedTuple):
    """A model's request for a tool. *watched* says that the adapter would see that tool run."""

    id: str
    tool: str
    arguments: object
    watched: bool = True
    told: CallStatus | None = None  # what came of it, if the provider has run it and says so


class AgentDefinition:
    """An instrumented agent. *scope* is the suffix of the name of its framework's own tracer."""

    def __init__(self, recorder: Recorder, name: object, tools: Sequence[str], options: TurnOptions, scope: str):
        shape = GraphShape(steps=(MODEL_NODE, TOOLS_NODE), certain=(MODEL_NODE,), tools=tools)
        self.workflow = Workflow(recorder, name or recorder.profile.name, shape)
        self.tools, self.options, self.scope = tools, options, scope
        self.with_rules = recorder.profile.tools_with_rules

    def refuse_rules_for(self, tools: Iterable[str], why: str) -> None:
        """Raise if one of *tools* has rules. We cannot stop their calls, so the rules would silently not apply."""
        if tool := next((tool for tool in tools if tool in self.with_rules), None):
            raise UsageError(f"The action {tool!r} cannot be held to `once` or `requires`, as {why}.")

    def refusal_unseen(self, tool: str) -> str | None:
        """Return what to tell the model of a call outside any run of ours, if *tool* has rules."""
        return refusal_unseen(self.workflow.recorder, tool)


class AgentRun:
    """One run, to which the host has *passed* a value. Attach its `context` while the framework works.

    *resumed* are the calls that an earlier run left waiting, if this one continues it. No method raises.
    """

    def __init__(
        self, agent: AgentDefinition, passed: object, user: object, conversation: object, resumed: Sequence[ToolRequest]
    ) -> None:
        workflow = agent.workflow
        self.definition, self._limits = agent, agent.options.limits
        source = GivenTurn(agent.options, passed, conversation, (user, workflow.name))
        self._conversation = source.conversation_id
        thread = self._thread_of(resumed)
        pause = workflow.pause_of(thread) if thread else None
        self._run = Run(workflow, source, agent=workflow.name, thread=thread, pause=pause, resumes=bool(resumed))
        self._run.where.followed_scope = agent.scope
        self.context = self._run.context
        self._tools_node: NodeSpan | None = None
        self._open_tools: set[ToolSpan] = set()
        self._open_models: dict[ModelSpan, Sequence[str]] = {}  # with the tools on offer
        for call in () if pause else resumed:  # it paused on another machine
            about = self._node_for_tools("").subjects(call.tool, call.arguments)
            asked = AskedCall(
                call.id, self._name(call.tool), MODEL_NODE, workflow.name, call.tool in agent.tools, about
            )
            self._run.requests.add(asked, by_a_model=False)

    @never_raises
    def start_model(self, model: object, provider: str, offered: Sequence[str], agent: str = "") -> ModelSpan:
        self._end_tools_node()
        node = NodeSpan(self._run, MODEL_NODE, self._name(agent) or self._run.where.agent)
        node.where.open_calls = self._run.where.open_calls  # a provider's client makes its span in the run's context
        call = ModelSpan(node, self._name(model), offered, provider)
        self._open_models[call] = offered
        return call

    @never_raises
    def end_model(self, call: ModelSpan | None, tokens: Sequence[object], requests: Sequence[ToolRequest]) -> None:
        """End a model call. *tokens* are the `TOKEN_COUNTS`. If all are 0, the framework got no counts."""
        if call not in self._open_models:
            return
        offered, node = self._open_models.pop(call), call.caller
        call.end([token_count(count) if any(tokens) else None for count in tokens])
        tools = [self._name(request.tool) for request in requests]
        for request, tool in zip(requests, tools, strict=True):
            if request.told:
                node.note_reported_call(tool, request.told, request.arguments)
            else:
                node.ask_for_tool(request.id, tool, request.arguments, watched=request.watched)
        node.end(Decision(choice={TOOL: tools}, offered={TOOL: offered} if offered else {}) if tools else NO_DECISION)

    @never_raises
    def fail_model(self, call: ModelSpan | None, error: BaseException) -> None:
        if call in self._open_models:
            del self._open_models[call]
            call.end_with_error(error)
            call.caller.end_with_error(error)

    @never_raises
    def start_tool(self, tool: str, call_id: str, arguments: object, agent: str = "") -> ToolSpan:
        call = ToolSpan(self._node_for_tools(agent), self._name(tool), call_id, arguments)
        self._open_tools.add(call)
        return call

    async def refusal(self, call: ToolSpan | None, tool: str) -> str | None:
        """Return the refusal for the model if a rule stops the call. A call that could not be started is refused."""
        return await call.refusal_async() if call else self.definition.refusal_unseen(tool)

    def context_in(self, call: ToolSpan | None) -> Context:
        """Return the context for a tool's own code, or for another agent. This run follows neither."""
        where = call.caller.where if call else self._run.where
        return otel_context_for(where.apart([(Kind.TOOL, call.tool)] if call else []))

    @never_raises
    def end_tool(self, call: ToolSpan | None, result: object = None, error: BaseException | None = None) -> None:
        """Record a call's end, unless the run has ended before it and has recorded it as cut off."""
        if call in self._open_tools:
            self._open_tools.remove(call)
            call.end(result) if error is None else call.end_with_error(error)

    @never_raises
    def never_started(self, call_id: str, cause: NotRun | None = None, *, may_have_run: bool = False) -> None:
        """Record that a requested call never reached its tool, unless it has a row already."""
        if asked := self._run.requests.take(call_id):
            is_watched = not may_have_run and (asked.watched or cause is not None)
            self._run.requests.never_started(asked._replace(watched=is_watched), cause)

    @never_raises
    def end(self, error: BaseException | None = None, waiting: Sequence[ToolRequest] = ()) -> None:
        """End the run and all that is still open in it. *waiting* are the calls that a person must decide on."""
        run = self._run
        for tool_call in list(self._open_tools):
            self.end_tool(tool_call, error=GeneratorExit())
        for model_call in list(self._open_models):
            self.fail_model(model_call, error or GeneratorExit())
        self._end_tools_node()
        if waiting:
            run.wait_as(self._thread_of(waiting))
        if save_pause := run.end(NO_DECISION if error is None else run.workflow.recorder.ending_for_error(error)):
            save_pause()
        if run.pair is None:
            report(
                f"A run of the agent {run.workflow.name!r} has no pair, so it is nobody's. Pass pair= to log.instrument"
            )

    def _node_for_tools(self, agent: str) -> NodeSpan:
        """Return the node for tool calls. All calls between two requests to the model share one."""
        if self._tools_node is None:
            self._tools_node = NodeSpan(self._run, TOOLS_NODE, self._name(agent) or self._run.where.agent)
        return self._tools_node

    def _end_tools_node(self) -> None:
        node, self._tools_node = self._tools_node, None
        if node:
            node.end(NO_DECISION)

    def _thread_of(self, waiting: Sequence[ToolRequest]) -> str:
        """Return the id of a pause. It derives from the waiting calls, as a conversation may have no id."""
        return repr((self._conversation, min((call.id, str(call.arguments)) for call in waiting))) if waiting else ""

    def _name(self, name: object) -> str:
        return found_id(name, self._limits)


def arguments_in(schema: Mapping[str, object]) -> list[str] | None:
    """Return the arguments that a tool's JSON schema names, or None if it takes any."""
    names = schema.get("properties")
    return list(names) if isinstance(names, Mapping) and not schema.get("additionalProperties") else None
