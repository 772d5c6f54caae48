"""Says why the log cannot answer a query, or what an answer leaves out."""

from collections.abc import Iterator

from otel_novaberg.model.record import CallStatus, Kind
from otel_novaberg.search.evidence import QueryEvidence
from otel_novaberg.search.query import Ask, Measure, Scope
from otel_novaberg.search.quoting import name
from otel_novaberg.search.wording import Wording


def why_unknown(say: Wording, found: QueryEvidence, offered: bool) -> str | None:
    """Return why the log cannot tell, if it cannot. *offered* is whether it knows what was on offer."""
    query = found.query
    if not found.matches and (cause := _why_no_match_proves_nothing(say, found)):
        return cause
    if found.chain_of and not found.rows:
        return say("no_decisions")
    if query.kind is Ask.NEVER and not offered:
        return say("no_offer")
    if found.matches and not (found.amount.count_of or query.measure in (Measure.MATCHES, Measure.CALLS)):
        return say("no_measure", measure=say(f"measure_{query.measure}"))
    return None


def _why_no_match_proves_nothing(say: Wording, found: QueryEvidence) -> str | None:
    query = found.query
    for doubt, units in found.doubts.items():
        return _doubt(say, found, doubt, units)
    if found.earlier_matches:
        return say("began_earlier", n=say.units(found.earlier_matches))
    if not found.seen_units:
        return _why_nothing_is_seen(say, found)
    # Why a call never ran is one of a few fixed words. Any other word may have been said where the log keeps no text.
    asked = (each for each in query.where if not each.negated and each.status != (CallStatus.NOT_RUN,))
    if words := say.words(word for condition in asked for word in condition.word):
        return say("no_mention", turns=say.units(found.units, query.unit), words=words)
    # Many frameworks make no span for a call that did not run.
    if found.reported and any({CallStatus.WAITING, CallStatus.NOT_RUN} & set(each.status) for each in query.where):
        return say("reported", n=say.units(found.reported, query.unit))
    if found.lost:
        return say("gaps")
    has_expired = found.period.since and found.period.since < found.context.expired_before
    return say("expired", time=say.time(found.context.expired_before)) if has_expired else None


def _doubt(say: Wording, found: QueryEvidence, doubt: str, units: int) -> str:
    is_of_subjects = doubt == "unknown_calls" and any(condition.about for condition in found.query.where)
    return say("unknown_subjects" if is_of_subjects else doubt, n=say.units(units, found.query.unit))


def _why_nothing_is_seen(say: Wording, found: QueryEvidence) -> str:
    query, period, context = found.query, found.period, found.context
    if _has_expired(found) and not found.units:
        return say("expired", time=say.time(context.expired_before))
    if found.units:
        subjects = ", ".join(map(say.subject, query.where))
        return say("silent", turns=say.units(found.units, query.unit), subject=subjects)
    if context.first is None:
        return say("empty_log")
    if period.until and period.until <= context.first:
        return say("before_log", time=say.time(context.first))
    if query.scope is not Scope.ALL or period.last_conversations or found.without_conversation:
        return say("no_conversation")
    return say("no_such_turn" if query.turn_id else "no_turns")


def _has_expired(found: QueryEvidence) -> bool:
    """Whether retention has deleted a part of what was asked for."""
    period, expired_before = found.period, found.context.expired_before
    is_recent = found.query.scope in (Scope.CONVERSATION, Scope.PREVIOUS_CONVERSATION)
    is_of_turns = period.last_turns or period.is_this_turn or found.query.turn_id or is_recent
    since = (found.since if is_of_turns else None) or period.since
    return since < expired_before if since else found.context.has_expired


def gaps(say: Wording, found: QueryEvidence) -> Iterator[str]:
    """Yield a sentence for each part of what was asked that the answer does not cover."""
    query, period, first = found.query, found.period, found.context.first
    if period.since and first and period.since < first and not period.is_vague:
        yield say("overlap", time=say.time(first))
    if _has_expired(found):
        yield say("expired", time=say.time(found.context.expired_before))
    if found.earlier_matches:
        yield say("began_earlier", n=say.units(found.earlier_matches))
    if found.units < period.last_turns and query.unit == "turn":
        yield say("fewer_turns", turns=say.units(found.units), asked=period.last_turns)
    for doubt, units in found.doubts.items():
        yield _doubt(say, found, doubt, units)
    if (blind := found.units - found.seen_units) > found.doubts.total():
        only = query.first
        is_one_node = len(query.where) == len(only.node) == 1 and not (only.key or only.tool or only.model)
        node = name(only.node[0]) if is_one_node else ""
        yield say("did_not_run" if node else "partly", n=blind, turns=say.units(found.units, query.unit), node=node)
    asks_for_endings = any(condition.status for condition in query.where) or query.group_by == "status"
    is_of_calls = any(each.tool or each.model for each in query.where) or query.measure is not Measure.MATCHES
    if found.reported and (is_of_calls or asks_for_endings):
        yield say("reported", n=say.units(found.reported, query.unit))
    unread = [
        n for end, n in found.calls.items() if (end.kind, end.status, end.evidence) == (Kind.TOOL, CallStatus.OK, "")
    ]
    if unread and asks_for_endings:
        yield say("unread", n=sum(unread))
    if found.without_conversation:
        yield say("outside_conversations", turns=say.units(found.without_conversation))
    # Most nodes ask no model, so only a model's call is expected to have tokens.
    if found.amount.lacking and (query.measure is not Measure.TOKENS or not query.first.node):
        yield say("partly_measured", n=found.amount.lacking, measure=say(f"measure_{query.measure}"))
    yield from losses(say, found)


def losses(say: Wording, found: QueryEvidence) -> list[str]:
    return [say("incomplete", lost=found.lost, cut=found.cut)] if found.lost or found.cut else []
