"""Says in one sentence what a query counts. It is made from the query alone, so a misread question shows in it."""

from collections.abc import Sequence
from datetime import datetime

from otel_novaberg.model.record import TOOL, CallStatus, Side
from otel_novaberg.query.conditions import ANY, RAN, Condition
from otel_novaberg.query.periods import Period
from otel_novaberg.search.query import BY_KEY, NO_GROUP, Ask, Measure, Query, Scope, Unit
from otel_novaberg.search.quoting import name
from otel_novaberg.search.wording import Wording


def reading(say: Wording, query: Query, period: Period, now: datetime) -> str:
    if query.kind is Ask.INTENTIONS:
        return say("reading", parts=say("read_intentions"))
    what = units(say, query)
    if query.measure is Measure.CALLS:
        parts = [say(f"read_{query.counted_calls}_calls", what=what)]
    else:
        own = bool(query.where) and not query.first.negated and query.measure is not Measure.MATCHES
        parts = [say(f"read_{query.measure}", what=say("of_first", what=what) if own else what)]
    if query.group_by != NO_GROUP:
        parts[0] += say("read_by", name=name(query.group_by.removeprefix(BY_KEY)))
    parts += [say(f"ask_{query.kind}")] if query.kind is not Ask.COUNT else []
    parts += [say(f"scope_{query.scope}")] if query.scope is not Scope.ALL else []
    parts += _period(say, query, period, now)
    return say("reading", parts="; ".join(parts))


def units(say: Wording, query: Query) -> str:
    """Return a phrase such as "turns with a call of refund that ran, and no call of look_up that ran"."""
    plural = say("conversations_word" if query.unit is Unit.CONVERSATION else "turns_word")
    clauses = [_ordered(say, condition, query) for condition in query.where]
    return say("units_with", units=plural, clauses=say("and").join(clauses)) if clauses else plural


def in_english(conditions: Sequence[Condition]) -> str:
    """Return that phrase for the turns that the page's filter keeps."""
    return units(Wording("en"), Query().but(where=conditions))


def _ordered(say: Wording, condition: Condition, query: Query) -> str:
    text = _clause(say, condition, query.group_by == "side")
    for word, other in (("before", condition.before), ("after", condition.after)):
        text += say(word, other=_clause(say, query.where[other], False)) if other is not None else ""
    return text


def _clause(say: Wording, condition: Condition, both_sides: bool) -> str:
    def any_of(names: tuple[str, ...]) -> str:
        return say("or").join(map(name, names[:8])) + ("…" if len(names) > 8 else "")

    keys, article = condition.choice_keys, say("no" if condition.negated else "a")
    if own := condition.label or condition.score:
        asks_for_another = condition.negated and condition.asks_for_a_value
        text = say("label" if condition.label else "score", a=say("a") if asks_for_another else article, name=name(own))
        text += say("other_than") if asks_for_another else say("equal_to") if condition.value else ""
        text += f" {any_of(condition.value)}" if condition.value else ""
    elif condition.tool or condition.model:
        kind, names = ("tool", condition.tool) if condition.tool else ("model", condition.model)
        text = say(f"call_of_any_{kind}" if ANY in names else f"call_of_{kind}", a=article, names=any_of(names))
    elif keys and condition.negated and condition.value:
        text = say("another_value", keys=any_of(keys), values=any_of(condition.value))
    elif keys == (TOOL,):
        text = say("request_for" if condition.value else "request", a=article, names=any_of(condition.value))
    elif keys:
        text = say(
            "value_is" if condition.value else "value_for", a=article, keys=any_of(keys), values=any_of(condition.value)
        )
    elif condition.node:
        text = say("run_of", a=article, names=any_of(condition.node))
    else:
        text = say("step_or_call" if condition.status or condition.agent else "entry", a=article)
    text += say("with_subject", words=say.words(condition.about)) if condition.about else ""
    text += say("of_the_user") if condition.side is Side.USER else ""
    text += say("of_either_side") if both_sides and keys and not condition.side else ""
    is_within_a_node = condition.node and (own or keys or condition.tool or condition.model)
    text += say("in_node", names=any_of(condition.node)) if is_within_a_node else ""
    text += say("by_agent", names=any_of(condition.agent)) if condition.agent else ""
    for bound, number in (("at_least", condition.min), ("at_most", condition.max)):
        text += say(bound, key=any_of(condition.key or (own,)), number=f"{number:g}") if number is not None else ""
    text += say("with_word", words=say.words(condition.word)) if condition.word else ""
    if statuses := condition.statuses:
        endings = ["ran"] if set(statuses) == set(RAN) else list(statuses)
        endings = ["well" if ending == CallStatus.OK and not say.proves_success else ending for ending in endings]
        text += say("that", endings=say("or").join(say(f"ended_{ending}") for ending in endings))
    return text


def _period(say: Wording, query: Query, period: Period, now: datetime) -> list[str]:
    parts = [f"Turn {name(query.turn_id)}"] if query.turn_id else []
    if period.is_this_turn:
        parts.append(say("this_turn"))
    elif period.last_turns:
        one = "turn_before" if period.skipped_turns else "last_turn"
        parts.append(say(one if period.last_turns == 1 else "last_turns", n=period.last_turns))
    elif period.last_conversations:
        parts.append(say("last_conversations", n=period.last_conversations))
    elif period.since or period.until:
        since = say.time(period.since) if period.since else "…"
        parts.append(say("between", since=since, until=say.time(period.until or now)))
    return parts or ([say("whole_log")] if query.scope is Scope.ALL else [])
