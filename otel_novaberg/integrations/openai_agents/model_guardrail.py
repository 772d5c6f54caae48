"""An output guardrail that acts on the model. The SDK's own come after the stream, and cannot have it try again.

A model may come from the agent, the run's config or a provider, so the one function that chooses it is wrapped. That is
done once, and only in a process that makes such a guardrail. Any other agent gets its model as it is.
"""

import functools
from collections.abc import Callable
from typing import Any

from agents import GuardrailFunctionOutput, OutputGuardrail
from agents.run_internal import run_loop

from otel_novaberg.integrations.openai_agents.hooks import RunRecording
from otel_novaberg.model.errors import UsageError


class ModelGuardrail(OutputGuardrail[Any]):
    """A guardrail that never trips. *wrap* returns the model to use in place of the agent's, for one request."""

    def __init__(self, wrap: Callable[[Any, RunRecording], Any]) -> None:
        super().__init__(lambda *_: GuardrailFunctionOutput(None, tripwire_triggered=False), "reply_guard")
        self.wrap = wrap
        _wrap_get_model()


@functools.cache
def _wrap_get_model() -> None:
    plain = run_loop.get_model

    @functools.wraps(plain)
    def get_model(agent: Any, run_config: Any) -> Any:
        model, recording = plain(agent, run_config), RunRecording.running()
        guardrails = (*agent.output_guardrails, *(run_config.output_guardrails or ()))
        own = next((each for each in guardrails if isinstance(each, ModelGuardrail)), None)
        if recording is None:
            if own:
                raise UsageError(
                    f"The guard must see the calls of {agent.name!r}. Run the agent that log.instrument(agent) returns."
                )
            return model
        recording.guardrail = own or recording.guardrail
        return recording.guardrail.wrap(model, recording) if recording.guardrail else model

    run_loop.get_model = get_model
