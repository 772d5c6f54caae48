"""Makes a compiled graph record its runs. `invoke`, `batch` and the rest all go through `stream` or `astream`."""

import copy
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import Pregel
from opentelemetry import context

from otel_novaberg.integrations.langgraph.callback import RunCallback
from otel_novaberg.integrations.langgraph.graph_plan import GraphPlan, PairSource, TurnIdSource
from otel_novaberg.integrations.langgraph.graph_run import GraphRun
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Decision
from otel_novaberg.recording.pauses import Pauses
from otel_novaberg.recording.recorder import Recorder, ending_for_error
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises

Graph = TypeVar("Graph")
Stream = Callable[..., Generator[Any, None, None]]
AsyncStream = Callable[..., AsyncGenerator[Any, None]]
PlanOf = Callable[[Any], GraphPlan | None]

_PLAIN_CLASS = "_otel_novaberg_plain_class"
_DONE = object()


def instrumented(
    graph: Graph, recorder: Recorder, pauses: Pauses, pair: PairSource | None, turn_id: TurnIdSource | None
) -> Graph:
    """Return a copy of *graph* that records. It is of a subclass, so `with_config` and the like keep that."""
    if not isinstance(graph, Pregel):
        hint = " Call its compile() first." if hasattr(graph, "compile") else ""
        raise UsageError(f"instrument needs a compiled LangGraph graph, not {type(graph).__name__}.{hint}")
    plan = GraphPlan(graph, recorder, pauses, pair, turn_id)
    plain: Any = getattr(graph, _PLAIN_CLASS, type(graph))
    members = {
        _PLAIN_CLASS: plain,
        "__module__": plain.__module__,
        "stream": recording_stream(plain.stream, lambda _: plan),
        "astream": recording_astream(plain.astream, lambda _: plan),
    }
    recording = copy.copy(graph)
    recording.__class__ = type(plain)(plain.__name__, (plain,), members)
    return recording


def recording_stream(plain: Stream, plan_of: PlanOf) -> Stream:
    def stream(graph: Any, input: Any, config: Any = None, **options: Any) -> Generator[Any, None, None]:
        if (call := _begin(plan_of, graph, input, config, options)) is None:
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


def recording_astream(plain: AsyncStream, plan_of: PlanOf) -> AsyncStream:
    async def astream(graph: Any, input: Any, config: Any = None, **options: Any) -> AsyncGenerator[Any, None]:
        call = _begin(plan_of, graph, input, config, options)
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
                # A closing event loop closes each generator in a task of its own, the inner one too.
                if not value_at(chunks, "ag_running"):
                    with call.inside():
                        await chunks.aclose()
            if call.may_be_at_a_breakpoint:
                call.run.paused |= bool(await _waiting_nodes_async(graph, call.thread_config))

    return astream


class _Call:
    """One call of `stream` or `astream`, with our callback beside the host's."""

    def __init__(self, plan: GraphPlan, graph: Any, input: Any, config: Any, options: Mapping[str, Any]) -> None:
        sources = [source for source in (var_child_runnable_config.get(), graph.config, config) if source]
        configurable = {key: value for source in sources for key, value in (source.get("configurable") or {}).items()}
        merged = {key: value for source in sources for key, value in source.items()}
        readable = merged | {"context": options.get("context"), "configurable": configurable} | configurable
        thread = readable.get("thread_id") if graph.checkpointer else None
        breakpoints = [graph.interrupt_before_nodes, graph.interrupt_after_nodes]
        breakpoints += (options.get("interrupt_before"), options.get("interrupt_after"))
        self.may_be_at_a_breakpoint = thread is not None and any(breakpoints)
        self.thread_config = {"configurable": {"thread_id": thread}}
        self.run = GraphRun(plan, input, readable, "" if thread is None else str(thread))
        self._callback = RunCallback(self.run)
        # LangGraph 0.2 keeps only the callbacks that rank highest, and later releases merge them. So ours join those.
        self.graph, self.config = graph, config
        callbacks = _joined(_callbacks(graph, config), self._callback)
        if value_at(config, "callbacks") is not None:
            self.config = {**config, "callbacks": callbacks}
        else:
            self.graph = copy.copy(graph)
            self.graph.config = {**(graph.config or {}), "callbacks": callbacks}

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Between two chunks the caller runs, and must find its own context."""
        token = context.attach(self.run.context)
        try:
            yield
        finally:
            context.detach(token)

    @contextmanager
    def ending(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._callback.stop_what_is_open()
            self.run.end(Decision() if type(error).__name__ == "ParentCommand" else ending_for_error(error))
            raise
        self.run.end(Decision())


@never_raises
def _begin(plan_of: PlanOf, graph: Any, input: Any, config: Any, options: Mapping[str, Any]) -> _Call | None:
    """Return None where the run is recorded already: as a subgraph, or by another layer of instrumentation."""
    for callbacks in (_callbacks(graph, config), value_at(var_child_runnable_config.get(), "callbacks")):
        is_manager = isinstance(callbacks, BaseCallbackManager)
        for handler in callbacks.handlers if is_manager else callbacks or ():
            if isinstance(handler, RunCallback) and handler.follows(callbacks.parent_run_id if is_manager else None):
                return None
    plan = plan_of(graph)
    return _Call(plan, graph, input, config, options) if plan else None


def _callbacks(graph: Any, config: Any) -> Any:
    ranked = (value_at(source, "callbacks") for source in (config, graph.config, var_child_runnable_config.get()))
    return next((callbacks for callbacks in ranked if callbacks is not None), None)


def _joined(callbacks: Any, ours: RunCallback) -> Any:
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.handlers, callbacks.inheritable_handlers = (
            [*callbacks.handlers, ours],
            [*callbacks.inheritable_handlers, ours],
        )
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
