"""Runs a query against one pair's log, within the bounds, and gathers the evidence for its answer."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import FRAMES, Kind, Outcome, Pair, Side, readable_by
from otel_novaberg.search import bounds
from otel_novaberg.search.candidates import Plan, SearchedTurn, searched_turns
from otel_novaberg.search.catalog import Catalog
from otel_novaberg.search.language.calendar_words import midnight
from otel_novaberg.search.language.spelling import pattern_for
from otel_novaberg.search.matching import Matcher
from otel_novaberg.search.query import Ask, Measure, Period, Query, Scope, Unit
from otel_novaberg.search.tally import RowRef, Tally, tally
from otel_novaberg.store.connection import QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.formatting import shortened
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.conditions import ANY, Condition
from otel_novaberg.turns.reader import StoredTurn, StoreState, TurnReader

_TICK = timedelta(microseconds=1)
_CLOCK_SKEW = timedelta(minutes=5)  # another machine's rows may be ahead of our "now"


class Asker(NamedTuple):
    """The turn that asks, if one is running."""

    turn_id: str = ""
    conversation_id: str = ""


@dataclass(kw_only=True)
class Evidence:
    """What the log holds on a query. With no *since*, it has no turn to look at."""

    query: Query
    first: datetime | None = None  # the pair's first record, or any that lies before the period
    expired_before: datetime = EPOCH
    since: datetime | None = None
    until: datetime | None = None
    capped: bool = False  # the search began later than was asked
    turn_ids: Sequence[str] = ()
    conversation_id: str = ""  # that the scope names
    order_holds_in: int = 0  # conversations, where the order of the conditions holds in no single turn
    tally: Tally = field(default_factory=Tally)
    rows: list[Row] = field(default_factory=list)
    chain_of: str = ""  # the turn whose decisions the rows are
    lost: int = 0
    cut: int = 0


class PairLog:
    """One pair's part of the store, for one search. Every statement gets the pair from here.

    *deadline* is a time of `time.monotonic`. With None as its pair, it is the operator's search of all users.
    """

    def __init__(
        self,
        store: Store,
        profile: Profile,
        pair: Pair | None,
        now: datetime,
        zone: ZoneInfo,
        asker: Asker,
        deadline: float,
    ) -> None:
        self.deadline = deadline
        self._store, self._profile, self._pair, self._now, self._zone, self._asker = (
            store,
            profile,
            pair,
            now,
            zone,
            asker,
        )
        self._state = in_background(lambda: StoreState.read(store, self._settings))
        self._floors: dict[Period, Future[datetime]] = {}
        self._whole_log: Row | None = None  # the catalog's row, if it covers all; that spares two reads

    def look_ahead(self, period: Period) -> Future[datetime]:
        """Start to find out how far back a search of *period* may look."""
        if period not in self._floors:
            self._floors[period] = in_background(lambda: self._floor(period))
        return self._floors[period]

    def with_recorded_names(self, catalog: Catalog) -> Catalog:
        """Return *catalog* with the names in the pair's newest rows, and in the profiles that those came under."""
        [row] = self._query("search/catalog")
        self._whole_log = row if row["whole_log"] else None
        return catalog.with_recorded(row, self._state.result().profiles)

    def evidence(self, query: Query) -> Evidence:
        found = self._scope(query)
        if found.since is None or found.until is None:
            return found
        reader = self._reader(found.since, found.until, found.turn_ids, found.conversation_id)
        found.tally = self._tally(reader, query)
        if not found.tally.seen_units and query.reading and query.reading.either_side:
            of_user = replace(query, where=(query.first.but(side=Side.USER), *query.where[1:]))
            if (other := self._tally(reader, of_user)).seen_units:
                found.query, found.tally = of_user, other
        if query.measure is Measure.TOKENS and not (query.where or found.tally.amount.count):
            # Outside LangGraph, no node adds up the tokens of its model calls.
            of_models = replace(query, where=(Condition(model=(ANY,)),))
            if (other := self._tally(reader, of_models)).amount.count:
                found.query, found.tally = of_models, other
        if query.has_an_order and query.unit is Unit.TURN and not found.tally.matches:
            found.order_holds_in = self._tally(reader, replace(query, unit=Unit.CONVERSATION)).matches
        lost = in_background(lambda: reader.query("search/losses"))  # now that the counting has left a core free
        if refs := self._refs_to_show(found, reader):
            found.rows = self._rows(refs, found.query)
        if not self._whole_log or self._whole_log["any_cut"]:
            found.cut = reader.query("search/cuts")[0]["records"]
        found.lost = lost.result()[0]["records"]
        return found

    @property
    def _settings(self) -> QuerySettings:
        return bounds.settings_within(self.deadline - time.monotonic())

    def _query(self, name: str, **parameters: object) -> list[Row]:
        return self._store.query(name, settings=self._settings, **readable_by(self._pair), **parameters)

    def _reader(self, since: datetime, until: datetime, turn_ids: Sequence[str], conversation_id: str) -> TurnReader:
        return TurnReader(
            store=self._store,
            pair=self._pair,
            state=self._state.result(),
            since=since,
            until=until,
            turn_ids=turn_ids,
            conversation_id=conversation_id,
            settings=self._settings,
        )

    def _scope(self, query: Query) -> Evidence:
        """Turn the period into times, and into turn ids where it counts turns."""
        period = query.period
        until, bound = period.until or self._now + _CLOCK_SKEW, self.look_ahead(period)
        first = self._whole_log["first"] if self._whole_log else self._first(period)
        floor = bound.result()
        found = Evidence(query=query, first=first, expired_before=self._state.result().expired_before)
        conversation = found.conversation_id = self._conversation(query.scope)
        if first is None or until <= first or (query.scope is not Scope.ALL and not conversation):
            return found
        wanted = max(period.since or EPOCH, first - _CLOCK_SKEW)
        since = max(wanted, floor).astimezone(UTC)
        if not (period.turn_id or period.last_turns):
            found.since, found.until, found.capped = since, until, since > max(wanted, first)
        elif turns := (
            self._reader(EPOCH, END_OF_TIME, [period.turn_id], conversation).newest(1)
            if period.turn_id
            else self._last_turns(self._reader(since, until, (), conversation), period)
        ):
            found.since, found.until = min(turn.time for turn in turns), max(turn.ended for turn in turns) + _TICK
            found.turn_ids = [turn.turn_id for turn in turns]
        return found

    def _conversation(self, scope: Scope) -> str:
        """Return the conversation that *scope* means. Outside a turn, "this" one is the pair's newest."""
        running = self._asker.conversation_id
        if scope is Scope.ALL or (self._asker.turn_id and not running) or self._pair is None:
            return ""
        if scope is Scope.CONVERSATION and running:
            return running
        if scope is Scope.FIRST_CONVERSATION:
            return next((row["conversation"] for row in self._query("search/conversations", oldest=True)), "")
        others = [row["conversation"] for row in self._query("search/conversations", running=running)]
        newest_first: list[str] = [*filter(None, [running]), *others, "", ""]
        return newest_first[scope is Scope.PREVIOUS_CONVERSATION]

    def _first(self, period: Period) -> datetime | None:
        """Return the time of the pair's first record, or of any that lies before *period*."""
        found = period.since and self._query("search/first_record", before=period.since)
        return next((row["time"] for row in found or self._query("search/first_record")), None)

    def _floor(self, period: Period) -> datetime:
        """Return how far back the bounds let a search look. With no dates, it keeps to the pair's newest turns."""
        until = period.until or self._now + _CLOCK_SKEW
        newest_only = period.last_turns or not (period.since or period.until or period.whole_log)
        if period.turn_id or (not newest_only and period.since and until - period.since <= bounds.MAX_PERIOD):
            return EPOCH
        [reach] = self._query("turns/reach", until=until, limit=bounds.MAX_UNDATED_ROWS)
        floor: datetime = min(until, reach["last"] or until) - bounds.MAX_PERIOD
        return max(floor, midnight((reach["since"] or floor).astimezone(self._zone))) if newest_only else floor

    def _last_turns(self, reader: TurnReader, period: Period) -> list[StoredTurn]:
        """Return the newest conversation turns, without the one that asks.

        Where the pair has no conversation, such as with the cases of a contract, its other turns serve.
        """
        wanted = min(period.last_turns, bounds.MAX_TURNS)
        end = period.skipped_turns + wanted

        def newest(conversation: bool, is_open: bool | None) -> list[StoredTurn]:
            turns = reader.newest_where(
                lambda turn: (
                    bool(turn.facts.status_ranks) and turn.conversation == conversation and is_open in (None, turn.open)
                ),
                end + 1,
            )
            return [turn for turn in turns if turn.turn_id != self._asker.turn_id]

        for conversation in (True, False):
            # "The last turn" is a finished one, if there is any.
            turns = newest(conversation, False if wanted == 1 else None)
            if wanted == 1 and len(turns) < end:
                turns += newest(conversation, True)
            if turns:
                break
        return turns[period.skipped_turns : end]

    def _tally(self, reader: TurnReader, query: Query) -> Tally:
        plan, running = Plan.of(query), self._asker.turn_id
        parts = searched_turns(reader, query, plan, running)
        return tally(Matcher(query, plan, self._profile, running), self._in_time(parts), self._zone)

    def _in_time(self, parts: Iterator[list[SearchedTurn]]) -> Iterator[list[SearchedTurn]]:
        for part in parts:
            if time.monotonic() > self.deadline:
                raise TimeoutError
            yield part

    def _refs_to_show(self, found: Evidence, reader: TurnReader) -> list[RowRef]:
        ask, counted = found.query.ask, found.tally
        if not ((newest := counted.newest) and counted.oldest and counted.newest_match):
            return [] if counted.matches else counted.near_misses
        if ask in (Ask.MOST, Ask.LEAST, Ask.NEVER) and counted.examples:
            ranked = [counted.examples[pick] for pick, _ in counted.counts.most_common()]
            return list(dict.fromkeys(ranked[::-1] if ask is Ask.LEAST else ranked))[: bounds.MAX_ROWS]
        if _wants_the_chain(found):
            return self._chain(found, replace(reader, pair=counted.newest_match.owner), counted.newest_match.turn_ids)
        return {Ask.LATEST: newest[:1], Ask.FIRST: [counted.oldest], Ask.COURSE: newest[::-1]}.get(ask, newest)

    def _chain(self, found: Evidence, reader: TurnReader, turn_ids: Sequence[str]) -> list[RowRef]:
        """Return what the newest match decided and called, in order."""
        found.chain_of = turn_ids[-1]
        rows = reader.query("search/chain", turn_ids=list(turn_ids[-bounds.MAX_CHAIN_ROWS :]))
        if any(row["kind"] == Kind.TOOL for row in rows):
            superseded = reader.superseded_calls()
            rows = [row for row in rows if row["span_id"] not in superseded]
        # Only a turn without decisions shows the log entries that hold a choice.
        if any(row["kind"] == Kind.DECISION for row in rows):
            rows = [row for row in rows if row["kind"] != Kind.LOG or row["outcome"] == Outcome.FAILED]
        # A run's failure only repeats that of its node.
        if any(row["kind"] not in FRAMES and row["outcome"] == Outcome.FAILED for row in rows):
            rows = [row for row in rows if row["kind"] not in FRAMES]
        found.tally.total_rows = len(rows)
        return sorted(map(RowRef.of, rows))[-bounds.MAX_CHAIN_ROWS :]

    def _rows(self, refs: list[RowRef], query: Query) -> list[Row]:
        wanted = [(EPOCH + ref.time_us * _TICK, ref.span_id) for ref in refs]
        around = ""
        if words := query.first.word:
            around = f"(?is)(.{{0,60}}(?:{pattern_for(words[0], query.language)}).{{0,60}})"
        rows = self._query(
            "search/rows",
            times=[moment for moment, _ in wanted],
            span_ids=[span_id for _, span_id in wanted],
            around=around,
            chars=bounds.MAX_REASON_CHARS,
        )
        found = {(row["time"], row["span_id"]): row for row in rows}
        return [_presentable(found[place]) for place in wanted if place in found]


def _wants_the_chain(found: Evidence) -> bool:
    """Whether the answer shows the turn's whole chain of decisions, and not only the matching rows.

    A question in words gets the reasons of the rows that it names, so only a value without one needs the chain.
    """
    query, first = found.query, found.query.first
    if query.ask is not Ask.WHY or query.reading is None:
        return query.ask is Ask.WHY or query.has_an_order
    if first.value or first.tool:
        return not found.tally.explained_rows and first.side is not Side.USER
    return not query.where


def _presentable(stored: Row) -> Row:
    row = dict(stored)
    kind, step, agent, status = (row.pop(name) for name in ("kind", "step", "agent", "call_status"))
    reason = shortened(row["reason"], bounds.MAX_REASON_CHARS)
    if kind in (Kind.TOOL, Kind.MODEL):
        row |= {kind: step or None, "agent": agent or None, "status": status, "error": reason or None}
        row["choice"] = {kind: step} if step else {}
    return row | {
        "node": row["node"] or (kind if kind in FRAMES else ""),
        "outcome": row["outcome"] or None,
        "reason": reason or None,
        "excerpt": row["excerpt"] or None,
        "span_id": f"{row['span_id']:016x}",
    }
