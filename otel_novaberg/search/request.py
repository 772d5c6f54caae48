"""The arguments of `pipeline_search`, as a model or a program gives them, and the query that they make."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from rapidfuzz import fuzz, process, utils

from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, Side
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.language.lexicon import Lexicon
from otel_novaberg.search.language.parser import parse_period
from otel_novaberg.search.language.spelling import words_of
from otel_novaberg.search.query import BY_KEY, GROUPS, Ask, Measure, NotUnderstood, Period, Query, Scope, Unit
from otel_novaberg.turns.conditions import ANY, CONFIDENCE, DURATION, MAX_CONDITIONS, Condition, fault_in_order

FLAT_FIELDS = ("node", "key", "value", "word", "side")  # one condition in words, as release 0.1 took it

_FLAGS = {"true", "false"}
_NEAREST = 3


class SearchRequest(BaseModel):
    """No field names a pair, as that comes from the host."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    where: Annotated[tuple[Condition, ...], Field(max_length=MAX_CONDITIONS)] = ()
    unit: Unit = Unit.TURN
    measure: Measure = Measure.MATCHES
    group_by: str = ""
    scope: Scope = Scope.ALL
    period: str = Field("", validation_alias=AliasChoices("period", "zeitraum"))
    turn_id: str = ""
    kind: Ask | None = None
    language: Literal["de", "en"] | None = None
    question: str = Field("", validation_alias=AliasChoices("question", "query", "frage"))
    node: str = ""
    key: str = ""
    value: str = ""
    word: str = ""
    side: Side | None = None

    @property
    def is_typed(self) -> bool:
        """Whether it is carried out as it stands. Otherwise its words are read first."""
        in_words = self.question or self.has_flat_fields
        return bool(self.where or self.kind is Ask.INTENTIONS or (self.model_fields_set and not in_words))

    @property
    def has_flat_fields(self) -> bool:
        return any(getattr(self, name) for name in FLAT_FIELDS)

    @property
    def is_only_words(self) -> bool:
        """Whether it looks for words alone, and so names nothing of the pipeline."""
        names = self.question or self.node or self.key or self.value or self.kind or self.group_by
        named = any(condition != Condition(word=condition.word) for condition in self.where)
        return bool(self.word or self.where) and not (names or named) and self.measure is Measure.MATCHES


def request_of(given: object, period: object, max_chars: int) -> SearchRequest:
    """Return the checked arguments. *given* is a question, a model's arguments, or those arguments as JSON text."""
    if isinstance(given, str) and given.lstrip().startswith("{") and len(given) <= 4 * max_chars:
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    fields = {str(name): value for name, value in given.items()} if isinstance(given, Mapping) else {"question": given}
    if period:
        fields.pop("zeitraum", None)
        fields["period"] = period
    if sum(len(value) for value in fields.values() if isinstance(value, str)) > max_chars:
        raise NotUnderstood("too_long", str(max_chars))
    if isinstance(fields.get("where"), Mapping):
        fields["where"] = [fields["where"]]
    try:
        request = SearchRequest.model_validate(
            {name: _clean(value) for name, value in fields.items() if value not in (None, "")}
        )
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(map(str, mistake["loc"][:3]))
        raise NotUnderstood("bad_field", place, detail=mistake["msg"].removeprefix("Value error, ")) from None
    texts = (
        text for condition in request.where for part in vars(condition).values() if type(part) is tuple for text in part
    )
    if sum(map(len, texts)) > max_chars:
        raise NotUnderstood("too_long", str(max_chars))
    # A strict schema makes a model fill in a condition even where it means none.
    where = () if request.where == (Condition(),) else request.where
    if where and (flat := [name for name in FLAT_FIELDS if getattr(request, name)]):
        raise NotUnderstood("bad_field", flat[0], detail="beside where, it belongs into a condition")
    return request.model_copy(update={"where": where})


