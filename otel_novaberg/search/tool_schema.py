"""Describes `pipeline_search` to a model: the schema of `Query`, with the log's own names as choices.

It fits the strict modes of OpenAI and Anthropic, Gemini and Ollama: every field is required, no object takes further
ones, nothing is a reference, no choice is empty, and only numbers may be null.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import TOOL, CallStatus, Outcome
from otel_novaberg.query.compiler import SEARCH_TOOL
from otel_novaberg.query.conditions import ANY, CONFIDENCE, DURATION
from otel_novaberg.query.names import Names
from otel_novaberg.search.bounds import MAX_NAMES_OFFERED
from otel_novaberg.search.query import BY_KEY, GROUPS, NO_GROUP, Query
from otel_novaberg.support.language_model import object_schema

DESCRIPTION = (
    "Counts what you did with this user, from your log: tool and model calls, how they ended, and what your nodes "
    "chose. A turn is one user message and your work on it. The log has no chat text, tool arguments or results, and "
    "no other users. Say only what the result says."
)

_STYLES = ("openai", "anthropic", "ollama")
OPERATOR_FIELDS = ("label", "score")
_MAX_NAME_CHARS = 64

Schema = dict[str, Any]


def tool_schema(style: str, names: Names) -> Schema:
    if style not in _STYLES:
        raise UsageError(f"There is no style {style!r}. {suggestion(str(style), _STYLES)}")
    named = {"name": SEARCH_TOOL, "description": DESCRIPTION}
    if style == "anthropic":
        return named | {"input_schema": parameters(names)}
    return {"type": "function", "function": named | {"parameters": parameters(names)}}


def parameters(names: Names) -> Schema:
    # Where calls are recorded, the key `tool` would only repeat them.
    keys = [key for key in names.values if key != TOOL or not names.records_calls]
    values = [] if names.unlisted.intersection(keys) else [value for key in keys for value in names.values[key]]
    choices: dict[str, Iterable[str]] = {
        "tool": [ANY, *names.tools] if names.tools else [],
        "model": [ANY, *names.models] if names.models else [],
        "agent": names.agents,
        "node": names.nodes,
        "key": [*keys, CONFIDENCE, DURATION] if keys else [],
        "value": values,
        "status": [*CallStatus, Outcome.FALLBACK, Outcome.IDLE, Outcome.INTERRUPTED],
        "group_by": [NO_GROUP, *GROUPS, *(BY_KEY + key for key in keys)],
    }
    return _strict(_query_schema(), choices)


@cache
def _query_schema() -> Schema:
    return Query.model_json_schema()


def _strict(given: Schema, choices: Mapping[str, Iterable[str]], field: str = "") -> Schema:
    """Return a part of pydantic's schema with its field's *choices*, and without references, titles and defaults."""
    schema = next(each for each in given.get("anyOf", [given]) if each.get("type") != "null")
    schema = _query_schema()["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if schema["type"] == "object":
        fields = {name: part for name, part in schema["properties"].items() if name not in OPERATOR_FIELDS}
        return object_schema(**{name: _strict(part, choices, name) for name, part in fields.items()})
    strict: Schema = {"type": schema["type"]}
    if schema["type"] == "array":
        strict["items"] = _strict(schema["items"], choices, field)
    elif schema["type"] in ("number", "integer"):
        strict = {"anyOf": [strict, {"type": "null"}]}
    elif options := schema.get("enum") or _offered(choices.get(field, ())):
        strict["enum"] = options
    return strict | ({"description": given["description"]} if "description" in given else {})


def _offered(names: Iterable[str]) -> list[str]:
    """Return *names* as a field's choices, or none if they are too many. A name that reads like text is no choice."""
    options = list(dict.fromkeys(map(str, names)))
    is_plain = all(0 < len(name) <= _MAX_NAME_CHARS and name.isprintable() and '"' not in name for name in options)
    return options if is_plain and len(options) <= MAX_NAMES_OFFERED else []
