"""Defines a contract: the versioned rules for what one agent hands to the next, with its eval set."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from otel_novaberg.contracts.stored_schema import stored_schema
from otel_novaberg.contracts.values import Json, plain, value_digest
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import MIB
from otel_novaberg.support.text import read_text

_NAME = re.compile(r"\w[\w.+-]{0,127}")
_MAX_FILE_BYTES = 256 * MIB


class Result(BaseModel):
    """The base of a contract's output. A field that the output does not declare, such as reasoning, is dropped."""

    confidence: float = Field(ge=0, le=1, description="How likely it is that this result is right, from 0 to 1.")
    open_questions: list[str] = Field(default=[], description="What has to be asked, as the input does not say.")
    evidence: list[str] = Field(default=[], description="Passages of the input that bear this out, word for word.")


@dataclass(frozen=True, kw_only=True)
class Example:
    """An input and the fields that its result must have. Where *expected* is None, every result is wrong.

    Only an example that was *sampled* at random from real inputs helps to set a threshold. An *id* counts once.
    """

    input: Mapping[str, Any]
    expected: Mapping[str, Any] | None
    sampled: bool = True
    id: str | int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.input, Mapping):
            raise UsageError('The input is a mapping of what the step reads, such as {"mail": "…"}.')
        if self.expected is not None and not (isinstance(self.expected, Mapping) and self.expected):
            raise UsageError('What is expected is a mapping of result fields, such as {"office": "roads"}.')
        if not isinstance(self.sampled, bool):
            raise UsageError(f"`sampled` is true or false, not {str(self.sampled)[:40]!r}.")
        if not isinstance(self.id, str | int | None):
            raise UsageError("An example's id is a string or an integer.")


@dataclass(frozen=True, kw_only=True)
class Contract:
    """The schema, model, prompt, tools and review rules of one step, under one version.

    *model* is None for a plain function, which needs no threshold. *examples* may be the path of a file. *approvals* is
    how many different people must approve every result; with 0, confidence decides. *reviewers* are the names that may
    approve; if it is empty, anyone may.
    """

    name: str
    version: str | int
    output: type[Result]
    model: str | None
    prompt: str = ""
    tools: Sequence[str] = ()
    examples: Sequence[Example] | str | os.PathLike[str] = ()
    target_error: float = 0.05
    reviewers: Sequence[str] = ()
    approvals: int = 0
    sample_rate: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        for what, name in (("name", self.name), ("version", str(self.version))):
            if not (isinstance(name, str) and _NAME.fullmatch(name)):
                raise UsageError(f"A contract's {what} is made of letters, digits and _.+-, unlike {name!r}.")
        if problem := self._problem():
            raise UsageError(f"The contract {self.name!r}: {problem}")
        for example in self.eval_set:
            for key in (example.expected or {}).keys() - self.schema["properties"].keys():
                hint = suggestion(str(key), self.schema["properties"])
                raise UsageError(f"An example of {self.name!r} expects {key!r}, which the output lacks. {hint}")

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @cached_property
    def schema(self) -> Json:
        """The JSON schema of what is handed on."""
        return self.output.model_json_schema(mode="serialization")

    @cached_property
    def stored_schema(self) -> Json:
        """The schema with what else it takes to check a correction. A model's provider may refuse those keywords."""
        return stored_schema(self.output)

    @cached_property
    def eval_set(self) -> tuple[Example, ...]:
        given = self.examples
        examples = tuple(read_examples(Path(given)) if isinstance(given, str | os.PathLike) else given)
        if not all(isinstance(example, Example) for example in examples):
            raise UsageError(f"The examples of {self.name!r} are a list of Example(input=…, expected=…), or a path.")
        return examples

    @cached_property
    def parts(self) -> dict[str, str]:
        """A digest of each part, so that a change can be named."""
        parts = {
            "output": self.output.model_json_schema(),
            "model": self.model,
            "prompt": self.prompt,
            "tools": sorted(self.tools),
            "examples": sorted(value_digest(plain(example, "An example")) for example in self.eval_set),
            "target_error": self.target_error,
            "reviewers": sorted(self.reviewers),
            "approvals": self.approvals,
            "sample_rate": float(self.sample_rate),
            "seed": self.seed,
        }
        return {name: value_digest(part) for name, part in parts.items()}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.name, str(self.version), *self.parts.values())

    def _problem(self) -> str | None:
        if not (isinstance(self.output, type) and issubclass(self.output, Result)):
            return "its output must be a subclass of otel_novaberg.contracts.Result."
        if not (isinstance(self.model, str | None) and isinstance(self.prompt, str)):
            return "its prompt is text, and its model a name, or None for a plain function."
        for what, names in (("tools", self.tools), ("reviewers", self.reviewers)):
            if isinstance(names, str) or not all(isinstance(name, str) for name in names):
                return f"its {what} are a list of names."
        if not 0 < self.target_error < 1:
            return "its target_error lies between 0 and 1, such as 0.05."
        if not 0 <= self.sample_rate <= 1:
            return "its sample_rate is a share from 0 to 1."
        if self.approvals not in (0, 1, 2):
            return "its approvals are 0, 1 or 2."
        if 0 < len({name.casefold() for name in self.reviewers}) < self.approvals:
            return "two approvals need two reviewers."
        return None


def random_sample(examples: Iterable[Example]) -> list[Example]:
    """Return the sampled examples. Of several with one id the last counts, as a later export knows later reviews."""
    once = {(place,) if example.id is None else example.id: example for place, example in enumerate(examples)}
    return [example for example in once.values() if example.sampled]


def read_examples(path: Path) -> list[Example]:
    """Read an eval set from its file, one JSON object a line. A mistake is named by the number of its example."""
    text = read_text(path, _MAX_FILE_BYTES)
    examples: list[Example] = []
    try:
        for found in _objects(text):
            examples.append(_example(found))
    except UsageError as error:
        raise UsageError(f"{path}, example {len(examples) + 1}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The eval set {path} is not JSON, one object a line: {error}.") from None
    return examples


def _objects(text: str) -> Iterator[object]:
    """Yield the file's JSON values. They may span lines or stand in an array, as `jq` and `json.dump` leave them."""
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        if text[position].isspace() or text[position] == "\ufeff":
            position += 1
            continue
        found, position = decoder.raw_decode(text, position)
        yield from found if isinstance(found, list) else [found]


def _example(found: object) -> Example:
    if not isinstance(found, dict):
        raise UsageError("An example is an object with `input` and `expected`.")
    known = [field.name for field in fields(Example)]
    for key in found.keys() - known:
        raise UsageError(f"Unknown key {key[:40]!r}. {suggestion(key[:40], known)}")
    for key in sorted({"input", "expected"} - found.keys()):
        raise UsageError(f"The key {key!r} is missing.")
    return Example(**found)
