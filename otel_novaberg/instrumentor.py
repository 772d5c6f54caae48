"""Lets `opentelemetry-instrument` record each LangGraph graph of an unchanged program.

Every Python process that the program starts loads this too, so nothing is imported or opened until a graph runs.
"""

import functools
import os
import threading
import weakref
from collections.abc import Callable, Collection
from types import ModuleType
from typing import TYPE_CHECKING, Any

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor
from wrapt import register_post_import_hook

from otel_novaberg.support.faults import never_raises, report

if TYPE_CHECKING:
    from otel_novaberg.integrations.langgraph.definition import GraphDefinition
    from otel_novaberg.runtime import Runtime


class NovabergInstrumentor(BaseInstrumentor):
    """Records every LangGraph graph. It reads the `NOVABERG_*` variables when the first graph runs."""

    _definitions: "_Definitions | None" = None
    _wrapped = False

    def instrumentation_dependencies(self) -> Collection[str]:
        return ("langgraph >= 0.2.28",)

    def _instrument(self, **_: Any) -> None:
        self._definitions = _Definitions()
        register_post_import_hook(self._wrap, "langgraph.pregel")

    def _uninstrument(self, **_: Any) -> None:
        # The wrappers stay and pass calls through, since another library may have wrapped them in turn.
        definitions, self._definitions = self._definitions, None
        if definitions:
            definitions.close()

    @never_raises
    def _wrap(self, pregel: ModuleType) -> None:
        if not self._wrapped:
            self._wrapped = True
            pregel.Pregel.stream = self._recording(pregel.Pregel.stream, "recording_stream")
            pregel.Pregel.astream = self._recording(pregel.Pregel.astream, "recording_astream")

    def _recording(self, plain: Callable[..., Any], wrapper_name: str) -> Callable[..., Any]:
        @functools.wraps(plain)
        def method(*arguments: Any, **options: Any) -> Any:
            definitions = self._definitions
            wrapped = definitions and _wrapped(plain, wrapper_name, definitions)
            return (wrapped or plain)(*arguments, **options)

        return method


@never_raises
def _wrapped(plain: Callable[..., Any], wrapper_name: str, definitions: "_Definitions") -> Any:
    # Imported here and not in the import hook, where LangGraph is only half loaded.
    from otel_novaberg.integrations.langgraph import instrument

    return getattr(instrument, wrapper_name)(plain, definitions.of)


class _Definitions:
    """One log for the process, and one definition for each graph."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}  # by process, as a fork may copy one that is held
        self._runtime: Runtime | None = None
        self._by_graph: dict[int, GraphDefinition] = {}

    def of(self, graph: Any) -> "GraphDefinition | None":
        from otel_novaberg.integrations.langgraph.definition import GraphDefinition
        from otel_novaberg.log import connect
        from otel_novaberg.model.errors import NovabergError

        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if id(graph) not in self._by_graph:
                try:
                    runtime = self._runtime = self._runtime or connect().runtime
                except NovabergError as error:
                    report("Graphs run, but are not recorded", error)
                    return None
                self._by_graph[id(graph)] = GraphDefinition(graph, runtime.recorder)
                weakref.finalize(graph, self._by_graph.pop, id(graph), None)
            return self._by_graph[id(graph)]

    def close(self) -> None:
        if self._runtime:
            self._runtime.close()
