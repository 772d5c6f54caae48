"""A contract's eval set, and its file: one JSON object a line."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.limits import MIB
from otel_novaberg.support.text import read_text

MAX_FILE_BYTES = 256 * MIB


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


def random_sample(examples: Iterable[Example]) -> list[Example]:
    """Return the sampled examples. Of several with one id the last counts, as a later export knows later reviews."""
    once = {(place,) if example.id is None else example.id: example for place, example in enumerate(examples)}
    return [example for example in once.values() if example.sampled]


def read_examples(path: Path) -> list[Example]:
    """Read an eval set from its file. A mistake is named by the number of its example."""
    text = read_text(path, MAX_FILE_BYTES)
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
