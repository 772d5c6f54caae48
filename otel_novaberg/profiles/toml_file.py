"""Reads a profile from TOML, as editors save it, and names a mistake by its key."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.limits import MIB
from otel_novaberg.model.profile import Profile
from otel_novaberg.support.text import read_text

MAX_PROFILE_BYTES = MIB

# tomllib's time and memory grow with the square of a dotted key's parts.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")
_LINE_NUMBER = re.compile(r"at line (\d+)")
# What a line that does not parse may hold, and what to do about it.
_HINTS = {
    "[“”„‘’‚]": 'TOML needs plain quotes: ".',
    "[\u00a0\u200b\u202f\ufeff]": "The line holds a no-break space or an invisible character; type it again.",
    r"=\s*(?:True|False)\b": "Write true and false in lower case.",
    r"=[\s\[]*(?!true|false)[^\W\d]": 'Text needs quotes, as in name = "support".',
    r"^\s*\w+\s*:": "Put = between a key and its value.",
}


def read_profile(path: Path) -> Profile:
    # An umlaut that was pasted on macOS can be two characters, and would match no recorded value.
    text = unicodedata.normalize("NFC", read_text(path, MAX_PROFILE_BYTES))
    if _DEEP_KEY.search(text):
        raise UsageError(f"{path} is nested too deeply.")
    try:
        return validated(tomllib.loads(text), str(path))
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply.") from None
    except UsageError:
        raise
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. {_hint(text, str(error))}".rstrip()) from None


def validated(data: Mapping[str, Any], where: str) -> Profile:
    try:
        return Profile.model_validate(data)
    except ValidationError as error:
        raise UsageError(f"{where}: {_explain(error.errors()[0])}") from None


def _hint(text: str, error: str) -> str:
    number = _LINE_NUMBER.search(error)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    return next((hint for sign, hint in _HINTS.items() if re.search(sign, line[:1000])), "")


def _explain(mistake: ErrorDetails) -> str:
    location = [str(part) for part in mistake["loc"]]
    key, kind = ".".join(location), mistake["type"]
    if kind == "unknown_key":
        name, hint = mistake["ctx"]["key"], mistake["ctx"]["hint"]
        hint = f"{name} belongs above the first [table]." if location and name in Profile.model_fields else hint
        return f"unknown key {'.'.join([*location, name])}. {hint}"
    if location[:1] == ["pair"]:
        return 'pair must name two paths, such as ["customer", "bot"].'
    if kind == "missing":
        return f"{key} is missing."
    if kind in ("sequence_str", "tuple_type", "is_instance_of") or (kind == "model_type" and location[:1] == ["paths"]):
        return f'{key} must be a list, such as ["a", "b"].'
    if kind in ("dict_type", "model_type"):
        return f'{key or "the profile"} must be a table, such as {{ key = "value" }}.'
    if kind in ("enum", "literal_error"):
        given, options = str(mistake["input"])[:80], re.findall(r"'(\w+)'", mistake["msg"])
        return f"{key}: {given!r} is not known. {suggestion(given, options)}"
    message = mistake["msg"].removeprefix("Value error, ")
    message += "" if message.endswith((".", "?")) else "."
    return f"{key}: {message}" if key else message
