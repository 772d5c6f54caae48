"""Spells conditions as text, for a command's argument and a page's address, and reads them back.

`tool=refund,status=failed and not label.release=a` is two conditions. `|` parts names of which any will do.
"""

import json
import re
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.record import CallStatus, Outcome
from otel_novaberg.query.conditions import CONFIDENCE, DURATION, MAX_CONDITIONS, STATUSES, Condition, fault_in_order

PERIOD = "period"

_MAX_CHARS = 2000
_FOR_A_KEY = " A node's choice is written as key.tone=warm."
_FIELDS = (
    "tool",
    "about",
    "model",
    "agent",
    "node",
    "key",
    "value",
    "side",
    "status",
    "word",
    "min",
    "max",
    "before",
    "after",
)
_PREFIXES = ("label", "score", "key")
_QUOTED = r""""(?:[^"\\]|\\.)*"|(?<![^\s=|])'[^']*'(?![^\s,|])"""
_PART = re.compile(rf"\s*(?P<name>(?:{_QUOTED}|[^=!<>\"])+?)\s*(?P<sign>!=|<=|>=|=)\s*(?P<values>.*?)\s*", re.DOTALL)
_BEFORE_A_CONDITION = r"\s+(?=(?:not\s+)?[^\s=!<>]+\s*[=!<>])"
_PLAIN = re.compile(r"[\w*./:@+-]+")

Given = str | Mapping[str, object] | Sequence[Mapping[str, object]]


def read_conditions(given: Given) -> tuple[list[Condition], str]:
    """Return the conditions of a text or of typed mappings, and the period that is named among them, if any."""
    if isinstance(given, str) and len(given) > _MAX_CHARS:
        raise UsageError(f"Conditions may have {_MAX_CHARS} characters.")
    if isinstance(given, str):
        if len(_split(given, rf"(?i)\s(?:or|oder|und|&&|\|\|){_BEFORE_A_CONDITION}")) > 1:
            raise UsageError("Conditions are joined by `and`. For either of two names, write tool=refund|cancel.")
        typed = [_fields(text) for text in _split(given, rf"(?i)\s+and{_BEFORE_A_CONDITION}") if text.strip()]
    else:
        listed = [given] if isinstance(given, Mapping) else given
        if not all(isinstance(fields, Mapping) for fields in listed):
            raise UsageError("Conditions are one text, a mapping, or a list of mappings.")
        typed = [dict(fields) for fields in listed]
    periods = [str(fields.pop(PERIOD)) for fields in typed if PERIOD in fields]
    if len(periods) > 1 or len(typed) > MAX_CONDITIONS:
        raise UsageError(f"Give at most {MAX_CONDITIONS} conditions, and at most one period among them.")
    try:
        conditions = [Condition.model_validate(fields) for fields in typed if fields]
    except ValidationError as error:
        mistake = error.errors()[0]
        place = "".join(f"{part}: " for part in mistake["loc"][:1])
        raise UsageError(f"A condition is wrong: {place}{mistake['msg'].removeprefix('Value error, ')}.") from None
    if fault := fault_in_order(conditions):
        raise UsageError(f"A condition is wrong: {fault}.")
    if any(each.value and not (each.key or each.label or each.score) for each in conditions):
        raise UsageError("A value needs its key, label or score, as in key.tone=warm.")
    return conditions, "".join(periods)


def spelled(**fields: object) -> str:
    """Return the text of one condition whose fields have one value each."""
    return ",".join(f"{_quoted(name)}={_quoted(str(value))}" for name, value in fields.items())


def _fields(text: str) -> dict[str, object]:
    text, negations = re.subn(r"(?i)^\s*not\s+", "", text)
    if text.strip().lower().startswith(f"{PERIOD}=") and not negations:
        return {PERIOD: _unquoted(text.partition("=")[2])}
    fields: dict[str, object] = {}
    for part in (parts := _split(text, ",")):
        if not (found := _PART.fullmatch(part)) or not found["values"]:
            raise UsageError(f"{part.strip()[:60]!r} is no condition. Write one as tool=refund or label.release=a.")
        name, sign = _unquoted(found["name"]), found["sign"]
        values = [_unquoted(value) for value in _split(found["values"], r"\|")]
        prefix, _, own = name.partition(".")
        name, prefix = name if own else name.lower(), prefix.lower()
        if name in (CONFIDENCE, DURATION):
            prefix, own = "key", name
        if own and prefix in _PREFIXES:
            if fields.setdefault(prefix, own) != own:
                raise UsageError(f"{text.strip()[:60]!r} has two of {prefix}. Part two conditions by `and`.")
            name = "value"
        elif name == PERIOD:
            raise UsageError("A period stands alone and cannot be negated, as in tool=refund and period=last 7 days.")
        elif name not in (*_FIELDS, "score"):  # `score=solved` asks for that score with any value
            known = [*_FIELDS, PERIOD, *(f"{prefix}.{name}" for prefix in _PREFIXES)]
            raise UsageError(f"A condition has no field {name[:40]!r}. {suggestion(name[:40], known)}{_FOR_A_KEY}")
        if sign in ("<=", ">=") and name != "value":
            raise UsageError(f"{sign} goes with a score, a key, duration or confidence, as in score.reward>=1.")
        name = {">=": "min", "<=": "max"}.get(sign, name)
        if name in fields:
            raise UsageError(
                f"{text.strip()[:60]!r} has {name} twice. Part two names by |, or two conditions by `and`."
            )
        if sign == "!=" and name == "status":
            values = _other_statuses(values)
        elif sign == "!=" and len(parts) > 1 and name != "value":
            raise UsageError(f"Beside other parts, != goes with a status or a value. Write `and not {name}=…`.")
        else:
            negations += sign == "!="
        fields[name] = values[0] if name in ("score", "side", "min", "max", "before", "after") else values
    if negations > 1:
        raise UsageError(f"{text.strip()[:60]!r} is negated twice.")
    return fields | ({"not": True} if negations else {})


def _other_statuses(named: Sequence[str]) -> list[str]:
    """Return the endings other than the *named* ones. An unknown one stays, so that it is refused."""
    named = [status.lower() for status in named]
    ended_well = (CallStatus.OK, Outcome.DECIDED, Outcome.IDLE) if CallStatus.OK in named else ()
    return [
        status
        for status in dict.fromkeys((*STATUSES, *named))
        if (status in named) != (status in STATUSES) and status not in ended_well
    ]


def _split(text: str, separator: str) -> list[str]:
    """Split *text* at each *separator* that stands outside quotation marks."""
    blanked = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), text)
    edges = [0, *(edge for found in re.finditer(separator, blanked) for edge in found.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text := text.strip()):
        return text
    try:
        return text[1:-1] if text.startswith("'") else str(json.loads(text))
    except ValueError:
        raise UsageError(f"{text[:60]} has an escape that JSON does not have.") from None
