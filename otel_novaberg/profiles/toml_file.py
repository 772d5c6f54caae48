"""Reads a profile from TOML, as editors save it, and names a mistake by its key."""

import codecs
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.profile import Profile

MAX_PROFILE_BYTES = MIB

_TYPOGRAPHIC_QUOTES = "“”„‘’‚"


def read_profile(path: Path) -> Profile:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_PROFILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"The profile {path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_PROFILE_BYTES:
        raise UsageError(f"The profile {path} is larger than the limit of {MAX_PROFILE_BYTES} bytes.")
    text = _decoded(data).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return validated(tomllib.loads(text), str(path))
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply.") from None
    except UsageError:
        raise
    except ValueError as error:
        hint = ' TOML needs plain quotes: ".' if any(quote in text for quote in _TYPOGRAPHIC_QUOTES) else ""
        raise UsageError(f"{path} is not valid TOML: {error}.{hint}") from None


def validated(data: Mapping[str, Any], where: str) -> Profile:
    try:
        return Profile.model_validate(data)
    except ValidationError as error:
        # A misspelled key also leaves the right one missing; the misspelling is the cause.
        mistakes = sorted(error.errors(), key=lambda mistake: mistake["type"] != "extra_forbidden")
        raise UsageError(f"{where}: {_explained(mistakes[0])}") from None


def _decoded(data: bytes) -> str:
    """Notepad offers UTF-8 with or without a byte order mark, UTF-16, and "ANSI"."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _explained(mistake: ErrorDetails) -> str:
    location = [str(part) for part in mistake["loc"]]
    key = ".".join(location)
    if mistake["type"] == "extra_forbidden":
        known = [name for name, field in _table_at(location[:-1]).model_fields.items() if not field.exclude]
        return f"unknown key {key}. {suggestion(location[-1], known)}"
    if mistake["type"] == "missing":
        return f"{key} is missing."
    if mistake["type"] in ("sequence_str", "tuple_type"):
        return f'{key} must be a list, such as ["a", "b"].'
    message = mistake["msg"].removeprefix("Value error, ")
    message += "" if message.endswith((".", "?")) else "."
    return f"{key}: {message}" if key else message


def _table_at(location: Sequence[str]) -> type[BaseModel]:
    table: type[BaseModel] = Profile
    names_an_entry = False  # such as a node, which the user may call anything
    for part in location:
        if names_an_entry or part not in table.model_fields:
            names_an_entry = False
            continue
        annotation = table.model_fields[part].annotation
        table = _table_in(annotation) or table
        names_an_entry = table is not annotation and type(None) not in get_args(annotation)
    return table


def _table_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)
