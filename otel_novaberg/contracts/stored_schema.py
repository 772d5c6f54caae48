"""Describes an output type so that a process without its class can check a value, and checks one.

The description is JSON Schema with two keywords of our own. `x-type` has pydantic's rules for a value that JSON holds
as text, such as a date or a decimal. `x-complete` says that the class checks nothing more than the description does.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, cast

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import SchemaError, SchemaValidator, ValidationError, core_schema, to_jsonable_python

from otel_novaberg.contracts.values import Json

TEXT_FORMS = {
    "date": "a date as year-month-day, such as 2027-01-31",
    "datetime": "a date and time such as 2027-01-31T14:30:00",
    "time": "a time such as 14:30:00",
    "timedelta": "a duration such as P3D or PT90M",
    "decimal": "a number such as 1234.50",
    "uuid": "a UUID",
}
_FORMATS = {"date": "date", "date-time": "datetime", "time": "time", "duration": "timedelta", "uuid": "uuid"}
_BOUNDS = ("ge", "gt", "le", "lt", "multiple_of")
_RULES = (*_BOUNDS, "type", "max_digits", "decimal_places", "tz_constraint", "now_op", "version", "allow_inf_nan")
# The kinds of pydantic's core schema of which JSON Schema says everything.
_DESCRIBED = {
    *("any", "none", "bool", "int", "float", "str", "literal", "enum", "list", "tuple", "set", "frozenset", "dict"),
    *("model", "model-fields", "model-field", "typed-dict", "typed-dict-field", "default", "nullable", "union"),
    *("tagged-union", "definitions", "definition-ref"),
}


class _Generator(GenerateJsonSchema):
    _complete = True

    def generate(self, schema: Any, mode: JsonSchemaMode = "validation") -> Json:
        return super().generate(schema, mode) | {"x-complete": self._complete}

    def generate_inner(self, schema: Any) -> Json:
        described, kind = super().generate_inner(schema), schema["type"]
        if kind in TEXT_FORMS and "serialization" not in schema:
            return described | {"x-type": to_jsonable_python({rule: schema[rule] for rule in _RULES if rule in schema})}
        keys = schema.get("keys_schema", {}).get("type", "str")
        has_code = any(map(schema.get, ("post_init", "custom_init", "serialization", "strip_whitespace")))
        has_text_rules = any(setting.startswith("str_") for setting in schema.get("config", ()))
        if kind not in _DESCRIBED or keys not in ("str", "any") or has_code or has_text_rules:
            self._complete = False
        return described

    def model_schema(self, schema: Any) -> Json:
        """Forbid unknown keys, as pydantic would pass over a mistyped one and use the field's default."""
        described = super().model_schema(schema)
        return {"additionalProperties": False} | described if "properties" in described else described


def stored_schema(output: type[BaseModel]) -> Json:
    return output.model_json_schema(mode="serialization", schema_generator=_Generator)


def is_complete(schema: Json) -> bool:
    """Whether a value that fits *schema* is sure to fit the class too."""
    return bool(schema.get("x-complete"))


def text_type(described: Json) -> str:
    """Return which of `TEXT_FORMS` a part of a schema describes, or an empty string."""
    return str(described.get("x-type", {}).get("type") or _FORMATS.get(described.get("format", ""), ""))


def first_problem(schema: Json, value: Json) -> str | None:
    """Return where and how *value* breaks *schema*."""
    # It is slow to import, and only a correction needs it.
    from jsonschema import Draft202012Validator, exceptions, validators

    def keyword(check: Any) -> Any:
        return lambda _, rule, text, described: (
            map(exceptions.ValidationError, check(text, described)) if isinstance(text, str) else ()
        )

    # JSON Schema would take 1.0 for an integer, and it would be handed on as a float.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, found: type(found) is int)
    own = {"x-type": keyword(_text_problems), "format": keyword(_text_problems), "pattern": keyword(_pattern_problems)}
    validator = cast("Any", validators).extend(Draft202012Validator, own, type_checker=types)(schema)
    if (error := next(validator.iter_errors(value), None)) is None:
        return None
    # Of an optional value, say why it is not the value, rather than that it is not null.
    while len({cause.relative_schema_path[0] for cause in _causes(error)}) == 1:
        error = _causes(error)[0]
    where = ".".join(map(str, error.absolute_path))
    return f"{where + ': ' if where else ''}{error.message[:300]}"


def _causes(error: Any) -> list[Any]:
    return [cause for cause in error.context if cause.validator_value != "null"]


def _text_problems(text: str, described: Json) -> Iterator[str]:
    if not (kind := text_type(described)):
        return
    plain_type = SchemaValidator(cast("Any", {"type": kind}))
    try:
        plain_type.validate_json(json.dumps(text), strict=True)
        # Pydantic would read a bare number as seconds since 1970.
        is_readable = kind not in ("date", "datetime") or re.match(r"\d{4}-", text) is not None
    except ValidationError:
        is_readable = False
    if not is_readable:
        unclear = kind in ("date", "datetime") and re.match(r"\d\d?[./-] ?\d\d?[./-]", text)
        cause = "does not say which number is the day and which the month" if unclear else "cannot be read"
        yield f"{text[:60]!r} {cause}. Write {TEXT_FORMS[kind]}"
        return
    rules = {"type": kind} | described.get("x-type", {})
    rules |= {bound: plain_type.validate_python(rules[bound]) for bound in _BOUNDS if bound in rules}
    try:
        SchemaValidator(cast("Any", rules)).validate_json(json.dumps(text))
    except ValidationError as error:
        yield error.errors()[0]["msg"]


def _pattern_problems(text: str, described: Json) -> Iterator[str]:
    """Match with pydantic's engine where it knows the pattern, since Python's reads some patterns differently."""
    if text_type(described):
        return
    try:
        fits = SchemaValidator(core_schema.str_schema(pattern=described["pattern"])).isinstance_python(text)
    except SchemaError:
        fits = re.search(described["pattern"], text) is not None
    if not fits:
        yield f"{text[:60]!r} does not match the pattern {described['pattern']}"
