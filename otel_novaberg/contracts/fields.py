"""Reads the fields of a result from its JSON schema, for spans, forms and the command line."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from otel_novaberg.contracts.contract import Result
from otel_novaberg.contracts.stored_schema import TEXT_FORMS, text_type
from otel_novaberg.contracts.values import Json
from otel_novaberg.model.errors import UsageError

_WANTED = TEXT_FORMS | {"boolean": "true or false", "integer": "a whole number", "number": "a number such as 1.5"}
# One country's thousands separator is another's decimal point.
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, kw_only=True)
class ResultField:
    name: str
    kind: str  # the type of the value or of a list's items, of JSON Schema or `TEXT_FORMS`; empty if there are several
    many: bool
    optional: bool
    options: tuple[Any, ...]

    @property
    def is_choice(self) -> bool:
        """Whether a span may record its value. Free text is left out, as it may be chat text."""
        own = self.name not in Result.model_fields
        return own and (bool(self.options) or self.kind in ("boolean", "integer", "number"))

    @property
    def wanted(self) -> str:
        """How to write a value, or an empty string for free text and JSON."""
        return _WANTED.get(self.kind, "")

    def parsed(self, text: str) -> object:
        """Return the value that a person means by *text*. A list has one item a line, or is JSON."""
        text = text.replace("\r\n", "\n").strip()
        if self.optional and text in ("", "null"):
            return None
        if self.many and not (text.startswith("[") and text.endswith("]")):
            lines = text.replace(",", "\n") if self.options else text
            return [self._item(line.strip()) for line in lines.split("\n") if line.strip()]
        return self._json(text) if self.many else self._item(text)

    def _item(self, text: str) -> object:
        if self.kind == "string" or text in self.options:
            return text
        if self.kind in ("integer", "number", "decimal", "") and _AMBIGUOUS_NUMBER.fullmatch(text):
            whole, fraction = re.sub("[.,]", "", text), text.replace(",", ".")
            advice = whole if self.kind == "integer" else f"{whole}, or {fraction}0 for the fraction"
            raise UsageError(
                f"{self.name}: {text!r} is ambiguous, as {text[-4]!r} may separate thousands or decimals. "
                f"Write {advice}."
            )
        if self.kind in TEXT_FORMS:
            return text
        return self._json(text.lower() if self.kind == "boolean" else text)

    def _json(self, text: str) -> object:
        try:
            return json.loads(text, parse_float=_finite, parse_constant=_finite)
        except (ValueError, RecursionError):
            if not (self.kind or self.many):
                return text
            raise UsageError(f"{self.name} takes {self.wanted or 'JSON'}, not {text[:60]!r}.") from None


def _finite(text: str) -> float:
    if math.isfinite(number := float(text)):
        return number
    raise ValueError(text)


def fields_of(schema: Json) -> dict[str, ResultField]:
    """Return the output's own fields, then those that every result has."""
    names = sorted(schema["properties"], key=lambda name: name in Result.model_fields)
    return {name: _field(name, schema["properties"][name], schema) for name in names}


def parsed_changes(schema: Json, assignments: list[str]) -> dict[str, object]:
    """Read corrections that are written as FIELD=VALUE."""
    fields = fields_of(schema)
    changes: dict[str, object] = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or (name := name.strip()) not in fields:
            raise UsageError(f"--correct takes FIELD=VALUE, with one of the fields {', '.join(fields)}.")
        if name in changes:
            raise UsageError(f'{name} is corrected twice. A list is JSON, such as {name}=\'["a", "b"]\'.')
        changes[name] = fields[name].parsed(text)
    return changes


def _field(name: str, described: Json, schema: Json) -> ResultField:
    ways = described.get("anyOf") or described.get("allOf") or [described]
    real = [way for way in ways if way.get("type") != "null"]
    value = _resolve_ref(real[0], schema) if len(real) == 1 else {}
    many = value.get("type") == "array"
    item = _resolve_ref(value.get("items", {}), schema) if many else value
    options = tuple(item.get("enum") or ([item["const"]] if "const" in item else ()))
    kind = text_type(item) or item.get("type", "")
    return ResultField(name=name, kind=kind, many=many, optional=len(real) < len(ways), options=options)


def _resolve_ref(described: Json, schema: Json) -> Json:
    if "$ref" not in described:
        return described
    return dict(schema.get("$defs", {}).get(described["$ref"].rpartition("/")[2], {}))