def typed_query(request: SearchRequest, lexicon: Lexicon, now: datetime, language: str) -> Query:
    """Return the query of a typed request, or refuse a name that the log does not have."""
    where = [_resolved(condition, lexicon) for condition in request.where]
    if fault := fault_in_order(where):
        raise NotUnderstood("bad_field", "where", detail=fault)
    group_by, ask = _group(request.group_by, lexicon), request.kind or Ask.HAPPENED
    if not where and group_by.startswith(BY_KEY) and ask is Ask.NEVER:
        where = [Condition(key=(group_by.removeprefix(BY_KEY),))]
    elif group_by in ("tool", "model") or request.measure is Measure.CALLS or ask is Ask.NEVER:
        # "Failed" or "by the agent billing", with nothing else named, is said of the calls that are counted.
        first, *others = where or [Condition()]
        if not (first.key or first.tool or first.model or first.node or first.negated):
            where = [first.but(model=(ANY,)) if group_by == "model" else first.but(tool=(ANY,)), *others]
    if ask is Ask.NEVER and len(where) > 1:
        raise NotUnderstood("bad_field", "kind", detail="never takes one condition; with several, use group_by")
    period = Period(turn_id=request.turn_id) if request.turn_id else parse_period(request.period, now)
    if period is None:
        period = Period(
            last_turns=int(ask is Ask.WHY and not where and request.unit is Unit.TURN), whole_log=ask is Ask.FIRST
        )
    return Query(
        where=tuple(where),
        unit=request.unit,
        measure=request.measure,
        group_by=group_by,
        scope=request.scope,
        period=period,
        ask=ask,
        language=language,
    )


def with_typed_fields(query: Query, request: SearchRequest, lexicon: Lexicon) -> Query:
    """Return the query that was read from a question, with what the request says beside that question."""
    given = {"unit": request.unit, "measure": request.measure, "scope": request.scope}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not getattr(Query, name)}
    return replace(query, **changes, group_by=_group(request.group_by, lexicon) or query.group_by)


def _clean(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _group(name: str, lexicon: Lexicon) -> str:
    if name.startswith(BY_KEY):
        return BY_KEY + _known("key", [name.removeprefix(BY_KEY)], lexicon.catalog.keys)[0]
    return name and _known("group_by", [name], [*GROUPS, *(BY_KEY + key for key in lexicon.catalog.keys)])[0]


def _resolved(condition: Condition, lexicon: Lexicon) -> Condition:
    """Return *condition* with each name as the log spells it."""
    catalog, profile = lexicon.catalog, lexicon.profile
    if condition.label or condition.score:
        raise NotUnderstood("bad_field", "label" if condition.label else "score", detail="a search has no such field")
    if unspelled := [word for word in condition.word if not words_of(word)]:
        raise NotUnderstood("unplaced", *unspelled)
    _refuse_a_name_in_another_field(condition, lexicon.catalog)
    side = Side.USER if any(key.startswith(USER_KEY_PREFIX) for key in condition.key) else condition.side
    keys = _known(
        "key", [key.removeprefix(USER_KEY_PREFIX) for key in condition.key], [*catalog.keys, CONFIDENCE, DURATION]
    )
    values = condition.value
    if values and not set(keys) & set(catalog.open_keys):
        known = [value for key, value in catalog.picks if key in keys or not keys]
        known += _FLAGS if _FLAGS & set(known) else []
        values = _known(
            "value", [str(profile.canonical_value(keys[0], value)) if keys else value for value in values], known
        )
        keys = keys or tuple(dict.fromkeys(key for key, value in catalog.picks if value in values))
    if values and not keys:
        raise NotUnderstood("bad_field", "value", detail="name the key that it is a value of")
    return condition.but(
        tool=_known(TOOL, condition.tool, [ANY, *catalog.tools]),
        model=_known("model", condition.model, [ANY, *catalog.models]),
        agent=_known("agent", condition.agent, catalog.agents),
        node=_known("node", map(profile.canonical_node, condition.node), catalog.nodes),
        key=keys,
        value=values,
        side=None if side is Side.AGENT and not keys and not condition.node else side,
    )


def _refuse_a_name_in_another_field(condition: Condition, catalog: Catalog) -> None:
    """Say where a name belongs, as the nearest names in the wrong field would lead a model further astray."""
    known = {"tool": catalog.tools, "node": catalog.nodes, "model": catalog.models, "agent": catalog.agents}
    for field, its_names in known.items():
        for name in getattr(condition, field):
            is_alike = any(words_of(other) == words_of(name) for other in its_names)
            if not is_alike and (right := [other for other, names in known.items() if name in names]):
                raise NotUnderstood("bad_field", field, detail=f"this name belongs in the field {right[0]}")


def _known(field: str, names: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    """Return *names* as *known* spells them. Letter case and separators may differ, as long as one name fits."""
    found: list[str] = []
    for name in names:
        alike = [name] if name in known else {other for other in known if words_of(other) == words_of(name) != ()}
        if len(alike) != 1:
            nearest = process.extract(
                name, sorted({*known} - {ANY}), scorer=fuzz.WRatio, processor=utils.default_process, limit=_NEAREST
            )
            raise NotUnderstood("unknown_name", name, detail=field, nearest=[other for other, _, _ in nearest])
        found += alike
    return tuple(dict.fromkeys(found))
