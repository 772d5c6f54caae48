"""Says why the log cannot answer a query, or what an answer leaves out."""

from collections.abc import Iterator
from datetime import datetime

from otel_novaberg.model.record import CallStatus
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.evidence import Evidence
from otel_novaberg.search.query import Ask, Measure, Scope, Unit
from otel_novaberg.search.quoting import name
from otel_novaberg.search.wording import Wording


def why_unknown(say: Wording, found: Evidence, catalog: Catalog, offered: bool) -> str | None:
    """Return why the log cannot tell, if it cannot. *offered* is whether it knows what was on offer."""
    query, first, tally = found.query, found.query.first, found.tally
    needs_calls = query.measure is Measure.CALLS and not (first.model or query.group_by == "model")
    needs_calls = needs_calls or query.group_by == "tool" or any(condition.tool for condition in query.where)
    if found.first and needs_calls and catalog.lacks_calls and not tally.calls:
        return say("only_asked_for" if catalog.tools else "no_calls")
    if not tally.matches and tally.doubts:
        return say(doubt := next(iter(tally.doubts)), n=say.units(tally.doubts[doubt], query.unit))
    if not tally.seen_units and (cause := _why_nothing_is_seen(say, found)):
        return cause
    if found.chain_of and not found.rows:
        return say("no_decisions")
    if query.ask is Ask.NEVER and not offered:
        return say("no_offer")
    if tally.matches:
        is_measured = tally.amount.count or query.measure in (Measure.MATCHES, Measure.CALLS)
        return None if is_measured else say("no_measure", measure=say(f"measure_{query.measure}"))
    return _why_none_proves_nothing(say, found)


def _why_nothing_is_seen(say: Wording, found: Evidence) -> str | None:
    query, tally = found.query, found.tally
    until = found.until or query.period.until
    if until and until <= found.expired_before:
        return say("expired", time=say.time(found.expired_before))
    if found.first is None:
        return say("empty_log")
    if query.period.until and query.period.until <= found.first:
        return say("before_log", time=say.time(found.first))
    if (query.scope is not Scope.ALL and not found.conversation_id) or (tally.without_conversation and not tally.units):
        return say("no_conversation")
    if not tally.units:
        return say("no_such_turn" if query.period.turn_id else "no_turns")
    if named := [condition for condition in query.where if condition.names_something or condition.status]:
        return say("silent", turns=say.units(tally.units, query.unit), subject=", ".join(map(say.subject, named)))
    return None


def _why_none_proves_nothing(say: Wording, found: Evidence) -> str | None:
    query, first, tally = found.query, found.query.first, found.tally
    with_words = [condition for condition in query.where if condition.word and not condition.negated]
    words = say.words(word for condition in with_words for word in condition.word)
    if (query.reading and query.reading.tentative) or any(not (c.names_something or c.status) for c in with_words):
        return say("no_mention", turns=say.units(tally.units, query.unit), words=words)
    if any(condition.tool and condition.status != (CallStatus.NOT_RUN,) for condition in with_words):
        return say("no_arguments", words=words)
    if not query.where:
        return say("no_decisions")
    is_a_node = not (first.key or first.status)
    if first.word and tally.unexplained_rows and not (is_a_node and tally.explained_rows):
        return say("no_text", words=words)
    return say("gaps") if found.lost or (found.cut and with_words) else None


def gaps(say: Wording, found: Evidence, now: datetime) -> Iterator[str]:
    """Yield a sentence for each part of what was asked that the answer does not cover."""
    query, period, tally = found.query, found.query.period, found.tally
    if period.since and found.first and period.since < found.first and not period.vague:
        yield say("overlap", time=say.time(found.first))
    if (period.since or found.since or now) < found.expired_before:
        yield say("expired", time=say.time(found.expired_before))
    if found.capped and found.since:
        yield say("capped", time=say.time(found.since))
    if len(found.turn_ids) < period.last_turns:
        yield say("fewer_turns", turns=say.turns(len(found.turn_ids)), asked=period.last_turns)
    for doubt, units in tally.doubts.items():
        yield say(doubt, n=say.units(units, query.unit))
    if (blind := tally.units - tally.seen_units) > tally.doubts.total() and any(
        c.names_something or c.status for c in query.where
    ):
        first = query.first
        one_node = len(query.where) == len(first.node) == 1 and not (first.key or first.tool or first.model)
        node = name(first.node[0]) if one_node else ""
        yield say("did_not_run" if one_node else "partly", n=blind, turns=say.units(tally.units, query.unit), node=node)
    if tally.without_conversation and query.unit is Unit.CONVERSATION:
        yield say("outside_conversations", turns=say.turns(tally.without_conversation))
    # Most nodes ask no model, so only a model's call is expected to have tokens.
    if tally.amount.lacking and (query.measure is not Measure.TOKENS or query.first.model):
        yield say("partly_measured", n=tally.amount.lacking, measure=say(f"measure_{query.measure}"))
    if found.lost or found.cut:
        yield say("incomplete", lost=found.lost, cut=found.cut)
