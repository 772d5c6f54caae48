"""Turns a query's evidence into an `Answer`: its status, its headline and its notes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL, CallStatus, Pair
from otel_novaberg.query.compiler import SEARCH_TOOL
from otel_novaberg.query.conditions import ANY, Condition
from otel_novaberg.query.context import LogContext
from otel_novaberg.query.names import Names, NoCalls, NoSubjects, UnknownName
from otel_novaberg.query.periods import Period, UnknownPeriod
from otel_novaberg.search import bounds, describe, gaps
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.evidence import Ending, QueryEvidence
from otel_novaberg.search.query import BY_KEY, NO_GROUP, Ask, Measure, NotUnderstood, Query, Unit
from otel_novaberg.search.quoting import name, quoted
from otel_novaberg.search.wording import Wording
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import shortened

_KEYS_COUNTED = 3
_MAX_HEADLINE_CHARS = 1500
_MAX_READING_CHARS = 1000


def refusal_text(refusal: Exception, language: str) -> str:
    say = Wording(language)
    if isinstance(refusal, NotUnderstood):
        return say(refusal.cause, words=say.words([refusal.word]), detail=refusal.detail[:300])
    if isinstance(refusal, UnknownPeriod):
        return say("bad_period", words=say.words([refusal.text]))
    assert isinstance(refusal, UnknownName)
    text = say("unknown_name", words=say.words([refusal.name]), detail=refusal.field)
    if refusal.belongs_in:
        return f"{text} {say('belongs_in', field=refusal.belongs_in)}"
    return f"{text} {say('nearest', names=say.listed(map(name, refusal.nearest)))}" if refusal.nearest else text


@dataclass(frozen=True)
class AnswerRenderer:
    say: Wording
    pair: Pair | None
    now: datetime

    def refusal(self, refusal: Exception, context: LogContext | None, names: Names, offers: Sequence[str]) -> Answer:
        """Say why a query was not run. A name may be unknown only because the log has lost the rows that had it."""
        say = self.say
        is_empty = bool(context and context.first is None and self.pair)
        gap, causes = None, [] if isinstance(refusal, NoCalls | NoSubjects) else [refusal_text(refusal, say.language)]
        match refusal:
            case NoSubjects():
                gap = say("no_subjects", names=name(refusal.tool))
            case NotUnderstood(cause="no_conversation"):
                gap = causes.pop()
            case UnknownName() | NoCalls() if context and context.has_expired:
                gap = say("expired", time=say.time(context.expired_before))
            case UnknownName() | NoCalls() if context and context.losses:
                gap = say("gaps")
            case NoCalls():
                gap = say("empty_log" if is_empty else "only_asked_for" if TOOL in names.values else "no_calls")
        if gap:
            return self._answer(Status.NOT_RECORDED, gap, causes, "")
        notes = [say("empty_log")] if is_empty else []
        notes += [say("can_ask", questions=" ".join(quoted(offer) for offer in offers))] if offers else []
        return self._answer(Status.NOT_UNDERSTOOD, causes[0], notes, say("not_read"), can_ask=offers)

    def unavailable(self, cause: str) -> Answer:
        return self._answer(Status.UNAVAILABLE, self.say(cause), [], "")

    def intentions(self, query: Query, rules: Sequence[Row]) -> Answer:
        say, shown = self.say, list(rules[: bounds.MAX_ROWS])
        notes = [say("shown", shown=len(shown), total=len(rules))] if len(shown) < len(rules) else []
        notes += [say("rules_left_out", n=n)] if (n := sum(rule["left_out"] for rule in rules)) else []
        lines = [
            f"- {quoted(rule['text'], 200)}; {say('reason')} {quoted(rule['reason'], 140)}"
            + (f"; {say('left_out')}" if rule["left_out"] else "")
            for rule in shown
        ]
        return self._answer(
            Status.FOUND if rules else Status.NONE,
            say("intentions", n=len(rules)) if rules else say("no_intentions"),
            notes,
            describe.reading(say, query, Period(), self.now),
            lines,
            query=query,
            rows=shown,
            value=len(rules),
            matches=len(rules),
            total_rows=len(rules),
            complete=True,
        )

    def answer(self, found: QueryEvidence, names: Names, profiles: Sequence[Profile]) -> Answer:
        say, query = self.say, found.query
        reading = describe.reading(say, query, found.period, self.now)
        on_offer, calls = _on_offer(query, names), _calls_by_name(found)
        if cause := gaps.why_unknown(say, found, bool(on_offer)):
            notes = [*self._calls(found), *gaps.losses(say, found)]
            return self._answer(Status.NOT_RECORDED, cause, notes, reading, query=query, calls=calls)
        is_narrowed = query.first.word or query.first.negated or (query.first.value and query.kind is not Ask.NEVER)
        never_used = [value for key, value in on_offer if value not in found.counts.get(key, ()) and not is_narrowed]
        happened = bool(never_used) if query.kind is Ask.NEVER else found.matches > 0
        event = _event_name(query, profiles, say.language)
        sentences = self._found(found, event, never_used) if happened else self._none(found, event)
        headline = shortened(" ".join([*sentences, *self._calls(found)]), _MAX_HEADLINE_CHARS)
        missing = list(gaps.gaps(say, found))
        notes = [*missing, *self._remarks(found, names, happened)]
        rows = found.rows if happened else []
        # A "no" about a tool shows the calls that ended otherwise, but they are not among the answer's rows.
        room = bounds.MAX_TEXT_CHARS - len(headline + reading + " ".join(notes)) - 100
        lines = self._lines(found, room) if happened or query.kind is not Ask.NEVER else []
        rows = rows[len(rows) - len(lines) :] if found.chain_of else rows[: len(lines)]
        if rows and len(rows) < found.total_rows:
            notes.insert(0, say("shown", shown=len(rows), total=found.total_rows))
        return self._answer(
            Status.FOUND if happened else Status.NONE,
            headline,
            notes,
            reading,
            lines,
            query=query,
            rows=rows,
            turns=found.seen_units,
            matches=found.matches,
            value=found.amount.value(query.measure),
            groups=_groups(found),
            calls=calls,
            total_rows=found.total_rows,
            counts=found.counts,
            never_used=tuple(never_used),
            since=found.since and found.since.astimezone(UTC),
            until=(found.until or self.now).astimezone(UTC),
            complete=not missing,
        )

    def _answer(
        self,
        status: Status,
        headline: str,
        notes: Sequence[str],
        reading: str,
        lines: Sequence[str] = (),
        **fields: Any,
    ) -> Answer:
        if status not in (Status.FOUND, Status.NONE):
            headline = self.say("unknown", cause=headline)
        body, last_line = "\n".join(filter(None, (headline, *lines, " ".join(notes)))), reading[:_MAX_READING_CHARS]
        return Answer(
            status=status,
            text="\n".join(filter(None, (body[: bounds.MAX_TEXT_CHARS - len(last_line) - 1], last_line))),
            headline=headline,
            notes=tuple(notes),
            reading=reading,
            language=self.say.language,
            pair=self.pair,
            **fields,
        )

    def _short_subject(self, query: Query, event: str) -> str | None:
        """Return a few words for a query on one node or key. Any other is spelled out, so that "ran" is not lost."""
        first = query.first
        is_plain = not (first.tool or first.model or first.agent or first.is_bounded or TOOL in first.key)
        is_plain = is_plain and not (first.label or first.score)
        return self.say.subject(first, event) if len(query.where) <= 1 and is_plain else None

    def _none(self, found: QueryEvidence, event: str) -> Iterator[str]:
        say, query = self.say, found.query
        units, subject = say.units(found.seen_units, query.unit), self._short_subject(query, event)
        if query.kind is Ask.NEVER:
            yield say("none_unused", turns=units, subject=subject or TOOL)
        elif subject is None:
            yield say("none_of", what=_capitalised(describe.units(say, query)), total=found.seen_units)
        else:
            yield say("none_event" if event else "none", turns=units, subject=subject)
        if query.has_an_order and query.unit is Unit.TURN:
            yield say("order_within_turns")

    def _found(self, found: QueryEvidence, event: str, never_used: list[str]) -> Iterator[str]:
        say, query, first = self.say, found.query, found.query.first
        subject, units = self._short_subject(query, event), say.units(found.seen_units, query.unit)
        if query.kind is Ask.NEVER:
            sentence = "never_ran" if first.tool else "never"
            yield say(sentence, turns=units, subject=subject or TOOL, values=say.listed(map(name, never_used), 30))
            return
        if query.measure is not Measure.MATCHES:
            amount = found.amount
            value, total, largest = map(_number, (amount.value(query.measure) or 0, amount.total, found.largest))
            yield say(f"measured_{query.measure}", n=amount.count_of, value=value, total=total, largest=largest)
        if subject is None:
            yield say("some_of", what=_capitalised(describe.units(say, query)), n=found.matches, total=found.seen_units)
        elif subject:
            yield say("found", subject=_capitalised(subject) if event else subject, matches=found.matches, turns=units)
        elif not found.chain_of:
            yield say("found_turns", turns=units)
        if query.group_by != NO_GROUP:
            groups = say.listed((f"{name(group)} {_number(value)}" for group, value in _groups(found).items()), 30)
            grouped_by = name(query.group_by.removeprefix(BY_KEY))
            yield say("groups" if groups else "no_groups", name=grouped_by, values=groups)
        named = first.value or first.tool or first.model
        names_one = len(named) == 1 and ANY not in named and not first.negated
        if found.chain_of:
            sentence = "found_chain" if query.unit is Unit.TURN else "found_chain_of_conversation"
            yield say(sentence, turn=name(found.chain_of), time=say.time(found.rows[0]["time"]))
            if found.matches > 1:
                yield say("newest_turn", turns=say.units(found.matches, query.unit))
        elif query.group_by == NO_GROUP and query.unit is Unit.TURN and not names_one:
            yield from (say.counts(key, by_value) for key, by_value in list(found.counts.items())[:_KEYS_COUNTED])

    def _calls(self, found: QueryEvidence) -> Iterator[str]:
        """Yield how all calls of each named tool or model ended, those that never ran included."""
        named = {name for condition in found.query.where for name in (*condition.tool, *condition.model)}
        rest = self.say("all_others" if named - {ANY} else "all")
        endings: defaultdict[tuple[str, str], Counter[tuple[str, str, str]]] = defaultdict(Counter)
        for (kind, status, cause, evidence, called), number in sorted(found.calls.items(), key=_rank):
            ending = status, cause, evidence if status == CallStatus.OK else ""
            endings[kind, name(called) if called in named else rest][ending] += number
        yield from (self.say.calls(kind, names, by_ending) for (kind, names), by_ending in sorted(endings.items()))

    def _remarks(self, found: QueryEvidence, names: Names, happened: bool) -> Iterator[str]:
        say, query, first = self.say, found.query, found.query.first
        if found.mixed and happened:
            yield say("mixed", turns=say.units(found.mixed, query.unit), key=name(first.key[0]))
        if happened and any(condition.key == (TOOL,) for condition in query.where):
            yield say("asked_is_not_ran")
        alike = [(key, CallStatus.FAILED.value) for key, values in names.values.items() if CallStatus.FAILED in values]
        if alike and CallStatus.FAILED in first.status and not (first.tool or first.model):
            yield say("also_a_value", pick="=".join(map(name, alike[0])))
        if happened and query.kind is Ask.WHY:
            yield say("no_cause")

    def _lines(self, found: QueryEvidence, room: int) -> list[str]:
        """Return a line for each row that fits in *room*. A chain keeps its end, and a list its beginning."""
        chain = bool(found.chain_of)
        condition, brief = None if chain else found.query.first, chain and found.query.unit is Unit.TURN
        lines = [self.say.row(row, condition, brief=brief) for row in found.rows]
        while len(lines) > 1 and sum(len(line) + 1 for line in lines) > room:
            lines.pop(0 if chain else -1)
        return lines


def _event_name(query: Query, profiles: Sequence[Profile], language: str) -> str:
    """Return what a profile's vocabulary calls the event that the query's only condition stands for, or ""."""
    for term in (term for profile in profiles for term in profile.vocabulary.terms if term.event):
        meant = Condition.model_validate({"node": term.node, "key": term.key, "value": sorted(term.values)})
        if [condition.but(value=tuple(sorted(condition.value))) for condition in query.where] == [meant]:
            return next(iter(getattr(term, language)), "")
    return ""


def _on_offer(query: Query, names: Names) -> list[tuple[str, str]]:
    first = query.first
    if ANY in first.tool:
        return [(TOOL, tool) for tool in names.on_offer.get(TOOL, ()) if tool != SEARCH_TOOL]
    if first.tool:
        return [(TOOL, tool) for tool in first.tool if query.kind is Ask.NEVER]
    offered = [(key, value) for key in first.key for value in names.on_offer.get(key, ())]
    return [(key, value) for key, value in offered if not first.value or value in first.value]


def _calls_by_name(found: QueryEvidence) -> dict[str, dict[str, int]]:
    calls: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (_, status, _, _, called), number in sorted(found.calls.items()):
        calls[called][status] += number
    return {called: dict(by_status) for called, by_status in calls.items()}


def _groups(found: QueryEvidence) -> dict[str, float]:
    """Return the measure of each group that has one: the largest first, and days in their order."""
    values = {group: amount.value(found.query.measure) for group, amount in sorted(found.groups.items())}
    known = {group: value for group, value in values.items() if value is not None}
    return known if found.query.group_by == "day" else dict(sorted(known.items(), key=lambda item: -item[1]))


def _rank(counted: tuple[Ending, int]) -> int:
    return list(CallStatus).index(CallStatus(counted[0].status))


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
