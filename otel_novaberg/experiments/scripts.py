"""Reads the scripts of an experiment: for each persona, what it says, in order."""

import json
import os
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.limits import MIB
from otel_novaberg.support.text import read_text

Scripts = Mapping[str, Sequence[str]]
ScriptSource = Scripts | str | os.PathLike[str]

_MAX_FILE_BYTES = 32 * MIB
_EXPECTED = 'Turns are a list of texts for each persona, such as {"ada": ["Hello", "How are you?"]}'


def scripts_from(source: ScriptSource, encoding: str | None = None) -> dict[str, list[str]]:
    """Return the turns of a mapping, or of a JSON or TOML file that holds one."""
    found = _read(Path(source), encoding) if isinstance(source, str | os.PathLike) else source
    if not isinstance(found, Mapping) or not found:
        raise UsageError(f"{_EXPECTED}.")
    for persona, texts in found.items():
        if not isinstance(persona, str) or not persona.strip():
            raise UsageError(f"{_EXPECTED}; {persona!r} is no name.")
        if not isinstance(texts, list | tuple) or not texts:
            raise UsageError(f"{_EXPECTED}; {persona!r} has no such list.")
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise UsageError(f"{_EXPECTED}; turn {number} of {persona!r} is no text.")
    return {persona: list(texts) for persona, texts in found.items()}


def _read(path: Path, encoding: str | None) -> object:
    suffix = path.suffix.lower()
    if suffix not in (".json", ".toml"):
        raise UsageError(f"{path} is neither a .json nor a .toml file. {_EXPECTED}.")
    text = read_text(path, _MAX_FILE_BYTES, encoding=encoding)
    try:
        return json.loads(text, object_pairs_hook=_without_repeated_keys) if suffix == ".json" else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read: {error}.") from None


def _without_repeated_keys(entries: list[tuple[str, object]]) -> dict[str, object]:
    if doubled := [name for name, count in Counter(name for name, _ in entries).items() if count > 1]:
        raise UsageError(f"{doubled[0]!r} is there twice")
    return dict(entries)
