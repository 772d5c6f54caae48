"""Runs a plan: the named queries, for one pair, within the bounds."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import TOOL, Pair, Side
from otel_novaberg.search import bounds
from otel_novaberg.search.language.calendar_words import midnight
from otel_novaberg.search.language.spelling import pattern_for
from otel_novaberg.search.query import Ask, Period, Pick, Query
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.times import END_OF_TIME, EPOCH

_TICK = timedelta(microseconds=1)
_CLOCK_SKEW = timedelta(minutes=5)  # another machine's rows may be ahead of our "now"


@dataclass(kw_only=True)
class Evidence:
    """What the log holds on a plan. With no *since*, it has no turn to look at."""

    plan: Query
    first: datetime | None = None  # the pair's first record
    expired_before: datetime = EPOCH
    since: datetime | None = None
    until: datetime | None = None
    capped: bool = False  # the search began later than was asked
    turn_ids: Sequence[str] = ()
    turns: int = 0
    seen_turns: int = 0  # those in which the log could tell
    matches: int = 0
    total_rows: int = 0
    explained_rows: int = 0
    unexplained_rows: int = 0
    by_day: dict[str, Counter[Pick]] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    chain_of: str = ""  # the turn whose decisions the rows are
    lost: int = 0
    cut: int = 0

    @property
    def counts(self) -> Counter[Pick]:
        return sum(self.by_day.values(), Counter[Pick]())


@dataclass(frozen=True, kw_only=True)
class PairLog:
    """One pair's part of the store. Every query gets the pair from here."""

    store: Store
    pair: Pair
    zone: ZoneInfo
    now: datetime
    running: str  # the id of the turn that asks
    deadline: float

    def query(self, name: str, **parameters: object) -> list[Row]:
        return self.store.query(
            f"search_{name}",
            settings=bounds.settings_within(self.deadline - time.monotonic()),
            user=self.pair.user_id,
            character=self.pair.character_id,
            **parameters,
        )

    def recorded_names(self) -> list[Row]:
        return self.query("catalog", since=EPOCH, until=END_OF_TIME)

    def evidence(self, plan: Query) -> Evidence:
        found = self._scope(plan)
        if found.since is None:
            return found
        losses = self.query("losses", since=found.since, until=found.until)[0]
        found.lost, found.cut = losses["lost"], losses["cut"]
        summary = self._summary(found)
        if not summary["seen_turns"] and plan.either_side:
            other = replace(found, plan=replace(plan, subject=replace(plan.subject, side=Side.USER)))
            if (of_user := self._summary(other))["seen_turns"]:
                found, summary = other, of_user
        for name in ("turns", "seen_turns", "matches", "total_rows", "explained_rows", "unexplained_rows"):
            setattr(found, name, summary[name])
        for day_and_pick, turns in sorted(summary["by_day"].items()):
            key, value = json.loads(day_and_pick[10:])
            found.by_day.setdefault(day_and_pick[:10], Counter())[key, value] = turns
        self._add_rows(found, summary)
        return found

    def _scope(self, plan: Query) -> Evidence:
        """Turn the period into times, and into turn ids where it counts turns."""
        period = plan.period
        until = period.until or self.now + _CLOCK_SKEW
        extent = self.query("extent", until=until)[0]
        found = Evidence(plan=plan, first=extent["first"], expired_before=extent["expired_before"] or EPOCH)
        if found.first is None or until <= found.first:
            return found
        wanted = max(period.since or EPOCH, found.first - _CLOCK_SKEW)
        floor = min(until, extent["last"] or until) - bounds.MAX_PERIOD
        if not (period.since or period.until or period.whole_log) or period.last_turns:
            floor = max(floor, midnight((extent["newest_since"] or floor).astimezone(self.zone)))
        since = max(wanted, floor).astimezone(UTC)
        if not (period.turn_id or period.last_turns):
            return replace(found, since=since, until=until, capped=since > max(wanted, found.first))
        if not (turns := self._turns(period, since, until)):
            return found
        return replace(
            found,
            since=min(turn["time"] for turn in turns),
            until=max(turn["ended"] for turn in turns) + _TICK,
            turn_ids=[turn["turn_id"] for turn in turns],
        )

    def _turns(self, period: Period, since: datetime, until: datetime) -> list[Row]:
        if period.turn_id:
            return self.query("turn", turn=period.turn_id)
        turns = min(period.last_turns, bounds.MAX_TURNS)
        return self.query(
            "last_turns", since=since, until=until, running=self.running, turns=turns, skipped=period.skipped_turns
        )

    def _summary(self, found: Evidence) -> Row:
        plan, subject = found.plan, found.plan.subject
        watchers = [] if subject.witness == "*" else [*subject.nodes, *filter(None, [subject.witness])]
        return self.query(
            "summary",
            since=found.since,
            until=found.until,
            turns=list(found.turn_ids),
            running=self.running,
            tool=bounds.TOOL_NAME,
            zone=self.zone.key,
            nodes=list(subject.nodes),
            keys=list(subject.keys),
            pick_keys=[key for key, _ in subject.picks],
            pick_values=[value for _, value in subject.picks],
            outcomes=list(subject.outcomes),
            words=[pattern_for(word, plan.language) for word in subject.words],
            side=str(subject.side or ""),
            negated=subject.negated,
            per_turn=plan.per_turn,
            ranks=bool(subject.nodes) and plan.ask in (Ask.MOST, Ask.LEAST, Ask.COURSE),
            # A node that calls no tool, or was not needed, has no key to say so.
            by_presence=not subject.keys
            or bool(subject.witness)
            or (subject.keys == (TOOL,) and subject.side is Side.AGENT),
            watchers=watchers,
            rows=bounds.MAX_ROWS,
        )[0]

    def _add_rows(self, found: Evidence, summary: Row) -> None:
        plan, refs = found.plan, summary["newest"]
        if plan.ask in (Ask.MOST, Ask.LEAST, Ask.NEVER) and summary["examples"]:
            examples = {tuple(json.loads(pick)): ref for pick, ref in summary["examples"].items()}
            ranked = [examples[pick] for pick, _ in found.counts.most_common()]
            refs = list(dict.fromkeys(ranked[::-1] if plan.ask is Ask.LEAST else ranked))[: bounds.MAX_ROWS]
        elif plan.ask in (Ask.LATEST, Ask.FIRST):
            refs = refs[:1] if plan.ask is Ask.LATEST else summary["oldest"]
        elif plan.ask is Ask.COURSE:
            refs = refs[::-1]
        elif plan.ask is Ask.WHY and refs and _wants_the_chain(found):
            found.chain_of = summary["newest_turn"]
            refs = self.query("chain", turn=found.chain_of, since=found.since, until=found.until)[0]["refs"]
            found.total_rows = len(refs)
            refs = refs[-bounds.MAX_CHAIN_ROWS :]
        if not refs:
            return
        around = ""
        if plan.subject.words:
            around = f"(?is)(.{{0,60}}(?:{pattern_for(plan.subject.words[0], plan.language)}).{{0,60}})"
        rows = {
            row.pop("ref"): row for row in self.query("rows", refs=refs, around=around, chars=bounds.MAX_REASON_CHARS)
        }
        found.rows = [_presentable(rows[ref]) for ref in refs if ref in rows]


def _wants_the_chain(found: Evidence) -> bool:
    """A value without a reason of its own can only be explained by the decisions around it."""
    subject = found.plan.subject
    if subject.picks:
        return not found.explained_rows and subject.side is Side.AGENT
    return not (subject.names_a_decision or subject.words)


def _presentable(row: Row) -> Row:
    row["node"] = row["node"] or row["frame"]
    del row["frame"]
    if tool := row.pop("tool"):
        row["choice"][TOOL] = tool
    if row["reason"] and len(row["reason"]) > bounds.MAX_REASON_CHARS:
        row["reason"] = row["reason"][: bounds.MAX_REASON_CHARS - 1] + "…"
    return row
