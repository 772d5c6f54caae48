"""Follows one graph run through LangChain's callbacks, and reads what each node chose. Nothing raises into the host."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from opentelemetry import context

from otel_novaberg.integrations.langgraph.definition import RunState
from otel_novaberg.integrations.langgraph.state import (
    State,
    declared_choices,
    last_message,
    route_taken,
    state_after,
    state_or_config_value,
    tokens_of,
    tools_called_in,
    update_in,
)
from otel_novaberg.model.fingerprint import fingerprint
from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import NEXT, NO_DECISION, TOOL, Decision, Outcome
from otel_novaberg.recording import Run, ToolSpan, ending_for_error
from otel_novaberg.support.dotted_paths import MISSING, as_mapping, value_at
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import found_id

_NODE_TAG = "graph:step:"
_HIDDEN_TAG = "langsmith:hidden"
_FIRST_STEP_TAG = "seq:step:1"


class RunCallback(BaseCallbackHandler):
    """Tells a graph's nodes from LangChain's other runs, and reports nodes and tool calls to *run*."""

    # Called in the node's own task, so that the node inherits the context which we attach.
    run_inline = True

    def __init__(self, run: Run, state: RunState) -> None:
        self._run = run
        self._state = state
        self._limits = state.definition.settings.limits
        self._root: UUID | None = None
        # Each LangChain run that is under way, and the node that it belongs to.
        self._owners: dict[UUID | None, _RunningNode | None] = {}
        self._nodes: dict[UUID | None, _RunningNode] = {}
        self._after_the_function: set[UUID] = set()  # what a node runs after its function, such as conditional edges
        self._tools: dict[UUID, ToolSpan] = {}
        self._chosen_tools: set[str] = set()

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
        **kwargs: Any,
    ) -> None:
        if self._root is None:
            self._root, self._owners[run_id] = run_id, None
        elif parent_run_id in self._owners:
            owner = self._owners[run_id] = self._owners[parent_run_id]
            if not tags or _HIDDEN_TAG in tags:
                return
            if parent_run_id in self._nodes:
                if _FIRST_STEP_TAG not in tags:
                    self._after_the_function.add(run_id)
            elif any(tag.startswith(_NODE_TAG) for tag in tags):
                self._start_node(run_id, found_id(kwargs.get("name"), self._limits), inputs, owner)

    @never_raises
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        owner = self._owners.pop(run_id, None)
        if node := self._nodes.pop(run_id, None):
            context.attach(node.span.parent)
            node.returned(outputs)
            self._chosen_tools.update(node.asked_for)
        elif owner and run_id in self._after_the_function:
            self._after_the_function.discard(run_id)
            owner.later_results.append(outputs)

    @never_raises
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._owners.pop(run_id, None)
        if node := self._nodes.pop(run_id, None):
            context.attach(node.span.parent)
            if is_hand_off(error):
                node.returned(error.args[0])
            else:
                node.span.end_with_error(error)

    @never_raises
    def on_llm_end(self, response: Any, *, parent_run_id: UUID | None = None, **kwargs: Any) -> None:
        if node := self._owners.get(parent_run_id):
            node.asked_a_model = True
            node.span.add_tokens(*tokens_of(response))
            node.asked_for += tools_called_in(value_at(response, "generations.0.0.message"))

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing. Without this method, LangChain would turn every prompt into text for `on_llm_start`."""

    @never_raises
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        if node := self._owners.get(parent_run_id):
            self._owners[run_id] = node
            name = found_id(value_at(serialized, "name") or kwargs.get("name"), self._limits)
            # A call counts as a choice where it was chosen, and not again where it is carried out.
            if name not in node.asked_for and name not in self._chosen_tools:
                node.called.append(name)
            self._tools[run_id] = node.span.start_tool(name, kwargs.get("inputs") or input_str)

    @never_raises
    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        outcome = Outcome.FAILED if value_at(output, "status") == "error" else None
        self._end_tool(run_id, Decision(outcome=outcome), value_at(output, "content", output))

    @never_raises
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._end_tool(run_id, ending_for_error(error))

    @never_raises
    def interrupt_open_spans(self) -> None:
        """End the open tool calls and nodes. After a cancellation or a closed stream, no callback may come for them."""
        for run_id in list(self._tools):
            self._end_tool(run_id, Decision(outcome=Outcome.INTERRUPTED))
        while self._nodes:
            self._nodes.popitem()[1].span.end_with_error(GeneratorExit())

    def _start_node(self, run_id: UUID, name: str, state: object, outer: "_RunningNode | None") -> None:
        if outer is None:
            self._state.newest = as_mapping(state)
        node = _RunningNode(self._run, self._state, f"{outer.step}/{name}" if outer else name, state)
        self._nodes[run_id] = self._owners[run_id] = node
        # No token is kept: a node may end in another task, and the stream restores its caller's context anyway.
        context.attach(node.span.context)

    def _end_tool(self, run_id: UUID, ending: Decision, result: object = None) -> None:
        self._owners.pop(run_id, None)
        if tool := self._tools.pop(run_id, None):
            tool.end(ending, result)


