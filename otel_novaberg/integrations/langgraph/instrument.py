"""Makes a compiled graph record its runs. `invoke`, `batch` and the rest all go through `stream` or `astream`."""

import copy
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import Pregel
from opentelemetry import context

from otel_novaberg.integrations.langgraph import PairSource, TurnIdSource
from otel_novaberg.integrations.langgraph.callback import RunCallback, is_hand_off
from otel_novaberg.integrations.langgraph.definition import GraphDefinition, RunState
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import NO_DECISION, Decision
from otel_novaberg.recording import Recorder, Run, ending_for_error
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises, report

Graph = TypeVar("Graph")
Stream = Callable[..., Generator[Any, None, None]]
AsyncStream = Callable[..., AsyncGenerator[Any, None]]
DefinitionOf = Callable[[Any], GraphDefinition | None]

_PLAIN_CLASS = "_otel_novaberg_plain_class"
_DONE = object()


def instrumented(graph: Graph, recorder: Recorder, pair: PairSource | None, turn_id: TurnIdSource | None) -> Graph:
    """Return a copy of *graph* that records. Its class is a subclass, so copies made by `with_config` record too."""
    if not isinstance(graph, Pregel):
        hint = " Call its compile() first." if hasattr(graph, "compile") else ""
        raise UsageError(f"instrument needs a compiled LangGraph graph, not {type(graph).__name__}.{hint}")
    definition = GraphDefinition(graph, recorder, pair, turn_id)
    plain: Any = getattr(graph, _PLAIN_CLASS, type(graph))
    members = {
        _PLAIN_CLASS: plain,
        "__module__": plain.__module__,
        "stream": recording_stream(plain.stream, lambda _: definition),
        "astream": recording_astream(plain.astream, lambda _: definition),
    }
    recording = copy.copy(graph)
    recording.__class__ = type(plain)(plain.__name__, (plain,), members)
    return recording


def recording_stream(plain: Stream, definition_of: DefinitionOf) -> Stream:
    def stream(graph: Any, input: Any, config: Any = None, **options: Any) -> Generator[Any, None, None]:
        if (call := _begin(definition_of, graph, input, config, options)) is None:
            yield from plain(graph, input, config, **options)
            return
        with call.ending():
            with call.inside():
                chunks = plain(call.graph, input, call.config, **options)
            try:
                while True:
                    with call.inside():
                        chunk = next(chunks, _DONE)
                    if chunk is _DONE:
                        break
                    yield chunk
            finally:
                with call.inside():
                    chunks.close()
            if call.may_be_at_a_breakpoint:
                call.run.paused |= bool(_waiting_nodes(graph, call.thread_config))

    return stream


def recording_astream(plain: AsyncStream, definition_of: DefinitionOf) -> AsyncStream:
    async def astream(graph: Any, input: Any, config: Any = None, **options: Any) -> AsyncGenerator[Any, None]:
        call = _begin(definition_of, graph, input, config, options)
        if call is None:
            chunks = plain(graph, input, config, **options)
            try:
                async for chunk in chunks:
                    yield chunk
            finally:
                await chunks.aclose()
            return
        with call.ending():
            with call.inside():
                chunks = plain(call.graph, input, call.config, **options)
            try:
                while True:
                    with call.inside():
                        chunk = await anext(chunks, _DONE)
                    if chunk is _DONE:
                        break
                    yield chunk
            finally:
                # An event loop that shuts down may be closing the inner generator already, in another task.
                if not value_at(chunks, "ag_running"):
                    with call.inside():
                        await chunks.aclose()
            if call.may_be_at_a_breakpoint:
                call.run.paused |= bool(await _waiting_nodes_async(graph, call.thread_config))

    return astream


class _Call:
    """One call of `stream` or `astream`, with our callback beside the host's."""

    def __init__(
        self, definition: GraphDefinition, graph: Any, input: Any, config: Any, options: Mapping[str, Any]
    ) -> None:
        sources = [source for source in (var_child_runnable_config.get(), graph.config, config) if source]
        configurable = {key: value for source in sources for key, value in (source.get("configurable") or {}).items()}
        merged = {key: value for source in sources for key, value in source.items()}
        readable = merged | {"context": options.get("context"), "configurable": configurable} | configurable
        thread = readable.get("thread_id") if graph.checkpointer else None
        breakpoints = [graph.interrupt_before_nodes, graph.interrupt_after_nodes]
        breakpoints += (options.get("interrupt_before"), options.get("interrupt_after"))
        self.may_be_at_a_breakpoint = thread is not None and any(breakpoints)
        self.thread_config = {"configurable": {"thread_id": thread}}
        state = RunState(definition, input, readable)
        resumes = input is None or type(input).__name__ == "Command"
        self.run = Run(definition.workflow, state, thread="" if thread is None else str(thread), resumes=resumes)
        self._callback = RunCallback(self.run, state)
        # LangGraph 0.2 takes callbacks only from the config that ranks highest, so ours is added to that one.
        self.graph, self.config = graph, config
        callbacks = _joined(_callbacks(graph, config), self._callback)
        if value_at(config, "callbacks") is not None:
            self.config = {**config, "callbacks": callbacks}
        else:
            self.graph = copy.copy(graph)
            self.graph.config = {**(graph.config or {}), "callbacks": callbacks}

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Attach the run's context for one step of the stream. Between two chunks, the caller has its own back."""
        token = context.attach(self.run.context)
        try:
            yield
        finally:
            context.detach(token)

    @contextmanager
    def ending(self) -> Iterator[None]:
        """End the run when the stream ends, however it does."""
        try:
            yield
        except BaseException as error:
            self._callback.interrupt_open_spans()
            self._end(NO_DECISION if is_hand_off(error) else ending_for_error(error))
            raise
        self._end(NO_DECISION)

    @never_raises
    def _end(self, ending: Decision) -> None:
        self.run.end(ending)
        if self.run.pair is None:
            workflow = self.run.workflow
            where = "the profile's `pair`" if workflow.profile.pair else "a user_id or thread_id in the config"
            report(f"A run of {workflow.name} has no pair, so it is no conversation turn. It needs {where}")


@never_raises
def _begin(
    definition_of: DefinitionOf, graph: Any, input: Any, config: Any, options: Mapping[str, Any]
) -> _Call | None:
    """Start recording a call, unless it is recorded already: as a subgraph, or by another layer of instrumentation."""
    for callbacks in (_callbacks(graph, config), value_at(var_child_runnable_config.get(), "callbacks")):
        is_manager = isinstance(callbacks, BaseCallbackManager)
        for handler in callbacks.handlers if is_manager else callbacks or ():
            if isinstance(handler, RunCallback) and handler.follows(callbacks.parent_run_id if is_manager else None):
                return None
    definition = definition_of(graph)
    return _Call(definition, graph, input, config, options) if definition else None


def _callbacks(graph: Any, config: Any) -> Any:
    ranked = (value_at(source, "callbacks") for source in (config, graph.config, var_child_runnable_config.get()))
    return next((callbacks for callbacks in ranked if callbacks is not None), None)


def _joined(callbacks: Any, ours: RunCallback) -> Any:
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.handlers = [*callbacks.handlers, ours]
        callbacks.inheritable_handlers = [*callbacks.inheritable_handlers, ours]
        return callbacks
    return [*(callbacks or ()), ours]


@never_raises
def _waiting_nodes(graph: Any, config: Any) -> Any:
    return graph.get_state(config).next


async def _waiting_nodes_async(graph: Any, config: Any) -> Any:
    try:
        return (await graph.aget_state(config)).next
    except Exception:
        return ()
