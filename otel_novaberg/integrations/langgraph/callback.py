"""Follows one graph run through LangChain's callbacks. Nothing raises into the host."""

import threading
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, cast
from uuid import UUID
from weakref import WeakSet

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook
from opentelemetry import context

from otel_novaberg.integrations.langgraph import messages
from otel_novaberg.integrations.langgraph.definition import UNNAMED_GRAPH, RunState
from otel_novaberg.integrations.langgraph.node import RunningNode
from otel_novaberg.integrations.langgraph.state import listed
from otel_novaberg.integrations.model_calls import tool_names
from otel_novaberg.model.record import CallStatus
from otel_novaberg.recording import (
    ModelSpan,
    Run,
    ToolSpan,
    current_record_context,
    is_interruption,
)
from otel_novaberg.support.dotted_paths import as_mapping, value_at
from otel_novaberg.support.faults import never_raises
from otel_novaberg.support.ids import found_id

FROM_CACHE = "cache"  # the source of a node's record, if LangGraph served the node from its cache

_NODE_TAG = "graph:step:"
_HIDDEN_TAG = "langsmith:hidden"
_ROUTE_CHANNEL = "branch:to:"
_RUNNING = context.create_key("otel-novaberg-langgraph-node")
ADMITTED: ContextVar[list[ToolSpan]] = ContextVar("otel-novaberg-admitted-call")  # its rules have let it run
_under_way: "WeakSet[RunCallback]" = WeakSet()