def is_hand_off(error: BaseException) -> bool:
    """Whether *error* only carries a node's `Command` to the graph above it."""
    return type(error).__name__ == "ParentCommand"


class _RunningNode:
    """Gathers what one node does, and makes its decision from that when it returns."""

    def __init__(self, run: Run, run_state: RunState, step: str, state: object) -> None:
        self.step = step
        self.span = run.start_node(step)
        self.asked_a_model = False
        self.asked_for: list[str] = []  # the tools that its models chose
        self.called: list[str] = []  # the tools that it called of its own accord
        self.later_results: list[object] = []  # of what ran after the node's function, such as its conditional edges
        self._run_state = run_state
        self._state = state
        self._declared = run.workflow.profile.nodes.get(self.span.node)
        # A node may change its state in place, so what is compared afterwards is copied now.
        self._remembered: object = None
        self._last_message: object = None
        self._values_before: dict[str, Any] | None = None
        try:
            self._last_message = last_message(state)
            if run_state.definition.settings.capture_content:
                self._values_before = dict(as_mapping(state))
            if self._declared and self._declared.remember:
                self._remembered = self._declared.remember(as_mapping(state))
        except Exception as error:
            self._cannot_read(error)

    def returned(self, output: object) -> None:
        decision, changes = NO_DECISION, None
        try:
            update = update_in(output)
            state = state_after(self._state, update)
            if "/" not in self.step:
                self._run_state.newest = state
            if (before := self._values_before) is not None:
                changes = {key: value for key, value in update.items() if before.get(key, MISSING) is not value} or None
            decision = self._decision(output, update, state)
        except Exception as error:
            self._cannot_read(error)
        self.span.end(decision, changes)

    def _decision(self, output: object, update: State, state: State) -> Decision:
        """Return the choices that the profile declares, with the tools, the reply and the route that were seen."""
        definition, config, node = self._run_state.definition, self._run_state.config, self._declared
        decision = NO_DECISION
        if node and node.read:
            decision = node.read(NodeRun(step=self.step, state=state, before=self._remembered))
        elif node and (node.choice or node.reason or node.confidence):
            decision = declared_choices(node, update, config)
        seen: dict[str, object] = {}
        offered: dict[str, Any] = {}
        if not self.asked_a_model:
            message = last_message(output if isinstance(output, list) else update)
            if message is not None and message is not self._last_message:
                self.asked_for += tools_called_in(message)
        if tools := self.asked_for + self.called:
            seen[TOOL], offered[TOOL] = tools, definition.shape.tools
        if reply_path := definition.workflow.profile.reflection.replies.get(self.span.node):
            seen |= fingerprint(state_or_config_value(reply_path, update, config))
        # Where the profile names a node's choices, its route follows from them and is not recorded.
        if not (node and (node.read or node.choice)) and (
            route := route_taken(output, definition.branches.get(self.step, ()), self.later_results)
        ):
            seen[NEXT] = route[0] if len(route) == 1 else route
            offered[NEXT] = list(dict.fromkeys(definition.shape.routes.get(self.step, ())))
        if not seen:
            return decision
        return replace(decision, choice=seen | dict(decision.choice), offered={**offered, **decision.offered})

    def _cannot_read(self, error: Exception) -> None:
        self.span.incomplete = True
        report(f"The choices of the node {self.step!r} cannot be read; it is recorded without them", error)
