"""Lets the host's model turn language into a typed call. What it returns is checked like any other input."""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

from otel_novaberg.model.errors import UsageError
from otel_novaberg.support.faults import report
from otel_novaberg.support.parallel import within

_Checked = TypeVar("_Checked")
_ATTEMPTS = 2


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object with exactly these fields, as providers demand in their strict mode."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


class LanguageModel:
    """*model* is a LangChain chat model, its name, or a function from a prompt and a JSON schema to a mapping."""

    def __init__(self, model: Any) -> None:
        if isinstance(model, str) and not find_spec("langchain"):
            raise UsageError("A model's name needs the package langchain, and that of the model's provider.")
        if not (isinstance(model, str) or hasattr(model, "with_structured_output") or callable(model)):
            raise UsageError("model= is a LangChain chat model, its name, or a function (prompt, json_schema) -> dict.")
        self._model = model

    def typed_call(
        self, prompt: str, schema: dict[str, Any], check: Callable[[Mapping[str, Any]], _Checked], seconds: float
    ) -> _Checked | None:
        """Return what *check* makes of the model's reply, or None if the model fails or is late.

        Where *check* raises `ValueError`, the model is told why, and may try once more.
        """

        def attempts() -> _Checked | None:
            asked = prompt
            for _ in range(_ATTEMPTS):
                reply = self._ask(asked, schema)
                try:
                    if not isinstance(reply, Mapping):
                        raise ValueError("It must be one JSON object.")
                    return check(reply)
                except ValueError as mistake:
                    asked = f"{prompt}\n\nYour last reply was refused: {mistake} Correct it."
            report("The model's replies did not fit the schema, so the text that it was given stays unread")
            return None

        try:
            return within(seconds, attempts)
        except Exception as error:
            report("The model gave no typed call, so the text that it was given stays unread", error)
            return None

    def _ask(self, prompt: str, schema: dict[str, Any]) -> object:
        if isinstance(self._model, str):
            self._model = import_module("langchain.chat_models").init_chat_model(self._model)
        if not hasattr(self._model, "with_structured_output"):
            return self._model(prompt, schema)
        # Left to their defaults, some providers are only offered the schema as a tool, and need not follow it.
        takes = inspect.signature(self._model.with_structured_output).parameters
        options: dict[str, object] = {"method": "json_schema"} if "json_schema" in str(takes.get("method")) else {}
        options |= {"strict": True} if "strict" in takes else {}
        return self._model.with_structured_output(schema, **options).invoke(prompt)
