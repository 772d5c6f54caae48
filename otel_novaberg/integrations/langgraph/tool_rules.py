"""Holds LangChain's tools to their actions' rules. A callback cannot stop a tool, so `run` and `arun` are wrapped.

That is done once, and only in a process that runs a graph with such rules. Any other call passes unchanged.
"""

import functools
import threading
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from otel_novaberg.integrations.langgraph.callback import ADMITTED, RunCallback, refusal_of_stray_call, running_callback
from otel_novaberg.recording import ToolSpan

_wrapping = threading.Lock()  # a tool that two threads had wrapped would be stopped by its own call


def hold_tools_to_their_rules() -> None:
    with _wrapping:
        _wrap_tools()


@functools.cache
def _wrap_tools() -> None:
    plain_run: Any = BaseTool.run
    plain_arun: Any = BaseTool.arun

    @functools.wraps(plain_run)
    def run(tool: BaseTool, tool_input: Any, *args: Any, **options: Any) -> Any:
        callback = _callback_in(options)
        call = _start(callback, tool, tool_input, options)
        if refusal := call.refusal() if call else refusal_of_stray_call(tool.name, callback):
            return _answer(tool, refusal, options)
        token = ADMITTED.set([call] if call else [])
        try:
            return plain_run(tool, tool_input, *args, **options)
        finally:
            _leave(token)

    @functools.wraps(plain_arun)
    async def arun(tool: BaseTool, tool_input: Any, *args: Any, **options: Any) -> Any:
        callback = _callback_in(options)
        call = _start(callback, tool, tool_input, options)
        if refusal := await call.refusal_async() if call else refusal_of_stray_call(tool.name, callback):
            return _answer(tool, refusal, options)
        token = ADMITTED.set([call] if call else [])
        try:
            return await plain_arun(tool, tool_input, *args, **options)
        finally:
            _leave(token)

    for method in (run, arun):
        setattr(BaseTool, method.__name__, method)


def _callback_in(options: Mapping[str, Any]) -> RunCallback | None:
    """Return our callback from the call's config, which a thread without our context may have, or the running one."""
    handlers = getattr(options.get("callbacks"), "handlers", ())
    return next((handler for handler in handlers if isinstance(handler, RunCallback)), None) or running_callback()


def _start(
    callback: RunCallback | None, tool: BaseTool, tool_input: Any, options: Mapping[str, Any]
) -> ToolSpan | None:
    """Start the call of a tool that has rules."""
    if callback is None or not callback.has_rules_for(tool.name):
        return None
    if isinstance(tool_input, str):
        tool_input = dict.fromkeys(list(tool.args)[:1], tool_input)
    # The arguments that LangGraph injects, such as the state, are not the model's.
    arguments = getattr(tool, "_filter_injected_args", dict)(tool_input)
    return callback.start_tool(
        tool.name, options.get("tool_call_id"), arguments, getattr(options.get("callbacks"), "parent_run_id", None)
    )


def _leave(token: Any) -> None:
    for call in ADMITTED.get():  # no callback has taken it, as another handler raised before the tool could run
        call.never_ran(None)
    ADMITTED.reset(token)


def _answer(tool: BaseTool, refusal: str, options: Mapping[str, Any]) -> Any:
    if (call_id := options.get("tool_call_id")) is None:
        return refusal
    return ToolMessage(refusal, tool_call_id=call_id, name=tool.name, status="error")
