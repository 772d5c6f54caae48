"""Describes `pipeline_search` to a model: what it does, and its arguments as a JSON schema with the log's own names.

The schema keeps within what the providers allow a strict tool: every field is required, and none takes null.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import TOOL, CallStatus, Outcome, Side
from otel_novaberg.search.bounds import MAX_NAMES_OFFERED, TOOL_NAME
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.query import BY_KEY, GROUPS, Ask, Measure, Scope, Unit
from otel_novaberg.search.quoting import name
from otel_novaberg.turns.conditions import ANY, CONFIDENCE, DURATION, MAX_CONDITIONS

DESCRIPTION = (
    "Counts what you yourself did with this user, from your log: tool calls and how they ended, model calls, and "
    "what the nodes of your pipeline chose and why. A turn is one message of the user and all that you did to answer "
    "it. Use it for any question about your own past behaviour. It does not hold what was said, tools' arguments or "
    "results, other users, the future, or whether something was right; for such a question, do not call it. Leave a "
    'field unset with "", false or []. Say only what the result says; if it does not know, say that you do not know.'
)

_STYLES = ("openai", "anthropic", "ollama")
_MAX_NAME_CHARS = 64
_MAX_LISTED_CHARS = 1500
_KINDS = (Ask.LATEST, Ask.FIRST, Ask.NEVER, Ask.WHY, Ask.INTENTIONS)


def tool_schema(style: str, catalog: Catalog) -> dict[str, Any]:
    if style not in _STYLES:
        raise UsageError(f"There is no style {style!r}. {suggestion(str(style), _STYLES)}")
    named = {"name": TOOL_NAME, "description": DESCRIPTION}
    if style == "anthropic":
        return named | {"input_schema": parameters(catalog)}
    return {"type": "function", "function": named | {"parameters": parameters(catalog)}}


def parameters(catalog: Catalog) -> dict[str, Any]:
    return strict_object(
        where={
            "type": "array",
            "description": f"Up to {MAX_CONDITIONS} conditions that must all hold in one unit. Each is about one tool, "
            "model, node or key, so 'A and B' takes two. With none, all turns match.",
            "items": _condition(catalog),
        },
        unit=_text("Where the conditions must hold together, and what is counted. The default is turn.", Unit),
        measure=_text(
            "Of what the first condition matches: the number of units (the default), the number of calls, the mean "
            "duration in ms, the sum of tokens, or the mean confidence. 'How often did you call X' is calls. Tokens "
            "belong to models, nodes and whole turns, not to tools.",
            Measure,
        ),
        group_by=_text(
            "Splits the measure, for 'which', 'most' and 'each'. key.<name> groups the matching turns by that key's "
            "value: yours, or the user's if a condition has that key with side user.",
            [*GROUPS, *(BY_KEY + key for key in catalog.keys)],
        ),
        scope=_text(
            "all conversations with this user (the default), this one, the one before it, or the first.", Scope
        ),
        period=_text(
            "As people say it, such as 'yesterday', 'seit Montag', '2026-03-01 to 2026-03-07', 'last 20 turns', or "
            "'last turn' for the last finished one. Unset, it is the whole log."
        ),
        turn_id=_text("One turn, by an id that an earlier result gave."),
        kind=_text(
            "latest and first give that match. never lists the values of the first condition's key, or with tool '*' "
            "the tools, that were on offer and never used. why gives the newest match's decisions and calls in "
            "order, with reasons and errors. intentions lists what you have resolved to do, and the user's habits.",
            _KINDS,
        ),
        language=_text("The language of the result.", ["de", "en"]),
        question=_text("Only if you leave `where` empty: the user's question, for simple rules to read."),
    )


def strict_object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _condition(catalog: Catalog) -> dict[str, Any]:
    keys = [key for key in catalog.keys if key != TOOL or catalog.lacks_calls]
    values = {key: sorted(catalog.values_of(key)) for key in keys}
    listed = "; ".join(f"{name(key)}: {', '.join(map(name, its))}" for key, its in values.items() if its)
    all_values = [] if set(keys) & set(catalog.open_keys) else [value for its in values.values() for value in its]
    asked_only = catalog.is_of_a_pair and catalog.lacks_calls and TOOL in keys
    statuses = [*CallStatus, Outcome.FALLBACK, Outcome.IDLE, Outcome.INTERRUPTED]
    return strict_object(
        tool=_text(
            "Unused here: this log only holds which tools were asked for, under the key `tool`."
            if asked_only
            else "A call of this tool, or with '*' of any. Without a status, one that ran, well or not.",
            catalog.tools and [ANY, *catalog.tools],
        ),
        model=_text("A call of this model, or with '*' of any.", catalog.models and [ANY, *catalog.models]),
        agent=_text("The agent or subagent that acted. Beside a tool or model, its calls.", catalog.agents),
        node=_text("The node of your pipeline that ran or chose.", catalog.nodes),
        key=_text(
            "What a node chose. `next` is the node that it routed to. duration (ms) and confidence go with min and "
            "max.",
            keys and [*keys, CONFIDENCE, DURATION],
        ),
        value=_any_of(f"The key had any of these values. {listed[:_MAX_LISTED_CHARS]}".strip(), all_values),
        side=_text("Whose value of the key: yours (the default), or the one that you perceived in the user.", Side),
        status=_any_of(
            "How the call or node ended, any of these. ok: it succeeded. waiting: for a person's approval. not_run: "
            "asked for, but rejected, replaced or blocked. Alone, it is about any call or node. A result that a node "
            "chose, even one named 'failed', needs key and value.",
            statuses,
        ),
        word=_text("A word in a reason, a value or an error, such as 'rejected' beside not_run."),
        min=_number("The key's value is at least this."),
        max=_number("The key's value is at most this."),
        **{
            "not": {"type": "boolean", "description": "Nothing matches. With key and value: the key had another value."}
        },
        before=_number("The index, from 0, of another condition: this match began before a match of that one."),
        after=_number("Like before, but this match began after one of that."),
    )


def _text(description: str, names: Iterable[str] = ()) -> dict[str, Any]:
    options = _options(names)
    return {"type": "string", "description": description} | ({"enum": ["", *options]} if options else {})


def _any_of(description: str, names: Iterable[str]) -> dict[str, Any]:
    options = _options(names)
    return {
        "type": "array",
        "description": description,
        "items": {"type": "string"} | ({"enum": options} if options else {}),
    }


def _number(description: str) -> dict[str, Any]:
    return {"anyOf": [{"type": "number"}, {"type": "string", "enum": [""]}], "description": description}


def _options(names: Iterable[str]) -> Sequence[str]:
    """Return *names* as a field's choices, or none if they are too many. A name that reads like text is no choice."""
    options = list(dict.fromkeys(map(str, names)))
    is_plain = all(len(option) <= _MAX_NAME_CHARS and option.isprintable() and '"' not in option for option in options)
    return options if is_plain and len(options) <= MAX_NAMES_OFFERED else []
