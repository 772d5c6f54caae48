"""Holds LangChain's tools to their actions' rules. A callback cannot stop a tool, so `run` and `arun` are wrapped.

That is done once, and only in a process that runs a graph with such rules. Any other call passes unchanged.
"""

import functools
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool

from otel_novaberg.integrations.langgraph.callback import (
    ADMITTED,
    RunCallback,
    running_callback,
    runs_that_may_have_strayed,
)
from otel_novaberg.model.record import NotRun
from otel_novaberg.recording import ToolCall, ToolSpan, refusal_unseen
from otel_novaberg.support.faults import report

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
        if refusal := call.refusal() if call else _stop_stray_call(tool.name, callback):
            return _answer(tool, refusal, options)
        with _admitted(call):
            return plain_run(tool, tool_input, *args, **options)

    @functools.wraps(plain_arun)
    async def arun(tool: BaseTool, tool_input: Any, *args: Any, **options: Any) -> Any:
        callback = _callback_in(options)
        call = _start(callback, tool, tool_input, options)
        if refusal := await call.refusal_async() if call else _stop_stray_call(tool.name, callback):
            return _answer(tool, refusal, options)
        with _admitted(call):
            return await plain_arun(tool, tool_input, *args, **options)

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
    if callback is None or tool.name not in callback.run.workflow.profile.tools_with_rules:
        return None
    if isinstance(tool_input, str):
        tool_input = dict.fromkeys(list(tool.args)[:1], tool_input)
    # The arguments that LangGraph injects, such as the state, are not the model's.
    arguments = getattr(tool, "_filter_injected_args", dict)(tool_input)
    return callback.start_tool(
        tool.name, options.get("tool_call_id"), arguments, getattr(options.get("callbacks"), "parent_run_id", None)
    )


def _stop_stray_call(tool: str, known: RunCallback | None) -> str | None:
    """Stop an action with rules that has no running node, and so no pair.

    It has outlived its node in the *known* run, or a node or a tool may have handed it to a thread without context.
    """
    runs = [known.run] if known else runs_that_may_have_strayed()
    if not (suspects := [run for run in runs if tool in run.workflow.profile.tools_with_rules]):
        return None
    report(f"{tool!r} has rules, and does not run without its turn. Give a thread contextvars.copy_context().run")
    recorder = suspects[0].workflow.recorder
    if not any(run.requests.asks_for(tool) for run in suspects):  # else the node records it when it returns our text
        ToolCall(recorder, recorder.context_of_nobody(), "", tool, None).never_ran(NotRun.BLOCKED)
    return refusal_unseen(recorder, tool)


@contextmanager
def _admitted(call: ToolSpan | None) -> Iterator[None]:
    token = ADMITTED.set(untaken := [call] if call else [])
    try:
        yield
    finally:
        for each in untaken:  # by our callback, as another handler raised before the tool could run
            each.never_ran(None)
        ADMITTED.reset(token)


def _answer(tool: BaseTool, refusal: str, options: Mapping[str, Any]) -> Any:
    if (call_id := options.get("tool_call_id")) is None:
        return refusal
    return ToolMessage(refusal, tool_call_id=call_id, name=tool.name, status="error")
