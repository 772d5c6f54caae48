"""The guard as an output guardrail of the OpenAI Agents SDK."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agents import AgentOutputSchemaBase, FunctionTool, ItemHelpers, ModelResponse, ModelTracing, Usage
from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types import responses

from otel_novaberg.guard.guarded_request import Draft, GuardedRequest
from otel_novaberg.guard.reply_guard import ReplyGuard
from otel_novaberg.integrations.openai_agents.hooks import RunRecording
from otel_novaberg.integrations.openai_agents.model_guardrail import ModelGuardrail
from otel_novaberg.integrations.openai_agents.responses import request_in

_POSITIONAL = ("system_instructions", "input", "model_settings", "tools", "output_schema", "handoffs", "tracing")
_FAILURES = ("response.incomplete", "response.failed", "response.error", "error")


def guardrail(guard: ReplyGuard) -> ModelGuardrail:
    return ModelGuardrail(partial(_GuardedModel, guard))


@dataclass
class _GuardedModel:
    guard: ReplyGuard
    wrapped: Any
    recording: RunRecording

    def __getattr__(self, name: str) -> Any:
        return getattr(self.wrapped, name)

    async def get_response(self, *args: Any, **options: Any) -> Any:
        return (await _Request(self, args, options, is_streamed=False).outcome()).response

    async def stream_response(self, *args: Any, **options: Any) -> AsyncIterator[Any]:
        request = _Request(self, args, options, is_streamed=True)
        if self.guard.holds:
            try:
                events = (await request.outcome()).events
            except _BrokenStream as broken:
                events = broken.args
            for event in events:
                yield event
            return
        seen = []
        async with aclosing(self.wrapped.stream_response(*args, **options)) as stream:
            async for event in stream:
                seen.append(event)
                yield event
        if response := _response_in(seen):
            await request.review(request.received(response))


class _BrokenStream(Exception):
    """A model's stream failed. Its arguments are the events of that failure, without the earlier text."""


class _Request(GuardedRequest):
    def __init__(self, model: _GuardedModel, args: Any, options: dict[str, Any], *, is_streamed: bool) -> None:
        self._options = dict(zip(_POSITIONAL, args, strict=False)) | options
        tools = (tool for tool in self._options["tools"] if isinstance(tool, FunctionTool))
        super().__init__(model.guard, {tool.name: tool.description for tool in tools}, self._read)
        self._model, self._recording, self._is_streamed = model.wrapped, model.recording, is_streamed

    async def ask(self, held: Draft | None = None, correction: str = "") -> Draft:
        options = self._options.copy()
        if held:
            given = ItemHelpers.input_to_new_input_list(options["input"])
            options["input"] = [*given, *held.response.to_input_items(), {"role": "user", "content": correction}]
        self._recording.start_model()
        if not self._is_streamed:
            return self.received(await self._model.get_response(**options))
        # As the SDK passes them, since a model of the host's own may have other names for them.
        args = [options.pop(name) for name in _POSITIONAL]
        events = [event async for event in self._model.stream_response(*args, **options)]
        if (response := _response_in(events)) is None:
            raise _BrokenStream(*(_with_response(event, output=[]) for event in events if event.type in _FAILURES))
        return self.received(response)._replace(events=events)

    def received(self, response: Any) -> Draft:
        self._recording.end_model(response)
        calls = [request for request in map(request_in, response.output) if request and not request.told]
        answered = [item for item in response.output if item.type.endswith("_output")]  # as a hosted shell's calls are
        schema = self._options["output_schema"]
        return Draft(
            response,
            "\n\n".join(filter(None, map(ItemHelpers.extract_text, response.output))),
            is_final=len(calls) <= len(answered),
            is_typed=bool(schema and not schema.is_plain_text()),
        )

    async def _read(self, prompt: str, schema: dict[str, Any]) -> str:
        settings = replace(self._options["model_settings"], tool_choice=None, parallel_tool_calls=None, max_tokens=None)
        args: Any = (None, prompt, settings, [], _Schema(schema), [], ModelTracing.DISABLED)
        alone = dict.fromkeys(["previous_response_id", "conversation_id", "prompt"])
        response = await self._recording.request_aside(
            self._model.get_response(**dict(zip(_POSITIONAL, args, strict=True)), **alone)
        )
        self.discard(response)
        return "".join(filter(None, map(ItemHelpers.extract_text, response.output)))

    def discard(self, response: Any) -> None:
        self._recording.add_usage(response)

    def rewrite(self, draft: Draft, text: str | None) -> Draft:
        """Rewrite *draft*. Hosted tools and item ids are dropped, as OpenAI refuses them without their reasoning."""
        output: list[Any] = [_message(text)] if text else []
        for item in draft.response.output:
            is_hosted = (request := request_in(item)) and request.told
            if not (is_hosted or item.type == "reasoning" or (item.type == "message" and text is not None)):
                has_own_id = item.type in ("message", "function_call")
                output.append(item.model_copy(update={"id": FAKE_RESPONSES_ID}) if has_own_id else item)
        ends = [event for event in draft.events if event.type == "response.completed"]
        events = [each for end in ends[-1:] for each in _events_for(output, end)]
        numbered = [event.model_copy(update={"sequence_number": number}) for number, event in enumerate(events)]
        return draft._replace(response=replace(draft.response, output=output, response_id=None), events=numbered)


