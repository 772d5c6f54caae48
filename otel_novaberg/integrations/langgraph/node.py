"""Gathers what one node does while it runs, and makes its decision from that when it returns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from otel_novaberg.integrations.langgraph.definition import RunState
from otel_novaberg.integrations.langgraph.messages import answered_call, arguments_in, messages_in, tool_calls_in
from otel_novaberg.integrations.langgraph.state import (
    State,
    declared_choices,
    state_after,
    state_or_config_value,
    targets_of,
    update_in,
)
from otel_novaberg.model.fingerprint import fingerprint
from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import IDLE_HOOK, NEXT, NO_DECISION, TOOL, Decision, NotRun
from otel_novaberg.recording import AskedCall, NodeSpan, Run, ToolSpan, refusal_unseen
from otel_novaberg.support.dotted_paths import MISSING, as_mapping, value_at
from otel_novaberg.support.faults import report
from otel_novaberg.support.ids import found_id

# The nodes that `create_agent` makes of a middleware's methods.
_HOOK = re.compile(r"\.(?:before|after)_(?:agent|model)$")
_LAST_HOOK = ".after_model"
_PERSONS_DECISIONS = {"reject": NotRun.REJECTED, "respond": NotRun.REPLACED}


class RunningNode:
    """A node while it runs. *metadata* is LangGraph's, for its task. *outer* is the node that it runs in."""

    def __init__(
        self,
        run: Run,
        run_state: RunState,
        step: str,
        agent: str,
        state: object,
        metadata: Mapping[str, Any],
        outer: "RunningNode | None",
    ) -> None:
        self.step, self.agent, self.outer = step, agent, outer
        self.namespace = metadata.get("langgraph_checkpoint_ns", "")  # it ends in the id of the task
        self.span: NodeSpan = NodeSpan(run, step, agent, outer.span if outer else None)
        self.asked_a_model = self.has_inner_nodes = False
        self.called: list[str] = []  # the tools that it called of its own accord
        self.held_calls: list[tuple[ToolSpan, str, object]] = []  # each with its id and its result
        self.stray_calls: set[object] = set()  # the tools that it may have run in a thread without its context
        self.targets: list[str] = []  # of its conditional edges
        self.routes_on_offer: Sequence[str] = ()
        self.errors: list[BaseException] = []  # of what ran inside it, other than models and tools
        self._asked_for: list[tuple[str, str]] = []  # the id and the tool of each call that its models chose
        # `create_agent` runs every tool through LangChain, also in a subagent whose graph we were never shown.
        self.is_stock = metadata.get("ls_integration") == "langchain_create_agent"
        self._is_stock_model = self.is_stock and step.endswith("model")
        self._run, self._run_state, self._state = run, run_state, state
        self._declared = run.workflow.profile.nodes.get(self.span.node)
        # A node may change its state in place, so what is compared afterwards is copied now.
        self._remembered: object = None
        self._messages_before: Sequence[object] = ()
        self._values_before: dict[str, Any] | None = None
        try:
            self._messages_before = tuple(messages_in(state))
            if run_state.definition.settings.capture_content:
                self._values_before = dict(as_mapping(state))
            if self._declared and self._declared.remember:
                self._remembered = self._declared.remember(as_mapping(state))
        except Exception as error:
            self._cannot_read(error)

    def ask_for_tools(self, calls: Sequence[tuple[str, str]], message: object) -> None:
        definition = self._run_state.definition
        for call_id, name in calls:
            tool = found_id(name, definition.settings.limits)
            self._asked_for.append((call_id, tool))
            arguments = arguments_in(message, call_id) if tool in definition.workflow.profile.actions else None
            is_watched = self._is_stock_model or tool in definition.shape.tools
            self.span.ask_for_tool(call_id, tool, arguments, watched=is_watched)

    def end_held_calls(self, answers: Sequence[object] = ()) -> None:
        """End the calls whose results were on their way through a middleware, which may have marked them as errors."""
        errors = {answered_call(answer): answer for answer in answers if value_at(answer, "status") == "error"}
        while self.held_calls:
            call, call_id, result = self.held_calls.pop(0)
            call.end(errors.get(call_id, result))

    def drop_schemas(self, calls: Sequence[tuple[str, str]]) -> None:
        """Forget these calls, which only gave a model's reply a structure."""
        for call in calls:
            is_a_tool = call[1] in self._run_state.definition.shape.tools
            if call in self._asked_for and not is_a_tool and self._run.requests.take(*call):
                self._asked_for.remove(call)

    def returned(self, output: object, source: str = "") -> None:
        decision, changes = NO_DECISION, None
        try:
            if self.held_calls:
                self.end_held_calls(messages_in(output))
            update = update_in(output)
            state = state_after(self._state, update)
            if self.outer is None:
                self._run_state.newest = state
            if (before := self._values_before) is not None:
                changes = {key: value for key, value in update.items() if before.get(key, MISSING) is not value} or None
            stopped_a_call = self._read_messages(messages_in(output))
            decision = self._decision(output, update, state)
            if _HOOK.search(self.step) and not (decision.choice or stopped_a_call or self.asked_a_model):
                source = IDLE_HOOK
        except Exception as error:
            self._cannot_read(error)
        for caught in self.errors:
            self.span.note_caught(caught)
        self.span.end(decision, changes, source)

    def failed(self, error: BaseException) -> None:
        self.end_held_calls()
        self.span.end_with_error(error)

    def _read_messages(self, returned: Sequence[Any]) -> bool:
        """Note what the node's new messages ask for and answer. Return whether they answer a call that never ran."""
        if not returned:
            return False
        known = set(map(id, self._messages_before))
        new = [message for message in returned if id(message) not in known]
        requests, stopped_a_call = self._run.requests, False
        for message in new:
            if not (call_id := answered_call(message)):
                continue
            if self._is_stock_model and (own := [call for call in self._asked_for if call[0] == call_id]):
                self.drop_schemas(own)  # `create_agent` answers the call for its `response_format` by itself
            elif call := requests.take(call_id) or self._asked_elsewhere(call_id, message):
                self._never_started(call, message)
                stopped_a_call = True
        # A node may have asked its model without LangChain, or have had its whole result from a cache.
        if new and new[-1] is returned[-1] and not self.asked_a_model and (calls := tool_calls_in(new[-1])):
            earlier = tool_calls_in(self._messages_before[-1]) if self._messages_before else []
            if earlier:
                self._revise(earlier, calls, new[-1])
            elif not self.has_inner_nodes:
                self.ask_for_tools(calls, new[-1])
        return stopped_a_call

    def _revise(self, earlier: Sequence[tuple[str, str]], revised: Sequence[tuple[str, str]], message: object) -> None:
        """Follow a node that has rewritten the model's request, as a review step does."""
        for call in earlier:
            if call not in revised and (asked := self._run.requests.take(*call)):
                self._run.requests.never_started(asked, NotRun.REPLACED)
        self.ask_for_tools([call for call in revised if call not in earlier], message)

    def _asked_elsewhere(self, call_id: str, answer: object) -> AskedCall | None:
        """Return the call that *answer* turns down, if a run on another machine left it waiting."""
        if self._run.resumes and not self._run.requests.knows(call_id) and _persons_decision(answer):
            return AskedCall(call_id, str(value_at(answer, "name", "")), self.span.node, self.agent, True)
        return None

    def _never_started(self, call: AskedCall, answer: object) -> None:
        """Record a call that has got an *answer*, though we saw no tool start."""
        is_error = value_at(answer, "status") == "error"
        refusal = refusal_unseen(self._run.workflow.recorder, call.tool)
        cause: NotRun | None = NotRun.BLOCKED if is_error else NotRun.REPLACED
        if refusal and refusal in str(value_at(answer, "content")):  # we stopped it, in a thread without its turn
            call, cause = call._replace(watched=True), NotRun.BLOCKED
        elif self.step in self._run.steps_that_waited:
            cause = NotRun.REJECTED if is_error else None
        self._run.requests.never_started(call, _persons_decision(answer) or cause)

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
        if tools := [tool for _, tool in self._asked_for] + self.called:
            seen[TOOL], offered[TOOL] = tools, definition.shape.tools
        if reply_path := definition.workflow.profile.reflection.replies.get(self.span.node):
            seen |= fingerprint(state_or_config_value(reply_path, update, config))
        # Where the profile names a node's choices, its route follows from them and is not recorded.
        if not (node and (node.read or node.choice)) and (route := self._route(output, update)):
            seen[NEXT] = route[0] if len(route) == 1 else route
            offered[NEXT] = definition.shape.routes.get(self.step) or self.routes_on_offer
        if not seen:
            return decision
        return replace(decision, choice=seen | dict(decision.choice), offered={**offered, **decision.offered})

    def _route(self, output: object, update: State) -> list[str]:
        route = list(dict.fromkeys((*targets_of(output), *self.targets)))
        if route and _HOOK.search(self.step) and not update.get("jump_to"):
            # A hook that may jump has an edge even if it does not. Only the last one after the model has a real one.
            return route if self.step.endswith(_LAST_HOOK) and not route[0].endswith(_LAST_HOOK) else []
        return route

    def _cannot_read(self, error: Exception) -> None:
        self.span.incomplete = True
        report(f"The choices of the node {self.step!r} cannot be read; it is recorded without them", error)


def _persons_decision(answer: object) -> NotRun | None:
    """Return what a person decided, as LangChain's approval middleware notes it on the answer."""
    return _PERSONS_DECISIONS.get(value_at(answer, "additional_kwargs.lc_data.decision"))
