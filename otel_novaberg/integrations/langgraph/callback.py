"""Follows one graph run through LangChain's callbacks. No method here raises into the host."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from opentelemetry import context

from otel_novaberg.integrations.langgraph.graph_run import GraphRun
from otel_novaberg.integrations.langgraph.node_span import NodeSpan
from otel_novaberg.model.record import Decision, Kind, Outcome
from otel_novaberg.recording.recorder import OpenSpan, ending_for_error
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises
from otel_novaberg.support.ids import found_id

_NODE_TAG = "graph:step:"
_HIDDEN_TAG = "langsmith:hidden"
_FIRST_STEP_TAG = "seq:step:1"


class RunCallback(BaseCallbackHandler):
    # In the node's own task, so that the context which we attach is the one that the node inherits.
    run_inline = True

    def __init__(self, run: GraphRun) -> None:
        self._run = run
        self._root: UUID | None = None
        # Each LangChain run that is under way, and the node that it belongs to.
        self._owners: dict[UUID | None, NodeSpan | None] = {}
        self._nodes: dict[UUID | None, NodeSpan] = {}
        self._after_the_function: set[UUID] = set()
        self._tools: dict[UUID, tuple[OpenSpan, NodeSpan, object]] = {}
        self._chosen_tools: set[str] = set()
        self._rounds: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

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
                self._start_node(run_id, kwargs.get("name"), inputs, owner)

    @never_raises
    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        owner = self._owners.pop(run_id, None)
        if node := self._nodes.pop(run_id, None):
            context.attach(node.parent)
            node.returned(outputs)
            self._chosen_tools.update(node.asked_for)
        elif owner and run_id in self._after_the_function:
            self._after_the_function.discard(run_id)
            owner.later_results.append(outputs)

    @never_raises
    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._owners.pop(run_id, None)
        if node := self._nodes.pop(run_id, None):
            context.attach(node.parent)
            node.raised(error)

    @never_raises
    def on_llm_end(self, response: Any, *, parent_run_id: UUID | None = None, **kwargs: Any) -> None:
        if node := self._owners.get(parent_run_id):
            node.model_answered(response)

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain would turn every prompt into text for `on_llm_start`."""

    @never_raises
    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        if node := self._owners.get(parent_run_id):
            self._owners[run_id] = node
            recorder = self._run.plan.recorder
            name = found_id(value_at(serialized, "name") or kwargs.get("name"), recorder.settings.limits)
            # A call counts where it was chosen, and not again where it is carried out.
            if name not in node.asked_for and name not in self._chosen_tools:
                node.called.append(name)
            opened = recorder.start(Kind.TOOL, name, node.scope, node.context)
            self._tools[run_id] = (opened, node, kwargs.get("inputs") or input_str)

    @never_raises
    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        failed = value_at(output, "status") == "error"
        self._end_tool(
            run_id, Decision(outcome=Outcome.FAILED if failed else None), value_at(output, "content", output)
        )

    @never_raises
    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._end_tool(run_id, ending_for_error(error), None)

    @never_raises
    def stop_what_is_open(self) -> None:
        """After a cancellation or a closed stream, no callback may come to end them."""
        for run_id in list(self._tools):
            self._end_tool(run_id, Decision(outcome=Outcome.INTERRUPTED), None)
        while self._nodes:
            self._nodes.popitem()[1].raised(GeneratorExit())

    def _start_node(self, run_id: UUID, name: object, state: object, outer: NodeSpan | None) -> None:
        own_name = found_id(name, self._run.plan.builder.limits)
        step = f"{outer.step}/{own_name}" if outer else own_name
        if outer is None:
            self._run.saw(state)
        node = NodeSpan(self._run, step, next(self._rounds[step]), state, context.get_current())
        self._nodes[run_id] = self._owners[run_id] = node
        # No token is kept: a node may end in another task, and the stream restores its caller's context anyway.
        context.attach(node.context)

    def _end_tool(self, run_id: UUID, ending: Decision, result: object) -> None:
        self._owners.pop(run_id, None)
        if found := self._tools.pop(run_id, None):
            opened, node, arguments = found
            recorder = self._run.plan.recorder
            content = {"arguments": arguments, "result": result} if recorder.settings.capture_content else None
            recorder.end(opened, ending, node=node.name, content=content)
