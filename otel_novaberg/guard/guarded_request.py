"""Guards one request to an agent's model. It wraps the model, so the framework never sees a held reply."""

import asyncio
import contextvars
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any, NamedTuple

from otel_novaberg.guard.checker import ReplyVerdict
from otel_novaberg.guard.reply_guard import ReplyGuard, Ruling
from otel_novaberg.model.errors import ReplyHeld


class Draft(NamedTuple):
    """A *response* of the model that nobody has seen yet, with the *events* in which it was streamed."""

    response: Any
    text: str
    is_final: bool  # it asks for no tool
    is_typed: bool
    events: Sequence[Any] = ()


class GuardedRequest(ABC):
    """One request, with its check and any retry. A subclass adapts it to a framework.


    *descriptions* are those of the tools on offer.
    """

    def __init__(self, guard: ReplyGuard, descriptions: Mapping[str, str]) -> None:
        self._guard, self._descriptions = guard, descriptions

    @abstractmethod
    async def ask(self, held: Any = None, correction: str = "") -> Draft:
        """Send the request, or send it again with the *held* response and its *correction* at the end."""

    @abstractmethod
    async def read(self, prompt: str, schema: dict[str, Any]) -> str:
        """Return the JSON text that the model gives for *prompt* alone."""

    @abstractmethod
    def count(self, response: Any) -> None:
        """Add a response that the framework never gets to the run's usage."""

    @abstractmethod
    def rewrite(self, draft: Draft, text: str | None) -> Draft:
        """Return *draft* without its thinking, which may quote what was held. Any *text* replaces its own."""

    async def outcome(self) -> Draft:
        """Ask the model, check its reply, and return the draft that the framework may have."""
        first = draft = await self.ask()
        while (ruling := await self.review(draft)).verdict is ReplyVerdict.SENT_BACK:
            self.count(draft.response)
            draft = await self.ask(draft.response, ruling.text)
        if ruling.goes_out:
            return draft if draft is first else self.rewrite(draft, None)
        if ruling.verdict is ReplyVerdict.REPLACED and draft.is_typed:
            self.count(draft.response)
            raise ReplyHeld(ruling.text)
        return self.rewrite(draft, ruling.text)

    async def review(self, draft: Draft) -> Ruling:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        readings: list[Future[str]] = []
        is_over = False

        def own_model(prompt: str, schema: dict[str, Any]) -> object:
            readings.append(context.run(asyncio.run_coroutine_threadsafe, self.read(prompt, schema), loop))
            if is_over:
                readings[-1].cancel()
            try:
                text = readings[-1].result()
            except CancelledError:
                raise asyncio.CancelledError from None  # no fault of the model's, and no reply to record
            return _json_or_none(text[text.find("{") : text.rfind("}") + 1])  # a model may put a code fence around it

        # A reader would quote an escaped letter as the letter, and the quote would not be found.
        typed = _json_or_none(draft.text) if draft.is_typed else None
        reply = draft.text if typed is None else json.dumps(typed, ensure_ascii=False)
        try:
            return await self._guard.review_async(reply, own_model, self._descriptions, is_final=draft.is_final)
        finally:
            is_over = True
            for reading in readings:
                reading.cancel()


def _json_or_none(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return None