@dataclass
class _Schema(AgentOutputSchemaBase):
    schema: dict[str, Any]

    def name(self) -> str:
        return str(self.schema["title"])

    def json_schema(self) -> dict[str, Any]:
        return self.schema

    def is_plain_text(self) -> bool:
        return False

    def is_strict_json_schema(self) -> bool:
        return True

    def validate_json(self, json_str: str) -> Any:
        return json.loads(json_str)


def _response_in(events: list[Any]) -> ModelResponse | None:
    """Read a stream as the SDK does. Some providers leave the items out of the last event."""
    ended = next((event.response for event in reversed(events) if event.type == "response.completed"), None)
    if ended is None:
        return None
    output = ended.output or [event.item for event in events if event.type == "response.output_item.done"]
    counts = ("input_tokens", "output_tokens", "total_tokens", "input_tokens_details", "output_tokens_details")
    usage = Usage(requests=1, **{name: getattr(ended.usage, name) for name in counts if ended.usage})
    return ModelResponse(output, usage, ended.id)


def _message(text: str) -> responses.ResponseOutputMessage:
    part = responses.ResponseOutputText(type="output_text", text=text, annotations=[], logprobs=[])
    return responses.ResponseOutputMessage(
        id=FAKE_RESPONSES_ID, type="message", role="assistant", status="completed", content=[part]
    )


def _events_for(output: list[Any], end: Any) -> Iterator[Any]:
    """Yield a stream of *output*, with each text in one piece. *end* is the last event of the model's own."""
    begun = end.response.model_copy(update={"id": FAKE_RESPONSES_ID, "output": [], "status": "in_progress"})
    yield responses.ResponseCreatedEvent.model_construct(type="response.created", response=begun)
    for index, item in enumerate(output):
        empty = item.model_copy(update={"content": []}) if item.type == "message" else item
        yield responses.ResponseOutputItemAddedEvent.model_construct(
            type="response.output_item.added", item=empty, output_index=index
        )
        if text := ItemHelpers.extract_text(item):
            place: Any = {"item_id": item.id, "output_index": index, "content_index": 0, "logprobs": []}
            yield responses.ResponseTextDeltaEvent.model_construct(
                type="response.output_text.delta", delta=text, **place
            )
            yield responses.ResponseTextDoneEvent.model_construct(type="response.output_text.done", text=text, **place)
        yield responses.ResponseOutputItemDoneEvent.model_construct(
            type="response.output_item.done", item=item, output_index=index
        )
    yield _with_response(end, id=FAKE_RESPONSES_ID, output=output)


def _with_response(event: Any, **changes: object) -> Any:
    if not hasattr(event, "response"):
        return event
    return event.model_copy(update={"response": event.response.model_copy(update=changes)})
