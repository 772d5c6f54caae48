"""From evidence to an answer: which of the outcomes it is, and what must be said beside it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import TOOL, CallStatus, Pair
from otel_novaberg.search import bounds, describe, gaps
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.evidence import Evidence
from otel_novaberg.search.query import BY_KEY, Ask, Measure, NotUnderstood, Query, Unit
from otel_novaberg.search.quoting import name, quoted
from otel_novaberg.search.tally import Amount
from otel_novaberg.search.wording import Wording
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import shortened
from otel_novaberg.turns.conditions import ANY

_KEYS_COUNTED = 3
_MAX_HEADLINE_CHARS = 1500


def refusal_text(refusal: NotUnderstood, language: str) -> str:
    say = Wording(language, ZoneInfo("UTC"))
    words = refusal.words[0] if refusal.cause == "too_long" else say.words(refusal.words)
    text = say(refusal.cause, words=words, detail=refusal.detail[:300])
    return f"{text} {say('nearest', names=say.listed(map(name, refusal.nearest)))}" if refusal.nearest else text


@dataclass(frozen=True)
class AnswerRenderer:
    say: Wording
    pair: Pair | None
    now: datetime

    def not_understood(self, refusal: NotUnderstood, catalog: Catalog) -> Answer:
        say = self.say
        hints = [*([say("empty_log")] if catalog.lacks_rows and self.pair else []), say("can_ask")]
        for sentence, names in (
            ("known_tools", catalog.tools),
            ("known_nodes", catalog.nodes),
            ("known_keys", catalog.keys),
        ):
            hints += [say(sentence, names=say.listed(map(name, names), 12))] if names else []
        return self._answer(
            Status.NOT_UNDERSTOOD, refusal_text(refusal, say.language), [" ".join(hints)], say("not_read")
        )

    def unavailable(self, cause: str, query: Query | None) -> Answer:
        reading = describe.reading(self.say, query, self.now) if query else ""
        return self._answer(Status.UNAVAILABLE, self.say(cause), [], reading, query=query)

    def intentions(self, query: Query, rules: Sequence[Row]) -> Answer:
        say, shown = self.say, list(rules[: bounds.MAX_ROWS])
        return self._answer(
            Status.FOUND if rules else Status.NONE,
            say("intentions", n=len(rules)) if rules else say("no_intentions"),
            [say("shown", shown=len(shown), total=len(rules))] if len(shown) < len(rules) else [],
            describe.reading(say, query, self.now),
            [f"- {quoted(rule['text'], 200)}; {say('reason')} {quoted(rule['reason'], 140)}" for rule in shown],
            query=query,
            rows=shown,
            value=len(rules),
            matches=len(rules),
            total_rows=len(rules),
            complete=True,
        )

    def answer(self, found: Evidence, catalog: Catalog) -> Answer:
        say, query, tally = self.say, found.query, found.tally
        reading = describe.reading(say, query, self.now, found.since if found.capped else None)
        counts, on_offer, calls = _counts_by_key(found), _on_offer(query, catalog), _calls_by_name(found)
        if cause := gaps.why_unknown(say, found, catalog, bool(on_offer)):
            notes = [
                *self._calls(found),
                *([say("incomplete", lost=found.lost, cut=found.cut)] if found.lost or found.cut else []),
            ]
            return self._answer(Status.NOT_RECORDED, cause, notes, reading, query=query, calls=calls)
        is_narrowed = query.first.word or query.first.negated or (query.first.value and query.ask is not Ask.NEVER)
        never_used = [] if is_narrowed else [value for key, value in on_offer if value not in counts.get(key, ())]
        happened = bool(never_used) if query.ask is Ask.NEVER else tally.matches > 0
        sentences = [*(self._found(found, counts, never_used) if happened else self._none(found)), *self._calls(found)]
        headline = shortened(" ".join(sentences), _MAX_HEADLINE_CHARS)
        missing = list(gaps.gaps(say, found, self.now))
        notes = [*missing, *self._remarks(found, catalog, happened)]
        rows = found.rows if happened else []
        # A "no" about a tool shows the calls that ended otherwise, but they are not among the answer's rows.
        shows = bool(found.rows) and (happened or query.ask is not Ask.NEVER)
        lines = (
            self._lines(found, bounds.MAX_TEXT_CHARS - len(headline + reading + " ".join(notes)) - 100) if shows else []
        )
        rows = rows[len(rows) - len(lines) :] if found.chain_of else rows[: len(lines)]
        if happened and len(rows) < tally.total_rows:
            notes.insert(0, say("shown", shown=len(rows), total=tally.total_rows))
        return self._answer(
            Status.FOUND if happened else Status.NONE,
            headline,
            notes,
            reading,
            lines,
            query=query,
            rows=rows,
            turns=tally.seen_units,
            matches=tally.matches,
            value=tally.amount.value(query.measure),
            groups=_groups(found),
            calls=calls,
            total_rows=tally.total_rows,
            counts=counts,
            never_used=tuple(never_used),
            since=found.since,
            until=found.until and min(found.until, max(self.now, found.since or self.now)),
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
        text = "\n".join(filter(None, (headline, *lines, " ".join(notes))))[
            : bounds.MAX_TEXT_CHARS - len(reading[:1000]) - 1
        ]
        return Answer(
            status=status,
            text="\n".join(filter(None, (text, reading[:1000]))),
            headline=headline,
            notes=tuple(notes),
            reading=reading,
            language=self.say.language,
            pair=self.pair,
            **fields,
        )

    def _short_subject(self, query: Query) -> str | None:
        """Return a few words for a query on one node or key. Any other is spelled out, so that "ran" is not lost."""
        first, label = query.first, query.reading.label if query.reading else ""
        is_plain = not (first.tool or first.model or first.agent or first.is_bounded or TOOL in first.key)
        return self.say.subject(first, label) if len(query.where) <= 1 and is_plain else None

    def _none(self, found: Evidence) -> Iterator[str]:
        say, query = self.say, found.query
        units, subject = say.units(found.tally.seen_units, query.unit), self._short_subject(query)
        if query.ask is Ask.NEVER:
            yield say("none_unused", turns=units, subject=subject or TOOL)
        elif subject is None:
            yield say("none_of", what=_capitalised(describe.units(say, query)), total=found.tally.seen_units)
        else:
            is_an_event = query.reading and query.reading.label and not query.first.negated
            yield say("none_event" if is_an_event else "none", turns=units, subject=subject)
        if found.order_holds_in:
            yield say("order_across_turns", n=say.units(found.order_holds_in, Unit.CONVERSATION))

    def _found(self, found: Evidence, counts: dict[str, dict[str, int]], never_used: list[str]) -> Iterator[str]:
        say, query, tally, first = self.say, found.query, found.tally, found.query.first
        subject, units = self._short_subject(query), say.units(tally.seen_units, query.unit)
        if query.ask is Ask.NEVER:
            sentence = "never_ran" if first.tool else "never"
            yield say(sentence, turns=units, subject=subject or TOOL, values=say.listed(map(name, never_used), 30))
            return
        if query.measure is not Measure.MATCHES:
            yield self._measured(query.measure, tally.amount)
        if subject is None:
            yield say("some_of", what=_capitalised(describe.units(say, query)), n=tally.matches, total=tally.seen_units)
        elif subject:
            has_a_label = query.reading and query.reading.label
            yield say(
                "found", subject=_capitalised(subject) if has_a_label else subject, matches=tally.matches, turns=units
            )
        elif not found.chain_of:
            yield say("found_turns", turns=units)
        if query.group_by:
            groups = say.listed((f"{name(group)} {_number(value)}" for group, value in _groups(found).items()), 30)
            yield say(
                "groups" if groups else "no_groups", name=name(query.group_by.removeprefix(BY_KEY)), values=groups
            )
        if found.chain_of:
            sentence = "found_chain" if query.unit is Unit.TURN else "found_chain_of_conversation"
            yield say(sentence, turn=name(found.chain_of), time=say.time(found.rows[0]["time"]))
            if tally.matches > 1:
                yield say("newest_turn", turns=say.units(tally.matches, query.unit))
        elif not query.group_by and query.unit is Unit.TURN:
            yield from self._values(found, counts, never_used, subject or TOOL)

    def _values(
        self, found: Evidence, counts: dict[str, dict[str, int]], never_used: list[str], subject: str
    ) -> Iterator[str]:
        say, query, first = self.say, found.query, found.query.first
        if query.ask in (Ask.MOST, Ask.LEAST) and len(counts) == 1:
            (by_value,) = counts.values()
            extreme = (max if query.ask is Ask.MOST else min)(by_value.values())
            values = say.listed((name(value) for value, number in by_value.items() if number == extreme), 5)
            yield say(query.ask, values=f"{values} ({say.turns(extreme)})")
        named = first.value or first.tool or first.model
        if len(named) != 1 or ANY in named or (first.negated and first.value):
            yield from (say.counts(key, by_value) for key, by_value in list(counts.items())[:_KEYS_COUNTED])
        if query.ask is Ask.LEAST and never_used:
            yield say(
                "never",
                turns=say.turns(found.tally.seen_units),
                subject=subject,
                values=say.listed(map(name, never_used)),
            )
        if query.ask is Ask.COURSE and len(counts) == 1 and len(found.tally.by_day) > 1:
            yield say.by_day(found.tally.by_day)

    def _measured(self, measure: Measure, amount: Amount) -> str:
        value, total, largest = (
            _number(number) for number in (amount.value(measure) or 0, amount.total, amount.largest)
        )
        return self.say(f"measured_{measure}", value=value, n=amount.count, total=total, largest=largest)

    def _calls(self, found: Evidence) -> Iterator[str]:
        """Yield how all calls of each named tool or model ended, those that never ran included."""
        named = {name for condition in found.query.where for name in (*condition.tool, *condition.model)}
        rest = self.say("all_others" if named - {ANY} else "all")
        endings: defaultdict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
        for (kind, called, status, cause), number in sorted(
            found.tally.calls.items(), key=lambda item: _rank(item[0][2])
        ):
            endings[kind, name(called) if called in named else rest][status, cause] += number
        yield from (self.say.calls(kind, names, by_ending) for (kind, names), by_ending in sorted(endings.items()))

    def _remarks(self, found: Evidence, catalog: Catalog, happened: bool) -> Iterator[str]:
        say, query, first = self.say, found.query, found.query.first
        if found.tally.mixed and happened:
            yield say("mixed", turns=say.units(found.tally.mixed, query.unit), key=name(first.key[0]))
        if happened and any(condition.key == (TOOL,) for condition in query.where):
            yield say("asked_is_not_ran")
        alike = [pick for pick in catalog.picks if pick[1] == CallStatus.FAILED]
        if alike and CallStatus.FAILED in first.status and not (first.tool or first.model):
            yield say("also_a_value", pick="=".join(map(name, alike[0])))
        if happened and query.ask is Ask.WHY:
            yield say("no_cause")

    def _lines(self, found: Evidence, room: int) -> list[str]:
        """A line for each row, as far as there is *room*. A chain keeps its end, and a list its beginning."""
        chain = bool(found.chain_of)
        condition, brief = None if chain else found.query.first, chain and found.query.unit is Unit.TURN
        lines = [self.say.row(row, condition, brief=brief) for row in found.rows]
        while len(lines) > 1 and sum(len(line) + 1 for line in lines) > room:
            lines.pop(0 if chain else -1)
        return lines


def _on_offer(query: Query, catalog: Catalog) -> list[tuple[str, str]]:
    first = query.first
    if first.tool:
        offered = [tool for key, tool in catalog.on_offer if key == TOOL and tool != bounds.TOOL_NAME]
        return [
            (TOOL, tool) for tool in (offered if ANY in first.tool else first.tool if query.ask is Ask.NEVER else ())
        ]
    return [
        (key, value)
        for key, value in catalog.on_offer
        if key in first.key and (not first.value or value in first.value)
    ]


def _counts_by_key(found: Evidence) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for (key, value), turns in found.tally.counts.most_common():
        counts.setdefault(key, {})[value] = turns
    return counts


def _calls_by_name(found: Evidence) -> dict[str, dict[str, int]]:
    calls: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (_, called, status, _), number in sorted(found.tally.calls.items()):
        calls[called][status] += number
    return {called: dict(by_status) for called, by_status in calls.items()}


def _groups(found: Evidence) -> dict[str, float]:
    """Return the measure of each group that has one: the largest first, and days in their order."""
    values = {group: amount.value(found.query.measure) for group, amount in sorted(found.tally.groups.items())}
    known = {group: value for group, value in values.items() if value is not None}
    return known if found.query.group_by == "day" else dict(sorted(known.items(), key=lambda item: -item[1]))


def _rank(status: str) -> int:
    return list(CallStatus).index(CallStatus(status))


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
