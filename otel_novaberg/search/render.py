"""From evidence to an answer: which of the outcomes it is, and what must be said beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from otel_novaberg.model.record import Pair
from otel_novaberg.search import bounds
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.evidence import Evidence
from otel_novaberg.search.query import Ask, NotUnderstood, Query
from otel_novaberg.search.quoting import name
from otel_novaberg.search.wording import Wording

_KEYS_COUNTED = 3
_MAX_HEADLINE_CHARS = 1500


@dataclass(frozen=True)
class AnswerRenderer:
    say: Wording
    pair: Pair
    now: datetime

    def not_understood(self, refusal: NotUnderstood, catalog: Catalog) -> Answer:
        say = self.say
        hints = [say("can_ask")]
        for sentence, names in (("known_nodes", catalog.nodes), ("known_keys", catalog.keys)):
            hints += [say(sentence, names=say.listed(map(name, names), 12))] if names else []
        words = refusal.words[0] if refusal.cause == "too_long" else say.words(refusal.words)
        return self._unknown(Status.NOT_UNDERSTOOD, say(refusal.cause, words=words), [" ".join(hints)], say("not_read"))

    def unavailable(self, cause: str, plan: Query | None) -> Answer:
        reading = self.say.reading(plan, self.now) if plan else ""
        return self._unknown(Status.UNAVAILABLE, self.say(cause), [], reading, plan)

    def answer(self, found: Evidence) -> Answer:
        say, plan = self.say, found.plan
        reading = say.reading(plan, self.now, found.since if found.capped else None)
        if cause := self._why_unknown(found):
            notes = [say("incomplete", lost=found.lost, cut=found.cut)] if found.lost or found.cut else []
            return self._unknown(Status.NOT_RECORDED, cause, notes, reading, plan)
        counts = _counts_by_key(found)
        never_used = [value for key, value in plan.on_offer if value not in counts.get(key, ())]
        if plan.subject.picks or plan.subject.words or plan.subject.negated:
            never_used = []
        happened = bool(never_used) if plan.ask is Ask.NEVER else found.tally.matches > 0
        headline = " ".join(self._found(found, counts, never_used)) if happened else self._none(found)
        headline = headline if len(headline) <= _MAX_HEADLINE_CHARS else headline[: _MAX_HEADLINE_CHARS - 1] + "…"
        gaps = list(self._gaps(found))
        notes = gaps + ([say("no_cause")] if happened and plan.ask is Ask.WHY else [])
        rows = found.rows if happened else []
        lines = (
            self._lines(found, bounds.MAX_TEXT_CHARS - len(headline + reading + " ".join(notes)) - 100) if rows else []
        )
        rows = rows[len(rows) - len(lines) :] if found.chain_of else rows[: len(lines)]
        if happened and len(rows) < found.tally.total_rows:
            notes.insert(0, say("shown", shown=len(rows), total=found.tally.total_rows))
        return Answer(
            status=Status.FOUND if happened else Status.NONE,
            text=_text(headline, lines, notes, reading),
            rows=rows,
            headline=headline,
            notes=tuple(notes),
            reading=reading,
            language=say.language,
            turns=found.tally.seen_turns,
            matches=found.tally.matches,
            total_rows=found.tally.total_rows,
            counts=counts,
            never_used=tuple(never_used),
            since=found.since,
            until=found.until and min(found.until, max(self.now, found.since or self.now)),
            complete=not gaps,
            pair=self.pair,
            plan=plan,
        )

    def _unknown(
        self, status: Status, cause: str, notes: Sequence[str], reading: str, plan: Query | None = None
    ) -> Answer:
        headline = self.say("unknown", cause=cause)
        return Answer(
            status=status,
            text=_text(headline, [], notes, reading),
            headline=headline,
            notes=tuple(notes),
            reading=reading,
            language=self.say.language,
            pair=self.pair,
            plan=plan,
        )

    def _why_unknown(self, found: Evidence) -> str | None:
        """Return why the log cannot tell, if it cannot."""
        say, plan, subject = self.say, found.plan, found.plan.subject
        turns, words, until = say.turns(found.tally.turns), say.words(subject.words), found.until or plan.period.until
        if not found.tally.seen_turns:
            if until and until <= found.expired_before:
                return say("expired", time=say.time(found.expired_before))
            if found.first is None:
                return say("empty_log")
            if plan.period.until and plan.period.until <= found.first:
                return say("before_log", time=say.time(found.first))
            if not found.tally.turns:
                return say("no_such_turn" if plan.period.turn_id else "no_turns")
            if subject.names_a_decision:
                return say("silent", turns=turns, subject=say.subject(subject, exactly=True))
        if found.chain_of and not found.rows:
            return say("no_decisions")
        if plan.ask is Ask.NEVER and not plan.on_offer:
            return say("no_offer")
        if found.tally.matches:
            return None
        if plan.tentative:
            return say("no_mention", turns=turns, words=words)
        if not subject.names_a_decision:
            return say("no_decisions")
        is_a_node = not (subject.keys or subject.outcomes)
        if subject.words and found.tally.unexplained_rows and not (is_a_node and found.tally.explained_rows):
            return say("no_text", words=words)
        return say("gaps") if found.lost or (found.cut and subject.words) else None

    def _none(self, found: Evidence) -> str:
        subject = found.plan.subject
        sentence = "none_event" if subject.label and not subject.negated else "none"
        sentence = "none_unused" if found.plan.ask is Ask.NEVER else sentence
        return self.say(sentence, turns=self.say.turns(found.tally.seen_turns), subject=self.say.subject(subject))

    def _found(self, found: Evidence, counts: dict[str, dict[str, int]], never_used: list[str]) -> Iterator[str]:
        say, plan = self.say, found.plan
        subject, turns = say.subject(plan.subject), say.turns(found.tally.seen_turns)
        if plan.ask is Ask.NEVER:
            yield say("never", turns=turns, subject=subject, values=say.listed(map(name, never_used), 30))
            return
        if subject:
            yield say(
                "found",
                subject=subject[0].upper() + subject[1:] if plan.subject.label else subject,
                matches=found.tally.matches,
                turns=turns,
            )
        elif not found.chain_of:
            yield say("found_turns", turns=turns)
        if found.chain_of:
            yield say("found_chain", turn=name(found.chain_of), time=say.time(found.rows[0]["time"]))
            if found.tally.matches > 1:
                yield say("newest_turn", turns=say.turns(found.tally.matches))
            return
        if plan.ask in (Ask.MOST, Ask.LEAST) and len(counts) == 1:
            (by_value,) = counts.values()
            extreme = (max if plan.ask is Ask.MOST else min)(by_value.values())
            values = say.listed((name(value) for value, number in by_value.items() if number == extreme), 5)
            yield say(plan.ask, values=f"{values} ({say.turns(extreme)})")
        if len(plan.subject.picks) != 1 or plan.subject.negated:
            yield from (say.counts(key, by_value) for key, by_value in list(counts.items())[:_KEYS_COUNTED])
        if plan.ask is Ask.LEAST and never_used:
            yield say("never", turns=turns, subject=subject, values=say.listed(map(name, never_used)))
        if plan.ask is Ask.COURSE and len(counts) == 1 and len(found.tally.by_day) > 1:
            yield say.by_day(found.tally.by_day)

    def _gaps(self, found: Evidence) -> Iterator[str]:
        say, period, subject = self.say, found.plan.period, found.plan.subject
        if period.since and found.first and period.since < found.first and not period.vague:
            yield say("overlap", time=say.time(found.first))
        if (period.since or found.since or self.now) < found.expired_before:
            yield say("expired", time=say.time(found.expired_before))
        if found.capped and found.since:
            yield say("capped", time=say.time(found.since))
        if len(found.turn_ids) < period.last_turns:
            yield say("fewer_turns", turns=say.turns(len(found.turn_ids)), asked=period.last_turns)
        if (blind := found.tally.turns - found.tally.seen_turns) and subject.names_a_decision:
            one_node = len(subject.nodes) == 1 and not subject.keys and subject.witness != "*"
            node = name(subject.nodes[0]) if one_node else ""
            yield say("did_not_run" if one_node else "partly", n=blind, turns=say.turns(found.tally.turns), node=node)
        if found.lost or found.cut:
            yield say("incomplete", lost=found.lost, cut=found.cut)

    def _lines(self, found: Evidence, room: int) -> list[str]:
        """A line for each row, as far as there is *room*. A chain keeps its end, and a list its beginning."""
        chain = bool(found.chain_of)
        subject = None if chain else found.plan.subject
        lines = [self.say.row(row, subject, brief=chain) for row in found.rows]
        while len(lines) > 1 and sum(len(line) + 1 for line in lines) > room:
            lines.pop(0 if chain else -1)
        return lines


def _counts_by_key(found: Evidence) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for (key, value), turns in found.tally.counts.most_common():
        counts.setdefault(key, {})[value] = turns
    return counts


def _text(headline: str, lines: Sequence[str], notes: Sequence[str], reading: str) -> str:
    return "\n".join(filter(None, (headline, *lines, " ".join(notes), reading)))[: bounds.MAX_TEXT_CHARS]
