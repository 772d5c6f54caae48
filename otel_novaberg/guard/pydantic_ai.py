"""The guard as a capability of Pydantic AI. It wraps the model, as every hook sees a stream only after the caller."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelRequest, RunUsage, TextPart, ToolDefinition, ToolReturnPart, UserPromptPart
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.models import CompletedStreamedResponse, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition

from otel_novaberg.guard.guarded_request import Draft, GuardedRequest
from otel_novaberg.guard.reply_guard import ReplyGuard
from otel_novaberg.integrations.pydantic_ai.instrument import SCOPE
from otel_novaberg.model.errors import UsageError
from otel_novaberg.recording import current_record_context

_CONVERSATION = "openai_conversation_id"
# They would cut the reader short, or show it the conversation.
_NOT_FOR_THE_READER = ("tool_choice", "max_tokens", "stop_sequences", "openai_previous_response_id", _CONVERSATION)
_SHOWN = ("text", "speech", "file")
_PROVIDERS_TOOLS = ("builtin-tool-call", "builtin-tool-return")


class GuardCapability(AbstractCapability[Any]):
    """Checks each reply of an agent. Each run gets its own copy, which adds to that run's usage."""

    def __init__(self, guard: ReplyGuard) -> None:
        self._guard, self._usage = guard, RunUsage()

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: Any) -> "GuardCapability":
        return GuardCapability(self._guard)

    async def before_run(self, ctx: Any) -> None:
        if (where := current_record_context()) is None or where.followed_scope != SCOPE:
            raise UsageError("The guard must see the agent's calls. Run the agent that log.instrument(agent) returns.")
        self._usage = ctx.usage

    def get_wrapper_model(self, model: Any) -> Any:
        return _GuardedModel(model, self._guard, self._usage) if self._guard.holds else None

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        if not self._guard.holds:
            sent = request_context
            request = _Request(
                self._guard, ctx.usage, sent.model, (), sent.model_settings, sent.model_request_parameters
            )
            await request.review(request.draft_of(response))
        return response


class _GuardedModel(WrapperModel):
    def __init__(self, wrapped: Any, guard: ReplyGuard, usage: RunUsage) -> None:
        super().__init__(wrapped)
        self._guard, self._usage = guard, usage

    async def request(self, messages: Any, model_settings: Any, model_request_parameters: Any) -> Any:
        request = _Request(self._guard, self._usage, self.wrapped, messages, model_settings, model_request_parameters)
        return (await request.outcome()).response

    @asynccontextmanager
    async def request_stream(
        self, messages: Any, model_settings: Any, model_request_parameters: Any, run_context: Any = None
    ) -> AsyncIterator[Any]:
        request = _Request(self._guard, self._usage, self.wrapped, messages, model_settings, model_request_parameters)
        request.is_streamed, request.run_context = True, run_context
        draft = await request.outcome()
        yield CompletedStreamedResponse(
            draft.response, model_request_parameters=request.prepared, replay_events=list(draft.events) or True
        )

    def _start_request_deadline(self, model_settings: Any, *, stream: bool) -> Any:
        """Use the deadline of a plain request. We buffer the stream, which `first_event_timeout` would cut off."""
        return super()._start_request_deadline(model_settings, stream=False)


class _Request(GuardedRequest):
    is_streamed = False
    run_context: Any = None

    def __init__(
        self, guard: ReplyGuard, usage: RunUsage, model: Any, messages: Any, settings: Any, parameters: Any
    ) -> None:
        described = {tool.name: tool.description for tool in parameters.function_tools if tool.description}
        super().__init__(guard, described, self._read)
        self._usage, self._model, self._messages, self._settings = usage, model, messages, settings
        self._parameters = self.prepared = parameters
        self._outputs = {tool.name for tool in parameters.output_tools}
        if guard.holds and {**(model.settings or {}), **(settings or {})}.get(_CONVERSATION):
            raise UsageError(f"With {_CONVERSATION}, OpenAI would keep a reply that is held. Pass message_history.")

    async def ask(self, held: Draft | None = None, correction: str = "") -> Draft:
        messages = self._messages
        if held:
            calls = held.response.tool_calls
            answers = [ToolReturnPart(call.tool_name, "Not sent.", call.tool_call_id) for call in calls]
            messages = [*messages, held.response, ModelRequest([*answers, UserPromptPart(correction)])]
        if not self.is_streamed:
            return self.draft_of(await self._model.request(messages, self._settings, self._parameters))
        async with self._model.request_stream(messages, self._settings, self._parameters, self.run_context) as stream:
            events = [event async for event in stream]
        self.prepared = stream.model_request_parameters
        return self.draft_of(stream.get())._replace(events=events)

    def draft_of(self, response: Any) -> Draft:
        outputs = [call.args_as_json_str() for call in response.tool_calls if call.tool_name in self._outputs]
        return Draft(
            response,
            "\n\n".join(filter(None, [response.text, *outputs])),
            is_final=len(outputs) == len(response.tool_calls) and response.state != "suspended",
            is_typed=bool(outputs or self._parameters.output_object or not self._parameters.allow_text_output),
        )

    async def _read(self, prompt: str, schema: dict[str, Any]) -> str:
        parameters = ModelRequestParameters(
            output_mode="auto",  # the model's profile chooses between the two below
            output_object=OutputObjectDefinition(schema, schema["title"]),
            output_tools=[ToolDefinition(name=schema["title"], parameters_json_schema=schema, kind="output")],
        )
        settings = {
            name: value for name, value in (self._settings or {}).items() if name not in _NOT_FOR_THE_READER
        } | {name: None for name in _NOT_FOR_THE_READER if name in (self._model.settings or {})}
        response = await self._model.request([ModelRequest.user_text_prompt(prompt)], settings, parameters)
        self.discard(response)
        return next((call.args_as_json_str() for call in response.tool_calls), response.text or "")

    def discard(self, response: Any) -> None:
        with suppress(LookupError, ValueError):  # the model has no known price
            response.usage.cost = response.usage.cost or response.cost().total_price
        self._usage.incr(RunUsage(requests=1))
        self._usage.incr(response.usage)

    def rewrite(self, draft: Draft, text: str | None) -> Draft:
        """Rewrite *draft*. Provider tools and item ids are dropped, as providers refuse them without the thinking."""
        response, is_suspended = draft.response, draft.response.state == "suspended"
        parts: list[Any] = [TextPart(text)] if text else []
        for part in response.parts:
            is_a_call = part.part_kind == "tool-call"
            is_shown = part.tool_name in self._outputs if is_a_call else part.part_kind in _SHOWN
            if text is None if is_shown else is_a_call:
                parts.append(replace(part, id=None) if hasattr(part, "id") else part)
            elif is_suspended and part.part_kind in _PROVIDERS_TOOLS:
                parts.append(part)
        # These would lead a later request back to the provider's copy. A suspended response goes on by them.
        unlinked = {} if is_suspended else dict.fromkeys(["provider_response_id", "provider_details", "history_digest"])
        return draft._replace(response=replace(response, parts=parts, **unlinked), events=())
