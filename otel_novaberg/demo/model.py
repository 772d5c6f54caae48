"""A chat model that draws its answer from the options that it is given."""

import random
from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """It does not read its prompt, so a prompt block alone changes nothing here."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def choose(self, prompt: str, options: Mapping[str, float], dice: random.Random) -> str:
        return self.say(prompt, draw(options, dice))

    def say(self, prompt: str, answer: str) -> str:
        return str(self.invoke(prompt, answer=answer).content)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        read, written = len(str(messages[-1].content).split()), len(kwargs["answer"].split())
        usage: Any = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(kwargs["answer"], usage_metadata=usage))])


def draw(options: Mapping[str, float], dice: random.Random) -> str:
    return dice.choices(list(options), list(options.values()))[0]
