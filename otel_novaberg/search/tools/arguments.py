"""Defines the search tool's schema, and reads the arguments that a model calls it with."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import Pair, Side
from otel_novaberg.search.bounds import TOOL_NAME
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import ParsedQuestion, parse_period, parse_question
from otel_novaberg.search.language.spelling import words_of
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import Ask, NotUnderstood, Period

DESCRIPTION = (
    "Searches the log of your own past decisions in this conversation. Use it for any question about what you did, "
    "chose, felt or checked, how often, or why. Pass the user's question word for word, in German or English, or a "
    "few keywords. Say only what the result says; if it does not know, say that you do not know."
)
QUESTION = "The user's question word for word ('you' is the agent, 'I' the user), or a few keywords."
ZEITRAUM = "A period as people say it, such as 'gestern Abend', 'seit Montag' or 'last 20 turns'."

_STYLES = ("openai", "anthropic", "ollama")
_ROLES = {"node": (Role.NODE,), "key": (Role.KEY,), "value": (Role.VALUE, Role.EVENT, Role.OUTCOME)}


class Call(BaseModel):
    """The tool's arguments. None names a pair, as that comes from the host."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    question: str = Field("", validation_alias=AliasChoices("question", "query", "frage"))
    zeitraum: str = Field("", validation_alias=AliasChoices("zeitraum", "period"))
    kind: Ask | None = None
    node: str = ""
    key: str = ""
    value: str = ""
    word: str = ""
    side: Side | None = None
    turn_id: str = ""
    language: Literal["de", "en"] | None = None


def call_of(question: object, zeitraum: object, max_chars: int) -> Call:
    """Return the checked arguments. *question* is text, a model's arguments, or those arguments as JSON text."""
    given = question
    if isinstance(given, str) and given.lstrip().startswith("{") and len(given) <= max_chars:
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    fields = {str(name): value for name, value in given.items()} if isinstance(given, Mapping) else {"question": given}
    if zeitraum:
        fields.pop("period", None)
        fields["zeitraum"] = zeitraum
    if sum(len(value) for value in fields.values() if isinstance(value, str)) > max_chars:
        raise NotUnderstood("too_long", str(max_chars))
    try:
        return Call.model_validate({name: _clean(value) for name, value in fields.items() if value not in (None, "")})
    except ValidationError as error:
        raise NotUnderstood("bad_field", *map(str, error.errors()[0]["loc"][:1])) from None


def _clean(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def reading_of(call: Call, lexicon: Lexicon, now: datetime, pair: Pair) -> ParsedQuestion:
    """Parse the call's question, and add its other fields. A period that is given apart replaces the question's."""
    parsed = parse_question(call.question, lexicon, now, pair)
    parsed.language = call.language or parsed.language
    if call.side:
        parsed.tokens = [token for token in parsed.tokens if token.cue not in ("i", "my", "you", "your")]
        parsed.tokens.insert(0, Token(text="", cue="i" if call.side is Side.USER else "you"))
    for field, roles in _ROLES.items():
        if text := getattr(call, field):
            known = lexicon.meanings(phrase) if (phrase := words_of(text)) else []
            if not (meanings := [meaning for meaning in known if meaning.role in roles]):
                raise NotUnderstood("unplaced", text)
            parsed.tokens.append(Token(text=text, meanings=meanings))
    if call.kind not in (None, Ask.HAPPENED):
        parsed.tokens.append(Token(text="", cue="unused" if call.kind is Ask.NEVER else str(call.kind)))
    if call.word and not words_of(call.word):
        raise NotUnderstood("unplaced", call.word)
    parsed.topic += [call.word] if call.word else []
    parsed.period = parse_period(call.zeitraum, now) or parsed.period
    parsed.period = Period(turn_id=call.turn_id) if call.turn_id else parsed.period
    return parsed


def parameters(lexicon: Lexicon) -> dict[str, Any]:
    """Return the fields as a JSON schema, with the profile's names in it."""
    catalog = lexicon.catalog

    def text(description: str, *options: str) -> dict[str, Any]:
        return {"type": "string", "description": description} | ({"enum": list(options)} if options else {})

    def such_as(names: tuple[str, ...]) -> str:
        return f", such as {', '.join(names[:24])}." if names else "."

    return {
        "type": "object",
        "properties": {
            "question": text(f"{QUESTION} It is enough by itself; the other fields can stand in for it."),
            "zeitraum": text(ZEITRAUM),
            "kind": text("What to find out. 'course' is a value over time.", *map(str, Ask)),
            "node": text(f"The node that decided{such_as(catalog.nodes)}"),
            "key": text(f"What it decided on{such_as(catalog.keys)}"),
            "value": text("The value that it chose, or an outcome: failed, fallback, idle, interrupted."),
            "word": text("A word that the reason must have."),
            "side": text("Whose value is meant.", *map(str, Side)),
            "turn_id": text("One turn, by an id that an earlier result gave."),
            "language": text("The language of the result.", "de", "en"),
        },
        "required": [],
        "additionalProperties": False,
    }


def schema(style: str, lexicon: Lexicon) -> dict[str, Any]:
    if style not in _STYLES:
        raise UsageError(f"There is no style {style!r}. {suggestion(str(style), _STYLES)}")
    named = {"name": TOOL_NAME, "description": DESCRIPTION}
    if style == "anthropic":
        return named | {"input_schema": parameters(lexicon)}
    return {"type": "function", "function": named | {"parameters": parameters(lexicon)}}