class RunCallback(BaseCallbackHandler):
    """Tells a graph's nodes from LangChain's other runs, and reports nodes and their calls to *run*."""

    # Called in the node's own task, so that the node inherits the context which we attach.
    run_inline = True

    def __init__(self, run: Run, state: RunState) -> None:
        self.run = run
        self._state = state
        self._limits = state.definition.settings.limits
        self._root: UUID | None = None
        # Each LangChain run that is under way, and the node that it belongs to.
        self._owners: dict[UUID | None, RunningNode | None] = {}
        self._names: dict[UUID | None, object] = {}  # of those that are no nodes
        self._nodes: dict[UUID | None, RunningNode] = {}
        self._models: dict[Any, ModelSpan] = {}
        # A model that hands on to others makes no call of its own, but only its reply reaches the agent.
        self._wrappers: set[object] = set()
        self._wrapped: set[UUID] = set()
        self._tools: dict[UUID, ToolSpan] = {}
        self._last_error: BaseException | None = None  # it passes through each run above the one that raised it

    def follows(self, run_id: UUID | None) -> bool:
        """Whether a graph that starts under *run_id* is recorded by this callback."""
        return self._root is None or run_id in self._owners

    @never_raises
    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: Sequence[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if self._root is None:
            self._root, self._owners[run_id] = run_id, None
            _under_way.add(self)
            return
        if (owner := self._owner(parent_run_id)) is None and parent_run_id not in self._owners:
            return
        self._owners[run_id] = owner
        name, metadata, tags = kwargs.get("name"), metadata or {}, tags or ()
        is_node = any(tag.startswith(_NODE_TAG) for tag in tags)
        # A task of the functional API has no such tag, but a namespace of its own, as each node has.
        namespace = metadata.get("langgraph_checkpoint_ns", "")
        is_task = owner and name == metadata.get("langgraph_node") and namespace != owner.namespace
        if (is_node or is_task) and _HIDDEN_TAG not in tags:
            node = self._start_node(name, inputs, metadata, owner, self._names.get(parent_run_id) if is_node else None)
            self._nodes[run_id] = self._owners[run_id] = node
            # No token is kept: a node may end in another task, and the stream restores its caller's context anyway.
            context.attach(context.set_value(_RUNNING, (self, node), node.span.context))
        else:
            self._names[run_id] = name
            self._note_parser(run_id, inputs)

    @never_raises
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if node := self._end_run(run_id, kwargs.get("inputs")):
            node.returned(outputs)

    @never_raises
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        owner = self._owners.get(run_id)
        if node := self._end_run(run_id, kwargs.get("inputs")):
            if is_hand_off(error):
                node.returned(error.args[0])
            else:
                node.failed(error)
        self._note_error(None if node else owner, error)

    @never_raises
    def on_retriever_error(self, error: BaseException, *, parent_run_id: UUID | None = None, **kwargs: Any) -> None:
        self._note_error(self._owner(parent_run_id), error)

    def _note_error(self, owner: RunningNode | None, error: BaseException) -> None:
        if owner and error is not self._last_error and not is_interruption(error):
            owner.errors.append(error)
        self._last_error = error

    @never_raises
    def on_llm_start(
        self,
        serialized: Any,
        prompts: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        metadata: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if node := self._owner(parent_run_id):
            node.asked_a_model, self._owners[run_id] = True, node
            parameters = kwargs.get("invocation_params") or {}
            is_structured = "ls_structured_output_format" in (kwargs.get("options") or ())
            offered = [] if is_structured else tool_names(listed(parameters.get("tools")))
            model = value_at(metadata, "ls_model_name") or parameters.get("model") or parameters.get("model_name")
            if self._models and (outer := next(filter(self._models.get, messages.outer_model_runs()), None)):
                self._wrappers.add(outer)
                self._wrapped.add(run_id)
            provider = found_id(value_at(metadata, "ls_provider"), self._limits)
            self._models[run_id] = ModelSpan(node.span, found_id(model, self._limits), offered, provider)

    on_chat_model_start = on_llm_start  # type: ignore[assignment]

    @never_raises
    def on_llm_end(self, response: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if (node := self._owners.pop(run_id, None)) and (call := self._models.pop(run_id, None)):
            reply = messages.reply_in(response)
            if (tokens := messages.tokens_of(response, reply)) is None or run_id in self._wrappers:
                call.discard()
            else:
                named = value_at(getattr(reply, "response_metadata", None), "model_name")
                call.end(tokens, found_id(named, self._limits))
                for tool, status in messages.provider_calls_in(reply):
                    node.span.note_reported_call(found_id(tool, self._limits), status)
            if run_id not in self._wrapped:
                node.ask_for_tools(messages.tool_calls_in(reply), reply)

    @never_raises
    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._owners.pop(run_id, None)
        self._last_error = error
        if (call := self._models.pop(run_id, None)) and run_id in self._wrappers:
            call.discard()
        elif call:
            call.end_with_error(error)

    @never_raises
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        if node := self._owner(parent_run_id):
            name, arguments = value_at(serialized, "name") or kwargs.get("name"), kwargs.get("inputs") or input_str
            admitted = ADMITTED.get(None)
            call = admitted.pop() if admitted else self._start_tool(node, name, kwargs.get("tool_call_id"), arguments)
            self._owners[run_id], self._tools[run_id] = node, call

    def start_tool(self, name: str, call_id: object, arguments: object, parent_run_id: UUID | None) -> ToolSpan | None:
        """Start a call before LangChain does. Its callback then finds the call in `ADMITTED`."""
        node = self._owner(parent_run_id)
        return self._start_tool(node, name, call_id, arguments) if node else None

    def _start_tool(self, node: RunningNode, name: object, call_id: object, arguments: object) -> ToolSpan:
        node.end_held_calls()  # this may be their retry
        call = ToolSpan(node.span, found_id(name, self._limits), str(call_id or ""), arguments)
        # A call counts as a choice where it was chosen, and not again where it is carried out.
        if not call.was_asked_for:
            node.called.append(call.tool)
        return call

    @never_raises
    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if (node := self._owners.pop(run_id, None)) and (call := self._tools.pop(run_id, None)):
            if failure := messages.handled_failure(output):
                call.end_with_failure(failure, value_at(output, "content", output))
            elif self._state.definition.wraps_tool_calls and (call_id := messages.answered_call(output)):
                node.held_calls.append((call, call_id, messages.result_in(output)))
            else:
                call.end(messages.result_in(output))

    @never_raises
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._owners.pop(run_id, None)
        self._last_error = error
        if (call := self._tools.pop(run_id, None)) and is_hand_off(error):
            call.end(None)
        elif call:
            call.end_with_error(error)

    @never_raises
    def note_route(self, run_id: UUID | None, targets: Sequence[object], on_offer: Sequence[str]) -> None:
        """Take the *targets* of a conditional edge that leaves the node with this run id."""
        if node := self._nodes.get(run_id):
            node.targets += [target for target in targets if isinstance(target, str)]
            node.routes_on_offer = on_offer

    @never_raises
    def note_cached(self, name: str, writes: Sequence[tuple[str, Any]]) -> None:
        """Record a node that did not run, since LangGraph took its *writes* from the cache."""
        node = self._start_node(name, self._state.newest, {}, self._owner(None), None)
        if self._state.definition.shape.routes.get(node.step):
            node.targets += [key.removeprefix(_ROUTE_CHANNEL) for key, _ in writes if key.startswith(_ROUTE_CHANNEL)]
        node.returned({key: value for key, value in writes if not key.startswith(_ROUTE_CHANNEL)}, FROM_CACHE)

    @never_raises
    def note_timeout(self, task_id: str, error: BaseException) -> None:
        """Fail the node of a task that ran out of time. The node itself only learns that it is cancelled."""
        for run_id, node in list(self._nodes.items()):
            if node.namespace.endswith(task_id):
                self._nodes.pop(run_id).failed(error)

    @never_raises
    def interrupt_open_spans(self) -> None:
        """End the open calls and nodes. After a cancellation or a closed stream, no callback may come for them."""
        for calls in (self._models, self._tools):
            while calls:
                calls.popitem()[1].end_with_error(GeneratorExit())
        while self._nodes:
            self._nodes.popitem()[1].failed(GeneratorExit())

    def _hand_written_nodes(self) -> list[RunningNode]:
        return [node for node in list(self._nodes.values()) if not (node.is_stock or node.has_inner_nodes)]

    def note_stray_call(self, name: object) -> None:
        """Mark each running node of the host's own making, as any of them may have handed this call to a thread."""
        for node in self._hand_written_nodes():
            if name not in node.stray_calls:
                node.stray_calls.add(name)
                node.span.note_reported_call(found_id(name, self._limits), CallStatus.UNKNOWN)

    def _owner(self, parent_run_id: UUID | None) -> RunningNode | None:
        """Return the node that a run belongs to. One that was given callbacks of its own has no parent to tell by."""
        if parent_run_id in self._owners:
            return self._owners[parent_run_id]
        callback, node = _running()
        return node if callback is self else None

    def _start_node(
        self, name: object, state: object, metadata: Mapping[str, Any], outer: RunningNode | None, graph_name: object
    ) -> RunningNode:
        step, agent = found_id(name, self._limits), self.run.where.agent
        if outer is None:
            self._state.newest = as_mapping(state)
        else:
            outer.has_inner_nodes = True
            is_subgraph = f"{outer.step}/{step}" in self._state.definition.shape.steps
            named = "" if graph_name == UNNAMED_GRAPH else found_id(graph_name, self._limits)
            agent = named or (outer.span.node if is_subgraph else outer.agent)
            # Agents that run as tools all lie in the same node, so each goes by its own name.
            step = f"{named if named and not is_subgraph else outer.step}/{step}"
        return RunningNode(self.run, self._state, step, agent, state, metadata, outer)

    def _end_run(self, run_id: UUID, inputs: object) -> RunningNode | None:
        if inputs is not None:  # a streaming run tells its input at its end
            self._note_parser(run_id, inputs)
        self._owners.pop(run_id, None)
        self._names.pop(run_id, None)
        if run_id == self._root:
            _under_way.discard(self)
        if node := self._nodes.pop(run_id, None):
            context.attach(node.span.parent)
        return node

    def _note_parser(self, run_id: UUID, reply: object) -> None:
        """Drop the tool calls of a reply that goes into a tool parser, as `with_structured_output` asked for them."""
        if str(self._names.get(run_id)).endswith("ToolsParser") and (node := self._owners.get(run_id)):
            node.drop_schemas(messages.tool_calls_in(reply))


def is_hand_off(error: BaseException) -> bool:
    """Whether *error* only carries a node's `Command` to the graph above it."""
    return type(error).__name__ == "ParentCommand"


def _running() -> tuple[RunCallback | None, RunningNode | None]:
    running = cast(tuple[RunCallback, RunningNode] | None, context.get_value(_RUNNING))
    return running if running and not running[1].span.where.turn.ended else (None, None)


def running_callback() -> RunCallback | None:
    return _running()[0]


def drop_schemas(calls: Sequence[tuple[str, str]]) -> None:
    """Forget these tool calls of the running node's model, as they were only a structured output."""
    if node := _running()[1]:
        node.drop_schemas(calls)


def runs_that_may_have_strayed() -> list[Run]:
    """Return the runs whose own code may have handed work to this thread, if it has no context."""
    callbacks = list(_under_way) if _may_be_stray() else []
    return [each.run for each in callbacks if each._tools or each._hand_written_nodes()]


def _may_be_stray() -> bool:
    is_a_worker = bool(_under_way) and threading.current_thread() is not threading.main_thread()
    return is_a_worker and current_record_context() is None


class _RunningCallback:
    """Has LangChain add the running node's callback to each call in that node, even one with callbacks of its own."""

    def get(self) -> RunCallback | None:
        return running_callback()


class _StrayCalls(BaseCallbackHandler):
    """Sees a tool run in a thread that has no context, such as one of a pool. Whose call it is cannot be known."""

    run_inline = True

    def get(self) -> "_StrayCalls | None":
        return self if _may_be_stray() else None

    @never_raises
    def on_tool_start(self, serialized: Any, input_str: str, *, parent_run_id: UUID | None = None, **_: Any) -> None:
        for callback in list(_under_way) if parent_run_id is None else ():
            callback.note_stray_call(value_at(serialized, "name"))


register_configure_hook(cast(Any, _RunningCallback()), True, RunCallback)
register_configure_hook(cast(Any, _StrayCalls()), False)
