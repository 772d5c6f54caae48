"""Guards one request to an agent's model. It wraps the model, so the framework never sees a held reply."""

import asyncio
import contextvars
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

from otel_novaberg.guard.checker import ReplyVerdict
from otel_novaberg.guard.reply_guard import ReplyGuard, Ruling
from otel_novaberg.model.errors import ReplyHeld
from otel_novaberg.support.parallel import off_the_loop


class Draft(NamedTuple):
    """A *response* of the model that nobody has seen yet, with the *events* in which it was streamed."""

    response: Any
    text: str
    is_final: bool  # it asks for no tool
    is_typed: bool
    events: Sequence[Any] = ()


class GuardedRequest(ABC):
    """One request, with its check and any retry. A subclass adapts it to a framework.

    *descriptions* are those of the tools on offer. *own_model* is the agent's: a LangChain model, or an async function
    that returns its JSON text for a prompt and a schema.
    """

    held_error = ReplyHeld
    is_async = True  # otherwise no coroutine of this request ever suspends

    def __init__(self, guard: ReplyGuard, descriptions: Mapping[str, str], own_model: object) -> None:
        self._guard, self._descriptions, self._own_model = guard, descriptions, own_model

    @abstractmethod
    async def ask(self, held: Draft | None = None, correction: str = "") -> Draft:
        """Send the request, or send it again with the *held* reply and its *correction* at the end."""

    @abstractmethod
    def discard(self, response: Any) -> None:
        """Account for a response that the framework never gets, as in the run's usage."""

    @abstractmethod
    def rewrite(self, draft: Draft, text: str | None) -> Draft:
        """Return *draft* without its thinking, which may quote what was held. Any *text* replaces its own."""

    async def outcome(self) -> Draft:
        """Ask the model, check its reply, and return the draft that the framework may have."""
        first = draft = await self.ask()
        while (ruling := await self.review(draft)).verdict is ReplyVerdict.SENT_BACK:
            self.discard(draft.response)
            draft = await self.ask(draft, ruling.text)
        if ruling.verdict not in (ReplyVerdict.REPLACED, ReplyVerdict.DROPPED):
            return draft if draft is first else self.rewrite(draft, None)
        if ruling.verdict is ReplyVerdict.REPLACED and draft.is_typed:
            self.discard(draft.response)
            raise self.held_error(ruling.text)
        return self.rewrite(draft, ruling.text)

    async def review(self, draft: Draft) -> Ruling:
        if not draft.text.strip():
            return Ruling(ReplyVerdict.PASSED)
        # A reader would quote an escaped letter as the letter, and the quote would not be found.
        typed = _json_or_none(draft.text) if draft.is_typed else None
        reply = draft.text if typed is None else json.dumps(typed, ensure_ascii=False)
        own = self._own_model
        with _for_other_threads(own) if inspect.iscoroutinefunction(own) else nullcontext(own) as model:
            review = partial(self._guard.review, reply, model, self._descriptions, is_final=draft.is_final)
            return await off_the_loop(review) if self.is_async else review()


@contextmanager
def _for_other_threads(read: Callable[..., Coroutine[Any, Any, str]]) -> Iterator[object]:
    """Give a blocking model that runs *read* on this event loop. The end of the block cancels its readings."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    readings: list[Future[str]] = []
    is_over = False

    def model(prompt: str, schema: dict[str, Any]) -> object:
        readings.append(context.run(asyncio.run_coroutine_threadsafe, read(prompt, schema), loop))
        if is_over:
            readings[-1].cancel()
        try:
            text = readings[-1].result()
        except CancelledError:
            raise asyncio.CancelledError from None  # no fault of the model's, and no reply to record
        return _json_or_none(text[text.find("{") : text.rfind("}") + 1])  # a model may put a code fence around it

    try:
        yield model
    finally:
        is_over = True
        for reading in readings:
            reading.cancel()


def _json_or_none(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return None
