"""Lets us use Nova's own model, which has one queue and takes no schema."""

import contextvars
import json
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from otel_novaberg.novaberg.hooks import host_name
from otel_novaberg.recording.context import running_turn
from otel_novaberg.support.faults import never_raises
from otel_novaberg.support.language_model import LanguageModel

_Checked = TypeVar("_Checked")
_MODELS = "services.model_services"
_WORK_UNDER_WAY = ("prompt_queue:*", "event_queue:*", "turn_laeuft:*")  # the host's keys in Redis
_CALL_SECONDS = 60  # what the host gives its own calls
_LOOK_SECONDS = 0.2
_MAX_WAIT_SECONDS = 600

after_the_reply = contextvars.ContextVar("after_the_reply", default=False)  # true in work that no reply waits for


class NovaModel(LanguageModel):
    """Nova's chat worker, for `connect(model=NovaModel())`.

    Her queue has no priorities, so a call that no reply waits for is held back until no message is under way.
    """

    def __init__(self) -> None:
        super().__init__(self)

    def __call__(self, prompt: str, schema: Mapping[str, Any]) -> object:
        request = host_name(_MODELS, "ChatRequest")(
            messages=[{"role": "user", "content": f"{prompt}\n\nAnswer with one JSON object:\n{_outline(schema)}"}],
            temperature=0.0,
            expect_json=True,
            caller="metakognition",
        )
        return host_name(_MODELS, "model_service").chat.submit_sync(request, timeout=_CALL_SECONDS).parsed

    def typed_call(
        self, prompt: str, schema: dict[str, Any], check: Callable[[Mapping[str, Any]], _Checked], seconds: float
    ) -> _Checked | None:
        if after_the_reply.get() or running_turn() is None:
            _await_a_pause()
        return super().typed_call(prompt, schema, check, max(seconds, _CALL_SECONDS))


@never_raises
def _await_a_pause() -> None:
    redis, deadline = host_name("config", "redis_client"), time.monotonic() + _MAX_WAIT_SECONDS
    while any(map(redis.keys, _WORK_UNDER_WAY)) and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS)


def _outline(schema: Mapping[str, Any]) -> str:
    """Return a JSON schema as the shape of its value, which is far shorter and easier for a small model to follow."""
    if "properties" in schema:
        shape = "{" + ", ".join(f'"{name}": {_outline(part)}' for name, part in schema["properties"].items()) + "}"
    elif "items" in schema:
        shape = f"[{_outline(schema['items'])}]"
    elif "enum" in schema:
        shape = "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    else:
        shape = "|".join(part["type"] for part in schema.get("anyOf", [schema]))
    return f"{shape} ({schema['description']})" if "description" in schema else shape
