"""Learns what LangGraph tells no callback: the result of a conditional edge, a cache hit and a node's timeout.

Each tap passes the call on unchanged. They rest on LangGraph's internals, so the tests run them on the oldest release
that we support and on the newest.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.graph import END, StateGraph

from otel_novaberg.integrations.langgraph.callback import RunCallback
from otel_novaberg.integrations.langgraph.state import listed
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises

TIMEOUT_OBSERVER = "__pregel_timed_attempt_observer"  # a key of a config's `configurable`


@functools.cache
@never_raises
def tap_conditional_edges() -> None:
    """Wrap the method in which every conditional edge ends, once for the process.

    `create_agent` hides its edges from all callbacks, and its subagents are graphs that we are never handed.
    """
    sample = StateGraph(dict)  # type: ignore[type-var]
    sample.add_conditional_edges("node", lambda state: END)
    [edge] = sample.branches["node"].values()
    edge_class: Any = type(edge)
    plain = edge_class._finish

    @functools.wraps(plain)
    def finish(edge: Any, writer: Any, input: Any, result: Any, config: Any, *more: Any, **options: Any) -> Any:
        written = plain(edge, writer, input, result, config, *more, **options)
        _report_route(edge, result, config)
        return written

    edge_class._finish = finish


@never_raises
def _report_route(edge: Any, result: Any, config: Any) -> None:
    manager = config.get("callbacks")
    for handler in getattr(manager, "handlers", ()):
        if isinstance(handler, RunCallback):
            ends = edge.ends or {}
            targets = [value_at(item, "node") or ends.get(item, item) for item in listed(result)]
            handler.note_route(manager.parent_run_id, targets, list(dict.fromkeys(ends.values())))


class TappedCache:
    """Stands in for a graph's cache during one run."""

    def __init__(self, cache: Any, callback: RunCallback) -> None:
        self._cache, self._callback = cache, callback

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def get(self, keys: Any) -> Any:
        return self._report_hits(self._cache.get(keys))

    async def aget(self, keys: Any) -> Any:
        return self._report_hits(await self._cache.aget(keys))

    def _report_hits(self, hits: Mapping[Any, Any]) -> Mapping[Any, Any]:
        for (namespace, _), writes in hits.items():
            # A node's namespace ends in its name, and a task's in the path of its function.
            name = namespace[-1] if len(namespace) > 2 else namespace[-1].rpartition(".")[2]
            self._callback.note_cached(name, list(writes))
        return hits


class NodeTimeoutError(TimeoutError):
    """Stands for LangGraph's error of this name, of which its observer gets only the text."""


def timeout_observer(callback: RunCallback, earlier: Callable[[Any], None] | None) -> Callable[[Any], None]:
    """Return an observer of nodes that have a timeout. An *earlier* one, such as a server's, is still called."""

    def observe(event: Any) -> None:
        if value_at(event, "error_type") == NodeTimeoutError.__name__:
            callback.note_timeout(event.context.task_id, NodeTimeoutError(event.error_message))
        if earlier:
            earlier(event)

    return observe
