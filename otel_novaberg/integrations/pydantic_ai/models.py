"""Records each attempt at a model's request, and the tools that its provider ran."""

import copy
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel

from otel_novaberg.integrations.agent_loop import AgentRun, ToolRequest
from otel_novaberg.model.record import CallStatus
from otel_novaberg.recording import ModelSpan
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.faults import never_raises

_CALL, _PROVIDERS_CALL, _PROVIDERS_RESULT = "tool-call", "builtin-tool-call", "builtin-tool-return"


def recording_model(model: Any, run: AgentRun) -> Any:
    """Return *model* as one that reports to *run*. In a chain of fallbacks, each model reports by itself."""
    if not isinstance(model, FallbackModel):
        return _RecordingModel(model, run)
    chain = copy.copy(model)
    chain.models = [recording_model(each, run) for each in model.models]
    return chain


class _RecordingModel(WrapperModel):
    def __init__(self, wrapped: Any, run: AgentRun) -> None:
        super().__init__(wrapped)
        self._run = run

    async def request(self, messages: Any, model_settings: Any, model_request_parameters: Any) -> Any:
        call = self._start(model_request_parameters)
        try:
            response = await self.wrapped.request(messages, model_settings, model_request_parameters)
        except BaseException as error:
            self._run.fail_model(call, error)
            raise
        self._end(call, response, model_request_parameters)
        return response

    @asynccontextmanager
    async def request_stream(
        self, messages: Any, model_settings: Any, model_request_parameters: Any, run_context: Any = None
    ) -> AsyncIterator[Any]:
        call = self._start(model_request_parameters)
        try:
            async with self.wrapped.request_stream(
                messages, model_settings, model_request_parameters, run_context
            ) as stream:
                yield stream
        except BaseException as error:
            self._run.fail_model(call, error)
            raise
        self._end(call, never_raises(stream.get)(), model_request_parameters)

    @never_raises
    def _start(self, parameters: Any) -> ModelSpan | None:
        return self._run.start_model(self.model_name, self.system, [tool.name for tool in parameters.function_tools])

    @never_raises
    def _end(self, call: ModelSpan | None, response: Any, parameters: Any) -> None:
        outputs = {tool.name for tool in parameters.output_tools}  # structured output looks like a tool, and is none
        told = {part.tool_call_id: _status_of(part) for part in response.parts if part.part_kind == _PROVIDERS_RESULT}
        requests = [
            ToolRequest(
                part.tool_call_id, part.tool_name, part.args, part.part_kind == _CALL, told.get(part.tool_call_id)
            )
            for part in response.parts
            if part.part_kind in (_CALL, _PROVIDERS_CALL) and part.tool_name not in outputs
        ]
        usage = response.usage
        tokens = (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
        self._run.end_model(call, tokens, requests)


def _status_of(result: Any) -> CallStatus:
    """Return the status of a provider's tool. OpenAI marks a failure by a status, and Anthropic by a code."""
    has_failed = value_at(result.content, "status") == "failed" or value_at(result.content, "error_code")
    return CallStatus.FAILED if has_failed or result.outcome != "success" else CallStatus.OK
