"""Makes a compiled graph record its runs. `invoke`, `batch` and the rest all go through `stream` or `astream`."""

import copy
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar, cast

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langgraph import errors
from langgraph.pregel import Pregel

from otel_novaberg.integrations.copies import copy_with, plain_class_of
from otel_novaberg.integrations.langgraph import LabelSource, PairSource, TurnIdSource
from otel_novaberg.integrations.langgraph.callback import RunCallback, is_hand_off
from otel_novaberg.integrations.langgraph.definition import GraphDefinition, RunState, thread_of
from otel_novaberg.integrations.langgraph.taps import (
    TIMEOUT_OBSERVER,
    TappedCache,
    tap_conditional_edges,
    timeout_observer,
)
from otel_novaberg.integrations.langgraph.tool_rules import hold_tools_to_their_rules
from otel_novaberg.model.attributes import RECORDED_MARK
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import NO_DECISION
from otel_novaberg.recording import Pause, Recorder, Run, attached
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.parallel import off_the_loop

Graph = TypeVar("Graph")
Stream = Callable[..., Generator[Any, None, None]]
AsyncStream = Callable[..., AsyncGenerator[Any, None]]
DefinitionOf = Callable[[Any], GraphDefinition | None]

_CHECKPOINTER = "__pregel_checkpointer"
_DONE = object()


def instrumented(
    graph: Graph, recorder: Recorder, pair: PairSource | None, turn_id: TurnIdSource | None, labels: LabelSource | None
) -> Graph:
    """Return a copy of *graph* that records. So do the copies that `with_config` makes of that."""
    if not isinstance(graph, Pregel):
        hint = " Call its compile() first." if hasattr(graph, "compile") else ""
        raise UsageError(
            f"instrument needs a compiled LangGraph graph, not {type(graph).__name__}.{hint} For any other "
            "framework, use log.span_processor()."
        )
    definition = GraphDefinition(graph, recorder, pair, turn_id, labels)
    plain = plain_class_of(graph)
    stream = recording_stream(plain.stream, lambda _: definition)
    return cast(Graph, copy_with(graph, stream=stream, astream=recording_astream(plain.astream, lambda _: definition)))


def recording_stream(plain: Stream, definition_of: DefinitionOf) -> Stream:
    def stream(graph: Any, input: Any, config: Any = None, **options: Any) -> Generator[Any, None, None]:
        call = _prepare(definition_of, graph, input, config, options)
        if call is None or not call.begin(call.find_pause()):
            yield from plain(graph, input, config, **options)
            return
        try:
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
                    call.run.waits |= bool(_waiting_nodes(graph, call.thread_config))
        finally:
            if call.save_pause:
                call.save_pause()

    return stream


def recording_astream(plain: AsyncStream, definition_of: DefinitionOf) -> AsyncStream:
    async def astream(graph: Any, input: Any, config: Any = None, **options: Any) -> AsyncGenerator[Any, None]:
        call = _prepare(definition_of, graph, input, config, options)
        if call is None or not call.begin(await off_the_loop(call.find_pause) if call.thread else None):
            async with aclosing(plain(graph, input, config, **options)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        try:
            with call.ending():
                with call.inside():
                    chunks = plain(call.graph, input, call.config, **options)
                try:
                    await call.prepare_nodes()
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
                    call.run.waits |= bool(await _waiting_nodes_async(graph, call.thread_config))
        finally:
            if call.save_pause:
                await off_the_loop(call.save_pause)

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
        # A server may bring the checkpointer along in the config.
        server_saver = {key: configurable[key] for key in (_CHECKPOINTER,) if configurable.get(key)}
        self.thread = thread_of(readable) if graph.checkpointer or server_saver else ""
        breakpoints = [graph.interrupt_before_nodes, graph.interrupt_after_nodes]
        breakpoints += (options.get("interrupt_before"), options.get("interrupt_after"))
        self.may_be_at_a_breakpoint = bool(self.thread) and any(breakpoints)
        self.thread_config = {"configurable": {"thread_id": readable.get("thread_id"), **server_saver}}
        self.graph, self.config = graph, config
        self.save_pause: Callable[[], None] | None = None  # set when the run has ended
        self._definition = definition
        self._state = RunState(definition, input, readable)
        self._resumes = input is None or type(input).__name__ == "Command"

    @never_raises
    def find_pause(self) -> Pause | None:
        return self._definition.workflow.pause_of(self.thread) if self.thread else None

    @never_raises
    def begin(self, pause: Pause | None) -> bool:
        """Start the run, and put our callback and taps into copies of the graph and its config."""
        definition = self._definition
        self.run = Run(
            definition.workflow,
            self._state,
            agent=definition.agent,
            thread=self.thread,
            pause=pause,
            resumes=self._resumes,
        )
        self._callback = RunCallback(self.run, self._state)
        tap_conditional_edges()
        if definition.workflow.profile.tools_with_rules:
            hold_tools_to_their_rules()
        callbacks = _with_callback(_callbacks(self.graph, self.config), self._callback)
        graph = self.graph = copy.copy(self.graph)
        graph.config = dict(graph.config or {})
        # LangGraph 0.2 takes callbacks only from the config that ranks highest, so ours is added to that one.
        if value_at(self.config, "callbacks") is not None:
            self.config = {**self.config, "callbacks": callbacks}
        else:
            graph.config["callbacks"] = callbacks
        inherited = value_at(var_child_runnable_config.get(), "metadata")
        self._add("metadata", {RECORDED_MARK: True}, inherited)
        if hasattr(errors, "NodeTimeoutError"):
            observer = timeout_observer(self._callback, self._state.config.get(TIMEOUT_OBSERVER))
            self._add("configurable", {TIMEOUT_OBSERVER: observer})
        if getattr(graph, "cache", None) is not None:
            graph.cache = TappedCache(graph.cache, self._callback)
        return True

    async def prepare_nodes(self) -> None:
        """Await what a node would otherwise wait for on the event loop."""
        if (prepare := self.run.workflow.recorder.before_async_run) and (
            pair := self.run.pair or self._state.find_pair()
        ):
            await prepare(pair)

    def inside(self) -> attached:
        """Attach the run's context for one step of the stream. Between two chunks, the caller has its own back."""
        return attached(self.run.context)

    @contextmanager
    def ending(self) -> Iterator[None]:
        """End the run when the stream ends, however it does."""
        try:
            yield
        except BaseException as error:
            self._callback.interrupt_open_spans()
            self._end(None if is_hand_off(error) else error)
            raise
        self._end(None)

    def _add(self, part: str, values: Mapping[str, object], inherited: Mapping[str, object] | None = None) -> None:
        if value_at(self.config, part):
            self.config = {**self.config, part: {**self.config[part], **values}}
        else:
            self.graph.config[part] = {**(inherited or {}), **(self.graph.config.get(part) or {}), **values}

    @never_raises
    def _end(self, error: BaseException | None) -> None:
        workflow = self.run.workflow
        save = self.run.end(NO_DECISION if error is None else workflow.recorder.ending_for_error(error))
        self.save_pause = save and never_raises(save)
        if self.run.pair is None:
            where = "the profile's `pair`" if workflow.profile.pair else "a user_id or thread_id in the config"
            report(f"A run of {workflow.name} has no pair, so it is no conversation turn. It needs {where}")


@never_raises
def _prepare(
    definition_of: DefinitionOf, graph: Any, input: Any, config: Any, options: Mapping[str, Any]
) -> _Call | None:
    """Return the call to record, unless it is recorded already: as a subgraph, or by another layer of ours."""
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


def _with_callback(callbacks: Any, ours: RunCallback) -> Any:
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
