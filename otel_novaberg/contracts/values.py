"""Turns inputs and results into plain JSON values that are the same in every process and safe to store."""

import dataclasses
import json
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.limits import Limits
from otel_novaberg.recording.cleaning import Cleaner

Json = dict[str, Any]


def plain(value: object, what: str) -> Any:
    """Return a copy of *value* that is made of JSON's types alone."""
    try:
        return _plain(value)
    except RecursionError:
        raise UsageError(f"{what} contains itself, or is nested too deeply.") from None
    except ValueError as error:
        raise UsageError(f"{what} cannot be written as JSON: {error}.") from None


def value_digest(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True), size=16)


def storable(value: Json, limits: Limits) -> tuple[Json, bool]:
    """Return *value* with its secrets masked, and whether it had to be cut."""
    cleaner = Cleaner(budget_bytes=limits.turn_roh_bytes, nesting=limits.nesting)
    return json.loads(cleaner.content(value)), cleaner.cuts > 0


def _plain(value: object) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, AbstractSet):  # its order differs from process to process
        return sorted(map(_plain, value), key=value_digest)
    if isinstance(value, BaseModel):
        return _plain(value.model_dump(by_alias=True))
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return to_jsonable_python(value, bytes_mode="base64")
