"""Counts and measures the turns or conversations that meet a query, and notes the rows that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nlargest
from typing import NamedTuple
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import Kind, Pair
from otel_novaberg.search.bounds import MAX_ROWS
from otel_novaberg.search.candidates import SearchedTurn
from otel_novaberg.search.matching import ConditionResult, Hit, Matcher, matching_values
from otel_novaberg.search.query import Measure, Pick, Unit
from otel_novaberg.store.connection import Row

_MEANS = (Measure.DURATION, Measure.CONFIDENCE)


class RowRef(NamedTuple):
    """Names a stored row. References sort by time."""

    time_us: int
    span_id: int
    turn_id: str

    @classmethod
    def of(cls, row: Row) -> "RowRef":
        return cls(row["time_us"], row["span_id"], row["turn_id"])


class Match(NamedTuple):
    """A unit that meets the query. Matches sort by the time of their newest row."""

    time_us: int
    owner: Pair | None
    turn_ids: Sequence[str]


@dataclass(slots=True)
class Amount:
    """The measure of some rows or turns. Those that lack it are only counted."""

    total: float = 0
    count: int = 0
    largest: float = 0
    lacking: int = 0

    def add(self, amount: float | None, times: int = 1) -> None:
        if amount is None:
            self.lacking += times
        else:
            self.total, self.count = self.total + amount * times, self.count + times
            self.largest = max(self.largest, amount)

    def value(self, measure: Measure) -> float | None:
        if measure in _MEANS:
            return self.total / self.count if self.count else None
        return None if self.lacking and not self.count else int(self.total)


@dataclass(kw_only=True)
class Tally:
    units: int = 0
    seen_units: int = 0  # those in which the log could tell
    matches: int = 0
    mixed: int = 0  # of the matches: those in which the first condition's key also had another value
    without_conversation: int = 0  # turns
    doubts: Counter[str] = field(default_factory=Counter)  # the units that a doubt kept from being seen
    amount: Amount = field(default_factory=Amount)
    groups: defaultdict[str, Amount] = field(default_factory=lambda: defaultdict(Amount))
    # All calls that the conditions are about, by kind, name, status and the cause of one that never ran.
    calls: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    total_rows: int = 0
    explained_rows: int = 0
    unexplained_rows: int = 0
    by_day: defaultdict[str, Counter[Pick]] = field(default_factory=lambda: defaultdict(Counter))
    newest: list[RowRef] = field(default_factory=list)
    oldest: RowRef | None = None
    examples: dict[Pick, RowRef] = field(default_factory=dict)  # the newest row with each value
    newest_match: Match | None = None
    near_misses: list[RowRef] = field(default_factory=list)  # the newest calls that do not meet their condition

    @property
    def counts(self) -> Counter[Pick]:
        total: Counter[Pick] = Counter()
        for day in sorted(self.by_day):
            total.update(dict(sorted(self.by_day[day].items())))
        return total


def tally(matcher: Matcher, parts: Iterable[list[SearchedTurn]], zone: ZoneInfo) -> Tally:
    counter = _Counter(matcher, zone)
    for turns in parts:
        for unit in counter.units_of(turns):
            counter.add(unit)
    return counter.tally


class _Counter:
    def __init__(self, matcher: Matcher, zone: ZoneInfo) -> None:
        self.tally = Tally()
        self._matcher, self._query, self._plan, self._zone = matcher, matcher.query, matcher.plan, zone

    def units_of(self, turns: list[SearchedTurn]) -> Iterable[list[SearchedTurn]]:
        if self._query.unit is Unit.TURN:
            return ([turn] for turn in turns)
        conversations = defaultdict(list)
        for turn in sorted(turns, key=lambda turn: turn.began_us):
            if turn.conversation:
                conversations[turn.owner, turn.conversation].append(turn)
            else:
                self.tally.without_conversation += turn.verdict.conversation
        return conversations.values()

    def add(self, unit: list[SearchedTurn]) -> None:
        """Judge one unit, and count it as often as it stands for."""
        tally, times, found = self.tally, unit[0].turns, self._matcher.results(unit)
        verdict = self._matcher.verdict(found)
        doubt = next((finding.doubt for finding in found if finding.doubt), "")
        tally.units += times * (verdict is not None or bool(doubt) or any(map(self._matcher.is_due, unit)))
        tally.seen_units += times * (verdict is not None)
        if doubt and (verdict is None or self._plan.conditions[self._plan.measured].tool):
            tally.doubts[doubt] += times
        self._note_calls(found[: len(self._query.where)])
        if self._query.first.word or verdict:
            for hit in (*found[0].hits, *(found[0].others if self._query.first.word else ())):
                if not self._query.first.value or matching_values(hit, self._query.first).picks:
                    tally.explained_rows += hit.row["has_reason"]
                    tally.unexplained_rows += not hit.row["has_reason"]
        if verdict:
            tally.matches += times
            self._note_rows(unit, found)
            self._measure(unit, found)

    def _note_calls(self, found: Sequence[ConditionResult]) -> None:
        calls: dict[int, Row] = {}
        misses = []
        for condition, finding in zip(self._query.where, found, strict=True):
            if condition.tool or condition.model:
                others = [hit for hit in finding.others if condition.tool or hit.row["step"] in condition.model]
                calls |= {hit.row["span_id"]: hit.row for hit in (*finding.hits, *others)}
                misses += [RowRef.of(hit.row) for hit in others]
        self.tally.calls.update((row["kind"], row["step"], row["call_status"], row["cause"]) for row in calls.values())
        self.tally.near_misses = nlargest(MAX_ROWS, {*self.tally.near_misses, *misses})

    def _note_rows(self, unit: list[SearchedTurn], found: Sequence[ConditionResult]) -> None:
        tally, first = self.tally, self._query.first
        shown = [finding.hits or finding.others for finding in found[: len(self._query.where) or 1]]
        if not (refs := {RowRef.of(hit.row) for hits in shown for hit in hits}):
            return
        tally.total_rows += len(refs)
        tally.newest = nlargest(MAX_ROWS, (*tally.newest, *refs))
        tally.oldest = min(refs) if tally.oldest is None else min(tally.oldest, *refs)
        match = Match(max(refs).time_us, unit[0].owner, [turn.turn_id for turn in unit])
        tally.newest_match = max(tally.newest_match or match, match)
        if first.value and not first.negated:
            values = {value for hit in (*found[0].hits, *found[0].others) for _, value in hit.picks}
            tally.mixed += bool(values - set(first.value))
        picks = set()
        for hit in shown[0]:
            for pick in (hit if first.negated else matching_values(hit, first)).picks:
                picks.add(pick)
                tally.examples[pick] = max(tally.examples.get(pick, ref := RowRef.of(hit.row)), ref)
        if picks:
            tally.by_day[self._day(shown[0][0].row["time_us"])].update(picks)

    def _measure(self, unit: list[SearchedTurn], found: Sequence[ConditionResult]) -> None:
        measure, plan, times = self._query.measure, self._plan, unit[0].turns
        hits = [matching_values(hit, plan.conditions[plan.measured]) for hit in found[plan.measured].hits]
        keyed = [] if plan.grouping_key is None else found[plan.grouping_key].hits
        by_key = list(dict.fromkeys(value for hit in keyed for _, value in hit.picks))
        turns = [turn for turn in unit if turn.verdict.conversation] if plan.whole_turns else []
        items: list[tuple[float | None, Iterable[str]]]
        if measure is Measure.MATCHES:
            days = [self._day(turn.began_us) for turn in turns if self._query.group_by == "day"]
            items = [(1, by_key or days or {group for hit in hits for group in self._groups(hit)})]
        elif measure is Measure.DURATION and plan.whole_turns:
            by_day = self._query.group_by == "day"
            items = [
                ((turn.ended_us - turn.began_us) / 1000 or None, [self._day(turn.began_us)] if by_day else by_key)
                for turn in turns
            ]
        else:
            items = [(hit.row.get("amount", 1), by_key or set(self._groups(hit))) for hit in hits]
        for amount, groups in items:
            self.tally.amount.add(amount, times)
            for group in set(groups):
                self.tally.groups[group].add(amount, times)

    def _groups(self, hit: Hit) -> Iterator[str]:
        """Yield the groups of a row. One that has no such name, as a call by an unnamed agent, is in none."""
        row, group_by = hit.row, self._query.group_by
        is_a_call = row["kind"] in (Kind.TOOL, Kind.MODEL)
        if group_by == "side":
            yield from hit.sides or [row["side"]]
        elif group_by == "day":
            yield self._day(row["time_us"])
        elif group_by == "status":
            yield from filter(None, [row["call_status"] if is_a_call else row["outcome"]])
        elif group_by in ("agent", "node"):
            yield from filter(None, [row[group_by]])
        elif group_by == row["kind"] and row["step"]:
            yield row["step"]

    def _day(self, time_us: int) -> str:
        return datetime.fromtimestamp(time_us // 10**6, self._zone).date().isoformat()
