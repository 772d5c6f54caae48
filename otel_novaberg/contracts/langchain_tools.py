"""Reports each LangChain tool that a judge starts, whether or not the judge passes its config on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from otel_novaberg.support.dotted_paths import value_at


class _ToolWatch(BaseCallbackHandler):
    raise_error = True  # so that a tool outside the contract never runs
    run_inline = True

    def __init__(self, declare: Callable[[str], None]) -> None:
        self._declare = declare

    def on_tool_start(self, serialized: Any, input_str: str, **kwargs: Any) -> None:
        self._declare(str(value_at(serialized, "name") or kwargs.get("name")))

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing. Without this method, LangChain would turn every prompt into text."""


_watch: ContextVar[_ToolWatch | None] = ContextVar("otel-novaberg-tool-watch", default=None)
register_configure_hook(_watch, inheritable=True)


@contextmanager
def declaring(declare: Callable[[str], None]) -> Iterator[None]:
    token = _watch.set(_ToolWatch(declare))
    try:
        yield
    finally:
        _watch.reset(token)
