"""Fits the guard into LangChain's `create_agent`.

All happens within the model's node, so neither a held reply nor its correction enters the state or a checkpoint.
"""

import json
import uuid
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackManager, CallbackManager
from langchain_core.exceptions import ModelError
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.tools import BaseTool
from langchain_core.tracers._streaming import _StreamingCallbackHandler

from otel_novaberg.guard.checker import turn_of_the_reply
from otel_novaberg.guard.guarded_request import Draft, GuardedRequest
from otel_novaberg.guard.reply_guard import ReplyGuard
from otel_novaberg.integrations.langgraph.callback import drop_schemas
from otel_novaberg.model import errors
from otel_novaberg.support.dotted_paths import value_at

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_Manager = TypeVar("_Manager", bound=BaseCallbackManager)

_METADATA_WITHOUT_TEXT = ("model_name", "model_provider", "finish_reason", "stop_reason")


class ReplyHeld(errors.ReplyHeld, ModelError):
    """Our `ReplyHeld` as a `ModelError`, which LangChain's retry re-raises and does not turn into a message."""


class GuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """Checks each reply. Put it last in `middleware`, so that no other middleware sees a held reply.

    A fallback model then also reads its own replies.
    """

    def __init__(self, guard: ReplyGuard) -> None:
        self._guard = guard

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        streams = _Streams(request, self._guard.holds)
        with streams.detached():
            try:
                _Guarded(self._guard, request, handler, is_async=False).outcome().send(None)
            except StopIteration as end:  # it never suspends, so it needs no event loop
                response: _Response = end.value.response
        streams.send(response)
        return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        streams = _Streams(request, self._guard.holds)
        with streams.detached():
            response: _Response = (await _Guarded(self._guard, request, handler, is_async=True).outcome()).response
        await streams.send_async(response)
        return response


class _Guarded(GuardedRequest):
    held_error = ReplyHeld

    def __init__(self, guard: ReplyGuard, request: _Request, handler: Callable[..., Any], *, is_async: bool) -> None:
        turn_of_the_reply()  # so that a missing turn shows before any action
        tools = (tool for tool in request.tools if isinstance(tool, BaseTool))
        super().__init__(guard, {tool.name: tool.description for tool in tools}, request.model)
        self._request, self._handler, self.is_async = request, handler, is_async

    async def ask(self, held: Draft | None = None, correction: str = "") -> Draft:
        request = self._request
        if held:
            request = request.override(messages=[*request.messages, AIMessage(held.text), HumanMessage(correction)])
        response = await self._handler(request) if self.is_async else self._handler(request)
        replies, outputs = _replies_in(response), self._outputs_in(response)
        texts = [
            *(reply.text for reply in replies),
            *(json.dumps(call["args"], ensure_ascii=False) for call in outputs),
        ]
        is_final = bool(outputs) or not any(reply.tool_calls for reply in replies)
        return Draft(response, "\n".join(texts), is_final, is_typed=bool(request.response_format))

    def discard(self, response: _Response) -> None:
        drop_schemas([(call["id"] or "", call["name"]) for call in self._outputs_in(response)])

    def rewrite(self, draft: Draft, text: str | None) -> Draft:
        if text:  # the facts, which end the run
            reply = _rewritten(_replies_in(draft.response)[-1], text)
            return draft._replace(response=ModelResponse([reply.model_copy(update={"invalid_tool_calls": []})]))
        result: list[BaseMessage] = [
            _rewritten(each, each.text if text is None else "") if isinstance(each, AIMessage) else each
            for each in draft.response.result
        ]
        return draft._replace(response=ModelResponse(result, draft.response.structured_response))

    def _outputs_in(self, response: _Response) -> list[ToolCall]:
        """Return the tool calls that are a structured output. `create_agent` answers those by itself."""
        answered = {each.tool_call_id for each in response.result if isinstance(each, ToolMessage)}
        calls = (call for reply in _replies_in(response) for call in reply.tool_calls)
        return [call for call in calls if self._request.response_format and call["id"] in answered]


def _rewritten(reply: AIMessage, text: str) -> AIMessage:
    """Return *reply* with only this text. Its reasoning and its provider's fields may quote what was held."""
    metadata = {key: value for key, value in reply.response_metadata.items() if key in _METADATA_WITHOUT_TEXT}
    kept = {name: getattr(reply, name) for name in ("id", "name", "tool_calls", "invalid_tool_calls", "usage_metadata")}
    return AIMessage(str(text), response_metadata=metadata, **kept)


def _replies_in(response: _Response) -> list[AIMessage]:
    return [message for message in response.result if isinstance(message, AIMessage)]


class _Streams:
    """The callbacks that feed the caller's streams. They miss the model's calls, and get what goes out as one chunk.

    LangGraph's tag `nostream` would not do, as `astream_events` ignores it. Tracers, ours among them, see each call.
    """

    def __init__(self, request: _Request, holds: bool) -> None:
        self._request, self._config = request, ensure_config()
        callbacks = self._config.get("callbacks")
        self._manager = callbacks if isinstance(callbacks, BaseCallbackManager) else BaseCallbackManager([])
        self._streams = [
            handler for handler in self._manager.handlers if holds and isinstance(handler, _StreamingCallbackHandler)
        ]

    @contextmanager
    def detached(self) -> Iterator[None]:
        others = self._manager.copy()
        for stream in self._streams:
            others.remove_handler(stream)
        token = var_child_runnable_config.set({**self._config, "callbacks": others})
        try:
            yield
        finally:
            var_child_runnable_config.reset(token)

    def send(self, response: _Response) -> None:
        for chunk, result in self._events(response):
            [run] = self._only_streams(CallbackManager([])).on_chat_model_start(**self._start())
            run.on_llm_new_token(chunk.text, chunk=chunk)
            run.on_llm_end(result)

    async def send_async(self, response: _Response) -> None:
        for chunk, result in self._events(response):
            [run] = await self._only_streams(AsyncCallbackManager([])).on_chat_model_start(**self._start())
            await run.on_llm_new_token(chunk.text, chunk=chunk)
            await run.on_llm_end(result)

    def _events(self, response: _Response) -> Iterator[tuple[ChatGenerationChunk, LLMResult]]:
        for reply in _replies_in(response) if self._streams else ():
            reply.id = reply.id or str(uuid.uuid4())  # by its id, LangGraph knows not to send it again
            chunk = AIMessageChunk.model_validate(reply.model_dump(exclude={"type"}) | {"chunk_position": "last"})
            yield ChatGenerationChunk(message=chunk), LLMResult(generations=[[ChatGeneration(message=reply)]])

    def _only_streams(self, manager: _Manager) -> _Manager:
        """Return *manager* with only the streams as handlers. An instrumentor adds its own to each new manager."""
        manager.handlers, manager.parent_run_id = [*self._streams], self._manager.parent_run_id
        # A model that is chosen by the config has neither.
        tags, metadata = (value_at(self._request.model, name) for name in ("tags", "metadata"))
        manager.tags = list(dict.fromkeys([*self._manager.inheritable_tags, *self._config["tags"], *(tags or ())]))
        manager.metadata = self._manager.inheritable_metadata | self._config["metadata"] | (metadata or {})
        return manager

    def _start(self) -> dict[str, Any]:
        return {"serialized": {}, "messages": [self._request.messages], "name": self._request.model.get_name()}
