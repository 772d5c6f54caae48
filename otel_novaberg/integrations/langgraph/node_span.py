"""One run of one node, from its start to its record."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opentelemetry.context import Context

from otel_novaberg.integrations.langgraph import node_choices
from otel_novaberg.integrations.langgraph.graph_run import GraphRun
from otel_novaberg.model.fingerprint import fingerprint
from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import NEXT, TOOL, Decision, Kind, Outcome
from otel_novaberg.recording.context import otel_context_for
from otel_novaberg.recording.recorder import ending_for_error
from otel_novaberg.support.dotted_paths import MISSING, as_mapping, value_at
from otel_novaberg.support.faults import report

_NO_DECISION = Decision()


class NodeSpan:
    def __init__(self, run: GraphRun, step: str, round: int, state: object, parent: Context) -> None:
        self.step = step
        self.parent = parent
        self.name = run.plan.node_of(step)
        self.asked_for: list[str] = []  # the tools that its models chose
        self.called: list[str] = []  # the tools that it called of its own accord
        self.later_results: list[object] = []  # of what ran after the node's function, such as its conditional edges
        self._run = run
        self._round = round
        self._state = state
        self._declared = run.plan.profile.nodes.get(self.name)
        self._asked_a_model = False
        self._tokens: dict[str, int] = {}
        self._unreadable = False
        self._opened = run.plan.recorder.start(Kind.DECISION, step, run.scope_of(step), parent)
        self.scope = self._opened.scope
        self.context = otel_context_for(self.scope, self._opened.span.ids, parent)
        self._before: object = None
        self._last_message: object = None
        self._values_before: dict[str, Any] | None = None
        try:
            self._copy_what_may_change(as_mapping(state))
        except Exception as error:
            self._cannot_read(error)

    def model_answered(self, response: object) -> None:
        self._asked_a_model = True
        for name, count in zip(("input_tokens", "output_tokens"), node_choices.tokens_of(response), strict=True):
            if count is not None:
                self._tokens[name] = self._tokens.get(name, 0) + count
        self.asked_for += node_choices.tools_called_in(value_at(response, "generations.0.0.message"))

    def returned(self, output: object) -> None:
        decision, content = _NO_DECISION, None
        try:
            update = node_choices.update_in(output)
            state = node_choices.state_after(self._state, update)
            if "/" not in self.step:
                self._run.saw(state)
            content = self._changes(update)
            decision = self._decision(output, update, state)
        except Exception as error:
            self._cannot_read(error)
        self._end(decision, content)

    def raised(self, error: BaseException) -> None:
        if type(error).__name__ == "ParentCommand":  # a hand-off to the graph above
            return self.returned(error.args[0])
        ending = ending_for_error(error)
        if ending.outcome is Outcome.INTERRUPTED:
            self._run.stopped_in(self.scope)
        return self._end(ending, None)

    def _copy_what_may_change(self, state: Mapping[str, Any]) -> None:
        self._last_message = node_choices.last_message(self._state)
        if self._run.plan.recorder.settings.capture_content:
            self._values_before = dict(state)
        if self._declared and self._declared.remember:
            self._before = self._declared.remember(state)

    def _changes(self, update: Mapping[str, Any]) -> object:
        if (before := self._values_before) is None:
            return None
        return {key: value for key, value in update.items() if before.get(key, MISSING) is not value} or None

    def _decision(self, output: object, update: Mapping[str, Any], state: Mapping[str, Any]) -> Decision:
        plan, node = self._run.plan, self._declared
        decision = _NO_DECISION
        if node and (node.read or node.choice or node.reason or node.confidence):
            run = NodeRun(step=self.step, state=state, before=self._before)
            decision = node_choices.declared_choices(node, run, update, self._run.config)
        seen: dict[str, object] = {}
        offered: dict[str, Any] = {}
        if not self._asked_a_model:
            message = node_choices.last_message(output if isinstance(output, list) else update)
            if message is not None and message is not self._last_message:
                self.asked_for += node_choices.tools_called_in(message)
        if tools := self.asked_for + self.called:
            seen[TOOL], offered[TOOL] = tools, plan.shape.tools
        if reply := plan.profile.reflection.replies.get(self.name):
            seen |= fingerprint(node_choices.at_path(reply, update, self._run.config))
        # Where the profile names a node's choices, its route follows from them.
        if not (node and (node.read or node.choice)) and (
            route := node_choices.route_taken(output, plan.branches.get(self.step, ()), self.later_results)
        ):
            seen[NEXT] = route[0] if len(route) == 1 else route
            offered[NEXT] = list(dict.fromkeys(plan.shape.routes.get(self.step, ())))
        if not seen:
            return decision
        return replace(decision, choice=seen | dict(decision.choice), offered={**offered, **decision.offered})

    def _cannot_read(self, error: Exception) -> None:
        self._unreadable = True
        report(f"The choices of the node {self.step!r} cannot be read; it is recorded without them", error)

    def _end(self, decision: Decision, content: object) -> None:
        fields = {"node": self.name, "round": self._round, "cut": int(self._unreadable), **self._tokens}
        self._run.plan.recorder.end(self._opened, decision, content=content, **fields)
